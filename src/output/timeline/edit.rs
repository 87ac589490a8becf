//! Which part of each file goes where, in whole frames of the timeline.

use std::ops::Range;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::align::stated_timecode;
use crate::error::shown;
use crate::input::location::file_of_sound;
use crate::input::{Recording, Source};
use crate::{ClockMap, Composer, Error, Input, InputInfo, Rate, Result, Session, Size, Time};

/// All but what a file's address may have as it is.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');
/// The size of a timeline that has only sound.
const DEFAULT_SIZE: Size = Size::new(1920, 1080);
/// Sound that begins this little after a frame counts as beginning with it.
const SOUND_TOLERANCE: Time = Time::from_nanos(500_000);

pub(super) struct Edit {
    pub title: String,
    pub rate: Rate,
    /// That of the first video.
    pub size: Size,
    pub frames: i64,
    /// Each file once.
    pub media: Vec<Media>,
    /// From the bottom up.
    pub tracks: Vec<Track>,
}

pub(super) struct Media {
    pub name: String,
    pub url: String,
    /// That of its pictures, or of the timeline if it has none.
    pub rate: Rate,
    /// `None` for sound alone.
    pub size: Option<Size>,
    pub sound: Option<Sound>,
    /// The timecode of its first frame, or zero. Editors count a file's times from that.
    pub timecode: Time,
    pub duration: Time,
}

#[derive(Clone, Copy)]
pub(super) struct Sound {
    pub sample_rate: u32,
    pub channels: usize,
}

pub(super) struct Track {
    pub name: String,
    /// In order, and apart.
    pub clips: Vec<Clip>,
    /// False for the track of the cuts, under which the cameras' own sound goes on.
    pub is_heard: bool,
}

#[derive(Clone)]
pub(super) struct Clip {
    /// Its place among the edit's media.
    pub media: usize,
    /// The frames of the timeline that it covers.
    pub frames: Range<i64>,
    /// How far into its file it begins.
    pub skipped: Time,
}

/// The nearest number of frames in a time. Halfway goes to the later, as it does among sets.
pub(super) fn frames_in(time: Time, rate: Rate) -> i64 {
    (time.as_secs_f64() * rate.as_f64() + 0.5 + 1e-6).floor() as i64
}

impl Edit {
    pub fn of(session: &Session, cuts: &[(Time, usize)], title: &str) -> Result<Self> {
        let Some((start, end)) = session.span()? else {
            return Err(Error::usage(
                "an editor needs files, and an input is a pipe or is live; record it first",
            ));
        };
        let rate = session.rules().cadence.rate();
        let first_frame = rate.first_from(start - SOUND_TOLERANCE);
        let whole = first_frame..frames_in(end, rate);
        let first_video = session.inputs().find_map(|info| info.video.as_ref());
        let mut edit = Self {
            title: title.to_owned(),
            rate,
            size: first_video.map_or(DEFAULT_SIZE, |video| video.format.display_size()),
            frames: (whole.end - whole.start).max(0),
            media: Vec::new(),
            tracks: Vec::new(),
        };

        let composer = Composer::new(session);
        // Each input's pictures, for the cuts.
        let mut pictures = Vec::new();
        for (input, info) in session.inputs().enumerate() {
            let name = &composer.names()[input];
            if info.table.is_some() {
                log::info!("{name} is left out of the timeline, as it is neither video nor sound");
                continue;
            }
            let clips = edit.clips_of(session, input, info, &whole);
            let clips = clips.map_err(|error| error.with_input(input))?;
            if info.video.is_some() {
                pictures.push((input, clips.clone()));
            }
            edit.tracks.push(Track {
                name: name.clone(),
                clips,
                is_heard: true,
            });
        }
        if edit.tracks.iter().all(|track| track.clips.is_empty()) {
            return Err(crate::output::errors::no_sets());
        }

        if !cuts.is_empty() {
            let frame_of = |time: Time| rate.first_from(time - SOUND_TOLERANCE) - first_frame;
            let cuts = cuts.iter().map(|&(time, input)| (frame_of(time), input));
            edit.tracks.push(Track {
                name: "Cuts".to_owned(),
                clips: edit.cut_clips(cuts.collect(), &pictures),
                is_heard: false,
            });
        }
        Ok(edit)
    }

