//! OpenTimelineIO's JSON.

use serde_json::{Value, json};

use super::edit::{Clip, Edit};
use crate::{Rate, Time};

pub(super) fn text(edit: &Edit) -> String {
    let mut tracks = Vec::new();
    for track in edit.video_tracks() {
        tracks.push(track_json(edit, &track.name, "Video", track.clips.iter()));
    }
    for (track, clips) in edit.sound_tracks() {
        tracks.push(track_json(edit, &track.name, "Audio", clips.into_iter()));
    }
    let timeline = json!({
        "OTIO_SCHEMA": "Timeline.1",
        "name": edit.title,
        "global_start_time": frames(0.0, edit.rate),
        "tracks": { "OTIO_SCHEMA": "Stack.1", "name": "tracks", "children": tracks },
    });
    format!("{timeline:#}\n")
}

fn track_json<'a>(
    edit: &Edit,
    name: &str,
    kind: &str,
    clips: impl Iterator<Item = &'a Clip>,
) -> Value {
    // A track has no places: each item follows the one before.
    let mut items = Vec::new();
    let mut end = 0;
    for clip in clips {
        if clip.frames.start > end {
            let length = frames((clip.frames.start - end) as f64, edit.rate);
            items.push(json!({
                "OTIO_SCHEMA": "Gap.1",
                "name": "",
                "source_range": range(frames(0.0, edit.rate), length),
            }));
        }
        items.push(clip_json(edit, clip));
        end = clip.frames.end;
    }
    json!({ "OTIO_SCHEMA": "Track.1", "name": name, "kind": kind, "children": items })
}

fn clip_json(edit: &Edit, clip: &Clip) -> Value {
    let media = &edit.media[clip.media];
    let own_time = |time: Time| {
        // Only sound begins between frames, by far more than times are rounded.
        let count = time.as_secs_f64() * media.rate.as_f64();
        frames((count * 1e4).round() / 1e4, media.rate)
    };
    let length = frames((clip.frames.end - clip.frames.start) as f64, edit.rate);
    json!({
        // Every reader knows the first version, and brings it up to its own.
        "OTIO_SCHEMA": "Clip.1",
        "name": media.name,
        "source_range": range(own_time(media.timecode + clip.skipped), length),
        "media_reference": {
            "OTIO_SCHEMA": "ExternalReference.1",
            "name": media.name,
            "target_url": media.url,
            "available_range": range(own_time(media.timecode), own_time(media.duration)),
        },
    })
}

fn frames(count: f64, rate: Rate) -> Value {
    json!({ "OTIO_SCHEMA": "RationalTime.1", "rate": rate.as_f64(), "value": count })
}

fn range(start: Value, duration: Value) -> Value {
    json!({ "OTIO_SCHEMA": "TimeRange.1", "start_time": start, "duration": duration })
}
