//! What reading and writing share at the border with FFmpeg.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::sync::Once;

pub(crate) use ffmpeg_next::{Error as AvError, ffi};

pub(crate) const AGAIN: AvError = AvError::Other { errno: ffmpeg_next::error::EAGAIN };

thread_local! {
    static COMPLAINTS: Cell<u64> = const { Cell::new(0) };
}

/// `Arguments` is the platform's `va_list`, which has no portable name.
extern "C" fn count_complaints<Arguments>(_: *mut c_void, level: c_int, _: *const c_char, _: Arguments) {
    if level <= ffi::AV_LOG_ERROR {
        COMPLAINTS.set(COMPLAINTS.get() + 1);
    }
}

/// Silences FFmpeg, unless `SYNCVIEW_FFMPEG_LOG` is set.
pub(crate) fn init() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        ffmpeg_next::format::network::init();
        if std::env::var_os("SYNCVIEW_FFMPEG_LOG").is_none() {
            silence();
        }
    });
}

/// Silences FFmpeg in any case, as is needed once it has a password: it prints URLs whole.
pub(crate) fn silence() {
    // SAFETY: the callback reads none of its pointers and may run on any thread.
    unsafe { ffi::av_log_set_callback(Some(count_complaints)) };
}

/// The errors that FFmpeg has logged on this thread. Some demuxers skip damage with no other sign.
pub(crate) fn complaints() -> u64 {
    COMPLAINTS.get()
}

pub(crate) fn check(code: c_int) -> Result<(), AvError> {
    if code < 0 { Err(AvError::from(code)) } else { Ok(()) }
}

/// A path as a URL that FFmpeg takes for a file, whatever colons or bytes it has.
pub(crate) fn file_url(path: &Path) -> Result<CString, AvError> {
    CString::new([b"file:", path.as_os_str().as_encoded_bytes()].concat()).map_err(|_| AvError::InvalidData)
}

/// # Safety
/// `text` is null or a C string.
pub(crate) unsafe fn text(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if text.is_null() { "unknown".to_owned() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// The version of FFmpeg in use.
pub fn ffmpeg_version() -> String {
    // SAFETY: a static C string.
    unsafe { text(ffi::av_version_info()) }
}

/// Whether FFmpeg has a decoder of this name, or for the codec of this name.
pub fn has_decoder(name: &str) -> bool {
    let Ok(name) = CString::new(name) else { return false };
    // SAFETY: lookups in static tables; the descriptor is checked for null.
    unsafe {
        let codec = ffi::avcodec_descriptor_get_by_name(name.as_ptr());
        !ffi::avcodec_find_decoder_by_name(name.as_ptr()).is_null()
            || (!codec.is_null() && !ffi::avcodec_find_decoder((*codec).id).is_null())
    }
}
