//! Where a pad's properties put its picture, by the same rules as in `compositor`.

use num_integer::gcd;
use syncview::{Rect, Size};

use super::inputs::PadSnapshot;
use super::pad_settings::SizingPolicy;
use super::settings::Settings;
use crate::video::{StreamFormat, chroma_shift};

/// The area that a pad takes up in the output, before it is moved to the pad's position.
struct Footprint {
    size: Size,
    /// Where in that area the picture lies.
    picture: Rect,
}

/// A width over a height. The terms are wide enough for products of sizes and pixel shapes.
#[derive(Clone, Copy)]
struct AspectRatio {
    width: u128,
    height: u128,
}

impl AspectRatio {
    /// The shape of this many pixels, each of which has the shape `self`.
    fn of_picture(self, size: Size) -> Self {
        Self {
            width: u128::from(size.width) * self.width,
            height: u128::from(size.height) * self.height,
        }
    }

    fn width_for(self, height: u32) -> u32 {
        to_length(u128::from(height) * self.width / self.height)
    }

    fn height_for(self, width: u32) -> u32 {
        to_length(u128::from(width) * self.height / self.width)
    }
}

/// A length has to fit the `i32` of caps and positions.
fn to_length(length: u128) -> u32 {
    length.min(i32::MAX as u128) as u32
}

/// `None` if the pad shows nothing. `output_aspect` is the shape of the output's pixels.
fn footprint(
    pad: &PadSnapshot,
    settings: &Settings,
    output_aspect: gst::Fraction,
) -> Option<Footprint> {
    let input = pad.format.as_deref()?;
    let stored_size = [input.info.width(), input.info.height()];
    let [own_width, own_height] = input.format.orientation.turn(stored_size);
    let requested = Size::new(
        requested_length(pad.settings.width, own_width, settings)?,
        requested_length(pad.settings.height, own_height, settings)?,
    );
    let pixel = relative_pixel_shape(input, output_aspect);

    Some(match pad.settings.sizing_policy {
        SizingPolicy::KeepAspectRatio => {
            let own_shape = pixel.of_picture(Size::new(own_width, own_height));
            fit_within(requested, own_shape)
        }
        SizingPolicy::None => {
            let size = scale_to_shape(requested, pixel.of_picture(requested));
            Footprint {
                size,
                picture: size.into(),
            }
        }
    })
}

/// What a pad's `width` or `height` asks for; `None` if that hides the picture.
fn requested_length(property: i32, own_length: u32, settings: &Settings) -> Option<u32> {
    match property {
        0 if !settings.zero_size_is_unscaled => None,
        ..=0 => Some(own_length),
        _ => Some(property as u32),
    }
}

/// The shape of an input's pixel once it is upright, measured in the output's pixels.
fn relative_pixel_shape(input: &StreamFormat, output_aspect: gst::Fraction) -> AspectRatio {
    let stored = [input.info.par().numer(), input.info.par().denom()];
    let [width, height] = input.format.orientation.turn(stored);
    AspectRatio {
        width: width.max(1) as u128 * output_aspect.denom() as u128,
        height: height.max(1) as u128 * output_aspect.numer().max(1) as u128,
    }
}

/// The largest picture of this shape within `bounds`, with equal margins on opposite sides.
fn fit_within(bounds: Size, shape: AspectRatio) -> Footprint {
    let width = shape.width_for(bounds.height).min(bounds.width);
    let height = shape.height_for(bounds.width).min(bounds.height);
    let margin_x = (bounds.width - width) / 2;
    let margin_y = (bounds.height - height) / 2;
    Footprint {
        size: Size::new(width + 2 * margin_x, height + 2 * margin_y),
        picture: Rect::new(margin_x as i32, margin_y as i32, width, height),
    }
}

/// Changes one side of a size so that it has this shape.
fn scale_to_shape(size: Size, shape: AspectRatio) -> Size {
    // As in `compositor`, the height is kept, unless the shape's lowest terms divide only the
    // width.
    let divisor = gcd(shape.width, shape.height);
    let divides_height = u128::from(size.height).is_multiple_of(shape.width / divisor);
    let divides_width = u128::from(size.width).is_multiple_of(shape.height / divisor);
    if divides_width && !divides_height {
        Size::new(size.width, shape.height_for(size.width))
    } else {
        Size::new(shape.width_for(size.height), size.height)
    }
}

/// Where a pad's picture goes in the output; `None` if it is not shown.
pub fn picture_rect(
    pad: &PadSnapshot,
    settings: &Settings,
    output: &gst_video::VideoInfo,
) -> Option<Rect> {
    let picture = footprint(pad, settings, output.par())?.picture;
    let x = pad.settings.xpos.saturating_add(picture.x);
    let y = pad.settings.ypos.saturating_add(picture.y);

    // On a subsampled output, the corner moves on to the next chroma sample.
    let [across, down] = chroma_shift(&output.format_info());
    Some(Rect {
        x: round_up_to_chroma(x, across),
        y: round_up_to_chroma(y, down),
        ..picture
    })
}

fn round_up_to_chroma(position: i32, chroma_shift: u32) -> i32 {
    let mask = (1 << chroma_shift) - 1;
    position.saturating_add(mask) & !mask
}

/// Each pad's size in square pixels, for a layout. Empty while no pad has caps.
pub fn display_sizes(pads: &[PadSnapshot]) -> Vec<Size> {
    let display_size = |pad: &PadSnapshot| Some(pad.format.as_ref()?.format.display_size());
    // A pad without caps is taken to be like the first that has them.
    let Some(fallback) = pads.iter().find_map(display_size) else {
        return Vec::new();
    };
    pads.iter()
        .map(|pad| display_size(pad).unwrap_or(fallback))
        .collect()
}

/// The smallest output that holds every picture; `None` while there is no picture.
pub fn natural_size(
    pads: &[PadSnapshot],
    settings: &Settings,
    output_aspect: gst::Fraction,
) -> Option<Size> {
    if let Some(view) = settings.view() {
        let sizes = display_sizes(pads);
        return (!sizes.is_empty()).then(|| view.natural_size(&sizes));
    }

    let mut natural: Option<Size> = None;
    for pad in pads {
        let Some(Footprint { size, .. }) = footprint(pad, settings, output_aspect) else {
            continue;
        };
        let right = size.width.saturating_add(pad.settings.xpos.max(0) as u32);
        let bottom = size.height.saturating_add(pad.settings.ypos.max(0) as u32);

        let so_far = natural.unwrap_or(Size::new(0, 0));
        natural = Some(Size::new(
            so_far.width.max(right),
            so_far.height.max(bottom),
        ));
    }
    natural
}
