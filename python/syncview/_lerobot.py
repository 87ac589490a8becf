"""A LeRobot dataset, as the recordings of a `Dataset`."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable
from pathlib import Path as DiskPath

from . import _native
from ._episode import Sample
from ._keywords import Path
from ._settings import Inputs, location

INFO_PATH = "meta/info.json"
# These only say where a row is, so they are read only if they are asked for.
BOOKKEEPING = {"timestamp", "frame_index", "episode_index", "index", "task_index"}


def is_dataset(path: Path) -> bool:
    return DiskPath(os.fsdecode(path), INFO_PATH).is_file()


def recordings_of(path: Path, episodes: Iterable[int] | None, features: Iterable[str] | None) -> list[Inputs]:
    """Each episode's streams, by the names of their features."""
    root = location(path)
    present: dict[int, list[str]] = {}
    for stream in _native.stream_names(root):
        episode, _, feature = stream.partition("/")
        present.setdefault(int(episode), []).append(feature)
    if not present:
        raise FileNotFoundError(f"{root} has the rows of no episode; fetch them")

    info = json.loads(DiskPath(root, INFO_PATH).read_bytes())
    absent = []
    if features is None:
        found = {feature for listed in present.values() for feature in listed}
        features = sorted(found - BOOKKEEPING)
        absent += sorted(set(info["features"]) - found)
    features = [features] if isinstance(features, str) else list(features)
    if episodes is None:
        # A feature that no episode has is left for opening to explain.
        complete = [episode for episode, listed in present.items() if set(features) <= set(listed)]
        episodes = complete or list(present)
        if (total := info.get("total_episodes") or 0) > len(episodes):
            absent.append(f"{total - len(episodes)} of its {total} episodes")
    if absent:
        # That level is the caller of `Dataset`.
        warnings.warn(f"{root} lacks the files of {' and '.join(absent)}, which are left out", stacklevel=3)
    return [{feature: f"{root}#{episode}/{feature}" for feature in features} for episode in episodes]


def with_texts_in_place(sample: Sample) -> Sample:
    """A feature of text has no numbers, so its text takes their key, as in LeRobot's own samples."""
    for key in list(sample):
        if f"{key}.{key}" in sample:
            sample[key] = sample.pop(f"{key}.{key}")
    return sample
