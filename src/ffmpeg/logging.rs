//! FFmpeg's log, which is kept off the terminal and watched for signs of damage.
//!
//! Some damage shows nowhere but in that log. No such sign is seen while `SYNCVIEW_FFMPEG_LOG`
//! leaves FFmpeg to print its own messages.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ffmpeg_next::codec;

use super::ffi;

/// How FFmpeg's format string begins when a decoder has painted over damage in a frame.
const CONCEALMENT_MESSAGE: &[u8] = b"concealing ";
/// Phrases in the format strings by which decoders refuse a feature that they lack. The code that
/// they return is often the same as for damage.
const UNSUPPORTED_PHRASES: [&str; 3] = ["not supported", "nsupported", "not implemented"];
/// More than the frames that 64 decoders have under way.
const MAX_CONCEALED_PACKETS: usize = 4096;

thread_local! {
    static ERROR_COUNT: Cell<u64> = const { Cell::new(0) };
    static UNSUPPORTED_COUNT: Cell<u64> = const { Cell::new(0) };
}

/// The latest packets in which a decoder has concealed damage, newest first.
///
/// It is shared, because a decoder logs on its own threads and not on the one that feeds it.
static CONCEALED_PACKETS: Mutex<VecDeque<PacketId>> = Mutex::new(VecDeque::new());

/// Tells a packet apart from all others that any decoder of this process has under way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct PacketId(pub usize);

/// Takes over FFmpeg's log, whatever `SYNCVIEW_FFMPEG_LOG` says.
///
/// This is needed before FFmpeg is given a password, because it prints URLs whole.
pub(crate) fn silence() {
    // SAFETY: the callback touches only a thread-local and a mutex, so it may run on any thread.
    unsafe { ffi::av_log_set_callback(Some(on_message)) };
}

/// How many errors FFmpeg has logged on this thread. Some demuxers skip damage with no other sign.
pub(crate) fn error_count() -> u64 {
    ERROR_COUNT.get()
}

/// How often a decoder has said on this thread that it lacks a feature.
pub(crate) fn unsupported_count() -> u64 {
    UNSUPPORTED_COUNT.get()
}

/// Names the packet that is sent next. The name goes with it to the thread that decodes it.
pub(crate) fn identify_next_packet(decoder: &mut codec::Context, id: PacketId) {
    // SAFETY: the context is valid, and FFmpeg copies this field without ever following it.
    unsafe { (*decoder.as_mut_ptr()).opaque = std::ptr::without_provenance_mut(id.0) };
}

/// Whether a decoder has logged that it concealed damage in this packet. It is true only once.
///
/// Frames have a flag for the same thing, but FFmpeg 5.1 may lose that when a frame passes from one
/// thread to another.
pub(crate) fn take_concealed(id: PacketId) -> bool {
    let mut concealed = concealed_packets();
    let count_before = concealed.len();
    concealed.retain(|&other| other != id);
    concealed.len() < count_before
}

fn concealed_packets() -> MutexGuard<'static, VecDeque<PacketId>> {
    CONCEALED_PACKETS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
}

/// FFmpeg's log callback. `Arguments` is the platform's `va_list`, which has no portable name.
///
/// # Safety
/// `sender` is null or a structure that begins with its class, and `format` is a C string.
unsafe extern "C" fn on_message<Arguments>(
    sender: *mut c_void,
    level: c_int,
    format: *const c_char,
    _arguments: Arguments,
) {
    if level <= ffi::AV_LOG_ERROR {
        ERROR_COUNT.set(ERROR_COUNT.get() + 1);
    }

    if sender.is_null() {
        return;
    }
    // SAFETY: a sender begins with a pointer to its class.
    let is_codec = unsafe { *sender.cast::<*const ffi::AVClass>() == ffi::avcodec_get_class() };
    if !is_codec {
        return;
    }
    // SAFETY: the format is a C string.
    let format = unsafe { CStr::from_ptr(format) };
    if level <= ffi::AV_LOG_WARNING {
        let words = format.to_string_lossy();
        if UNSUPPORTED_PHRASES.iter().any(|it| words.contains(it)) {
            UNSUPPORTED_COUNT.set(UNSUPPORTED_COUNT.get() + 1);
        }
    }
    if !format.to_bytes().starts_with(CONCEALMENT_MESSAGE) {
        return;
    }

    // SAFETY: its class shows that the sender is a codec context.
    let opaque = unsafe { (*sender.cast::<ffi::AVCodecContext>()).opaque };
    let mut concealed = concealed_packets();
    concealed.truncate(MAX_CONCEALED_PACKETS - 1);
    concealed.push_front(PacketId(opaque.addr()));
}
