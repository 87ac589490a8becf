//! Which part of each file goes where, in whole frames of the timeline.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use super::media::Media;
use crate::error::shown;
use crate::output::late_cuts::warn_of_late_cuts;
use crate::{ClockMap, Composer, Error, InputInfo, Rate, Result, Session, Size, Time};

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

/// The whole frames in a time. An editor may object to a clip that runs past the end of its file.
fn whole_frames_in(time: Time, rate: Rate) -> i64 {
    rate.first_from(time + SOUND_TOLERANCE) - 1
}

/// The nearest rate that Final Cut's formats can state: a whole number, or 1000/1001 of one.
pub(super) fn standard_rate(rate: Rate) -> Rate {
    let whole = (rate.as_f64().round() as u32).max(1);
    let candidates = [Rate::new(whole, 1), Rate::new(whole * 1000, 1001)];
    let distance = |other: &Rate| (other.as_f64() - rate.as_f64()).abs();
    let candidates = candidates.into_iter().flatten();
    let nearest = candidates.min_by(|a, b| distance(a).total_cmp(&distance(b)));
    nearest.unwrap_or(rate)
}

/// The frame of the timeline on which a file that begins at `start` first shows, and how much of
/// it is skipped by then. It cannot show before the frame `earliest`.
fn entry_of(media: &Media, start: Time, earliest: i64, rate: Rate) -> (i64, Time) {
    let late_by = |frame| (rate.time_of(frame) - start).max(Time::ZERO);
    if media.size.is_none() {
        // Sound can begin between two frames, by skipping a little.
        let frame = rate.first_from(start - SOUND_TOLERANCE).max(earliest);
        return (frame, late_by(frame));
    }
    let nearest = frames_in(start, rate);
    if nearest >= earliest {
        return (nearest, Time::ZERO);
    }
    let skipped_frames = frames_in(late_by(earliest), media.rate);
    (earliest, media.rate.time_of(skipped_frames))
}

impl Edit {
    pub fn of(session: &Session, rate: Rate, cuts: &[(Time, usize)], title: &str) -> Result<Self> {
        let Some((start, end)) = session.span()? else {
            return Err(Error::usage(
                "an editor needs files, and an input is a pipe or is live; record it first",
            ));
        };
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

        warn_of_late_cuts(cuts, end, session);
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
        let clock = ClockMap::new(session.start_of(input), session.clock(input).drift_ppm())?;
        let mut files = Vec::new();
        for clip in &info.clips {
            if let Some((start, own)) = clip.start.zip(clip.info.as_deref()) {
                files.push((own, start, clip.duration));
            }
        }
        if let Some(index) = session.index(input).filter(|_| info.clips.is_empty()) {
            files.push((info, Time::ZERO, clock.elapsed(index.extent()?.end)));
        }
        files.sort_by_key(|(_, start, _)| *start);

        let mut clips: Vec<Clip> = Vec::new();
        for (number, &(own, start, duration)) in files.iter().enumerate() {
            let media = Media::of(own, duration, self.rate)?;
            warn_of_drift(&media, clock, self.rate);
            let earliest = whole.start + clips.last().map_or(0, |clip| clip.frames.end);
            let (first, skipped) = entry_of(&media, clock.place(start), earliest, self.rate);
            let next_start = files.get(number + 1).map(|(_, start, _)| *start);
            let chapter =
                next_start.filter(|next| (*next - start - duration).abs() < SOUND_TOLERANCE);
            let end = match chapter {
                // Part of a frame too many does less harm than a black frame between two chapters.
                Some(next) => entry_of(&media, clock.place(next), i64::MIN, self.rate).0,
                None => first + whole_frames_in(duration - skipped, self.rate),
            };
            let end = end.min(whole.end);
            if first < end {
                clips.push(Clip {
                    media: self.add_media(media),
                    frames: first - whole.start..end - whole.start,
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
        if let Some((first_camera, _)) = pictures.first() {
            cuts.insert(0, (i64::MIN, *first_camera));
        }
        cuts.sort_by_key(|(frame, _)| *frame);

        // What is shown can change at a cut, and where any clip begins or ends.
        let all_clips = || pictures.iter().flat_map(|(_, clips)| clips);
        let mut changes = BTreeSet::from_iter(cuts.iter().map(|(frame, _)| *frame));
        changes.extend(all_clips().flat_map(|clip| [clip.frames.start, clip.frames.end]));
        let changes = Vec::from_iter(changes);

        let mut shown: Vec<(&Clip, Range<i64>)> = Vec::new();
        for &[from, to] in changes.array_windows() {
            let due = cuts
                .iter()
                .rfind(|(frame, _)| *frame <= from)
                .map(|(_, input)| *input);
            let own = pictures.iter().filter(|(input, _)| Some(*input) == due);
            // As in an export, the first camera that runs stands in for one that does not.
            let mut candidates = own.flat_map(|(_, clips)| clips).chain(all_clips());
            let Some(clip) = candidates.find(|clip| clip.frames.contains(&from)) else {
                continue;
            };
            match shown.last_mut() {
                Some((last, frames)) if std::ptr::eq(*last, clip) => frames.end = to,
                _ => shown.push((clip, from..to)),
            }
        }
        let parts = shown.into_iter();
        parts
            .map(|(clip, frames)| self.part_of(clip, frames))
            .collect()
    }

    fn part_of(&self, clip: &Clip, frames: Range<i64>) -> Clip {
        let own_rate = self.media[clip.media].rate;
        let skipped = clip.skipped + self.rate.time_of(frames.start - clip.frames.start);
        Clip {
            media: clip.media,
            frames,
            skipped: own_rate.time_of(frames_in(skipped, own_rate)),
        }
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
