//! The report of `probe --json`.

use serde_json::{Value, json};
use syncview::{Choice, TableInfo, VideoInfo};

use super::{ProbedInput, Rotation, yuv_matrix};

pub(super) fn report(inputs: &[ProbedInput<'_>]) -> Value {
    let inputs: Vec<Value> = inputs.iter().map(input_fields).collect();
    json!({ "inputs": inputs })
}

fn input_fields(input: &ProbedInput<'_>) -> Value {
    let info = input.info;
    let path = info.path.to_string_lossy();
    if let Some(problem) = input.problem() {
        return json!({ "path": path, "kind": "video", "live": true, "problem": problem });
    }

    let mut fields = json!({
        "path": path,
        "kind": if info.video.is_some() { "video" } else { "table" },
        "live": info.live,
        "clock": input.link.as_ref().map(|link| link.clock.to_string()),
        "rate": info.rate.to_string(),
        "fps": info.rate.as_f64(),
        "variable_rate": info.variable_rate,
        "frames": input.extent.map(|extent| extent.frames),
        "first_pts_ns": info.first_pts.as_nanos(),
        "duration_ns": input.extent.map(|extent| extent.end.as_nanos()),
    });
    if let Some(video) = &info.video {
        append_fields(&mut fields, video_fields(video, info.sound));
    } else if let Some(table) = &info.table {
        append_fields(&mut fields, table_fields(table));
    }
    fields
}

fn append_fields(object: &mut Value, more: Value) {
    if let Value::Object(fields) = object
        && let Value::Object(more) = more
    {
        fields.extend(more);
    }
}

fn table_fields(table: &TableInfo) -> Value {
    json!({
        "shape": table.shape,
        "columns": table.columns,
        "labels": table.labels,
        "time_column": table.clock,
    })
}

fn video_fields(video: &VideoInfo, sound_track: Option<usize>) -> Value {
    let format = &video.format;
    let display_size = format.display_size();
    let rotation = Rotation::of(format.orientation);

    let mut tracks = Vec::new();
    for (index, track) in video.tracks.iter().enumerate() {
        let kind = track.kind.to_string();
        tracks.push(json!({ "index": index, "kind": kind, "codec": track.codec }));
    }

    json!({
        "container": video.container,
        "stream": video.track,
        "codec": video.tracks[video.track].codec,
        "width": format.size.width,
        "height": format.size.height,
        "display_width": display_size.width,
        "display_height": display_size.height,
        "pixel_aspect": format.pixel_aspect,
        "rotation": rotation.clockwise_degrees,
        "mirrored": rotation.mirrored,
        "pixel_format": video.pixel_format,
        "bits": format.pixels.bits(),
        "alpha": format.pixels.has_alpha(),
        "hwaccel": video.hardware,
        "interlaced": video.interlaced,
        "matrix": yuv_matrix(format).map(Choice::name),
        "range": format.color.range.name(),
        "transfer": format.color.transfer.name(),
        "primaries": format.color.primaries.name(),
        "audio_stream": sound_track,
        "tracks": tracks,
    })
}
