//! Where a pad's properties put its picture, by the same rules as in `compositor`.

use syncview::{Rect, Size};

use super::inputs::Source;
use super::pad::SizingPolicy;
use super::settings::Settings;
use crate::video::Stream;

fn gcd(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The room that the picture takes, and where it lies in that room. `None` if it is not shown.
fn shape(
    source: &Source,
    zero_is_unscaled: bool,
    output_aspect: gst::Fraction,
) -> Option<(Size, Rect)> {
    let (Stream { info, format }, settings) = (source.stream.as_deref()?, &source.settings);
    let [own_width, own_height] = format.orientation.turn([info.width(), info.height()]);
    let [across, down] = format
        .orientation
        .turn([info.par().numer(), info.par().denom()])
        .map(|side| side.max(1) as u128);
    let side = |asked: i32, own: u32| match asked {
        0 if !zero_is_unscaled => None,
        ..=0 => Some(own),
        _ => Some(asked as u32),
    };
    let (width, height) = (
        side(settings.width, own_width)?,
        side(settings.height, own_height)?,
    );
    // How much wider a stored pixel is than an output pixel, as a ratio.
    let (wider, narrower) = (
        across * output_aspect.denom() as u128,
        down * output_aspect.numer().max(1) as u128,
    );
    let whole = |length: u128| length.min(i32::MAX as u128) as u32;

    if settings.sizing_policy == SizingPolicy::KeepAspectRatio {
        let (over, under) = (
            u128::from(own_width) * wider,
            u128::from(own_height) * narrower,
        );
        let fitted_width = whole(u128::from(height) * over / under).min(width);
        let fitted_height = whole(u128::from(width) * under / over).min(height);
        let (x, y) = ((width - fitted_width) / 2, (height - fitted_height) / 2);
        return Some((
            Size::new(fitted_width + 2 * x, fitted_height + 2 * y),
            Rect::new(x as i32, y as i32, fitted_width, fitted_height),
        ));
    }
    // One side is kept: the height, unless the shape's terms divide only the width.
    let (over, under) = (u128::from(width) * wider, u128::from(height) * narrower);
    let common = gcd(over, under);
    let keeps_width = !u128::from(height).is_multiple_of(over / common)
        && u128::from(width).is_multiple_of(under / common);
    let size = if keeps_width {
        Size::new(width, whole(under / wider))
    } else {
        Size::new(whole(over / narrower), height)
    };
    Some((size, size.into()))
}

/// Where the picture goes. On a subsampled output its corner moves on to the next chroma sample.
pub fn rect(source: &Source, settings: &Settings, output: &gst_video::VideoInfo) -> Option<Rect> {
    let (_, within) = shape(source, settings.zero_size_is_unscaled, output.par())?;
    let aligned = |position: i32, inset: i32, shift: u32| {
        position
            .saturating_add(inset)
            .saturating_add((1 << shift) - 1)
            >> shift
            << shift
    };
    let format = output.format_info();
    let (x, y) = (
        aligned(source.settings.xpos, within.x, format.w_sub()[1]),
        aligned(source.settings.ypos, within.y, format.h_sub()[1]),
    );
    Some(Rect { x, y, ..within })
}

/// Each pad's size in square pixels, for a layout. One without caps is taken to be like the first that has them.
pub fn display_sizes(sources: &[Source]) -> Vec<Size> {
    let size = |source: &Source| Some(source.stream.as_ref()?.format.display_size());
    let Some(usual) = sources.iter().find_map(size) else {
        return Vec::new();
    };
    sources
        .iter()
        .map(|source| size(source).unwrap_or(usual))
        .collect()
}

/// The smallest output that holds every picture; `None` while there is none.
pub fn natural_size(
    sources: &[Source],
    settings: &Settings,
    output_aspect: gst::Fraction,
) -> Option<Size> {
    if let Some(view) = settings.view() {
        return Some(display_sizes(sources))
            .filter(|sizes| !sizes.is_empty())
            .map(|sizes| view.natural_size(&sizes));
    }
    let corner = |source: &Source| {
        let (room, _) = shape(source, settings.zero_size_is_unscaled, output_aspect)?;
        let far = |length: u32, position: i32| length.saturating_add(position.max(0) as u32);
        Some(Size::new(
            far(room.width, source.settings.xpos),
            far(room.height, source.settings.ypos),
        ))
    };
    sources
        .iter()
        .filter_map(corner)
        .reduce(|a, b| Size::new(a.width.max(b.width), a.height.max(b.height)))
}
