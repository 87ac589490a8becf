//! Which set is on show, and when the next one is due.
//!
//! The player has no window, thread or clock of its own. It is told the time, so it is tested in
//! simulated time.

mod search;
#[cfg(test)]
mod tests;
mod tick;

use std::collections::VecDeque;

pub use search::{SeekableSets, SetQuery};
use syncview::Time;
use syncview::sync::Set;

use super::actions::{Direction, SpeedChange};

/// Doubling stops at this speed, and halving at one over it.
const MAX_STEPPED_SPEED: f64 = 8.0;

/// Where sets come from. After a request, the first set is the one asked for and the rest follow
/// it in order.
pub trait SetFeed<T> {
    fn request(&mut self, target: SetQuery);
    /// Never waits.
    fn take(&mut self) -> NextSet<T>;
}

pub enum NextSet<T> {
    /// It is still being made.
    Pending,
    Ready(Set<T>),
    /// There are no more.
    End,
}

/// Ties the timeline to the wall clock: it was at `position` when the clock showed `wall`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PlaybackAnchor {
    pub wall: Time,
    pub position: Time,
}

impl PlaybackAnchor {
    /// Where the timeline is at another wall time, at normal speed.
    pub fn position_at(self, wall: Time) -> Time {
        self.position + wall - self.wall
    }
}

/// The A-B loop, by the times of its sets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoopMarks {
    Unset,
    /// One end has been marked. Nothing repeats until the other is.
    One(Time),
    Both {
        first: Time,
        last: Time,
    },
}

pub struct Player<T, F> {
    pub feed: F,
    /// Whether the whole timeline repeats.
    pub loops_all: bool,
    /// Whether sets come by a clock of their own, and so are shown as they come.
    pub is_live: bool,

    shown: Option<Set<T>>,
    /// The set after the one on show.
    next: NextSet<T>,
    /// Goes up whenever another set is on show.
    revision: u64,
    /// Whether the set on show came due while playing, and has yet to reach the screen.
    awaits_drawing: bool,
    dropped: u64,

    /// The seek that the feed is working on.
    current_seek: Option<SetQuery>,
    /// The seek to make after that. A later one replaces it, so that seeks never pile up.
    queued_seek: Option<SetQuery>,
    /// Whether the current seek skips sets that playing was too slow for.
    is_catching_up: bool,
    /// The steps still to take. Opposite steps do not cancel out, since a step past either end
    /// does nothing.
    steps: VecDeque<Direction>,

    is_playing: bool,
    /// `None` while the timeline stands still: when paused, and during a seek.
    anchor: Option<PlaybackAnchor>,
    speed: f64,
    /// The usual time between sets.
    interval: Time,
    loop_marks: LoopMarks,
}

impl<T, F: SetFeed<T>> Player<T, F> {
    /// Begins playing from the first set. `interval` is the usual time between sets.
    pub fn new(feed: F, interval: Time) -> Self {
        let mut player = Self {
            feed,
            loops_all: false,
            is_live: false,
            shown: None,
            next: NextSet::Pending,
            revision: 0,
            awaits_drawing: false,
            dropped: 0,
            current_seek: None,
            queued_seek: None,
            is_catching_up: false,
            steps: VecDeque::new(),
            is_playing: true,
            anchor: None,
            speed: 1.0,
            interval,
            loop_marks: LoopMarks::Unset,
        };
        player.seek(Time::ZERO);
        player
    }

    /// Goes on from the same time with other inputs.
    pub fn replace_feed(&mut self, feed: F, interval: Time) {
        let time = self.time();
        self.feed = feed;
        self.interval = interval;

        // The new feed will never answer what the old one was asked.
        self.current_seek = None;
        self.queued_seek = None;
        self.seek(time);
    }

    pub fn shown(&self) -> Option<&Set<T>> {
        self.shown.as_ref()
    }

    /// A number that goes up whenever another set is on show.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The time on show, or the one being sought.
    pub fn time(&self) -> Time {
        let latest_seek = self.queued_seek.as_ref().or(self.current_seek.as_ref());
        match latest_seek {
            Some(&SetQuery::At(time)) => time,
            _ => self.shown.as_ref().map_or(Time::ZERO, |set| set.time),
        }
    }

