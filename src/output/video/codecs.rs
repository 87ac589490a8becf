//! What is known of the common video encoders, beyond what FFmpeg can say of them.

use super::FileType::{self, Mkv, Mov, Mp4, Webm};
use crate::Size;

/// An encoder's scale of constant quality.
#[derive(Debug, Clone, Copy)]
pub(super) struct QualityScale {
    /// FFmpeg's name of the option.
    pub option: &'static str,
    pub best: f32,
    pub worst: f32,
    pub has_fractions: bool,
}

#[derive(Debug)]
pub(super) struct Profile {
    pub name: &'static str,
    /// The value of FFmpeg's option.
    pub value: &'static str,
    /// The pixel formats that it holds, the usual one first.
    pub formats: &'static [&'static str],
}

/// Which pixel format an encoder gets unless one is chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum UsualPixels {
    /// This one, or else the encoder's first.
    Fixed(&'static str),
    /// The first for inputs of 8 bits, and the second if any has more.
    ByDepth(&'static str, &'static str),
    /// One that loses nothing of the inputs, with their colours as they are.
    Lossless,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Codec {
    /// The types of file that hold it, the usual one first.
    pub file_types: &'static [FileType],
    pub pixels: UsualPixels,
    pub quality: Option<QualityScale>,
    /// Of those that hold the same pixel format, the usual one comes first.
    pub profiles: &'static [Profile],
    /// Whether it has to be given a profile, since it does not find a fitting one by itself.
    pub needs_profile: bool,
    /// Whether a side must be even if chroma is subsampled along it.
    pub needs_even_sides: bool,
    pub min_size: Size,
    /// Whether its frames can only say that they are BT.709 or BT.2020.
    pub lacks_bt601: bool,
}

const fn profile(name: &'static str, formats: &'static [&'static str]) -> Profile {
    numbered(name, name, formats)
}

const fn numbered(
    name: &'static str,
    value: &'static str,
    formats: &'static [&'static str],
) -> Profile {
    Profile {
        name,
        value,
        formats,
    }
}

/// Only one of FFmpeg's ProRes encoders knows these by name.
const PRORES_PROFILES: &[Profile] = &[
    numbered("hq", "3", &["yuv422p10le"]),
    numbered("standard", "2", &["yuv422p10le"]),
    numbered("lt", "1", &["yuv422p10le"]),
    numbered("proxy", "0", &["yuv422p10le"]),
    numbered("4444", "4", &["yuv444p10le"]),
    numbered("4444xq", "5", &["yuv444p10le"]),
];

const DNXHR_PROFILES: &[Profile] = &[
    profile("dnxhr_hq", &["yuv422p"]),
    profile("dnxhr_sq", &["yuv422p"]),
    profile("dnxhr_lb", &["yuv422p"]),
    profile("dnxhr_hqx", &["yuv422p10le"]),
    profile("dnxhr_444", &["yuv444p10le", "gbrp10le"]),
];

const X264_PROFILES: &[Profile] = &[
    profile("baseline", &["yuv420p"]),
    profile("main", &["yuv420p"]),
    profile("high", &["yuv420p"]),
    profile("high10", &["yuv420p10le"]),
    profile("high422", &["yuv422p10le", "yuv422p"]),
    profile("high444", &["yuv444p10le", "yuv444p"]),
];

const X265_PROFILES: &[Profile] = &[
    profile("main", &["yuv420p"]),
    profile("main10", &["yuv420p10le"]),
    profile("main12", &["yuv420p12le"]),
    profile("main422-10", &["yuv422p10le"]),
    profile("main444-8", &["yuv444p"]),
    profile("main444-10", &["yuv444p10le"]),
];

impl Codec {
    pub fn is_lossless(&self) -> bool {
        self.pixels == UsualPixels::Lossless
    }

    /// What is assumed of any other encoder. Its muxer says whether a file can hold it.
    pub const OTHER: Self = Self {
        file_types: &[Mp4, Mkv, Mov, Webm],
        pixels: UsualPixels::Fixed("yuv420p"),
        quality: None,
        profiles: &[],
        needs_profile: false,
        needs_even_sides: true,
        min_size: Size::new(1, 1),
        lacks_bt601: false,
    };

    /// What is known of the encoder that FFmpeg has under this name.
    pub fn of(encoder: &str) -> Self {
        let scale = |option, best, worst, has_fractions| {
            Some(QualityScale {
                option,
                best,
                worst,
                has_fractions,
            })
        };
        let any_size = Self {
            needs_even_sides: false,
            ..Self::OTHER
        };
        let h264 = Self {
            file_types: &[Mp4, Mkv, Mov],
            quality: scale("crf", 0.0, 51.0, true),
            ..Self::OTHER
        };
        let av1 = Self {
            file_types: &[Mp4, Mkv, Webm],
            pixels: UsualPixels::ByDepth("yuv420p", "yuv420p10le"),
            quality: scale("crf", 0.0, 63.0, false),
            ..any_size
        };
        let for_editing = Self {
            file_types: &[Mov, Mkv],
            needs_profile: true,
            ..any_size
        };
        match encoder {
            "libx264" => Self {
                profiles: X264_PROFILES,
                ..h264
            },
            "libx264rgb" => h264,
            "libx265" => Self {
                pixels: av1.pixels,
                profiles: X265_PROFILES,
                min_size: Size::new(16, 16),
                ..h264
            },
            "h264_nvenc" | "hevc_nvenc" => Self {
                quality: scale("cq", 1.0, 51.0, true),
                ..h264
            },
            "libvpx-vp9" => Self {
                pixels: Self::OTHER.pixels,
                ..av1
            },
            "libaom-av1" => av1,
            "librav1e" => Self {
                quality: scale("qp", 0.0, 255.0, false),
                ..av1
            },
            // It takes a CRF of 0 to mean that none is given.
            "libsvtav1" => Self {
                quality: scale("crf", 1.0, 63.0, false),
                needs_even_sides: true,
                min_size: Size::new(64, 64),
                ..av1
            },
            "prores_ks" | "prores_aw" | "prores" => Self {
                pixels: UsualPixels::Fixed("yuv422p10le"),
                profiles: PRORES_PROFILES,
                needs_even_sides: encoder != "prores_ks",
                ..for_editing
            },
            "dnxhd" => Self {
                pixels: UsualPixels::ByDepth("yuv422p", "yuv422p10le"),
                profiles: DNXHR_PROFILES,
                min_size: Size::new(256, 120),
                lacks_bt601: true,
                ..for_editing
            },
            "ffv1" => Self {
                file_types: &[Mkv, Mov],
                pixels: UsualPixels::Lossless,
                ..any_size
            },
            "png" => Self {
                pixels: UsualPixels::Fixed("rgba"),
                ..any_size
            },
            _ => Self::OTHER,
        }
    }
}
