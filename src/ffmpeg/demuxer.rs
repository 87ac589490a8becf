//! An open container, whose reads can be interrupted.

use std::ffi::{CStr, c_int};
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use ffmpeg_next::{Dictionary, Discard, Packet, Stream, format};

use super::gate::Gate;
use super::interrupter::Interrupter;
use super::{AvError, check, ffi, text};
use crate::Time;

/// One entry of a container's or a track's metadata.
pub(crate) struct MetadataTag {
    pub name: String,
    pub value: String,
}

pub(crate) struct Demuxer {
    /// Declared first, so that it is closed before what it points to is dropped.
    input: format::context::Input,
    interrupter: Arc<Interrupter>,
    has_own_index: bool,
    _gate: Option<Box<Gate>>,
}

/// The demuxer for video without headers, unless this FFmpeg was built without it.
pub(crate) fn raw_video_format() -> Option<&'static ffi::AVInputFormat> {
    // SAFETY: the result is null or an entry of a static table.
    unsafe { ffi::av_find_input_format(c"rawvideo".as_ptr()).as_ref() }
}

impl Drop for Demuxer {
    fn drop(&mut self) {
        self.interrupter.unwatch();
    }
}

impl Demuxer {
    /// Opens `url` and reads its headers. Without a `format`, FFmpeg detects one.
    ///
    /// The options that FFmpeg did not know are left in `options`. A URL needs a `gate`.
    pub fn open(
        url: &CStr,
        format: Option<&'static ffi::AVInputFormat>,
        options: &mut Dictionary<'static>,
        interrupter: Arc<Interrupter>,
        gate: Option<Box<Gate>>,
    ) -> Result<Self, AvError> {
        let format = format.map_or(ptr::null(), ptr::from_ref);

        // SAFETY: FFmpeg frees the context if opening fails, and otherwise `Input` owns it. The
        // dictionary is handed over and taken back. The interrupter and the gate outlive the
        // context, because the demuxer keeps them.
        let input = unsafe {
            let mut context = ffi::avformat_alloc_context();
            context.as_mut().ok_or(AvError::Bug)?.interrupt_callback = interrupter.callback();
            if let Some(gate) = &gate {
                gate.install(&mut *context, options);
            }

            let mut raw_options = std::mem::take(options).disown();
            let code =
                ffi::avformat_open_input(&mut context, url.as_ptr(), format, &mut raw_options);
            *options = Dictionary::own(raw_options);

            check(code)?;
            if let Some(gate) = &gate {
                gate.hand_back(&mut *context);
            }
            format::context::Input::wrap(context)
        };
        // SAFETY: the stream is valid, and is only read.
        let is_indexed = |stream: Stream<'_>| unsafe {
            ffi::avformat_index_get_entries_count(stream.as_ptr()) > 0
        };
        Ok(Self {
            has_own_index: input.streams().any(is_indexed),
            input,
            interrupter,
            _gate: gate,
        })
    }

    fn context(&self) -> &ffi::AVFormatContext {
        // SAFETY: the context is open for as long as `input` lives.
        unsafe { &*self.input.as_ptr() }
    }

    fn context_mut(&mut self) -> &mut ffi::AVFormatContext {
        // SAFETY: the context is open for as long as `input` lives, and that is borrowed mutably.
        unsafe { &mut *self.input.as_mut_ptr() }
    }

    fn format(&self) -> &ffi::AVInputFormat {
        // SAFETY: an open context has a format, which is an entry of a static table.
        unsafe { &*self.context().iformat }
    }

    pub fn interrupter(&self) -> &Interrupter {
        &self.interrupter
    }

    /// FFmpeg's name for the container, such as `avi` or `matroska,webm`.
    pub fn format_name(&self) -> &str {
        // SAFETY: every format's name is a static C string.
        let name = unsafe { CStr::from_ptr(self.format().name) };
        name.to_str().unwrap_or_default()
    }

    /// Whether the format lets timestamps start again in mid-stream, as MPEG-TS does.
    pub fn clock_may_restart(&self) -> bool {
        self.format().flags & ffi::AVFMT_TS_DISCONT != 0
    }

    pub fn streams(&self) -> impl Iterator<Item = Stream<'_>> {
        self.input.streams()
    }

    pub fn stream(&self, track: usize) -> Option<Stream<'_>> {
        self.input.stream(track)
    }

    /// The length that the container states for itself.
    pub fn duration(&self) -> Option<Time> {
        let microseconds = self.input.duration();
        (microseconds > 0).then(|| Time::from_ticks(microseconds, 1, 1_000_000))
    }

    /// How many bytes there are now, if that is known, as it is of a file and not of a stream.
    pub fn size(&self) -> Option<u64> {
        // SAFETY: the I/O context is null or valid, and FFmpeg checks it for null.
        let bytes = unsafe { ffi::avio_size(self.context().pb) };
        u64::try_from(bytes).ok()
    }

    /// How many bytes have been read so far.
    pub fn bytes_read(&self) -> u64 {
        // SAFETY: the I/O context of an open context is null or valid.
        let io = unsafe { self.context().pb.as_ref() };
        io.map_or(0, |io| io.bytes_read.max(0) as u64)
    }

    /// The container's tags, and then those of each track.
    ///
    /// They are read here because `ffmpeg-next` takes them for UTF-8 without checking.
    pub fn tags(&self) -> Vec<MetadataTag> {
        // SAFETY: the dictionary belongs to the open context.
        let mut tags = unsafe { read_tags(self.context().metadata) };
        for stream in self.streams() {
            // SAFETY: the stream and its dictionary belong to the open context.
            let track_tags = unsafe { read_tags((*stream.as_ptr()).metadata) };
            tags.extend(track_tags);
        }
        tags
    }

    /// Reads and decodes the start of every track, to find out what the headers do not say.
    pub fn probe(&mut self) -> Result<(), AvError> {
        // SAFETY: the context is open, and null stands for no options.
        check(unsafe { ffi::avformat_find_stream_info(self.input.as_mut_ptr(), ptr::null_mut()) })
    }

    /// Whether an index came with the headers. Otherwise FFmpeg makes one of what it reads.
    pub fn has_own_index(&self) -> bool {
        self.has_own_index
    }

    /// What the container's index lists of a track, as far as it has been loaded.
    pub fn index_entries(&self, track: usize) -> Vec<ffi::AVIndexEntry> {
        let Some(stream) = self.stream(track) else {
            return Vec::new();
        };
        let entry = |number| {
            // SAFETY: the stream is valid, and is only read. The result is null past the last
            // entry, and is copied before anything can change the index.
            unsafe {
                let entry = ffi::avformat_index_get_entry(stream.as_ptr().cast_mut(), number);
                entry.as_ref().copied()
            }
        };
        (0..).map_while(entry).collect()
    }

    /// Has [`probe`](Self::probe) read at most this much of the stream, and none for its rate.
    pub fn limit_probing(&mut self, longest: Duration) {
        let context = self.context_mut();
        context.max_analyze_duration = longest.as_micros() as i64;
        context.fps_probe_size = 0;
    }

    /// Has packets handed out as they come, without being joined into frames or given stamps.
    pub fn disable_parsing(&mut self) {
        self.context_mut().flags |= ffi::AVFMT_FLAG_NOPARSE | ffi::AVFMT_FLAG_NOFILLIN;
    }

    pub fn is_parsing_disabled(&self) -> bool {
        self.context().flags & ffi::AVFMT_FLAG_NOPARSE != 0
    }

    /// Spares the demuxer the work of reading the other tracks.
    pub fn keep_only(&mut self, track: usize) {
        for other in (0..self.streams().count()).filter(|&other| other != track) {
            self.discard(other);
        }
    }

    /// Spares it the work of reading this track. Returns whether it was being read.
    pub fn discard(&mut self, track: usize) -> bool {
        let was_read = !self.is_discarded(track);
        if let Some(mut stream) = self.input.stream_mut(track) {
            // SAFETY: the stream belongs to the context, which is borrowed mutably.
            unsafe { (*stream.as_mut_ptr()).discard = ffi::AVDiscard::AVDISCARD_ALL };
        }
        was_read
    }

    pub fn is_discarded(&self, track: usize) -> bool {
        let stream = self.stream(track);
        stream.is_some_and(|stream| stream.discard() == Discard::All)
    }

    /// The next packet, of whichever track.
    pub fn read(&mut self) -> Result<Packet, AvError> {
        let mut packet = Packet::empty();
        packet.read(&mut self.input)?;
        Ok(packet)
    }

    /// The error that reading the bytes has met, which a demuxer may have reported as their end.
    pub fn io_error(&self) -> Option<AvError> {
        if self.interrupter.failure().is_some() {
            return Some(AvError::Exit);
        }
        // SAFETY: the I/O context of an open context is null or valid.
        let io = unsafe { self.context().pb.as_ref() }?;
        check(io.error).err().filter(|&error| error != AvError::Eof)
    }

    /// Asks for a keyframe of `track` at or before `stamp`.
    pub fn seek_to_stamp(&mut self, track: usize, stamp: i64) -> Result<(), AvError> {
        self.seek(track, stamp, ffi::AVSEEK_FLAG_BACKWARD)
    }

    /// Asks for reading to go on from this byte.
    pub fn seek_to_byte(&mut self, track: usize, byte: i64) -> Result<(), AvError> {
        self.seek(track, byte, ffi::AVSEEK_FLAG_BYTE)
    }

    fn seek(&mut self, track: usize, target: i64, flags: c_int) -> Result<(), AvError> {
        // FFmpeg uses the track's number without checking it.
        self.stream(track).ok_or(AvError::StreamNotFound)?;
        self.interrupter.restart_timeout();
        // SAFETY: the context is open and has this track.
        check(unsafe { ffi::av_seek_frame(self.input.as_mut_ptr(), track as c_int, target, flags) })
    }
}

/// # Safety
/// `dictionary` is null or valid.
unsafe fn read_tags(dictionary: *const ffi::AVDictionary) -> Vec<MetadataTag> {
    let mut tags = Vec::new();
    let mut entry = ptr::null_mut();
    loop {
        // SAFETY: the entry is null or the dictionary's previous one, and entries hold C strings.
        unsafe {
            // Every key begins with the empty one, so this gives the next entry.
            entry = ffi::av_dict_get(dictionary, c"".as_ptr(), entry, ffi::AV_DICT_IGNORE_SUFFIX);
            let Some(tag) = entry.as_ref() else {
                return tags;
            };
            tags.push(MetadataTag {
                name: text(tag.key),
                value: text(tag.value),
            });
        }
    }
}