    /// The clips of an input that are within `whole`, counted from its start.
    fn clips_of(
        &mut self,
        session: &Session,
        input: usize,
        info: &InputInfo,
        whole: &Range<i64>,
    ) -> Result<Vec<Clip>> {
        let stretch = ClockMap::new(session.start_of(input), session.clock(input).drift_ppm())?;
        let mut files = Vec::new();
        for clip in &info.clips {
            if let Some((start, own)) = clip.start.zip(clip.info.as_deref()) {
                files.push((own, start, clip.duration));
            }
        }
        if let Some(index) = session.index(input).filter(|_| info.clips.is_empty()) {
            files.push((info, Time::ZERO, stretch.elapsed(index.extent()?.end)));
        }
        files.sort_by_key(|(_, start, _)| *start);

        let mut clips: Vec<Clip> = Vec::new();
        for (own, start, duration) in files {
            let media = media_of(own, duration, self.rate)?;
            warn_of_drift(&media, stretch, self.rate);
            let start = stretch.place(start);
            // Pictures go to the nearest frame. Sound can begin between two, by skipping a little.
            let first = match media.size {
                Some(_) => frames_in(start, self.rate),
                None => self.rate.first_from(start - SOUND_TOLERANCE),
            };
            let previous_end = clips.last().map_or(0, |clip| clip.frames.end);
            let kept_first = first.max(whole.start + previous_end);
            let mut skipped = (self.rate.time_of(kept_first) - start).max(Time::ZERO);
            let remaining = if media.size.is_some() {
                if kept_first == first {
                    skipped = Time::ZERO;
                }
                skipped = media.rate.time_of(frames_in(skipped, media.rate));
                frames_in(duration - skipped, self.rate)
            } else {
                self.rate.first_from(duration - skipped + SOUND_TOLERANCE) - 1
            };

            let end = (kept_first + remaining).min(whole.end);
            if kept_first < end {
                clips.push(Clip {
                    media: self.add_media(media),
                    frames: kept_first - whole.start..end - whole.start,
                    skipped,
                });
            }
        }
        Ok(clips)
    }

    fn add_media(&mut self, media: Media) -> usize {
        let is_same = |known: &Media| known.url == media.url && known.size == media.size;
        self.media.iter().position(is_same).unwrap_or_else(|| {
            self.media.push(media);
            self.media.len() - 1
        })
    }

    /// The parts of the inputs' `pictures` that a switch list shows. Its times are frames.
    fn cut_clips(&self, mut cuts: Vec<(i64, usize)>, pictures: &[(usize, Vec<Clip>)]) -> Vec<Clip> {
        cuts.splice(..0, pictures.first().map(|(input, _)| (i64::MIN, *input)));
        cuts.sort_by_key(|(frame, _)| *frame);

        let mut parts = Vec::new();
        for (number, &(from, input)) in cuts.iter().enumerate() {
            let to = cuts.get(number + 1).map_or(i64::MAX, |(frame, _)| *frame);
            let own = pictures.iter().filter(|(it, _)| *it == input);
            for clip in own.flat_map(|(_, clips)| clips) {
                let frames = from.max(clip.frames.start)..to.min(clip.frames.end);
                if frames.is_empty() {
                    continue;
                }
                let own_rate = self.media[clip.media].rate;
                let skipped = clip.skipped + self.rate.time_of(frames.start - clip.frames.start);
                parts.push(Clip {
                    media: clip.media,
                    frames,
                    skipped: own_rate.time_of(frames_in(skipped, own_rate)),
                });
            }
        }
        parts
    }

    /// The tracks that have pictures, each with its clips.
    pub fn video_tracks(&self) -> impl Iterator<Item = &Track> {
        let has_pictures = |clip: &Clip| self.media[clip.media].size.is_some();
        self.tracks
            .iter()
            .filter(move |it| it.clips.iter().any(has_pictures))
    }

    /// The tracks that are heard, each with those of its clips that have sound.
    pub fn sound_tracks(&self) -> Vec<(&Track, Vec<&Clip>)> {
        let mut tracks = Vec::new();
        for track in self.tracks.iter().filter(|track| track.is_heard) {
            let clips = track.clips.iter();
            let clips = Vec::from_iter(clips.filter(|it| self.media[it.media].sound.is_some()));
            if !clips.is_empty() {
                tracks.push((track, clips));
            }
        }
        tracks
    }
}

fn media_of(info: &InputInfo, duration: Time, timeline_rate: Rate) -> Result<Media> {
    let path = file_of_sound(&info.path).unwrap_or_else(|| info.path.clone());
    if !path.is_file() {
        let cause = "is not a file that an editor can open; write it as one first, by trimming or \
                     exporting it";
        return Err(Error::usage(cause).with_path(&info.path));
    }
    let mut source = Source::standing_for(&Input::new(&path), &Default::default());
    source.stands_for = None;
    let recording = Recording::open(&source)?;
    let sound = recording.sound.as_ref().map(|sound| Sound {
        sample_rate: sound.sample_rate.max(1),
        channels: sound.channels.max(1),
    });
    let name = path.file_name().unwrap_or_default();
    Ok(Media {
        name: name.to_string_lossy().into_owned(),
        url: file_url(&path).map_err(|error| source.error_from("cannot be found", error))?,
        rate: info.video.as_ref().map_or(timeline_rate, |_| info.rate),
        size: info.video.as_ref().map(|it| it.format.display_size()),
        sound,
        timecode: stated_timecode(&recording).unwrap_or_default(),
        duration,
    })
}

fn file_url(path: &Path) -> std::io::Result<String> {
    let absolute = path.canonicalize()?;
    let bytes = absolute.as_os_str().as_encoded_bytes();
    Ok(format!("file://{}", percent_encode(bytes, ESCAPED)))
}

/// An editor plays every file at its own speed.
fn warn_of_drift(media: &Media, clock: ClockMap, rate: Rate) {
    let error = clock.place(media.duration) - clock.offset() - media.duration;
    if error.abs() > rate.interval().half() {
        log::warn!(
            "{} drifts by {:.0} ms from its start to its end, which a timeline cannot hold; \
             trimming corrects that",
            shown(Path::new(&media.name)),
            error.abs().as_secs_f64() * 1e3
        );
    }
}
