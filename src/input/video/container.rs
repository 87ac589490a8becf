//! Opening a file, a URL or a camera, and choosing its tracks.

use std::ffi::{CString, c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use ffmpeg_next::format::stream::Disposition;
use ffmpeg_next::{Dictionary, Stream, codec, format, media};

use crate::ffmpeg::{self, AvError, ffi};
use crate::input::Source;
use crate::input::TimeBase;
use crate::input::location::Location;
use crate::input::video::network;
use crate::input::video::truncation;
use crate::{Error, ErrorKind, Result, Time};

/// What makes FFmpeg give up an open or a read.
struct Watch {
    stop: Arc<AtomicBool>,
    deadline: Mutex<Option<Instant>>,
}

impl Watch {
    fn has_given_up(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
            || self
                .deadline
                .lock()
                .is_ok_and(|it| it.is_some_and(|it| Instant::now() > it))
    }
}

extern "C" fn has_given_up(watch: *mut c_void) -> c_int {
    // SAFETY: this is the watch of the container that is being read.
    unsafe { &*watch.cast::<Watch>() }.has_given_up().into()
}

pub(crate) struct Container {
    /// Declared first, so that it is closed before the watch that it points to is dropped.
    pub input: format::context::Input,
    watch: Arc<Watch>,
    pub source: Source,
    pub location: Location,
}

fn options(source: &Source, location: Location) -> Dictionary<'static> {
    let mut options = Dictionary::new();
    options.set("protocol_whitelist", "file,pipe,crypto,data");
    match location {
        Location::Sequence { first } => options.set("start_number", &first.to_string()),
        Location::Url(scheme) => {
            let own = if scheme == "sdp" { "file," } else { "" };
            options.set(
                "protocol_whitelist",
                &format!("{own}{}", network::PROTOCOLS),
            );
            network::set_options(&mut options, scheme, source.transport);
        }
        _ => options.set("pattern_type", "none"),
    }
    if let Some(rate) = source.rate {
        options.set("framerate", &rate.to_string());
    }
    options
}

impl Container {
    pub fn open(source: &Source) -> Result<Self> {
        Self::open_as(source, false)
    }

    /// Opens it with as little reading as will do.
    pub fn open_live(source: &Source) -> Result<Self> {
        Self::open_as(source, true)
    }

    fn open_as(source: &Source, live: bool) -> Result<Self> {
        ffmpeg::init();
        let location = Location::of(source)?;
        if let Location::File { bytes } = location
            && let Some(stated) =
                truncation::stated_length(&source.path).filter(|&stated| stated > bytes)
        {
            return Err(source.error(format!(
                "the file is truncated: it has {bytes} of at least {stated} bytes; \
                 copy it again (ffmpeg -i FILE -c copy may rescue a part)"
            )));
        }
        if matches!(location, Location::Url(_))
            && network::has_unclear_host(&source.path.to_string_lossy())
        {
            let cure = "in a password write / as %2F, ? as %3F and # as %23, and after the host write @ as %40";
            return Err(Error::usage(
                source
                    .error(format!("it is unclear where the password ends; {cure}"))
                    .to_string(),
            ));
        }
        let lacking = || {
            Error::usage(
                "cameras need FFmpeg's libavdevice; install it (on Debian, with the ffmpeg package)",
            )
        };
        let demuxer = (location == Location::Camera)
            .then(|| network::v4l2().ok_or_else(lacking))
            .transpose()?;
        let is_remote = matches!(location, Location::Url(_) | Location::Camera);
        let deadline = Mutex::new(is_remote.then(|| Instant::now() + network::PATIENCE));
        let watch = Arc::new(Watch {
            stop: source.stop.clone(),
            deadline,
        });
        let failed = |error| {
            match error {
            _ if is_remote => source.error(network::explain(if watch.has_given_up() { AvError::Exit } else { error })),
            AvError::InvalidData | AvError::Eof | AvError::Other { errno: ffmpeg_next::error::EINVAL } => {
                source.error("not a video file that FFmpeg can read, or one that is damaged or was never finished")
            }
            error => source.error(format!("cannot be opened: {error}")),
        }
        };
        let (input, unused) = open_input(source, location, demuxer, &watch).map_err(failed)?;
        let mut this = Self {
            input,
            watch: watch.clone(),
            source: source.clone(),
            location,
        };
        this.expect_news();
        this.study(live).map_err(failed)?;
        if unused.get("framerate").is_some() {
            let name = crate::error::shown(&source.path);
            return Err(Error::usage(format!(
                "{name} has its own timestamps, so it takes no input rate; use a drift"
            )));
        }
        // FFmpeg draws text files as ANSI art.
        if matches!(this.input.format().name(), "tty" | "bin" | "xbin") {
            return Err(source.error("not a video file: it holds text or raw data"));
        }
        Ok(this)
    }

