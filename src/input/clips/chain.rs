//! A camera's clips on one clock.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::{ClipInfo, ClipPlace};
use crate::error::{shown, without_password};
use crate::input::deadline::Deadline;
use crate::input::index::{StampIndex, Stamps, Totals};
use crate::input::kind::{self, Details, OpenOptions, Opened};
use crate::input::live::{self, Liveness};
use crate::input::placement::Placement;
use crate::input::{DamageCount, Input, TimeBase};
use crate::{Error, ErrorKind, Result, Setting, Time};

/// The ticks of a chain's clock. Every usual frame rate has a whole number of them to a frame, so
/// no rounding builds up from one chapter to the next.
const TICKS_A_SECOND: u32 = 705_600_000;
const NANOS_A_SECOND: i128 = 1_000_000_000;
const TIME_BASE: TimeBase = TimeBase::per_second(TICKS_A_SECOND);

/// A clip that is put this near to the end of another follows on directly, however short its frames
/// are. Offsets that are found by sound can be off by so much.
const MIN_JOINING_DISTANCE: Time = Time::from_millis(20);

/// The nearest stamp to a time.
fn ticks_in(time: Time) -> i64 {
    let scaled = i128::from(time.as_nanos()) * i128::from(TICKS_A_SECOND);
    (scaled + NANOS_A_SECOND / 2).div_euclid(NANOS_A_SECOND) as i64
}

/// The latest time whose nearest stamp is this one.
fn latest_time_of(ticks: i64) -> Time {
    let limit = i128::from(ticks) * NANOS_A_SECOND + NANOS_A_SECOND / 2 - 1;
    let nanos = limit.div_euclid(TICKS_A_SECOND.into());
    Time::from_nanos(nanos.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
}

/// The stamps between which a camera did not record.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pause {
    pub start: i64,
    pub end: i64,
}

/// A clip that has a place.
#[derive(Clone)]
pub(super) struct Link {
    /// Its number among the camera's files.
    number: usize,
    input: Input,
    details: Details,
    pub index: Arc<dyn StampIndex>,
    totals: Totals,
    /// The chain's stamp of its first frame.
    start: i64,
    /// How many of the chain's ticks it lasts.
    length: i64,
    /// The chain's number of its first frame.
    pub first_frame: u64,
}

impl Link {
    /// Opens a clip, to count its frames.
    fn measure(
        number: usize,
        mut input: Input,
        stop: &Arc<AtomicBool>,
        deadline: Deadline<'_>,
    ) -> Result<Self> {
        let details = open_clip(&input, OpenOptions::alone(1), stop, deadline)?.details;
        let is_clip = details.info.video.is_some() || details.info.is_sound();
        let Some(index) = details.index.clone().filter(|_| is_clip) else {
            return Err(not_a_clip(&input));
        };
        let totals = index.totals()?;
        let saved = details.track_index.as_ref().and_then(|index| index.save());
        input.saved_track = saved.map(Arc::new);

        // Containers round their times, which must not move the chapter that follows.
        let rate = details.info.rate;
        let stated = details.placement.elapsed(totals.end_stamp);
        let counted = rate.time_of(totals.frames as i64);
        let is_steady = details.info.video.is_some()
            && (stated - counted).abs() < rate.interval().half()
            && details.placement.elapsed(totals.last_stamp) < counted;
        Ok(Self {
            number,
            input,
            details,
            index,
            totals,
            start: 0,
            length: ticks_in(if is_steady { counted } else { stated }).max(1),
            first_frame: 0,
        })
    }

    pub fn end(&self) -> i64 {
        self.start.saturating_add(self.length)
    }

    /// The chain's stamp for one of the clip's own.
    pub fn stamp_of(&self, own: i64) -> i64 {
        let elapsed = self.details.placement.elapsed(own);
        self.start.saturating_add(ticks_in(elapsed))
    }

    /// The clip's highest own stamp that is at or before one of the chain's.
    pub fn own_stamp_at(&self, stamp: i64) -> i64 {
        let elapsed = latest_time_of(stamp.saturating_sub(self.start));
        self.details.placement.stamp_at(elapsed)
    }
}

