//! The one way by which a demuxer of a URL can make a TLS connection.
//!
//! FFmpeg checks a certificate only if that very connection is given options, and demuxers hand
//! none on. So the demuxer is forbidden TLS. What it opens through `io_open`, as HLS does its
//! playlists, keys and segments, is opened here instead, with the options and without the ban.
//! Whatever it tries by another way fails, and needs a [relay](super::relay).

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use ffmpeg_next::Dictionary;

use super::interrupter::Interrupter;
use super::relay::Relay;
use super::tls::Trust;
use super::{AvError, check, describe, ffi, text};

pub(crate) struct Gate {
    trust: Trust,
    interrupter: Arc<Interrupter>,
    /// The timeout once the input has turned out to be a playlist of parts.
    playlist_timeout: Duration,
    /// It has to last as long as the demuxer.
    _relay: Option<Relay>,
    /// The input's own connection, while closing it is up to the gate. FFmpeg would close it after
    /// a failure to open, while the interrupter still watches it.
    borrowed: Cell<*mut ffi::AVIOContext>,
    has_parts: Cell<bool>,
    has_warned: Cell<bool>,
}

// SAFETY: the connection is tied to no thread, and only the demuxer's thread uses it.
unsafe impl Send for Gate {}

impl Gate {
    /// It is boxed because FFmpeg keeps its address.
    pub fn new(
        trust: &Trust,
        interrupter: Arc<Interrupter>,
        playlist_timeout: Duration,
        relay: Option<Relay>,
    ) -> Box<Self> {
        Box::new(Self {
            trust: trust.clone(),
            interrupter,
            playlist_timeout,
            _relay: relay,
            borrowed: Cell::new(ptr::null_mut()),
            has_parts: Cell::new(false),
            has_warned: Cell::new(false),
        })
    }

    /// Takes over the connections of a context that is about to be opened with `options`.
    ///
    /// # Safety
    /// The gate outlives the context, and is told by [`hand_back`](Self::hand_back) if that opens.
    pub(super) unsafe fn install(
        &self,
        context: &mut ffi::AVFormatContext,
        options: &mut Dictionary<'_>,
    ) {
        context.opaque = ptr::from_ref(self).cast_mut().cast();
        context.io_open = Some(io_open);
        if self.trust.accepts_any {
            // From FFmpeg 8 on, RTSP takes these.
            self.trust.set_options(options);
        } else {
            options.set("protocol_blacklist", "tls");
        }
    }

    /// Leaves it to the context to close the input's own connection.
    pub(super) fn hand_back(&self, context: &mut ffi::AVFormatContext) {
        if !self.borrowed.replace(ptr::null_mut()).is_null() {
            context.flags &= !ffi::AVFMT_FLAG_CUSTOM_IO;
        }
    }

    /// Has the input's own connection watched if it has an end. One that has none must not be kept
    /// alive by bytes that hold no picture.
    fn note_own_connection(&self, context: &mut ffi::AVFormatContext) {
        // SAFETY: the connection has just been opened.
        if unsafe { ffi::avio_size(context.pb) } <= 0 {
            return;
        }
        context.flags |= ffi::AVFMT_FLAG_CUSTOM_IO;
        self.borrowed.set(context.pb);
        // SAFETY: the gate and the demuxer, which alone can close it now, both unwatch it first.
        unsafe { self.interrupter.watch(context.pb) };
    }

    fn note_part(&self, context: &mut ffi::AVFormatContext) {
        if self.has_parts.replace(true) {
            return;
        }
        // The playlist itself has been read, and HLS keeps no cookies while it is borrowed.
        self.interrupter.unwatch();
        self.hand_back(context);
        self.interrupter.set_timeout(self.playlist_timeout);
    }

    /// FFmpeg skips such a segment with no sign, which matters in a playlist that has an end.
    fn note_missing_part(&self, context: &ffi::AVFormatContext, url: &str, error: AvError) {
        let has_end = context.duration > 0;
        if !has_end || self.interrupter.is_interrupted() || self.has_warned.replace(true) {
            return;
        }
        log::warn!(
            "{}: this part of a playlist cannot be fetched ({}), so frames may be missing",
            crate::redact(url),
            describe(error)
        );
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.interrupter.unwatch();
        // SAFETY: it is null, or the connection of a context that failed to open and left it.
        unsafe { ffi::avio_close(self.borrowed.get()) };
    }
}

/// FFmpeg's callback for opening a URL.
///
/// # Safety
/// The arguments are as FFmpeg documents them, and the context's `opaque` is null or a [`Gate`].
unsafe extern "C" fn io_open(
    context: *mut ffi::AVFormatContext,
    connection: *mut *mut ffi::AVIOContext,
    url: *const c_char,
    flags: c_int,
    options: *mut *mut ffi::AVDictionary,
) -> c_int {
    // SAFETY: the caller promises it.
    let Some(gate) = (unsafe { (*context).opaque.cast::<Gate>().as_ref() }) else {
        // A demuxer has copied the callback to a context of its own.
        return ffi::AVERROR(ffmpeg_next::error::EPERM);
    };
    // SAFETY: the context is valid.
    let is_own = ptr::eq(connection, unsafe { &raw const (*context).pb });
    if !is_own {
        // SAFETY: the context is valid, and FFmpeg waits for this call.
        gate.note_part(unsafe { &mut *context });
    }

    // SAFETY: the options are null, or point to a dictionary that is taken here and put back with
    // what the protocols have left of it. The context's list is null or a C string.
    let code = unsafe {
        let mut all_options = Dictionary::own(options.as_ref().map_or(ptr::null_mut(), |it| *it));
        gate.trust.set_options(&mut all_options);
        all_options.set("protocol_whitelist", &text((*context).protocol_whitelist));

        let mut raw_options = all_options.disown();
        let callback = gate.interrupter.callback();
        let code = ffi::avio_open2(connection, url, flags, &callback, &mut raw_options);
        match options.as_mut() {
            Some(options) => *options = raw_options,
            None => ffi::av_dict_free(&mut raw_options),
        }
        code
    };

    // SAFETY: the context is valid, and FFmpeg waits for this call.
    let context = unsafe { &mut *context };
    match check(code) {
        Ok(()) if is_own => gate.note_own_connection(context),
        // SAFETY: the URL is a C string.
        Err(error) if !is_own => gate.note_missing_part(context, &unsafe { text(url) }, error),
        _ => {}
    }
    code
}