    /// Has FFmpeg find out what the headers do not say.
    fn study(&mut self, live: bool) -> Result<(), AvError> {
        let is_sliced =
            |it: Stream<'_>| matches!(it.parameters().id(), codec::Id::H264 | codec::Id::HEVC);
        let unparsed = live
            && self.is_rtp()
            && self.input.streams().len() == 1
            && self.input.streams().all(is_sliced);
        // SAFETY: the context is open.
        unsafe {
            let context = self.input.as_mut_ptr();
            if unparsed {
                // FFmpeg's parser would give each frame the capture time of the next.
                (*context).flags |= ffi::AVFMT_FLAG_NOPARSE | ffi::AVFMT_FLAG_NOFILLIN;
            } else if !headers_suffice(&self.input) {
                if live {
                    ((*context).max_analyze_duration, (*context).fps_probe_size) = (300_000, 0);
                }
                ffmpeg::check(ffi::avformat_find_stream_info(context, ptr::null_mut()))?;
            }
        }
        Ok(())
    }

    /// Gives a URL or a camera its time to answer the next read in.
    pub fn expect_news(&self) {
        // A playlist is silent from one segment to the next.
        let deadline = network::PATIENCE * if self.is_playlist() { 6 } else { 1 };
        self.watch
            .deadline
            .lock()
            .into_iter()
            .for_each(|mut it| *it = it.map(|_| Instant::now() + deadline));
    }

    pub fn has_given_up(&self) -> bool {
        self.watch.has_given_up()
    }

    pub fn is_rtp(&self) -> bool {
        matches!(self.input.format().name(), "rtsp" | "sdp")
    }

    pub fn is_playlist(&self) -> bool {
        matches!(self.input.format().name(), "hls" | "dash")
    }

    /// Whether its packets are RTP's payloads, and not whole frames.
    pub fn is_unparsed(&self) -> bool {
        // SAFETY: the context is open.
        unsafe { (*self.input.as_ptr()).flags & ffi::AVFMT_FLAG_NOPARSE != 0 }
    }

    /// Whether it is at a web address and has an end.
    pub fn is_remote_file(&self) -> bool {
        // SAFETY: the context is open, and FFmpeg checks its I/O context for null.
        let bytes = || unsafe { ffi::avio_size((*self.input.as_ptr()).pb) };
        let length = if self.is_playlist() {
            self.input.duration()
        } else {
            bytes()
        };
        matches!(self.location, Location::Url("http" | "https")) && length > 0
    }

    /// The length that it states, or else its longest track's. Newer versions of FFmpeg give only the latter from headers.
    pub fn duration(&self) -> Option<Time> {
        let own = |stream: Stream<'_>| TimeBase::new(stream.time_base()).time(stream.duration());
        let stated = [
            Some(Time::from_ticks(self.input.duration(), 1, 1_000_000)),
            self.input.streams().map(own).max(),
        ];
        stated
            .into_iter()
            .flatten()
            .find(|&duration| duration > Time::ZERO)
    }

    pub fn flags(&self) -> c_int {
        // SAFETY: an open context has a format.
        unsafe { (*(*self.input.as_ptr()).iformat).flags }
    }

    /// The error that reading the file met, which demuxers may report as its end.
    pub fn io_error(&self) -> Option<AvError> {
        // SAFETY: the context is open, and its I/O context is null or valid.
        let code = unsafe { (*self.input.as_ptr()).pb.as_ref() }?.error;
        ffmpeg::check(code)
            .err()
            .filter(|&error| error != AvError::Eof)
    }