fn open_clip(
    input: &Input,
    options: OpenOptions,
    stop: &Arc<AtomicBool>,
    deadline: Deadline<'_>,
) -> Result<Opened> {
    let kind = kind::recognise_all(std::slice::from_ref(input), stop)?.remove(0);
    let liveness = kind.source().map(live::liveness);
    if matches!(liveness, Some(Liveness::Always | Liveness::IfOthersAre)) {
        return Err(not_a_clip(input));
    }
    kind.open(options, deadline)
}

fn not_a_clip(input: &Input) -> Error {
    let cause = "is no file of video or sound, so it cannot be joined with others; give it as an \
                 input of its own";
    Error::usage(cause).with_path(&input.path)
}

/// A camera's clips, each with its place.
pub(super) struct Chain {
    /// The name that the camera was given by.
    name: PathBuf,
    /// All its files, including those that are left out.
    paths: Vec<PathBuf>,
    /// In the order of time. There is at least one.
    pub links: Vec<Link>,
    stop: Arc<AtomicBool>,
}

impl Chain {
    /// Counts the frames of every clip, which reads through those that do not list them.
    pub fn open(
        camera: &Input,
        paths: Vec<PathBuf>,
        stop: Arc<AtomicBool>,
        deadline: Deadline<'_>,
    ) -> Result<Self> {
        let mut links: Vec<Link> = Vec::new();
        for (number, path) in paths.iter().enumerate() {
            deadline.check()?;
            let place = camera.places.get(&number).copied();
            if place == Some(ClipPlace::LeftOut) {
                continue;
            }
            let mut link = Link::measure(number, camera.clip(path.clone()), &stop, deadline)?;
            let next = links.last().map_or(0, Link::end);
            link.start = match (place, links.first()) {
                (Some(ClipPlace::At(start)), _) => ticks_in(start),
                // Clips whose timestamps begin anew follow on all the same.
                (None, Some(first)) if camera.shares_clock => {
                    let since_first = link.details.info.first_pts - first.details.info.first_pts;
                    next.max(first.start.saturating_add(ticks_in(since_first)))
                }
                _ => next,
            };
            links.push(link);
        }
        if links.is_empty() {
            let error = Error::usage("has all its clips left out").with_path(&camera.path);
            return Err(error.with_cure("keep one with {}", &[Setting::Place]));
        }

        links.sort_by_key(|link| link.start);
        join(&mut links)?;
        Ok(Self {
            name: without_password(&camera.path),
            paths,
            links,
            stop,
        })
    }

    pub fn open_link(
        &self,
        link: usize,
        options: OpenOptions,
        deadline: Deadline<'_>,
    ) -> Result<Opened> {
        open_clip(&self.links[link].input, options, &self.stop, deadline)
    }

    /// The last link that begins at or before a stamp, or else the first.
    pub fn link_at(&self, stamp: i64) -> usize {
        let begun = self.links.partition_point(|link| link.start <= stamp);
        begun.saturating_sub(1)
    }

    fn last(&self) -> &Link {
        &self.links[self.links.len() - 1]
    }

    fn since_first(&self, stamp: i64) -> Time {
        TIME_BASE.time(stamp.saturating_sub(self.links[0].start))
    }

    /// The camera as one input.
    pub fn details(self: &Arc<Self>) -> Details {
        let first = &self.links[0];
        let placement = Placement::new(TIME_BASE, first.start);
        let infos = || self.links.iter().map(|link| &link.details.info);

        let mut info = first.details.info.clone();
        info.path = self.name.clone();
        info.rate = infos().map(|it| it.rate).max().unwrap_or(info.rate);
        info.variable_rate = infos().any(|it| it.variable_rate || it.rate != info.rate);
        info.still &= self.links.len() == 1;
        info.sound = infos().find_map(|it| it.sound);
        info.first_pts = placement.pts(first.start);
        info.stated_duration = Some(self.since_first(self.last().end()));
        info.clips = self.clip_infos();

        let mut details = Details::new(info, placement);
        details.index = Some(Arc::new(self.clone()));
        details.damage = Some(DamageCount::default());
        for (number, link) in self.links.iter().enumerate() {
            let start = self.since_first(link.start);
            let previous = self.links[..number].last();
            let next = self.links.get(number + 1);
            let follows = previous.is_some_and(|previous| previous.end() == link.start);
            let is_followed = next.is_some_and(|next| next.start == link.end());
            for sound in &link.details.sounds {
                details
                    .sounds
                    .push(sound.delayed(start).joined(follows, is_followed));
            }
        }
        let between = |pair: &[Link]| Pause {
            start: pair[0].end(),
            end: pair[1].start,
        };
        let pauses = self.links.windows(2).map(between);
        details.pauses = pauses.filter(|it| it.start < it.end).collect();
        details
    }

