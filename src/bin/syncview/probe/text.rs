//! The report of `probe` for people: a paragraph for each input, with a line for each topic.

use syncview::frame::{ColorModel, Transfer, VideoFormat};
use syncview::{ClipInfo, Probe, ProbedInput, ProbedRecording, StreamInfo, TableInfo, VideoInfo};

use crate::{console, names, summary};

pub(super) fn report(probe: &Probe) -> String {
    let mut report = String::new();
    for (number, input) in probe.inputs.iter().enumerate() {
        report += &match input {
            Ok(input) => format!("{number}: {}\n{}", input.info.path.display(), lines(input)),
            Err(error) => format!("{number}: {}\n", names::worded(error)),
        };
    }
    for recording in &probe.recordings {
        if !report.is_empty() {
            report.push('\n');
        }
        report += &streams(recording);
    }
    report
}

fn lines(input: &ProbedInput) -> String {
    // The other details of a live input that gives no frames are only guesses.
    if let Some(problem) = input.link.as_ref().and_then(|link| link.problem.as_deref()) {
        return line("live", problem);
    }
    let info = &input.info;
    let mut lines = info
        .label
        .as_ref()
        .map_or(String::new(), |it| line("label", it));
    lines += &line("timing", &timing(input));
    if let Some(video) = &info.video {
        lines += &video_lines(video, info.sound);
    } else if let Some(table) = &info.table {
        lines += &table_lines(table);
    }
    for (number, clip) in info.clips.iter().enumerate() {
        lines += &line(&format!("clip {number}"), &clip_text(clip));
    }
    lines
}

fn clip_text(clip: &ClipInfo) -> String {
    let path = clip.path.display();
    match clip.start {
        Some(start) => format!("{path}, from {start} to {}", start + clip.duration),
        None => format!("{path}, left out"),
    }
}

fn streams(recording: &ProbedRecording) -> String {
    let has_two_clocks = recording.streams.iter().any(|it| it.log_delay.is_some());
    let delay_heading = if has_two_clocks { "log - header" } else { "" };
    let headings = ["  name", "kind", "type", "count", delay_heading];

    let mut rows = vec![headings.map(String::from).to_vec()];
    rows.extend(recording.streams.iter().map(stream_row));
    format!(
        "Streams, each an input as {}#NAME:\n{}\n",
        recording.path.display(),
        console::table(&rows, &[0, 1, 2])
    )
}

fn stream_row(stream: &StreamInfo) -> Vec<String> {
    let delay = stream.log_delay.map(|delay| delay.as_secs_f64());
    vec![
        format!("  {}", stream.name),
        stream.kind.to_string(),
        stream.type_name.clone(),
        stream.count.to_string(),
        delay.map_or(String::new(), |seconds| format!("{seconds:+.6} s")),
    ]
}

fn line(topic: &str, text: &str) -> String {
    format!("  {topic:8} {text}\n")
}

fn timing(input: &ProbedInput) -> String {
    let info = &input.info;
    let has_ends = info.table.as_ref().is_some_and(|table| table.has_ends);
    if has_ends && let Some(extent) = input.extent {
        let labels = summary::count(extent.frames, "label");
        return format!("{labels} from {} to {}", extent.start, extent.end);
    }
    if let Some(extent) = input.extent.filter(|_| info.is_sound()) {
        let first = info.first_pts.as_secs_f64();
        return format!("sound alone for {}, first at {first:.6} s", extent.end);
    }
    let noun = if info.video.is_some() { "frame" } else { "row" };
    // Rounding rather than a fixed precision lets a whole rate print without zeros.
    let rate = (info.rate.as_f64() * 1e3).round() / 1e3;

    let mut facts = vec![format!("{rate} {noun}s a second")];
    if info.variable_rate {
        facts.push("variable".to_owned());
    }
    if let Some(link) = &input.link {
        facts.push(format!("live, placed by {} time", link.clock));
    }
    if let Some(extent) = input.extent {
        let frames = summary::count(extent.frames, noun);
        facts.push(format!("{frames} in {}", extent.end));
    }
    facts.push(format!("first at {:.6} s", info.first_pts.as_secs_f64()));
    facts.join(", ")
}

fn table_lines(table: &TableInfo) -> String {
    let values = format!("{:?} {}", table.shape, table.columns.join(", "));
    let labels = table.labels.join(", ");

    let mut lines = String::new();
    if !table.clock.is_empty() {
        lines += &line("time", &table.clock);
    }
    lines += &line("values", &values);
    if !labels.is_empty() {
        lines += &line("labels", &labels);
    }
    lines
}

fn video_lines(video: &VideoInfo, sound_track: Option<usize>) -> String {
    let mut lines = line("picture", &picture(video));
    lines += &line("colour", &color(&video.format));
    lines += &line("format", &video.container);
    for (index, track) in video.tracks.iter().enumerate() {
        let is_used = index == video.track || Some(index) == sound_track;
        let used = if is_used { ", used" } else { "" };
        lines += &format!("  track {index}  {} ({}{used})\n", track.kind, track.codec);
    }
    lines
}

fn picture(video: &VideoInfo) -> String {
    let format = &video.format;
    let degrees = format.orientation.clockwise_degrees();

    let mut facts = vec![format!("{} {}", format.size, video.pixel_format)];
    if video.interlaced {
        facts.push("interlaced (fields are shown together without --deinterlace)".to_owned());
    }
    if format.pixel_aspect != 1.0 {
        facts.push(format!("pixel aspect {:.3}", format.pixel_aspect));
    }
    if degrees > 0 {
        facts.push(format!("turned {degrees}° clockwise"));
    }
    if let Some(hardware) = &video.hardware {
        facts.push(format!("decoded by {hardware}"));
    }
    if format.orientation.is_mirrored() {
        facts.push("mirrored".to_owned());
    }
    if format.display_size() != format.size {
        facts.push(format!("shown as {}", format.display_size()));
    }
    facts.join(", ")
}

fn color(format: &VideoFormat) -> String {
    let color = format.color;
    let mut facts = Vec::new();
    if format.pixels.model() == ColorModel::Yuv {
        facts.push(format!("{} matrix", format.color.matrix));
    }
    facts.push(format!("{} range", color.range));
    facts.push(format!("{} primaries", color.primaries));
    if color.transfer != Transfer::Sdr {
        facts.push(format!("{} (tone-mapped)", color.transfer));
    }
    facts.join(", ")
}