    pub fn is_playing(&self) -> bool {
        self.is_playing
    }

    /// Whether a seek or a step is under way.
    pub fn is_busy(&self) -> bool {
        self.current_seek.is_some() || !self.steps.is_empty()
    }

    pub fn speed(&self) -> f64 {
        self.speed
    }

    pub fn loop_marks(&self) -> LoopMarks {
        self.loop_marks
    }

    /// Notes that the set on show has reached the screen.
    pub fn mark_drawn(&mut self) {
        self.awaits_drawing = false;
    }

    /// How many sets came due while playing and never reached the screen.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    /// What sound has to follow. There is none unless the timeline runs at normal speed.
    pub fn sound_anchor(&self) -> Option<PlaybackAnchor> {
        self.anchor.filter(|_| self.speed == 1.0)
    }

    pub fn pause(&mut self) {
        self.is_playing = false;
        self.anchor = None;
    }

    /// Playing from the last set starts again, from the loop's first mark if there is one.
    pub fn play_or_pause(&mut self) {
        if self.is_playing {
            return self.pause();
        }

        self.is_playing = true;
        if matches!(self.next, NextSet::End) {
            let start = match self.loop_marks {
                LoopMarks::Unset => Time::ZERO,
                LoopMarks::One(first) | LoopMarks::Both { first, .. } => first,
            };
            self.seek(start);
        }
    }

    /// Pauses, and goes to the next or previous set in which any input shows another frame.
    pub fn step(&mut self, direction: Direction) {
        self.pause();
        self.steps.push_back(direction);
    }

    /// Goes to the set that is on show at `time`.
    pub fn seek(&mut self, time: Time) {
        self.steps.clear();
        self.is_catching_up = false;
        self.request(SetQuery::At(time.max(Time::ZERO)));
    }

    /// Fetches the set on show again, after the inputs' clocks have changed.
    pub fn refresh(&mut self) {
        self.request(SetQuery::At(self.time()));
    }

    pub fn change_speed(&mut self, change: SpeedChange, now: Time) {
        // An option may have set a speed beyond those.
        let slowest = MAX_STEPPED_SPEED.recip().min(self.speed);
        let fastest = MAX_STEPPED_SPEED.max(self.speed);
        let speed = match change {
            SpeedChange::Halve => (self.speed / 2.0).max(slowest),
            SpeedChange::Double => (self.speed * 2.0).min(fastest),
            SpeedChange::Reset => 1.0,
        };
        self.set_speed(speed, now);
    }

    pub fn set_speed(&mut self, speed: f64, now: Time) {
        // The time that has passed so far counts at the old speed.
        if let Some(anchor) = self.anchor {
            self.anchor = Some(PlaybackAnchor {
                wall: now,
                position: self.position(anchor, now),
            });
        }
        self.speed = speed;
    }

    pub fn set_loop(&mut self, marks: Option<[Time; 2]>) {
        let both = |[first, last]: [Time; 2]| LoopMarks::Both { first, last };
        self.loop_marks = marks.map_or(LoopMarks::Unset, both);
    }

    /// Marks one end of the loop, then the other, and then clears it.
    pub fn mark_loop(&mut self) {
        let time = self.time();
        self.loop_marks = match self.loop_marks {
            LoopMarks::Unset => LoopMarks::One(time),
            LoopMarks::One(other) => LoopMarks::Both {
                first: other.min(time),
                last: other.max(time),
            },
            LoopMarks::Both { .. } => LoopMarks::Unset,
        };
    }

    /// Asks the feed for a set, or queues that if the feed is busy with another.
    fn request(&mut self, target: SetQuery) {
        self.anchor = None;
        self.next = NextSet::Pending;

        if self.current_seek.is_some() {
            self.queued_seek = Some(target);
        } else {
            self.feed.request(target.clone());
            self.current_seek = Some(target);
        }
    }

    /// Where the timeline is at the wall time `now`, at the present speed.
    fn position(&self, anchor: PlaybackAnchor, now: Time) -> Time {
        let wall_seconds = (now - anchor.wall).as_secs_f64();
        anchor.position + Time::from_secs_f64(wall_seconds * self.speed())
    }
}
