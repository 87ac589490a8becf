//! GStreamer's video formats and buffers as the library's.

use std::sync::{Arc, OnceLock};

use gst_video::prelude::*;
use gst_video::{
    VideoChromaSite, VideoColorMatrix, VideoColorPrimaries, VideoColorRange, VideoInfo,
    VideoPackFlags, VideoTransferFunction,
};
use syncview::Size;
use syncview::frame::{
    ColorModel, Component, Matrix, Orientation, PixelFormat, Plane, Planes, Primaries, Range,
    Siting, Transfer,
};
use syncview::frame::{VideoFormat, VideoFrame};

/// The same format in the library's terms, if the renderers can read it.
fn pixels(format: gst_video::VideoFormat) -> Option<PixelFormat> {
    let info = gst_video::VideoFormatInfo::from_format(format);
    let count = info.n_components() as usize;
    let (depth, shift) = (*info.depth()[..count].first()?, info.shift()[0]);
    let uniform = (0..count).all(|n| (info.depth()[n], info.shift()[n]) == (depth, shift));
    if !uniform
        || info.is_complex()
        || info.is_tiled()
        || info.has_palette()
        || (depth > 8 && !info.is_le())
    {
        return None;
    }
    let model = [
        (info.is_yuv(), ColorModel::Yuv),
        (info.is_rgb(), ColorModel::Rgb),
        (info.is_gray(), ColorModel::Gray),
    ]
    .into_iter()
    .find(|kind| kind.0)?
    .1;
    // For P010 and its kin GStreamer counts V's offset in samples, and not in bytes.
    let offset = |n: usize| (info.poffset()[n] as u8).next_multiple_of(depth.div_ceil(8) as u8);
    let component = |n: usize| Component {
        plane: info.plane()[n] as u8,
        offset: offset(n),
        step: info.pixel_stride()[n] as u8,
    };
    let chroma_shift = if model == ColorModel::Yuv {
        (info.w_sub()[1] as u8, info.h_sub()[1] as u8)
    } else {
        (0, 0)
    };
    let components: Vec<_> = (0..count).map(component).collect();
    let pixels =
        PixelFormat::new(model, &components, chroma_shift, depth as u8, shift as u8).ok()?;
    is_laid_out_so(&info, pixels).then_some(pixels)
}

/// Whether a colour that GStreamer packs reads back the same. Some of its descriptions do not match their layout, as
/// those of VYUY and Y416, and each release brings new ones.
fn is_laid_out_so(info: &gst_video::VideoFormatInfo, pixels: PixelFormat) -> bool {
    const STRIDE: usize = 256;
    let (alpha, colour) = (0x20, [0x50, 0x90, 0xd0]);
    let sample_bytes = gst_video::VideoFormatInfo::from_format(info.unpack_format()).pixel_stride()
        [0] as usize
        / 4;
    let pixel = [alpha, colour[0], colour[1], colour[2]]
        .map(|value: u8| vec![value; sample_bytes])
        .concat();
    let mut planes = vec![[0; STRIDE]; info.n_planes() as usize];
    let strides = vec![STRIDE as i32; planes.len()];
    let mut rows: Vec<_> = planes.iter_mut().map(|plane| &mut plane[..]).collect();
    info.pack(
        VideoPackFlags::empty(),
        &pixel.repeat(16),
        0,
        &mut rows,
        &strides,
        VideoChromaSite::empty(),
        0,
        16,
    );

    struct Rows(Vec<[u8; STRIDE]>);
    impl Planes for Rows {
        fn plane(&self, index: usize) -> Plane<'_> {
            Plane {
                data: &self.0[index],
                stride: STRIDE,
            }
        }
    }
    let Ok(frame) = VideoFrame::new(VideoFormat::new(Size::new(16, 1), pixels), Rows(planes))
    else {
        return false;
    };
    let mut values = frame
        .pixel_at([0.5, 0.5])
        .values
        .into_iter()
        .zip([colour[0], colour[1], colour[2], alpha]);
    values.all(|(read, given)| {
        read.is_none_or(|read| read >> (pixels.bits() - 8) == u16::from(given))
    })
}

pub fn input_formats() -> impl Iterator<Item = gst_video::VideoFormat> {
    gst_video::VideoFormat::iter_raw().filter(|&format| pixels(format).is_some())
}

