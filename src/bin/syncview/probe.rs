//! `syncview probe`: each input as it will be read.

use serde_json::{Value, json};
use syncview::frame::{ColorModel, Matrix, Orientation, Primaries, Range, Transfer};
use syncview::{
    Extent, InputInfo, Link, Result, Session, SessionBuilder, TableInfo, Track, VideoInfo,
};

use crate::args::Probe;
use crate::console;

trait Named: Copy + PartialEq + 'static {
    const NAMES: &[(&str, Self)];

    fn name(self) -> &'static str {
        let found = Self::NAMES.iter().find(|(_, value)| *value == self);
        found.map_or("unknown", |(name, _)| name)
    }
}

impl Named for Matrix {
    const NAMES: &[(&str, Self)] = &[
        ("bt601", Self::Bt601),
        ("bt709", Self::Bt709),
        ("bt2020", Self::Bt2020),
        ("smpte240", Self::Smpte240),
    ];
}

impl Named for Range {
    const NAMES: &[(&str, Self)] = &[("limited", Self::Limited), ("full", Self::Full)];
}

impl Named for Transfer {
    const NAMES: &[(&str, Self)] = &[("sdr", Self::Sdr), ("pq", Self::Pq), ("hlg", Self::Hlg)];
}

impl Named for Primaries {
    const NAMES: &[(&str, Self)] = &[
        ("bt709", Self::Bt709),
        ("bt2020", Self::Bt2020),
        ("p3", Self::P3),
    ];
}

/// The degrees clockwise that stand a picture upright, and whether left and right are swapped after that.
fn turn(orientation: Orientation) -> (u32, bool) {
    match orientation {
        Orientation::Upright => (0, false),
        Orientation::Rotate90 => (90, false),
        Orientation::Rotate180 => (180, false),
        Orientation::Rotate270 => (270, false),
        Orientation::FlipHorizontal => (0, true),
        Orientation::Transpose => (90, true),
        Orientation::FlipVertical => (180, true),
        Orientation::Transverse => (270, true),
    }
}

pub fn run(args: &Probe) -> Result<()> {
    let session = args
        .inputs
        .list()?
        .into_iter()
        .fold(Session::builder(), SessionBuilder::input)
        .open()?;
    let links: Vec<_> = (0..session.inputs().len())
        .map(|input| session.link(input))
        .collect();
    let extent = |input: usize| session.index(input).map(|index| index.extent()).transpose();
    let inputs: Vec<_> = session
        .inputs()
        .enumerate()
        .map(|(n, info)| Ok((info, extent(n)?)))
        .collect::<Result<_>>()?;
    if args.json {
        let inputs: Vec<_> = inputs
            .iter()
            .zip(&links)
            .map(|((info, extent), link)| as_json(info, *extent, link.as_ref()))
            .collect();
        return console::print(format!("{}\n", json!({ "inputs": inputs })));
    }
    console::print(
        inputs
            .iter()
            .enumerate()
            .map(|(n, (info, extent))| as_text(n, info, *extent, links[n].as_ref()))
            .collect::<String>(),
    )
}

fn as_json(info: &InputInfo, extent: Option<Extent>, link: Option<&Link>) -> Value {
    if let Some(problem) = link.and_then(|link| link.problem.as_ref()) {
        return json!({ "path": info.path.to_string_lossy(), "kind": "video", "live": true, "problem": problem });
    }
    let mut fields = json!({
        "path": info.path.to_string_lossy(),
        "kind": if info.video.is_some() { "video" } else { "table" },
        "live": info.live,
        "clock": link.map(|link| link.clock.to_string()),
        "rate": info.rate.to_string(),
        "fps": info.rate.as_f64(),
        "variable_rate": info.variable_rate,
        "frames": extent.map(|extent| extent.frames),
        "first_pts_ns": info.first_pts.as_nanos(),
        "duration_ns": extent.map(|extent| extent.end.as_nanos()),
    });
    let table = |table: &TableInfo| json!({ "shape": table.shape, "columns": table.columns, "labels": table.labels, "time_column": table.clock });
    let own = info
        .video
        .as_ref()
        .map(|video| video_json(video, info.sound))
        .or(info.table.as_ref().map(table));
    if let (Value::Object(fields), Some(Value::Object(own))) = (&mut fields, own) {
        fields.extend(own);
    }
    fields
}

