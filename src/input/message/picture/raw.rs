//! Pictures that are not compressed.

use bytes::Bytes;
use ffmpeg_next::codec;
use ffmpeg_next::format::Pixel;

use super::{CodedPicture, Fields, RawLayout};
use crate::input::message::fault;
use crate::{Result, Size};

/// How pixels lie in memory.
#[derive(Clone, Copy)]
enum Packing {
    /// With the bytes of a pixel.
    Whole(usize),
    /// The same, in squares of four that make a colour.
    Bayer(usize),
    /// Four bytes for two pixels.
    Pairs,
    /// A plane of luma, and one with two bytes of chroma for a square of this side.
    TwoPlanes(usize),
}

/// Rows of one length, in a message's data.
struct Plane {
    start: usize,
    step: usize,
    row_bytes: usize,
    rows: usize,
}

impl Plane {
    fn end(&self) -> usize {
        self.start + self.step * (self.rows - 1) + self.row_bytes
    }
}

pub(super) fn picture(fields: &Fields<'_>, data: Bytes) -> Result<CodedPicture> {
    let encoding = &fields.format;
    let Some((pixel_format, packing)) = pixel_format(encoding, fields.is_big_endian) else {
        let cause = format!("has pictures in the encoding {encoding:?}, which is not supported");
        return Err(fault(cause));
    };
    let stated_size = checked_size(fields.width, fields.height)?;

    // Data of just the right length has no padding, whatever the step says.
    let unpadded = planes(packing, stated_size, 0);
    let is_unpadded = unpadded.last().map(Plane::end) == Some(data.len());
    let step = match is_unpadded {
        true => unpadded[0].step,
        false => unpadded[0].step.max(fields.step as usize),
    };
    let size = match packing {
        // FFmpeg takes only whole squares.
        Packing::Bayer(_) => checked_size(fields.width & !1, fields.height & !1)?,
        _ => stated_size,
    };

    let planes = planes(packing, size, step);
    let needed = planes.last().map_or(0, Plane::end);
    if data.len() < needed {
        return Err(fault(format!(
            "has a picture of {} bytes, but {stated_size} in {encoding} needs {needed}",
            data.len()
        )));
    }
    let data = match planes.iter().all(|plane| plane.step == plane.row_bytes) {
        true => data.slice(..needed),
        false => without_padding(&planes, &data),
    };
    Ok(of_pixels(size, pixel_format, data))
}

pub(super) fn of_pixels(size: Size, pixel_format: Pixel, data: Bytes) -> CodedPicture {
    CodedPicture {
        codec: codec::Id::RAWVIDEO,
        raw: Some(RawLayout { size, pixel_format }),
        data,
        is_key: true,
    }
}

pub(super) fn checked_size(width: u32, height: u32) -> Result<Size> {
    let size = Size::new(width, height).checked();
    size.map_err(|error| fault(format!("has a message with a wrong size: {error}")))
}

/// `step` is that of the first plane. It is taken to be at least as long as a row.
fn planes(packing: Packing, size: Size, step: usize) -> Vec<Plane> {
    let width = size.width as usize;
    let rows = size.height as usize;
    let row_bytes = match packing {
        Packing::Whole(bytes) | Packing::Bayer(bytes) => width * bytes,
        Packing::Pairs => width.div_ceil(2) * 4,
        Packing::TwoPlanes(_) => width,
    };
    let step = step.max(row_bytes);
    let mut planes = vec![Plane {
        start: 0,
        step,
        row_bytes,
        rows,
    }];
    if let Packing::TwoPlanes(side) = packing {
        let row_bytes = width.div_ceil(side) * 2;
        planes.push(Plane {
            start: step * rows,
            step: row_bytes.max(step * 2 / side),
            row_bytes,
            rows: rows.div_ceil(side),
        });
    }
    planes
}

fn without_padding(planes: &[Plane], data: &[u8]) -> Bytes {
    let mut packed = Vec::with_capacity(data.len());
    for plane in planes {
        for row in data[plane.start..plane.end()].chunks(plane.step) {
            packed.extend_from_slice(&row[..plane.row_bytes]);
        }
    }
    packed.into()
}

pub(super) fn is_supported(encoding: &str) -> bool {
    pixel_format(encoding, false).is_some()
}

/// What an encoding of ROS or Foxglove stands for. OpenCV's types have blue first.
fn pixel_format(encoding: &str, is_big_endian: bool) -> Option<(Pixel, Packing)> {
    use Packing::{Bayer, Pairs, TwoPlanes, Whole};

    let ordered = |little, big| if is_big_endian { big } else { little };
    Some(match encoding.trim().to_ascii_lowercase().as_str() {
        "rgb8" => (Pixel::RGB24, Whole(3)),
        "bgr8" | "8uc3" => (Pixel::BGR24, Whole(3)),
        "rgba8" => (Pixel::RGBA, Whole(4)),
        "bgra8" | "8uc4" => (Pixel::BGRA, Whole(4)),
        "rgb16" => (ordered(Pixel::RGB48LE, Pixel::RGB48BE), Whole(6)),
        "bgr16" | "16uc3" => (ordered(Pixel::BGR48LE, Pixel::BGR48BE), Whole(6)),
        "rgba16" => (ordered(Pixel::RGBA64LE, Pixel::RGBA64BE), Whole(8)),
        "bgra16" | "16uc4" => (ordered(Pixel::BGRA64LE, Pixel::BGRA64BE), Whole(8)),
        "mono8" | "8uc1" => (Pixel::GRAY8, Whole(1)),
        "mono16" | "16uc1" => (ordered(Pixel::GRAY16LE, Pixel::GRAY16BE), Whole(2)),
        "32fc1" => (ordered(Pixel::GRAYF32LE, Pixel::GRAYF32BE), Whole(4)),
        "bayer_rggb8" => (Pixel::BAYER_RGGB8, Bayer(1)),
        "bayer_bggr8" => (Pixel::BAYER_BGGR8, Bayer(1)),
        "bayer_gbrg8" => (Pixel::BAYER_GBRG8, Bayer(1)),
        "bayer_grbg8" => (Pixel::BAYER_GRBG8, Bayer(1)),
        "bayer_rggb16" => (
            ordered(Pixel::BAYER_RGGB16LE, Pixel::BAYER_RGGB16BE),
            Bayer(2),
        ),
        "bayer_bggr16" => (
            ordered(Pixel::BAYER_BGGR16LE, Pixel::BAYER_BGGR16BE),
            Bayer(2),
        ),
        "bayer_gbrg16" => (
            ordered(Pixel::BAYER_GBRG16LE, Pixel::BAYER_GBRG16BE),
            Bayer(2),
        ),
        "bayer_grbg16" => (
            ordered(Pixel::BAYER_GRBG16LE, Pixel::BAYER_GRBG16BE),
            Bayer(2),
        ),
        "yuv422" | "uyvy" => (Pixel::UYVY422, Pairs),
        "yuv422_yuy2" | "yuyv" | "yuy2" => (Pixel::YUYV422, Pairs),
        "nv12" => (Pixel::NV12, TwoPlanes(2)),
        "nv21" => (Pixel::NV21, TwoPlanes(2)),
        "nv24" => (Pixel::NV24, TwoPlanes(1)),
        _ => return None,
    })
}
