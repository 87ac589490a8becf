//! FFmpeg's log, which is kept off the terminal and watched for signs of damage.
//!
//! Some damage shows nowhere but in that log, and nor does the reason for refusing a certificate.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use ffmpeg_next::codec;

use super::{ffi, text, tls};

/// How they begin when a demuxer has missed a part. That is also so after a seek or a join.
const BREAK_MESSAGES: [&[u8]; 2] = [b"Continuity check failed", b"freeing incomplete packet"];
/// Phrases in the format strings by which decoders refuse a feature that they lack. The code that
/// they return is often the same as for damage.
const UNSUPPORTED_PHRASES: [&str; 3] = ["not supported", "nsupported", "not implemented"];
/// How FFmpeg's format strings begin when a decoder has met each sign.
const SIGN_MESSAGES: [(&[u8], DamageSign); 3] = [
    (b"concealing ", DamageSign::Concealed),
    (b"Frame num gap ", DamageSign::MissingReference),
    (b"Could not find ref with POC", DamageSign::MissingReference),
];
/// More than the frames that 64 decoders have under way.
const MAX_SIGNS: usize = 4096;

/// Whether messages are printed as well as watched.
static IS_PRINTED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The signs of decoders without threads. Those take no lock, which a fork could leave held.
    static OWN_SIGNS: RefCell<Signs> = const { RefCell::new(VecDeque::new()) };
    /// Whether the next error's words are to be kept in `KEPT_ERROR`.
    static WANTS_ERROR: Cell<bool> = const { Cell::new(false) };
    static KEPT_ERROR: Cell<Option<String>> = const { Cell::new(None) };
    static ERROR_COUNT: Cell<u64> = const { Cell::new(0) };
    static UNSUPPORTED_COUNT: Cell<u64> = const { Cell::new(0) };
    static DEMUXER_ERROR_COUNT: Cell<u64> = const { Cell::new(0) };
    static BREAK_COUNT: Cell<u64> = const { Cell::new(0) };
}

/// The latest signs that decoders have logged, and for which packets, newest first.
type Signs = VecDeque<(PacketId, DamageSign)>;

/// Those of decoders that have threads, and so log on others than the one that feeds them.
static SHARED_SIGNS: Mutex<Signs> = Mutex::new(VecDeque::new());

/// What a decoder may log of a packet, from the weakest sign to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum DamageSign {
    /// An earlier frame is absent. That is also so after a seek or a cut.
    MissingReference,
    /// It has painted over damage in the frame.
    Concealed,
}

/// Tells a packet apart from all others that any decoder of this process has under way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct PacketId(pub usize);

/// Begins to watch FFmpeg's log.
pub(super) fn take_over(is_printed: bool) {
    IS_PRINTED.store(is_printed, Ordering::Relaxed);
    // SAFETY: the callback touches only thread-locals and what is locked, so it may run on any
    // thread.
    unsafe { ffi::av_log_set_callback(Some(on_message)) };
}

/// Stops printing FFmpeg's log, whatever `SYNCVIEW_FFMPEG_LOG` says.
///
/// This is needed before FFmpeg is given a password, because it prints URLs whole.
pub(crate) fn silence() {
    IS_PRINTED.store(false, Ordering::Relaxed);
}

/// How many errors FFmpeg has logged on this thread. Some demuxers skip damage with no other sign.
pub(crate) fn error_count() -> u64 {
    ERROR_COUNT.get()
}

/// Does some work, and gives the first error that FFmpeg has logged on this thread meanwhile.
pub(super) fn first_error_during<T>(work: impl FnOnce() -> T) -> (T, Option<String>) {
    WANTS_ERROR.set(true);
    let outcome = work();
    WANTS_ERROR.set(false);
    (outcome, KEPT_ERROR.take())
}

/// How often a decoder has said on this thread that it lacks a feature.
pub(crate) fn unsupported_count() -> u64 {
    UNSUPPORTED_COUNT.get()
}

/// How many of the errors on this thread were a demuxer's own, and not a parser's or a decoder's.
pub(crate) fn demuxer_error_count() -> u64 {
    DEMUXER_ERROR_COUNT.get()
}

/// How often a demuxer has on this thread logged an error, or a break that need not be damage.
pub(crate) fn demuxer_break_count() -> u64 {
    DEMUXER_ERROR_COUNT.get() + BREAK_COUNT.get()
}

/// Names the packet that is sent next. The name goes with it to the thread that decodes it.
pub(crate) fn identify_next_packet(decoder: &mut codec::Context, id: PacketId) {
    // SAFETY: the context is valid, and FFmpeg copies this field without ever following it.
    unsafe { (*decoder.as_mut_ptr()).opaque = std::ptr::without_provenance_mut(id.0) };
}

/// The strongest sign that a decoder has logged for this packet. It is given only once.
///
/// Frames have a flag for concealment, but FFmpeg 5.1 may lose that when a frame passes from one
/// thread to another.
pub(crate) fn take_sign(decoder: &codec::Context, id: PacketId) -> Option<DamageSign> {
    // SAFETY: the context is valid.
    let has_threads = unsafe { (*decoder.as_ptr()).active_thread_type != 0 };
    let mut strongest = None;
    with_signs(has_threads, |signs| {
        signs.retain(|&(packet, sign)| {
            if packet == id {
                strongest = strongest.max(Some(sign));
            }
            packet != id
        });
    });
    strongest
}

