//! Opening a file and choosing its tracks.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ffmpeg_next::format::stream::Disposition;
use ffmpeg_next::{Dictionary, Stream, codec, format, media};

use super::locate::Location;
use super::{Source, truncation};
use crate::av::{self, AvError, ffi};
use crate::{Error, ErrorKind, Result};

pub(super) struct Container {
    /// Declared first, so that it is closed before the stop flag that it points to is dropped.
    pub input: format::context::Input,
    pub source: Source,
    pub location: Location,
}

extern "C" fn is_stopped(stop: *mut c_void) -> c_int {
    // SAFETY: this is the flag of the container that is being read.
    unsafe { &*stop.cast::<AtomicBool>() }.load(Ordering::Relaxed).into()
}

impl Container {
    pub fn open(source: &Source) -> Result<Self> {
        av::init();
        let location = Location::of(source)?;
        let mut options = Dictionary::new();
        options.set("protocol_whitelist", "file,pipe,crypto,data");
        match location {
            Location::Sequence { first } => options.set("start_number", &first.to_string()),
            _ => options.set("pattern_type", "none"),
        }
        if let Some(rate) = source.rate {
            options.set("framerate", &rate.to_string());
        }
        if let Location::File { bytes } = location
            && let Some(stated) = truncation::stated_length(&source.path).filter(|&stated| stated > bytes)
        {
            return Err(source.error(format!(
                "the file is truncated: it has {bytes} of at least {stated} bytes; \
                 copy it again (ffmpeg -i FILE -c copy may rescue a part)"
            )));
        }
        let (input, unused) = open_input(source, location, options).map_err(|error| match error {
            AvError::InvalidData | AvError::Eof | AvError::Other { errno: ffmpeg_next::error::EINVAL } => {
                source.error("not a video file that FFmpeg can read, or one that is damaged or was never finished")
            }
            error => source.error(format!("cannot be opened: {error}")),
        })?;
        if unused.get("framerate").is_some() {
            let name = super::shown(&source.path);
            return Err(Error::usage(format!("{name} has its own timestamps, so it takes no input rate; use a drift")));
        }
        // FFmpeg draws text files as ANSI art.
        if matches!(input.format().name(), "tty" | "bin" | "xbin") {
            return Err(source.error("not a video file: it holds text or raw data"));
        }
        Ok(Self { input, source: source.clone(), location })
    }

    pub fn flags(&self) -> c_int {
        // SAFETY: an open context has a format.
        unsafe { (*(*self.input.as_ptr()).iformat).flags }
    }

    /// The error that reading the file met, which demuxers may report as its end.
    pub fn io_error(&self) -> Option<AvError> {
        // SAFETY: the context is open, and its I/O context is null or valid.
        let code = unsafe { (*self.input.as_ptr()).pb.as_ref() }?.error;
        av::check(code).err().filter(|&error| error != AvError::Eof)
    }

    fn tracks(&self, kind: media::Type) -> impl Iterator<Item = Stream<'_>> {
        let art = |stream: &Stream<'_>| stream.disposition().contains(Disposition::ATTACHED_PIC);
        self.input.streams().filter(move |stream| stream.parameters().medium() == kind && !art(stream))
    }

    /// The first track of a kind that is flagged as the default, else the first.
    pub fn default_track(&self, kind: media::Type) -> Option<usize> {
        let flagged = self.tracks(kind).find(|stream| stream.disposition().contains(Disposition::DEFAULT));
        flagged.or_else(|| self.tracks(kind).next()).map(|stream| stream.index())
    }

    pub fn video_track(&self) -> Result<usize> {
        let default = self.default_track(media::Type::Video);
        let default = default.ok_or_else(|| self.source.error("has no video track; name a video file"))?;
        let Some(wanted) = self.source.track else { return Ok(default) };
        if self.tracks(media::Type::Video).any(|stream| stream.index() == wanted) {
            return Ok(wanted);
        }
        let tracks: Vec<_> = self.tracks(media::Type::Video).map(|stream| stream.index().to_string()).collect();
        let cause = format!("has no video track {wanted}; its video tracks are: {}", tracks.join(", "));
        Err(Error::new(ErrorKind::Usage, self.source.error(cause).to_string()))
    }

    /// The tags of a track, or of the file. They are read here because the wrapper takes them for UTF-8 unchecked.
    pub fn tags(&self, track: Option<usize>) -> Vec<(String, String)> {
        let (mut tags, mut entry) = (Vec::new(), ptr::null_mut());
        // SAFETY: the context, its streams and their dictionaries are valid, and entries hold C strings.
        unsafe {
            let stream = track.and_then(|track| self.input.stream(track));
            let dictionary = stream.map_or((*self.input.as_ptr()).metadata, |stream| (*stream.as_ptr()).metadata);
            loop {
                entry = ffi::av_dict_get(dictionary, c"".as_ptr(), entry, ffi::AV_DICT_IGNORE_SUFFIX);
                let Some(tag) = entry.as_ref() else { return tags };
                tags.push((av::text(tag.key), av::text(tag.value)));
            }
        }
    }

    /// Spares the demuxer the other tracks.
    pub fn keep_only(&mut self, track: usize) {
        for index in (0..self.input.nb_streams() as usize).filter(|&index| index != track) {
            if let Some(mut stream) = self.input.stream_mut(index) {
                // SAFETY: the stream belongs to the context, which is borrowed mutably.
                unsafe { (*stream.as_mut_ptr()).discard = ffi::AVDiscard::AVDISCARD_ALL };
            }
        }
    }
}

/// Whether FFmpeg's probing, which decodes a frame of every track, can be spared. An MP4 file's headers have all that
/// it would find, except how far H.264 or HEVC frames are reordered if the file does not say that they are.
fn headers_suffice(input: &format::context::Input) -> bool {
    let states_order = |stream: Stream<'_>| {
        // SAFETY: the stream and its parameters are valid.
        let delay = unsafe { (*(*stream.as_ptr()).codecpar).video_delay };
        delay > 0 && matches!(stream.parameters().id(), codec::Id::H264 | codec::Id::HEVC)
    };
    let mut videos = input.streams().filter(|stream| stream.parameters().medium() == media::Type::Video);
    input.format().name().starts_with("mov,") && videos.all(states_order)
}

/// Returns the options that the demuxer did not know, too.
fn open_input(
    source: &Source,
    location: Location,
    options: Dictionary<'_>,
) -> Result<(format::context::Input, Dictionary<'static>), AvError> {
    let url = if location == Location::Stdin { c"pipe:0".to_owned() } else { av::file_url(&source.path)? };
    // SAFETY: FFmpeg frees the context if opening fails; otherwise `Input` owns it. The dictionary is handed over and
    // taken back. The stop flag outlives the context, since the container keeps a clone of the source.
    unsafe {
        let mut context = ffi::avformat_alloc_context();
        let opaque = Arc::as_ptr(&source.stop).cast_mut().cast();
        context.as_mut().ok_or(AvError::Bug)?.interrupt_callback =
            ffi::AVIOInterruptCB { callback: Some(is_stopped), opaque };
        let mut options = options.disown();
        let opened = ffi::avformat_open_input(&mut context, url.as_ptr(), ptr::null(), &mut options);
        let unused = Dictionary::own(options);
        av::check(opened)?;
        let input = format::context::Input::wrap(context);
        if !headers_suffice(&input) {
            av::check(ffi::avformat_find_stream_info(context, ptr::null_mut()))?;
        }
        Ok((input, unused))
    }
}
