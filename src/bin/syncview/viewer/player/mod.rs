//! The transport: which set is on show, and when the next one is. It has no window, thread or clock of its own.

mod search;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

pub use search::{Sets, Target, picture_of};
use syncview::Time;
use syncview::sync::Set;

/// Playing this far behind the clock gives up on the sets between and seeks ahead.
const HOPELESS: Time = Time::from_millis(1000);
/// The fastest speed is two to this power, and the slowest is one over that.
const MAX_DOUBLINGS: i32 = 3;

/// Where sets come from. After a request, the first delivery is the set asked for and the rest follow it in order.
pub trait Feed<T> {
    fn request(&mut self, target: Target);
    /// `None` while nothing is ready; `Some(None)` at the end.
    fn take(&mut self) -> Option<Option<Set<T>>>;
}

/// The timeline was at `position` when the wall clock showed `wall`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Anchor {
    pub wall: Time,
    pub position: Time,
}

pub struct Player<T, F> {
    pub feed: F,
    shown: Option<Set<T>>,
    /// The set after it, once delivered; `Some(None)` at the end.
    next: Option<Option<Set<T>>>,
    /// The request that the feed is working on, and the one to make after it. Others are forgotten, so seeks never pile up.
    seeking: Option<Target>,
    waiting: Option<Target>,
    catching_up: bool,
    /// The steps still to take, true for forwards. They do not cancel out, since one past either end does nothing.
    steps: VecDeque<bool>,
    playing: bool,
    anchor: Option<Anchor>,
    doublings: i32,
    interval: Time,
    pub looping: bool,
    /// Whether sets come by a clock of their own, and so are shown as they come.
    pub live: bool,
    /// The first and last set of the A-B loop.
    marks: (Option<Time>, Option<Time>),
    dropped: u64,
    /// Goes up whenever another set is on show.
    revision: u64,
}

impl<T, F: Feed<T>> Player<T, F> {
    /// Begins playing from the first set. `interval` is the usual time between sets.
    pub fn new(feed: F, interval: Time) -> Self {
        let mut player = Self {
            feed,
            shown: None,
            next: None,
            seeking: None,
            waiting: None,
            catching_up: false,
            steps: VecDeque::new(),
            playing: true,
            anchor: None,
            doublings: 0,
            interval,
            looping: false,
            live: false,
            marks: (None, None),
            dropped: 0,
            revision: 0,
        };
        player.seek(Time::ZERO);
        player
    }

    /// Goes on at the same time with other inputs.
    pub fn replace_feed(&mut self, feed: F, interval: Time) {
        let time = self.time();
        (self.feed, self.interval, self.seeking, self.waiting) = (feed, interval, None, None);
        self.seek(time);
    }

