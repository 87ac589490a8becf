//! Each input as it will be read.

use std::path::Path;

use serde_json::{Value, json};

use crate::frame::ColorModel;
use crate::{
    Choice, ClipInfo, Probe, ProbedInput, ProbedRecording, Result, Session, TableInfo, Time,
    VideoInfo,
};

/// Describes a session's inputs, for which it counts their frames.
pub fn inputs(session: &Session) -> Result<Value> {
    let probed = ProbedInput::all(session)?;
    let inputs: Vec<Value> = probed.iter().map(input_fields).collect();
    Ok(json!({ "inputs": inputs }))
}

/// The same, with the streams of any recordings beside the inputs.
pub fn probe(probe: &Probe) -> Value {
    let fields_of = |input: &Result<ProbedInput>| match input {
        Ok(input) => input_fields(input),
        Err(error) => json!({
            "path": error.path().map(Path::to_string_lossy),
            "kind": "video",
            "live": false,
            "problem": error.without_subject(),
        }),
    };
    let inputs: Vec<Value> = probe.inputs.iter().map(fields_of).collect();
    let streams: Vec<Value> = probe.recordings.iter().flat_map(stream_fields).collect();
    if streams.is_empty() {
        return json!({ "inputs": inputs });
    }
    json!({ "inputs": inputs, "streams": streams })
}

fn stream_fields(recording: &ProbedRecording) -> impl Iterator<Item = Value> {
    recording.streams.iter().map(|stream| {
        json!({
            "recording": recording.path.to_string_lossy(),
            "name": stream.name,
            "kind": stream.kind.name(),
            "type": stream.type_name,
            "count": stream.count,
            "log_delay_ns": stream.log_delay.map(Time::as_nanos),
        })
    })
}

fn input_fields(input: &ProbedInput) -> Value {
    let ProbedInput { info, extent, link } = input;
    let link = link.as_ref();
    let path = info.path.to_string_lossy();
    if let Some(problem) = link.and_then(|link| link.problem.as_deref()) {
        return json!({ "path": path, "kind": "video", "live": true, "problem": problem });
    }

    let mut fields = json!({
        "path": path,
        "label": info.label,
        "kind": match (&info.video, &info.table) {
            (Some(_), _) => "video",
            (None, Some(_)) => "table",
            (None, None) => "sound",
        },
        "live": info.live,
        "clock": link.map(|link| link.clock.to_string()),
        "rate": info.rate.to_string(),
        "fps": info.rate.as_f64(),
        "variable_rate": info.variable_rate,
        "frames": extent.map(|extent| extent.frames),
        "first_pts_ns": info.first_pts.as_nanos(),
        "duration_ns": extent.map(|extent| extent.end.as_nanos()),
    });
    if let Some(video) = &info.video {
        append_fields(&mut fields, video_fields(video, info.sound));
    } else if let Some(table) = &info.table {
        append_fields(&mut fields, table_fields(table));
    } else {
        fields["audio_stream"] = info.sound.into();
    }
    if !info.clips.is_empty() {
        fields["clips"] = info.clips.iter().map(clip_fields).collect();
    }
    fields
}

fn clip_fields(clip: &ClipInfo) -> Value {
    json!({
        "path": clip.path.to_string_lossy(),
        "start_ns": clip.start.map(Time::as_nanos),
        "duration_ns": clip.start.map(|_| clip.duration.as_nanos()),
        "first_frame": clip.start.map(|_| clip.first_frame),
    })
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
        "has_ends": table.has_ends,
    })
}

fn video_fields(video: &VideoInfo, sound_track: Option<usize>) -> Value {
    let format = &video.format;
    let display_size = format.display_size();
    let is_yuv = format.pixels.model() == ColorModel::Yuv;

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
        "rotation": format.orientation.clockwise_degrees(),
        "mirrored": format.orientation.is_mirrored(),
        "pixel_format": video.pixel_format,
        "bits": format.pixels.bits(),
        "alpha": format.pixels.has_alpha(),
        "hwaccel": video.hardware,
        "interlaced": video.interlaced,
        "matrix": is_yuv.then(|| format.color.matrix.name()),
        "range": format.color.range.name(),
        "transfer": format.color.transfer.name(),
        "primaries": format.color.primaries.name(),
        "audio_stream": sound_track,
        "tracks": tracks,
    })
}
