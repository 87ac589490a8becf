"""Reads a timeline with OpenTimelineIO and its adapters, and writes what is in it as JSON.

read_timeline.py TIMELINE OUTPUT

For each track that has clips, that is its kind and a row for each clip: the file's path, and in milliseconds where the
clip begins, how far into the file it begins, and how long it is.
"""

import json
import sys
from pathlib import Path
from urllib.parse import unquote, urlparse

import opentimelineio as otio


def milliseconds(time: otio.opentime.RationalTime) -> int:
    return int(round(time.to_seconds() * 1000))


def row_of(clip: otio.schema.Clip) -> list[str | int]:
    reference = clip.media_reference
    skipped = clip.source_range.start_time - reference.available_range.start_time
    times = [clip.range_in_parent().start_time, skipped, clip.duration()]
    return [unquote(urlparse(reference.target_url).path), *map(milliseconds, times)]


def main() -> None:
    path = sys.argv[1]
    timeline = otio.adapters.read_from_file(path)
    if path.endswith(".fcpxml"):
        [timeline] = timeline

    tracks = []
    for track in timeline.tracks:
        clips = [row_of(clip) for clip in track.find_clips()]
        if clips:
            tracks.append({"name": track.name, "kind": track.kind, "clips": clips})
    Path(sys.argv[2]).write_text(json.dumps(tracks))


if __name__ == "__main__":
    main()