fn video_json(video: &VideoInfo, sound: Option<usize>) -> Value {
    let (format, display, color) = (
        &video.format,
        video.format.display_size(),
        video.format.color,
    );
    let track = |(index, track): (usize, &Track)| json!({ "index": index, "kind": track.kind.to_string(), "codec": track.codec });
    json!({
        "container": video.container,
        "stream": video.track,
        "codec": video.tracks[video.track].codec,
        "width": format.size.width,
        "height": format.size.height,
        "display_width": display.width,
        "display_height": display.height,
        "pixel_aspect": format.pixel_aspect,
        "rotation": turn(format.orientation).0,
        "mirrored": turn(format.orientation).1,
        "pixel_format": video.pixel_format,
        "bits": format.pixels.bits(),
        "alpha": format.pixels.has_alpha(),
        "hwaccel": video.hardware,
        "interlaced": video.interlaced,
        "matrix": (format.pixels.model() == ColorModel::Yuv).then(|| color.matrix.name()),
        "range": color.range.name(),
        "transfer": color.transfer.name(),
        "primaries": color.primaries.name(),
        "audio_stream": sound,
        "tracks": video.tracks.iter().enumerate().map(track).collect::<Vec<_>>(),
    })
}

fn list(parts: &[Option<String>]) -> String {
    parts
        .iter()
        .flatten()
        .cloned()
        .collect::<Vec<_>>()
        .join(", ")
}

fn as_text(number: usize, info: &InputInfo, extent: Option<Extent>, link: Option<&Link>) -> String {
    if let Some(problem) = link.and_then(|link| link.problem.as_ref()) {
        return format!("{number}: {}\n  live     {problem}\n", info.path.display());
    }
    let noun = if info.video.is_some() { "frame" } else { "row" };
    let timing = list(&[
        Some(format!(
            "{} {noun}s a second",
            (info.rate.as_f64() * 1e3).round() / 1e3
        )),
        info.variable_rate.then(|| "variable".into()),
        link.map(|link| format!("live, placed by {} time", link.clock)),
        extent.map(|extent| {
            format!(
                "{} in {}",
                crate::summary::count(extent.frames, noun),
                extent.end
            )
        }),
        Some(format!("first at {:.6} s", info.first_pts.as_secs_f64())),
    ]);
    let table = |table: &TableInfo| {
        let lines = [
            ("time", table.clock.clone()),
            (
                "values",
                format!("{:?} {}", table.shape, table.columns.join(", ")),
            ),
            ("labels", table.labels.join(", ")),
        ];
        lines
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(topic, text)| format!("  {topic:8} {text}\n"))
            .collect()
    };
    let own = info
        .video
        .as_ref()
        .map(|video| video_text(video, info.sound))
        .or(info.table.as_ref().map(table));
    format!(
        "{number}: {}\n  timing   {timing}\n{}",
        info.path.display(),
        own.unwrap_or_default()
    )
}

fn video_text(video: &VideoInfo, sound: Option<usize>) -> String {
    let (format, color) = (&video.format, video.format.color);
    let (degrees, mirrored) = turn(format.orientation);
    let picture = list(&[
        Some(format!("{} {}", format.size, video.pixel_format)),
        video
            .interlaced
            .then(|| "interlaced (fields are shown together)".into()),
        (format.pixel_aspect != 1.0).then(|| format!("pixel aspect {:.3}", format.pixel_aspect)),
        (degrees > 0).then(|| format!("turned {degrees}° clockwise")),
        video
            .hardware
            .as_ref()
            .map(|hardware| format!("decoded by {hardware}")),
        mirrored.then(|| "mirrored".into()),
        (format.display_size() != format.size)
            .then(|| format!("shown as {}", format.display_size())),
    ]);
    let colour = list(&[
        (format.pixels.model() == ColorModel::Yuv)
            .then(|| format!("{} matrix", color.matrix.name())),
        Some(format!(
            "{} range, {} primaries",
            color.range.name(),
            color.primaries.name()
        )),
        (color.transfer != Transfer::Sdr)
            .then(|| format!("{} (tone-mapped)", color.transfer.name())),
    ]);
    let track = |(index, track): (usize, &Track)| {
        let used = if index == video.track || Some(index) == sound {
            ", used"
        } else {
            ""
        };
        format!("  track {index}  {} ({}{used})\n", track.kind, track.codec)
    };
    let tracks: String = video.tracks.iter().enumerate().map(track).collect();
    format!(
        "  picture  {picture}\n  colour   {colour}\n  format   {}\n{tracks}",
        video.container
    )
}