pub fn format(info: &VideoInfo) -> Option<VideoFormat> {
    let mut format = VideoFormat::new(
        Size::new(info.width(), info.height()),
        pixels(info.format())?,
    );
    let (tags, color) = (info.colorimetry(), &mut format.color);
    color.matrix = match tags.matrix() {
        VideoColorMatrix::Bt709 => Matrix::Bt709,
        VideoColorMatrix::Bt601 | VideoColorMatrix::Fcc => Matrix::Bt601,
        VideoColorMatrix::Bt2020 => Matrix::Bt2020,
        VideoColorMatrix::Smpte240m => Matrix::Smpte240,
        _ => color.matrix,
    };
    color.range = match tags.range() {
        VideoColorRange::Range0_255 => Range::Full,
        VideoColorRange::Range16_235 => Range::Limited,
        _ => color.range,
    };
    color.transfer = match tags.transfer() {
        VideoTransferFunction::Smpte2084 => Transfer::Pq,
        VideoTransferFunction::AribStdB67 => Transfer::Hlg,
        _ => Transfer::Sdr,
    };
    color.primaries = match tags.primaries() {
        VideoColorPrimaries::Bt2020 => Primaries::Bt2020,
        VideoColorPrimaries::Smpteeg432 => Primaries::P3,
        _ => Primaries::Bt709,
    };
    color.siting = match info.chroma_site() {
        site if site.contains(VideoChromaSite::COSITED) => Siting::TopLeft,
        site if site.contains(VideoChromaSite::NONE) => Siting::Center,
        _ => Siting::Left,
    };
    if info.par().numer() > 0 {
        format.pixel_aspect = f64::from(info.par().numer()) / f64::from(info.par().denom());
    }
    Some(format)
}

/// The value of an `image-orientation` tag, whose flip comes before its turn.
pub fn orientation(tag: &str) -> Orientation {
    match tag {
        "rotate-90" => Orientation::Rotate90,
        "rotate-180" => Orientation::Rotate180,
        "rotate-270" => Orientation::Rotate270,
        "flip-rotate-0" => Orientation::FlipHorizontal,
        "flip-rotate-90" => Orientation::Transverse,
        "flip-rotate-180" => Orientation::FlipVertical,
        "flip-rotate-270" => Orientation::Transpose,
        _ => Orientation::Upright,
    }
}

/// What a pad's buffers hold.
#[derive(Debug, Clone, PartialEq)]
pub struct Stream {
    pub info: VideoInfo,
    pub format: VideoFormat,
}

struct Mapped(gst_video::VideoFrame<gst_video::video_frame::Readable>);

impl Planes for Mapped {
    fn plane(&self, index: usize) -> Plane<'_> {
        Plane {
            data: self.0.plane_data(index as u32).unwrap_or_default(),
            stride: self.0.plane_stride()[index].max(0) as usize,
        }
    }
}

/// A buffer with the caps that it came under. It is mapped only if it is drawn, and then only once.
pub struct Input {
    buffer: gst::Buffer,
    pub stream: Arc<Stream>,
    /// For the label.
    pub stream_time: Option<gst::ClockTime>,
    frame: OnceLock<Result<VideoFrame, String>>,
}

impl Input {
    pub fn new(
        buffer: gst::Buffer,
        stream: Arc<Stream>,
        stream_time: Option<gst::ClockTime>,
    ) -> Self {
        Self {
            buffer,
            stream,
            stream_time,
            frame: OnceLock::new(),
        }
    }

    pub fn frame(&self) -> Result<VideoFrame, String> {
        let Stream { info, format } = &*self.stream;
        let map = || {
            let unfit = || {
                format!(
                    "a buffer of {} bytes does not hold the {} {} of its caps",
                    self.buffer.size(),
                    format.size,
                    info.format()
                )
            };
            // GStreamer takes a meta that contradicts the caps for a fault of the program, not of the data.
            let fits = |meta: gst::MetaRef<'_, gst_video::VideoMeta>| {
                meta.format() == info.format()
                    && meta.width() >= info.width()
                    && meta.height() >= info.height()
            };
            if !self
                .buffer
                .meta::<gst_video::VideoMeta>()
                .map_or(self.buffer.size() >= info.size(), fits)
            {
                return Err(unfit());
            }
            let mapped = gst_video::VideoFrame::from_buffer_readable(self.buffer.clone(), info)
                .map_err(|_| unfit())?;
            VideoFrame::new(*format, Mapped(mapped)).map_err(|error| error.to_string())
        };
        self.frame.get_or_init(map).clone()
    }
}

/// The buffers of one pad that are held at once: the one on show, the one after it, and one waiting on the pad.
const HELD_BUFFERS: u32 = 3;

/// Answers a sink pad's query about caps or allocation. Returns false for any other query.
pub fn answer(pad: &gst::Pad, query: &mut gst::QueryRef) -> bool {
    let readable = pad.pad_template_caps();
    match query.view_mut() {
        gst::QueryViewMut::Caps(query) => {
            let filtered = query
                .filter()
                .map(|filter| filter.intersect_with_mode(&readable, gst::CapsIntersectMode::First));
            query.set_result(&filtered.unwrap_or(readable));
        }
        gst::QueryViewMut::AcceptCaps(query) => {
            let accepted = query.caps().can_intersect(&readable);
            query.set_result(accepted);
        }
        // What the inputs should allocate does not depend on the output, which may not be negotiated yet.
        gst::QueryViewMut::Allocation(query) => {
            let size = query
                .get()
                .0
                .and_then(|caps| gst_video::VideoInfo::from_caps(caps).ok())
                .map_or(0, |info| info.size());
            query.add_allocation_pool(None::<&gst::BufferPool>, size as u32, HELD_BUFFERS, 0);
            query.add_allocation_meta::<gst_video::VideoMeta>(None);
        }
        _ => return false,
    }
    true
}