fn with_signs(decoder_has_threads: bool, work: impl FnOnce(&mut Signs)) {
    if decoder_has_threads {
        work(&mut SHARED_SIGNS.lock().unwrap_or_else(PoisonError::into_inner));
    } else {
        // A thread that is ending has lost its list, and will not ask for it again.
        let _ = OWN_SIGNS.try_with(|signs| work(&mut signs.borrow_mut()));
    }
}

/// FFmpeg's log callback. `Arguments` is the platform's `va_list`, which has no portable name.
///
/// # Safety
/// `sender` is null or a structure that begins with its class, and `format` is a C string.
unsafe extern "C" fn on_message<Arguments>(
    sender: *mut c_void,
    level: c_int,
    format: *const c_char,
    arguments: Arguments,
) {
    // SAFETY: these are what FFmpeg has given.
    unsafe { pass_on(sender, level, format, arguments) };
    if level <= ffi::AV_LOG_ERROR {
        ERROR_COUNT.set(ERROR_COUNT.get() + 1);
    }

    if sender.is_null() {
        return;
    }
    // SAFETY: a sender begins with a pointer to its class.
    let class = unsafe { *sender.cast::<*const ffi::AVClass>() };
    // SAFETY: the format is a C string.
    let format = unsafe { CStr::from_ptr(format) };
    // SAFETY: this only returns the address of a static.
    if class == unsafe { ffi::avformat_get_class() } {
        let is_break = |start| format.to_bytes().starts_with(start);
        if level <= ffi::AV_LOG_ERROR {
            DEMUXER_ERROR_COUNT.set(DEMUXER_ERROR_COUNT.get() + 1);
        } else if BREAK_MESSAGES.into_iter().any(is_break) {
            BREAK_COUNT.set(BREAK_COUNT.get() + 1);
        }
    }
    // SAFETY: this only returns the address of a static.
    if class != unsafe { ffi::avcodec_get_class() } {
        return;
    }
    if level <= ffi::AV_LOG_WARNING {
        let words = format.to_string_lossy();
        if UNSUPPORTED_PHRASES.iter().any(|it| words.contains(it)) {
            UNSUPPORTED_COUNT.set(UNSUPPORTED_COUNT.get() + 1);
        }
    }
    let format = format.to_bytes();
    let mut messages = SIGN_MESSAGES.into_iter();
    let Some((_, sign)) = messages.find(|(start, _)| format.starts_with(start)) else {
        return;
    };

    // SAFETY: its class shows that the sender is a codec context.
    let (opaque, thread_type) = unsafe {
        let context = sender.cast::<ffi::AVCodecContext>();
        ((*context).opaque, (*context).active_thread_type)
    };
    with_signs(thread_type != 0, |signs| {
        signs.truncate(MAX_SIGNS - 1);
        signs.push_front((PacketId(opaque.addr()), sign));
    });
}

/// Prints a message if that is wanted, and has an error noted if it is awaited or is one of TLS.
///
/// # Safety
/// As for [`on_message`].
unsafe fn pass_on<Arguments>(
    sender: *mut c_void,
    level: c_int,
    format: *const c_char,
    arguments: Arguments,
) {
    type Print<A> = unsafe extern "C" fn(*mut c_void, c_int, *const c_char, A);
    type Format<A> = unsafe extern "C" fn(
        *mut c_void,
        c_int,
        *const c_char,
        A,
        *mut c_char,
        c_int,
        *mut c_int,
    ) -> c_int;

    let is_error = level <= ffi::AV_LOG_ERROR;
    let is_awaited = is_error && WANTS_ERROR.replace(false);
    // SAFETY: the caller promises it.
    if is_awaited || (is_error && unsafe { is_tls(sender) }) {
        let write = ffi::av_log_format_line2 as *const ();
        let mut line = [0; 256];
        let mut names_sender = c_int::from(!is_awaited);
        // SAFETY: the cast only renames `va_list`. The line is cut to fit, and is a C string. The
        // arguments are used up by then, so it is the line that is logged again to be printed.
        let line = unsafe {
            let write = transmute::<*const (), Format<Arguments>>(write);
            let (start, room) = (line.as_mut_ptr(), line.len() as c_int);
            write(
                sender,
                level,
                format,
                arguments,
                start,
                room,
                &mut names_sender,
            );
            ffi::av_log(std::ptr::null_mut(), level, c"%s".as_ptr(), line.as_ptr());
            text(line.as_ptr())
        };
        if is_awaited {
            KEPT_ERROR.set(Some(line.trim_end().trim_end_matches('.').to_owned()));
        } else {
            tls::note_logged_error(&line);
        }
    } else if IS_PRINTED.load(Ordering::Relaxed) {
        let print = ffi::av_log_default_callback as *const ();
        // SAFETY: the cast only renames `va_list`.
        unsafe {
            transmute::<*const (), Print<Arguments>>(print)(sender, level, format, arguments)
        };
    }
}

/// # Safety
/// `sender` is null or a structure that begins with its class.
unsafe fn is_tls(sender: *mut c_void) -> bool {
    // SAFETY: a class is null or static, and its function takes such a structure.
    unsafe {
        let class = sender.cast::<*const ffi::AVClass>().as_ref();
        let name_of = class.and_then(|class| class.as_ref()?.item_name);
        name_of.is_some_and(|name_of| text(name_of(sender)) == "tls")
    }
}
