//! The report of `probe` for people: a paragraph for each input, with a line for each topic.

use syncview::frame::{ColorModel, Transfer, VideoFormat};
use syncview::{TableInfo, VideoInfo};

use super::ProbedInput;
use crate::summary;

pub(super) fn report(inputs: &[ProbedInput<'_>]) -> String {
    let mut report = String::new();
    for (number, input) in inputs.iter().enumerate() {
        let info = input.info;
        report += &format!("{number}: {}\n", info.path.display());
        if let Some(problem) = input.problem() {
            report += &line("live", problem);
            continue;
        }

        report += &line("timing", &timing(input));
        if let Some(video) = &info.video {
            report += &video_lines(video, info.sound);
        } else if let Some(table) = &info.table {
            report += &table_lines(table);
        }
    }
    report
}

fn line(topic: &str, text: &str) -> String {
    format!("  {topic:8} {text}\n")
}

fn timing(input: &ProbedInput<'_>) -> String {
    let info = input.info;
    let has_ends = info.table.as_ref().is_some_and(|table| table.has_ends);
    if has_ends && let Some(extent) = input.extent {
        let labels = summary::count(extent.frames, "label");
        return format!("{labels} from {} to {}", extent.start, extent.end);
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
        facts.push("interlaced (fields are shown together)".to_owned());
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
