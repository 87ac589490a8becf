//! `syncview probe`: each input as it will be read.

use serde_json::{Value, json};
use syncview::frame::{Matrix, Model, Orientation, Primaries, Range, Transfer};
use syncview::{Extent, InputInfo, Result, Session};

use crate::args::Probe;
use crate::console;
use crate::names::Named;

impl Named for Matrix {
    const NAMES: &[(&str, Self)] =
        &[("bt601", Self::Bt601), ("bt709", Self::Bt709), ("bt2020", Self::Bt2020), ("smpte240", Self::Smpte240)];
}

impl Named for Range {
    const NAMES: &[(&str, Self)] = &[("limited", Self::Limited), ("full", Self::Full)];
}

impl Named for Transfer {
    const NAMES: &[(&str, Self)] = &[("sdr", Self::Sdr), ("pq", Self::Pq), ("hlg", Self::Hlg)];
}

impl Named for Primaries {
    const NAMES: &[(&str, Self)] = &[("bt709", Self::Bt709), ("bt2020", Self::Bt2020), ("p3", Self::P3)];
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
    let mut inputs = Vec::new();
    for input in args.inputs.list()? {
        let session = Session::builder().input(input).open()?;
        let extent = session.index(0).map(|index| index.extent()).transpose()?;
        inputs.extend(session.inputs().map(|info| (info.clone(), extent)));
    }
    if args.json {
        let inputs: Vec<_> = inputs.iter().map(|(info, extent)| as_json(info, *extent)).collect();
        return console::print(format!("{}\n", json!({ "inputs": inputs })));
    }
    console::print(inputs.iter().enumerate().map(|(n, (info, extent))| as_text(n, info, *extent)).collect::<String>())
}

fn as_json(info: &InputInfo, extent: Option<Extent>) -> Value {
    let (format, display, color) = (&info.format, info.format.display_size(), info.format.color);
    let track =
        |(index, track): (usize, &syncview::Track)| json!({ "index": index, "kind": track.kind, "codec": track.codec });
    json!({
        "path": info.path.to_string_lossy(),
        "container": info.container,
        "stream": info.track,
        "codec": info.tracks[info.track].codec,
        "width": format.size.width,
        "height": format.size.height,
        "display_width": display.width,
        "display_height": display.height,
        "pixel_aspect": format.pixel_aspect,
        "rotation": turn(format.orientation).0,
        "mirrored": turn(format.orientation).1,
        "pixel_format": info.pixel_format,
        "bits": format.pixels.bits(),
        "alpha": format.pixels.has_alpha(),
        "interlaced": info.interlaced,
        "matrix": (format.pixels.model() == Model::Yuv).then(|| color.matrix.name()),
        "range": color.range.name(),
        "transfer": color.transfer.name(),
        "primaries": color.primaries.name(),
        "rate": info.rate.to_string(),
        "fps": info.rate.as_f64(),
        "variable_rate": info.variable_rate,
        "frames": extent.map(|extent| extent.frames),
        "first_pts_ns": info.first_pts.as_nanos(),
        "duration_ns": extent.map(|extent| extent.end.as_nanos()),
        "audio_stream": info.sound,
        "tracks": info.tracks.iter().enumerate().map(track).collect::<Vec<_>>(),
    })
}

fn as_text(number: usize, info: &InputInfo, extent: Option<Extent>) -> String {
    let (format, color) = (&info.format, info.format.color);
    let (degrees, mirrored) = turn(format.orientation);
    let list = |parts: &[Option<String>]| parts.iter().flatten().cloned().collect::<Vec<_>>().join(", ");
    let picture = list(&[
        Some(format!("{} {}", format.size, info.pixel_format)),
        info.interlaced.then(|| "interlaced (fields are shown together)".into()),
        (format.pixel_aspect != 1.0).then(|| format!("pixel aspect {:.3}", format.pixel_aspect)),
        (degrees > 0).then(|| format!("turned {degrees}° clockwise")),
        mirrored.then(|| "mirrored".into()),
        (format.display_size() != format.size).then(|| format!("shown as {}", format.display_size())),
    ]);
    let colour = list(&[
        (format.pixels.model() == Model::Yuv).then(|| format!("{} matrix", color.matrix.name())),
        Some(format!("{} range, {} primaries", color.range.name(), color.primaries.name())),
        (color.transfer != Transfer::Sdr).then(|| format!("{} (tone-mapped)", color.transfer.name())),
    ]);
    let timing = list(&[
        Some(format!("{} frames a second", (info.rate.as_f64() * 1e3).round() / 1e3)),
        info.variable_rate.then(|| "variable".into()),
        extent.map(|extent| format!("{} in {}", crate::summary::count(extent.frames, "frame"), extent.end)),
        Some(format!("first at {}", info.first_pts)),
    ]);
    let track = |(index, track): (usize, &syncview::Track)| {
        let used = if index == info.track || Some(index) == info.sound { ", used" } else { "" };
        format!("  track {index}  {} ({}{used})\n", track.kind, track.codec)
    };
    let tracks: String = info.tracks.iter().enumerate().map(track).collect();
    let (path, container) = (info.path.display(), &info.container);
    format!("{number}: {path} ({container})\n  picture  {picture}\n  colour   {colour}\n  timing   {timing}\n{tracks}")
}