    fn clip_infos(&self) -> Vec<ClipInfo> {
        let left_out = |path: &PathBuf| ClipInfo {
            path: without_password(path),
            place: ClipPlace::LeftOut,
            start: None,
            duration: Time::ZERO,
            first_frame: 0,
            info: None,
        };
        let mut clips: Vec<ClipInfo> = self.paths.iter().map(left_out).collect();

        let mut as_given: Vec<&Link> = self.links.iter().collect();
        as_given.sort_by_key(|link| link.number);
        let mut previous_end = self.links[0].start;
        for link in as_given {
            let start = self.since_first(link.start);
            let clip = &mut clips[link.number];
            clip.place = match link.start == previous_end {
                true => ClipPlace::Next,
                false => ClipPlace::At(start),
            };
            clip.start = Some(start);
            clip.duration = TIME_BASE.time(link.length);
            clip.first_frame = link.first_frame;
            clip.info = Some(Box::new(link.details.info.clone()));
            previous_end = link.end();
        }
        clips
    }
}

/// Closes the gaps that are only errors, and numbers the frames. The first link gets the stamp of
/// its own first frame. Fails if two overlap, or only one of them has pictures.
fn join(links: &mut [Link]) -> Result<()> {
    let shift = ticks_in(links[0].details.info.first_pts).saturating_sub(links[0].start);
    for link in links.iter_mut() {
        link.start = link.start.saturating_add(shift);
    }

    for next in 1..links.len() {
        let [before, link] = links
            .get_disjoint_mut([next - 1, next])
            .expect("they differ");
        let refusal = |cause| Error::new(ErrorKind::Input, cause).with_path(&link.input.path);
        let name_before = shown(&before.input.path);
        if before.details.info.is_sound() != link.details.info.is_sound() {
            return Err(refusal(format!(
                "cannot follow {name_before}, as only one of them has pictures; give it as an \
                 input of its own"
            )));
        }

        let gap = TIME_BASE.time(link.start.saturating_sub(before.end()));
        let half_frame = link.details.info.rate.interval().half();
        if gap.abs() <= half_frame.max(MIN_JOINING_DISTANCE) {
            link.start = before.end();
        } else if gap < Time::ZERO {
            let error = refusal(format!(
                "begins {:.3} s before {name_before} ends, so they are not of one camera",
                gap.abs().as_secs_f64()
            ));
            let cure = "give it as an input of its own, or move it with {}";
            return Err(error.with_cure(cure, &[Setting::Place]));
        }
        link.first_frame = before.first_frame + before.totals.frames;
        log::debug!(
            "{}: begins {gap} after {name_before}, as frame {}",
            shown(&link.input.path),
            link.first_frame
        );
    }
    Ok(())
}

impl StampIndex for Arc<Chain> {
    fn stamps(&self) -> Result<Stamps> {
        let chain = self.clone();
        let stamps_of = move |number: usize| -> Stamps {
            let link = chain.links[number].clone();
            match link.index.stamps() {
                Ok(own) => Box::new(own.map(move |own| Ok(link.stamp_of(own?)))),
                Err(error) => Box::new(std::iter::once(Err(error))),
            }
        };
        Ok(Box::new((0..self.links.len()).flat_map(stamps_of)))
    }

    fn at_or_before(&self, stamp: i64) -> Result<Option<i64>> {
        let link = &self.links[self.link_at(stamp)];
        let own = link.index.at_or_before(link.own_stamp_at(stamp))?;
        Ok(own.map(|own| link.stamp_of(own)))
    }

    fn bytes(&self) -> Result<Option<u64>> {
        self.links.iter().map(|link| link.index.bytes()).sum()
    }

    fn totals(&self) -> Result<Totals> {
        let last = self.last();
        Ok(Totals {
            frames: last.first_frame + last.totals.frames,
            last_stamp: last.stamp_of(last.totals.last_stamp),
            end_stamp: last.end(),
        })
    }
}
