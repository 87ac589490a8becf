//! FFmpeg's frames as the library's, without a copy unless the format is a rare one.

use std::ops::RangeInclusive;

use ffmpeg_next::{Rational, codec, frame};

use super::color::{self, color_of};
use super::description::TrackDescription;
use crate::ffmpeg::cropping::Margins;
use crate::ffmpeg::hardware;
use crate::ffmpeg::nvdec::Surface;
use crate::ffmpeg::pixel_format::{self, ReadableFormat};
use crate::ffmpeg::planes::DecodedPlanes;
use crate::ffmpeg::reformatter::Reformatter;
use crate::frame::{Orientation, PixelFormat, VideoFormat, VideoFrame};
use crate::input::Source;
use crate::{Error, Result, Size};

/// A pixel aspect outside this range is taken to be unstated or damaged.
const PLAUSIBLE_PIXEL_ASPECTS: RangeInclusive<f64> = 0.05..=20.0;

/// Converts the frames of one track.
pub(crate) struct Converter {
    reformatter: Reformatter,
    /// For frames that state none of their own.
    default_orientation: Orientation,
    /// Whether an orientation that one frame states holds for those after it.
    orientation_persists: bool,
    margins: Margins,
    /// Whether the input has been named as one that is not read exactly.
    has_warned: bool,
    /// The container's, which overrides that of the frames.
    track_pixel_aspect: Rational,
}

impl Converter {
    pub fn new(track: &TrackDescription) -> Self {
        Self {
            reformatter: Reformatter::new(),
            default_orientation: track.orientation,
            orientation_persists: matches!(
                track.parameters.id(),
                codec::Id::H264 | codec::Id::HEVC
            ),
            margins: track.margins,
            has_warned: false,
            track_pixel_aspect: track.pixel_aspect,
        }
    }

    /// Does nothing for pictures such as JPEG, each of which speaks only for itself.
    pub fn set_default_orientation(&mut self, orientation: Orientation) {
        if self.orientation_persists {
            self.default_orientation = orientation;
        }
    }

    /// Converts a frame of `source`. One that hardware has decoded is fetched from its device,
    /// unless that is CUDA's and the source's frames are to stay there.
    pub fn convert(&mut self, frame: frame::Video, source: &Source) -> Result<VideoFrame> {
        let is_top_field_first = frame.is_interlaced().then(|| frame.is_top_first());
        let mut picture = self.picture_of(frame, source)?;
        picture.is_top_field_first = is_top_field_first;
        Ok(picture)
    }

    fn picture_of(&mut self, mut frame: frame::Video, source: &Source) -> Result<VideoFrame> {
        if let Err(error) = self.margins.apply(&mut frame) {
            let cause = "its container crops more than the whole picture; remux it without that";
            return Err(source.error(cause).with_source(error));
        }
        if let Some(surface) = Surface::of(&frame) {
            let format = self.format(&frame, surface.size, surface.pixels, source)?;
            let copy = surface.copy(format, source.keeps_device_frames);
            return copy.map_err(|error| error.with_path(&source.path));
        }
        if hardware::is_on_device(&frame) {
            frame = hardware::download(&frame)
                .map_err(|error| source.error_from("the hardware decoder failed", error))?;
        }

        let size = Size::new(frame.width(), frame.height());
        let readable =
            ReadableFormat::for_frame(&frame).ok_or_else(|| unreadable(&frame, source))?;
        let format = self.format(&frame, size, readable.pixels(), source)?;
        let floats = pixel_format::grey_floats(&frame);
        let planes = match DecodedPlanes::new(frame, readable) {
            Ok(planes) => planes,
            Err(frame) => self.copy(&frame, readable, source)?,
        };
        let picture = VideoFrame::new(format, planes).map_err(|error| refused(error, source))?;
        Ok(match floats {
            Some(floats) => picture.with_floats(floats),
            None => picture,
        })
    }

    /// The format of a picture that has this size and layout, and the frame's tags.
    fn format(
        &mut self,
        frame: &frame::Video,
        size: Size,
        pixels: PixelFormat,
        source: &Source,
    ) -> Result<VideoFormat> {
        if !self.has_warned
            && let Some(fault) = color::inexactness(frame, pixels.model())
        {
            self.has_warned = true;
            log::warn!("{}: {fault}", source.name());
        }
        Ok(VideoFormat {
            size: size.checked().map_err(|error| refused(error, source))?,
            pixels,
            color: color_of(frame, pixels.model(), size),
            orientation: self.orientation(frame),
            pixel_aspect: self.pixel_aspect(frame),
        })
    }

    /// The pixels of a frame that cannot be read where they are.
    fn copy(
        &mut self,
        frame: &frame::Video,
        format: ReadableFormat,
        source: &Source,
    ) -> Result<DecodedPlanes> {
        let copy = self
            .reformatter
            .copy(frame, format)
            .map_err(|error| unreadable(frame, source).with_source(error))?;
        DecodedPlanes::new(copy, format).map_err(|_| unreadable(frame, source))
    }

    fn orientation(&self, frame: &frame::Video) -> Orientation {
        let matrix = frame.side_data(frame::side_data::Type::DisplayMatrix);
        let stated = matrix.and_then(|matrix| orientation_of(matrix.data()));
        stated.unwrap_or(self.default_orientation)
    }

    fn pixel_aspect(&self, frame: &frame::Video) -> f64 {
        let stated = [self.track_pixel_aspect, frame.aspect_ratio()].map(f64::from);
        let plausible = stated
            .into_iter()
            .find(|aspect| PLAUSIBLE_PIXEL_ASPECTS.contains(aspect));
        plausible.unwrap_or(1.0)
    }
}

/// A size or layout that the library refuses is the input's fault here, not the caller's.
fn refused(error: Error, source: &Source) -> Error {
    source.error(&error).with_source(error)
}

fn unreadable(frame: &frame::Video, source: &Source) -> Error {
    let name = pixel_format::name_on_host(frame);
    source.error(format!("its pixel format {name} cannot be read"))
}

/// Reads a display matrix, to the nearest quarter turn.
///
/// It has three rows of three 32-bit numbers. The four at its top left say how much each stored
/// axis adds to each shown one.
pub(super) fn orientation_of(matrix: &[u8]) -> Option<Orientation> {
    let (entries, _) = matrix.as_chunks();
    let entry = |row: usize, column: usize| {
        let bytes = entries.get(3 * row + column)?;
        Some(i64::from(i32::from_ne_bytes(*bytes)))
    };
    let x_to_x = entry(0, 0)?;
    let x_to_y = entry(0, 1)?;
    let y_to_x = entry(1, 0)?;
    let y_to_y = entry(1, 1)?;

    // In each match, the first is whether the shown x axis is reversed, and the second the y axis.
    let swaps_axes = x_to_y.abs() + y_to_x.abs() > x_to_x.abs() + y_to_y.abs();
    let orientation = if swaps_axes {
        match (y_to_x < 0, x_to_y < 0) {
            (false, false) => Orientation::Transpose,
            (true, false) => Orientation::Rotate90,
            (false, true) => Orientation::Rotate270,
            (true, true) => Orientation::Transverse,
        }
    } else {
        match (x_to_x < 0, y_to_y < 0) {
            (false, false) => Orientation::Upright,
            (true, false) => Orientation::FlipHorizontal,
            (false, true) => Orientation::FlipVertical,
            (true, true) => Orientation::Rotate180,
        }
    };
    Some(orientation)
}
