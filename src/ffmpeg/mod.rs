//! What reading and writing share at the border with FFmpeg.

pub(crate) mod hardware;
pub(crate) mod scaling;
pub(crate) mod writing;

use std::cell::Cell;
use std::collections::VecDeque;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::sync::{Mutex, Once, PoisonError};

pub(crate) use ffmpeg_next::{Error as AvError, ffi};

pub(crate) const AGAIN: AvError = AvError::Other {
    errno: ffmpeg_next::error::EAGAIN,
};

thread_local! {
    static COMPLAINTS: Cell<u64> = const { Cell::new(0) };
}

/// The tickets of the latest packets in which a decoder has hidden damage.
static CONCEALED: Mutex<VecDeque<usize>> = Mutex::new(VecDeque::new());
/// More than the frames that 64 decoders have under way.
const MAX_CONCEALED: usize = 4096;

/// `Arguments` is the platform's `va_list`, which has no portable name.
unsafe extern "C" fn listen<Arguments>(
    speaker: *mut c_void,
    level: c_int,
    format: *const c_char,
    _: Arguments,
) {
    if level <= ffi::AV_LOG_ERROR {
        COMPLAINTS.set(COMPLAINTS.get() + 1);
    }
    // SAFETY: FFmpeg passes a C string, and null or a structure that begins with its class.
    let ticket = unsafe {
        let is_codec = !speaker.is_null()
            && *speaker.cast::<*const ffi::AVClass>() == ffi::avcodec_get_class();
        let conceals = is_codec
            && CStr::from_ptr(format)
                .to_bytes()
                .starts_with(b"concealing ");
        conceals.then(|| (*speaker.cast::<ffi::AVCodecContext>()).opaque.addr())
    };
    if let Some(ticket) = ticket {
        let mut concealed = CONCEALED.lock().unwrap_or_else(PoisonError::into_inner);
        concealed.truncate(MAX_CONCEALED - 1);
        concealed.push_front(ticket);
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
    // SAFETY: the callback may run on any thread.
    unsafe { ffi::av_log_set_callback(Some(listen)) };
}

/// The errors that FFmpeg has logged on this thread. Some demuxers skip damage with no other sign.
pub(crate) fn complaints() -> u64 {
    COMPLAINTS.get()
}

/// Gives the packet that is sent next a number, which goes with it to the thread that decodes it.
pub(crate) fn set_ticket(codec: &mut ffmpeg_next::codec::Context, ticket: usize) {
    // SAFETY: the context is valid, and FFmpeg only copies this field.
    unsafe { (*codec.as_mut_ptr()).opaque = std::ptr::without_provenance_mut(ticket) };
}

/// Whether a decoder has logged that it hid damage in the packet with this ticket; true only once. FFmpeg 5.1
/// may lose a frame's own mark of that when the frame passes from one thread to another.
pub(crate) fn take_concealed(ticket: usize) -> bool {
    let mut concealed = CONCEALED.lock().unwrap_or_else(PoisonError::into_inner);
    let before = concealed.len();
    concealed.retain(|&other| other != ticket);
    concealed.len() < before
}

pub(crate) fn check(code: c_int) -> Result<(), AvError> {
    if code < 0 {
        Err(AvError::from(code))
    } else {
        Ok(())
    }
}

/// A path as a URL that FFmpeg takes for a file, whatever colons or bytes it has.
pub(crate) fn file_url(path: &Path) -> Result<CString, AvError> {
    CString::new([b"file:", path.as_os_str().as_encoded_bytes()].concat())
        .map_err(|_| AvError::InvalidData)
}

/// # Safety
/// `text` is null or a C string.
pub(crate) unsafe fn text(text: *const c_char) -> String {
    if text.is_null() {
        "unknown".to_owned()
    } else {
        // SAFETY: the caller's promise.
        unsafe { CStr::from_ptr(text) }
            .to_string_lossy()
            .into_owned()
    }
}

/// The version of FFmpeg in use.
pub fn ffmpeg_version() -> String {
    // SAFETY: a static C string.
    unsafe { text(ffi::av_version_info()) }
}

/// Whether FFmpeg has a decoder of this name, or for the codec of this name.
pub fn has_decoder(name: &str) -> bool {
    let Ok(name) = CString::new(name) else {
        return false;
    };
    // SAFETY: lookups in static tables; the descriptor is checked for null.
    unsafe {
        let codec = ffi::avcodec_descriptor_get_by_name(name.as_ptr());
        !ffi::avcodec_find_decoder_by_name(name.as_ptr()).is_null()
            || (!codec.is_null() && !ffi::avcodec_find_decoder((*codec).id).is_null())
    }
}
