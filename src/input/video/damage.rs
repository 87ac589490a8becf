//! Counting and reporting damaged stretches, and the frames that are lost in them.

use std::collections::BTreeMap;
use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Time;

/// Faults that are at most this far apart belong to one stretch.
const MAX_GAP_IN_STRETCH: Time = Time::from_millis(1000);
/// Stretches after this many are counted without a warning of their own.
const MAX_WARNINGS: usize = 3;

/// How much damage has been met in one input. It can be read from any thread.
#[derive(Debug, Clone, Default)]
pub(crate) struct DamageCount(Arc<Counts>);

#[derive(Debug, Default)]
struct Counts {
    stretches: AtomicU64,
    lost_frames: AtomicU64,
    /// Those of a camera's clips, by their numbers.
    of_clips: Mutex<BTreeMap<usize, DamageCount>>,
}

impl DamageCount {
    pub fn stretches(&self) -> u64 {
        let in_clips: u64 = self.of_clips().values().map(Self::stretches).sum();
        self.0.stretches.load(Ordering::Relaxed) + in_clips
    }

    pub fn lost_frames(&self) -> u64 {
        let in_clips: u64 = self.of_clips().values().map(Self::lost_frames).sum();
        self.0.lost_frames.load(Ordering::Relaxed) + in_clips
    }

    /// Counts a clip's damage too, in place of any from an earlier reading of that clip.
    pub fn include(&self, clip: usize, damage: Self) {
        self.of_clips().insert(clip, damage);
    }

    fn of_clips(&self) -> MutexGuard<'_, BTreeMap<usize, Self>> {
        self.0
            .of_clips
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add_lost_frames(&self, frames: u64) {
        self.0.lost_frames.fetch_add(frames, Ordering::Relaxed);
    }
}

/// Names what was lost, so that reading a part again counts nothing twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Loss {
    /// The frame with this stamp, whose packet gave no picture.
    Frame { stamp: i64 },
    /// The frames just before this stamp, whose packets are gone.
    Gap { end_stamp: i64, frames: u64 },
}

struct Stretch {
    start: Time,
    end: Time,
    lost_frames: u64,
}

/// Groups one input's faults into stretches. Its times count from the input's first frame.
///
/// A stretch is warned of as soon as it is met, and its losses once they are all known.
pub(super) struct DamageLog {
    input_name: String,
    count: DamageCount,
    /// In the order in which they were met.
    stretches: Vec<Stretch>,
    losses: HashSet<Loss>,
    /// The place in `stretches` of the one that has losses yet to be reported.
    unreported: Option<usize>,
    /// Whether frames were lost with no warning, for there being too many stretches.
    owes_total: bool,
    has_warned_of_unknown_loss: bool,
}

impl DamageLog {
    pub fn new(input_name: String) -> Self {
        Self {
            input_name,
            count: DamageCount::default(),
            stretches: Vec::new(),
            losses: HashSet::new(),
            unreported: None,
            owes_total: false,
            has_warned_of_unknown_loss: false,
        }
    }

    pub fn count(&self) -> DamageCount {
        self.count.clone()
    }

    pub fn record(&mut self, time: Time) {
        self.stretch_over(time..=time);
    }

    /// Records a loss between these times.
    pub fn record_loss(&mut self, loss: Loss, times: RangeInclusive<Time>) {
        if !self.losses.insert(loss) {
            return;
        }
        let frames = match loss {
            Loss::Frame { .. } => 1,
            Loss::Gap { frames, .. } => frames,
        };
        let place = self.stretch_over(times);
        if self.unreported != Some(place) {
            self.report_losses();
        }
        self.unreported = Some(place);
        self.stretches[place].lost_frames += frames;
        self.count.add_lost_frames(frames);
    }

    /// Says once that the input cannot show how many frames its damage has hidden.
    pub fn warn_of_unknown_loss(&mut self) {
        if !std::mem::replace(&mut self.has_warned_of_unknown_loss, true) {
            log::warn!(
                "{}: has no index or timestamps to show how many frames its damage hides, so \
                 later frames may come too early",
                self.input_name
            );
        }
    }

    /// Notes that decoding has come this far.
    pub fn reach(&mut self, time: Time) {
        if let Some(place) = self.unreported
            && time - self.stretches[place].end > MAX_GAP_IN_STRETCH
        {
            self.report_losses();
        }
    }

    /// Says all that is left to say.
    pub fn flush(&mut self) {
        self.report_losses();
        if std::mem::take(&mut self.owes_total) {
            log::warn!(
                "{}: {} lost in all, with {} damaged stretches",
                self.input_name,
                frames_in_words(self.count.lost_frames()),
                self.stretches.len()
            );
        }
    }

    /// Widens the stretch that is near these times, or else begins one. Returns its place.
    fn stretch_over(&mut self, times: RangeInclusive<Time>) -> usize {
        let (start, end) = times.into_inner();
        let is_near = |stretch: &Stretch| {
            start - stretch.end <= MAX_GAP_IN_STRETCH && stretch.start - end <= MAX_GAP_IN_STRETCH
        };
        if let Some(place) = self.stretches.iter().rposition(is_near) {
            let stretch = &mut self.stretches[place];
            stretch.start = stretch.start.min(start);
            stretch.end = stretch.end.max(end);
            return place;
        }

        self.report_losses();
        let place = self.stretches.len();
        self.stretches.push(Stretch {
            start,
            end,
            lost_frames: 0,
        });
        self.count.0.stretches.fetch_add(1, Ordering::Relaxed);
        log::log!(
            level_for(place),
            "{}: damaged near {start} (stretch {}); what cannot be decoded is skipped",
            self.input_name,
            place + 1
        );
        place
    }

    fn report_losses(&mut self) {
        let Some(place) = self.unreported.take() else {
            return;
        };
        let stretch = &self.stretches[place];
        self.owes_total |= place >= MAX_WARNINGS;
        log::log!(
            level_for(place),
            "{}: {} lost between {} and {} (stretch {})",
            self.input_name,
            frames_in_words(stretch.lost_frames),
            stretch.start,
            stretch.end,
            place + 1
        );
    }
}

impl Drop for DamageLog {
    fn drop(&mut self) {
        self.flush();
    }
}

fn level_for(stretch_place: usize) -> log::Level {
    if stretch_place < MAX_WARNINGS {
        log::Level::Warn
    } else {
        log::Level::Debug
    }
}

fn frames_in_words(frames: u64) -> String {
    let ending = if frames == 1 { "" } else { "s" };
    format!("{frames} frame{ending}")
}
