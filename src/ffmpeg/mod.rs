//! The border with FFmpeg.
//!
//! All unsafe code that calls FFmpeg is in this folder, behind safe functions and types. What
//! `ffmpeg-next` offers safely is used directly, from anywhere.

pub(crate) mod camera;
pub(crate) mod color_tags;
pub(crate) mod cropping;
pub(crate) mod decoding;
pub(crate) mod demuxer;
pub(crate) mod fields;
pub(crate) mod filter_graph;
pub(crate) mod filter_input;
pub(crate) mod gate;
pub(crate) mod h264_parser;
pub(crate) mod hardware;
pub(crate) mod interrupter;
pub(crate) mod logging;
pub(crate) mod nvdec;
pub(crate) mod pixel_format;
pub(crate) mod planes;
pub(crate) mod reformatter;
pub(crate) mod relay;
pub(crate) mod resampler;
pub(crate) mod scaling;
pub(crate) mod tls;
pub(crate) mod writing;

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::Path;
use std::sync::Once;

pub(crate) use ffmpeg_next::{Error as AvError, ffi};

/// FFmpeg's way of saying that there is no result yet, and that it needs more input or more time.
pub(crate) const AGAIN: AvError = AvError::Other {
    errno: ffmpeg_next::error::EAGAIN,
};

/// Prepares FFmpeg for use, and silences it unless `SYNCVIEW_FFMPEG_LOG` is set.
///
/// Only the first call does anything.
pub(crate) fn init() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        log::debug!("using FFmpeg {}", ffmpeg_version());
        // Without this, FFmpeg's own error codes display as empty strings.
        if let Err(error) = ffmpeg_next::init() {
            log::debug!("FFmpeg could not be prepared: {error}");
        }
        ffmpeg_next::format::network::init();
        logging::take_over(std::env::var_os("SYNCVIEW_FFMPEG_LOG").is_some());
    });
}

/// Turns the return code of an FFmpeg function into a result.
pub(crate) fn check(code: c_int) -> Result<(), AvError> {
    if code < 0 {
        // The error has no words before this.
        init();
        Err(AvError::from(code))
    } else {
        Ok(())
    }
}

/// FFmpeg's words for an error. Unlike its `Display`, this knows the codes of newer versions.
pub(crate) fn describe(error: AvError) -> String {
    let mut words = [0; ffi::AV_ERROR_MAX_STRING_SIZE];
    // SAFETY: FFmpeg writes a C string of at most this length, even for a code that it lacks.
    unsafe {
        ffi::av_strerror(error.into(), words.as_mut_ptr(), words.len());
        text(words.as_ptr())
    }
}

/// A path as a URL that FFmpeg takes for a file, whatever colons or bytes it has.
pub(crate) fn file_url(path: &Path) -> Result<CString, AvError> {
    let url = [b"file:", path.as_os_str().as_encoded_bytes()].concat();
    CString::new(url).map_err(|_| AvError::InvalidData)
}

/// A copy of one of FFmpeg's strings, or "unknown" for null.
///
/// # Safety
/// `text` is null or a C string.
pub(crate) unsafe fn text(text: *const c_char) -> String {
    if text.is_null() {
        return "unknown".to_owned();
    }
    // SAFETY: it is not null, so by the caller's promise it is a C string.
    let text = unsafe { CStr::from_ptr(text) };
    text.to_string_lossy().into_owned()
}

/// The version of FFmpeg in use.
pub fn ffmpeg_version() -> String {
    // SAFETY: FFmpeg returns a static C string.
    unsafe { text(ffi::av_version_info()) }
}

/// Whether FFmpeg has a decoder of this name, or for the codec of this name.
pub fn has_decoder(name: &str) -> bool {
    let Ok(name) = CString::new(name) else {
        return false;
    };

    // SAFETY: the name is a C string, which is looked up in a static table.
    let named_decoder = unsafe { ffi::avcodec_find_decoder_by_name(name.as_ptr()) };
    if !named_decoder.is_null() {
        return true;
    }

    // SAFETY: the result is null or an entry of a static table.
    let codec = unsafe { ffi::avcodec_descriptor_get_by_name(name.as_ptr()).as_ref() };
    let Some(codec) = codec else {
        return false;
    };
    // SAFETY: this only looks the codec up in a static table.
    let decoder = unsafe { ffi::avcodec_find_decoder(codec.id) };
    !decoder.is_null()
}
