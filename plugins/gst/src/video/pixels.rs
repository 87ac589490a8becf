//! Which of GStreamer's pixel formats the library can read or draw on, and how they are laid out.

use gst_video::{VideoChromaSite, VideoFormatInfo, VideoPackFlags};
use syncview::Size;
use syncview::frame::{ColorModel, Component, PixelFormat, Plane, Planes, VideoFormat, VideoFrame};

/// The index of the first chroma component in GStreamer's description of a format.
const CHROMA: usize = 1;

/// The 8-bit formats that most elements take, and that the renderers draw on fastest.
pub const COMMON_FORMATS: [gst_video::VideoFormat; 15] = {
    use gst_video::VideoFormat::*;
    [
        I420, Nv12, Bgra, Bgrx, Rgba, Rgbx, Argb, Xrgb, Abgr, Xbgr, Ayuv, Yv12, Nv21, Y42b, Y444,
    ]
};

/// Every raw format. Those that need no stand-in come first, so that upstream prefers them.
pub fn input_formats() -> Vec<gst_video::VideoFormat> {
    let mut formats: Vec<_> = gst_video::VideoFormat::iter_raw().collect();
    formats.sort_by_cached_key(|&format| pixel_format(format).is_none());
    formats
}

/// Every raw format, the common ones first.
pub fn output_formats() -> impl Iterator<Item = gst_video::VideoFormat> {
    let rest = gst_video::VideoFormat::iter_raw().filter(|other| !COMMON_FORMATS.contains(other));
    COMMON_FORMATS.into_iter().chain(rest)
}

/// The same format in the library's terms, if the renderers can read it.
pub fn pixel_format(format: gst_video::VideoFormat) -> Option<PixelFormat> {
    rounded_pixel_format(format, u32::MAX)
}

/// The same, but with no more than the top `max_bits` of a deep sample in use.
pub fn rounded_pixel_format(format: gst_video::VideoFormat, max_bits: u32) -> Option<PixelFormat> {
    let info = VideoFormatInfo::from_format(format);
    if !is_plain(&info) {
        return None;
    }
    let model = color_model(&info)?;
    let own_depth = info.depth()[0];
    let depth = own_depth.min(max_bits.max(8)) as u8;
    let shift = (info.shift()[0] + own_depth) as u8 - depth;

    let mut components = Vec::new();
    for index in 0..info.n_components() as usize {
        // For P010 and its kin, GStreamer counts V's offset in samples and not in bytes.
        let offset = (info.poffset()[index] as u8).next_multiple_of(depth.div_ceil(8));
        components.push(Component {
            plane: info.plane()[index] as u8,
            offset,
            step: info.pixel_stride()[index] as u8,
        });
    }
    let chroma_shift = chroma_shift(&info).map(|shift| shift as u8).into();

    let pixels = PixelFormat::new(model, &components, chroma_shift, depth, shift).ok()?;
    reads_back_correctly(&info, pixels).then_some(pixels)
}

/// How many times the resolution of chroma is halved, across and down.
pub fn chroma_shift(info: &VideoFormatInfo) -> [u32; 2] {
    // A grey format has no such component.
    [info.w_sub(), info.h_sub()].map(|shifts| shifts.get(CHROMA).copied().unwrap_or(0))
}

/// Whether the format is rows of little-endian samples that all have one depth.
fn is_plain(info: &VideoFormatInfo) -> bool {
    let component_count = info.n_components() as usize;
    let depths = &info.depth()[..component_count];
    let shifts = &info.shift()[..component_count];
    let Some(&depth) = depths.first() else {
        return false;
    };

    let is_uniform = depths.iter().all(|&other| other == depth)
        && shifts.iter().all(|&other| other == shifts[0]);
    let is_big_endian = depth > 8 && !info.is_le();
    is_uniform && !is_big_endian && !info.is_complex() && !info.is_tiled() && !info.has_palette()
}

pub fn color_model(info: &VideoFormatInfo) -> Option<ColorModel> {
    if info.is_yuv() {
        Some(ColorModel::Yuv)
    } else if info.is_rgb() {
        Some(ColorModel::Rgb)
    } else if info.is_gray() {
        Some(ColorModel::Gray)
    } else {
        None
    }
}

/// Whether a colour that GStreamer packs is the same when the library reads it as `pixels`.
///
/// Some of GStreamer's descriptions do not match their layout, as those of VYUY and Y416. Each
/// release brings new formats, so they are tried and not listed.
fn reads_back_correctly(info: &VideoFormatInfo, pixels: PixelFormat) -> bool {
    // The values only have to differ from each other.
    let [first, second, third, alpha] = [0x50, 0x90, 0xd0, 0x20];
    let row = TestRow::pack(info, [alpha, first, second, third]);

    let format = VideoFormat::new(Size::new(TestRow::WIDTH, 1), pixels);
    let Ok(frame) = VideoFrame::new(format, row) else {
        return false;
    };
    let centre = frame.pixel_at([0.5, 0.5]);
    let extra_bits = pixels.bits() - 8;
    for (read, packed) in centre.values.into_iter().zip([first, second, third, alpha]) {
        // A format need not have all four components.
        if read.is_some_and(|read| read >> extra_bits != u16::from(packed)) {
            return false;
        }
    }
    true
}

/// One row of pixels of one colour.
struct TestRow {
    planes: Vec<[u8; Self::STRIDE]>,
}

impl TestRow {
    const WIDTH: u32 = 16;
    /// Room for the widest pixels.
    const STRIDE: usize = 256;

    /// `color` has alpha first, as GStreamer's unpacked formats do.
    fn pack(info: &VideoFormatInfo, color: [u8; 4]) -> Self {
        // An unpacked sample has 8 or 16 bits. In the wider kind the value fills both bytes.
        let unpacked = VideoFormatInfo::from_format(info.unpack_format());
        let sample_bytes = unpacked.pixel_stride()[0] as usize / color.len();
        let pixel = color.map(|value| vec![value; sample_bytes]).concat();

        let mut planes = vec![[0; Self::STRIDE]; info.n_planes() as usize];
        let strides = vec![Self::STRIDE as i32; planes.len()];
        let mut rows: Vec<_> = planes.iter_mut().map(|plane| &mut plane[..]).collect();
        let source_stride = 0;
        let y = 0;
        info.pack(
            VideoPackFlags::empty(),
            &pixel.repeat(Self::WIDTH as usize),
            source_stride,
            &mut rows,
            &strides,
            VideoChromaSite::empty(),
            y,
            Self::WIDTH as i32,
        );
        Self { planes }
    }
}

impl Planes for TestRow {
    fn plane(&self, index: usize) -> Plane<'_> {
        Plane {
            data: &self.planes[index],
            stride: Self::STRIDE,
        }
    }
}