    pub fn shown(&self) -> Option<&Set<T>> {
        self.shown.as_ref()
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The time on show, or the one being sought.
    pub fn time(&self) -> Time {
        match self.waiting.as_ref().or(self.seeking.as_ref()) {
            Some(&Target::At(time)) => time,
            _ => self.shown.as_ref().map_or(Time::ZERO, |set| set.time),
        }
    }

    pub fn is_playing(&self) -> bool {
        self.playing
    }

    /// Whether a seek or a step has yet to land.
    pub fn is_busy(&self) -> bool {
        self.seeking.is_some() || !self.steps.is_empty()
    }

    pub fn speed(&self) -> f64 {
        2_f64.powi(self.doublings)
    }

    pub fn marks(&self) -> (Option<Time>, Option<Time>) {
        self.marks
    }

    /// The sets that came due while playing and were never on show.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    /// What sound has to follow, while it should be heard: only at normal speed.
    pub fn sound_anchor(&self) -> Option<Anchor> {
        self.anchor.filter(|_| self.doublings == 0)
    }

    pub fn pause(&mut self) {
        (self.playing, self.anchor) = (false, None);
    }

    pub fn toggle(&mut self) {
        if self.playing {
            return self.pause();
        }
        self.playing = true;
        if matches!(self.next, Some(None)) {
            self.seek(self.marks.0.unwrap_or(Time::ZERO));
        }
    }

    /// Pauses, and goes to the next or previous set in which any input shows another frame.
    pub fn step(&mut self, forward: bool) {
        self.pause();
        self.steps.push_back(forward);
    }

    /// Goes to the set that is on show at `time`.
    pub fn seek(&mut self, time: Time) {
        (self.steps, self.catching_up) = (VecDeque::new(), false);
        self.request(Target::At(time.max(Time::ZERO)));
    }

    /// Fetches the set on show again, after the inputs' clocks have changed.
    pub fn refresh(&mut self) {
        self.request(Target::At(self.time()));
    }

    /// Doubles the speed, or halves it, this many times; 0 goes back to normal.
    pub fn change_speed(&mut self, doublings: i32, now: Time) {
        self.anchor = self.anchor.map(|anchor| Anchor {
            wall: now,
            position: self.position(anchor, now),
        });
        self.doublings = if doublings == 0 {
            0
        } else {
            (self.doublings + doublings).clamp(-MAX_DOUBLINGS, MAX_DOUBLINGS)
        };
    }

    /// Marks the loop's start, then its end, then clears it.
    pub fn mark(&mut self) {
        let time = self.time();
        self.marks = match self.marks {
            (None, _) => (Some(time), None),
            (Some(first), None) => (Some(first.min(time)), Some(first.max(time))),
            (Some(_), Some(_)) => (None, None),
        };
    }

    fn request(&mut self, target: Target) {
        (self.anchor, self.next) = (None, None);
        if self.seeking.is_some() {
            self.waiting = Some(target);
        } else {
            self.feed.request(target.clone());
            self.seeking = Some(target);
        }
    }

    fn position(&self, anchor: Anchor, now: Time) -> Time {
        anchor.position + Time::from_secs_f64((now - anchor.wall).as_secs_f64() * self.speed())
    }

    fn show(&mut self, set: Option<Set<T>>) {
        self.shown = set;
        self.revision += 1;
    }

    /// Moves on to what should be on show at `now`. Returns when to call again; with `None`, that is when the feed has
    /// something new or the user acts.
    pub fn tick(&mut self, now: Time) -> Option<Time> {
        let mut advanced = false;
        loop {
            if self.seeking.is_some() {
                let set = self.feed.take()?;
                self.land(set);
                continue;
            }
            let Some(shown) = &self.shown else {
                (self.steps, self.playing) = (VecDeque::new(), false);
                return None;
            };
            let (time, picture) = (shown.time, picture_of(shown));
            if self.steps.pop_front_if(|forward| !*forward).is_some() {
                self.request(Target::Before(time, picture));
                continue;
            }
            if self.next.is_none() {
                self.next = self.feed.take();
            }
            if !self.steps.is_empty() {
                match self.next.as_mut()?.take() {
                    None => _ = self.steps.pop_front(),
                    Some(set) => {
                        self.steps.pop_front_if(|_| picture_of(&set) != picture);
                        self.next = None;
                        self.show(Some(set));
                    }
                }
                continue;
            }
            if !self.playing {
                return None;
            }

            if self.live {
                match self.next.as_mut()?.take() {
                    None => self.pause(),
                    set => {
                        self.next = None;
                        self.show(set);
                        self.anchor = self
                            .shown
                            .as_ref()
                            .map(|set| Anchor {
                                wall: now,
                                position: set.time,
                            })
                            .filter(|new| {
                                self.anchor.is_none_or(|old| {
                                    (self.position(old, now) - new.position).abs() > HOPELESS
                                })
                            })
                            .or(self.anchor);
                        self.dropped += u64::from(std::mem::replace(&mut advanced, true));
                    }
                }
                continue;
            }
            let anchor = *self.anchor.get_or_insert(Anchor {
                wall: now,
                position: time,
            });
            let position = self.position(anchor, now);
            let last = self.marks.1.unwrap_or(Time::MAX);
            if advanced
                && self.next.is_none()
                && (position - time).as_secs_f64() > HOPELESS.as_secs_f64() * self.speed()
            {
                self.request(Target::At(position.min(last)));
                self.catching_up = true;
                continue;
            }
            let next = self
                .next
                .as_ref()?
                .as_ref()
                .map(|set| set.time)
                .filter(|&next| next <= last);
            let due = next.unwrap_or(time + self.interval);
            if position < due {
                return Some(
                    now + Time::from_secs_f64((due - position).as_secs_f64() / self.speed())
                        + Time::NANOSECOND,
                );
            }
            match (next, self.marks) {
                (Some(_), _) => {
                    let set = self.next.take().flatten();
                    self.show(set);
                    self.dropped += u64::from(std::mem::replace(&mut advanced, true));
                }
                (None, (Some(first), Some(_))) => self.seek(first),
                (None, _) if self.looping => self.seek(Time::ZERO),
                (None, _) => self.pause(),
            }
        }
    }

    fn land(&mut self, set: Option<Set<T>>) {
        if let (true, Some(before), Some(after)) =
            (std::mem::take(&mut self.catching_up), &self.shown, &set)
        {
            self.dropped += after.number.saturating_sub(before.number + 1);
        }
        self.seeking = None;
        self.show(set);
        if let Some(target) = self.waiting.take() {
            self.request(target);
        }
    }
}