    fn tracks(&self, kind: media::Type) -> impl Iterator<Item = Stream<'_>> {
        let art = |stream: &Stream<'_>| stream.disposition().contains(Disposition::ATTACHED_PIC);
        self.input
            .streams()
            .filter(move |stream| stream.parameters().medium() == kind && !art(stream))
    }

    /// The first track of a kind that is flagged as the default, else the first.
    pub fn default_track(&self, kind: media::Type) -> Option<usize> {
        let flagged = self
            .tracks(kind)
            .find(|stream| stream.disposition().contains(Disposition::DEFAULT));
        flagged
            .or_else(|| self.tracks(kind).next())
            .map(|stream| stream.index())
    }

    pub fn video_track(&self) -> Result<usize> {
        let default = self.default_track(media::Type::Video);
        let default =
            default.ok_or_else(|| self.source.error("has no video track; name a video file"))?;
        let Some(wanted) = self.source.track else {
            return Ok(default);
        };
        if self
            .tracks(media::Type::Video)
            .any(|stream| stream.index() == wanted)
        {
            return Ok(wanted);
        }
        let tracks: Vec<_> = self
            .tracks(media::Type::Video)
            .map(|stream| stream.index().to_string())
            .collect();
        let cause = format!(
            "has no video track {wanted}; its video tracks are: {}",
            tracks.join(", ")
        );
        Err(Error::new(
            ErrorKind::Usage,
            self.source.error(cause).to_string(),
        ))
    }

    /// The tags of a track, or of the file. They are read here because the wrapper takes them for UTF-8 unchecked.
    pub fn tags(&self, track: Option<usize>) -> Vec<(String, String)> {
        let (mut tags, mut entry) = (Vec::new(), ptr::null_mut());
        // SAFETY: the context, its streams and their dictionaries are valid, and entries hold C strings.
        unsafe {
            let stream = track.and_then(|track| self.input.stream(track));
            let dictionary = stream.map_or((*self.input.as_ptr()).metadata, |stream| {
                (*stream.as_ptr()).metadata
            });
            loop {
                entry =
                    ffi::av_dict_get(dictionary, c"".as_ptr(), entry, ffi::AV_DICT_IGNORE_SUFFIX);
                let Some(tag) = entry.as_ref() else {
                    return tags;
                };
                tags.push((ffmpeg::text(tag.key), ffmpeg::text(tag.value)));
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
    let mut videos = input
        .streams()
        .filter(|stream| stream.parameters().medium() == media::Type::Video);
    input.format().name().starts_with("mov,") && videos.all(states_order)
}

/// Returns the options that the demuxer did not know, too.
fn open_input(
    source: &Source,
    location: Location,
    demuxer: Option<*const ffi::AVInputFormat>,
    watch: &Arc<Watch>,
) -> Result<(format::context::Input, Dictionary<'static>), AvError> {
    let name = source.path.as_os_str().as_encoded_bytes();
    let url = match location {
        Location::Stdin => Ok(c"pipe:0".to_owned()),
        Location::Camera => CString::new(name),
        Location::Url(scheme) if scheme != "sdp" => {
            CString::new([scheme.as_bytes(), &name[scheme.len()..]].concat())
        }
        _ => Ok(ffmpeg::file_url(&source.path)?),
    };
    if crate::redact(&source.path.to_string_lossy()) != source.path.to_string_lossy() {
        ffmpeg::silence();
    }
    let (url, options) = (
        url.or(Err(AvError::InvalidData))?,
        options(source, location),
    );
    // SAFETY: FFmpeg frees the context if opening fails; otherwise `Input` owns it. The dictionary is handed over and
    // taken back. The watch outlives the context, since the container keeps it.
    unsafe {
        let mut context = ffi::avformat_alloc_context();
        let opaque = Arc::as_ptr(watch).cast_mut().cast();
        context.as_mut().ok_or(AvError::Bug)?.interrupt_callback = ffi::AVIOInterruptCB {
            callback: Some(has_given_up),
            opaque,
        };
        let mut options = options.disown();
        let opened = ffi::avformat_open_input(
            &mut context,
            url.as_ptr(),
            demuxer.unwrap_or(ptr::null()),
            &mut options,
        );
        let unused = Dictionary::own(options);
        ffmpeg::check(opened)?;
        Ok((format::context::Input::wrap(context), unused))
    }
}
