//! How the player moves on as time passes and sets arrive.

use syncview::Time;
use syncview::sync::Set;

use super::search::frame_numbers;
use super::{LoopMarks, NextSet, PlaybackAnchor, Player, SetFeed, SetQuery};
use crate::viewer::actions::Direction;

/// Playing further behind the clock than this gives up on the sets between, and seeks ahead.
const MAX_LAG: Time = Time::from_millis(1000);

/// What came of one attempt to move the player on.
enum Advance {
    /// Playing put the next set on show.
    Played,
    /// Something else changed, so it is worth trying again.
    Changed,
    /// Nothing is due before this wall time.
    WaitUntil(Time),
    /// Nothing can happen until the feed has a set or the user acts.
    Wait,
}

impl<T, F: SetFeed<T>> Player<T, F> {
    /// Moves on to what should be on show at the wall time `now`.
    ///
    /// Returns when to call again. With `None`, that is when the feed has a set or the user acts.
    pub fn tick(&mut self, now: Time) -> Option<Time> {
        let mut has_played = false;
        loop {
            match self.advance(now, has_played) {
                Advance::Played => has_played = true,
                Advance::Changed => {}
                Advance::WaitUntil(time) => return Some(time),
                Advance::Wait => return None,
            }
        }
    }

    /// Does the one most urgent thing: a seek comes before a step, and a step before playing.
    fn advance(&mut self, now: Time, has_played: bool) -> Advance {
        if self.current_seek.is_some() {
            return self.finish_seek();
        }
        let Some(shown) = &self.shown else {
            // The timeline has no set at all, so there is nothing to play or step through.
            self.steps.clear();
            self.is_playing = false;
            return Advance::Wait;
        };
        let shown_time = shown.time;

        if self.steps.front() == Some(&Direction::Back) {
            let target = SetQuery::Previous {
                time: shown_time,
                frames: frame_numbers(shown),
            };
            self.steps.pop_front();
            self.request(target);
            return Advance::Changed;
        }

        if matches!(self.next, NextSet::Pending) {
            self.next = self.feed.take();
        }
        if !self.steps.is_empty() {
            self.step_forward()
        } else if !self.is_playing {
            Advance::Wait
        } else if self.is_live {
            self.play_live(now)
        } else {
            self.play_recorded(shown_time, now, has_played)
        }
    }

    fn finish_seek(&mut self) -> Advance {
        let found = match self.feed.take() {
            NextSet::Pending => return Advance::Wait,
            NextSet::Ready(set) => Some(set),
            NextSet::End => None,
        };

        if self.is_catching_up
            && let Some(before) = &self.shown
            && let Some(after) = &found
        {
            self.dropped += after.number.saturating_sub(before.number + 1);
        }
        self.is_catching_up = false;
        self.current_seek = None;
        self.show(found);

        if let Some(target) = self.queued_seek.take() {
            self.request(target);
        }
        Advance::Changed
    }

    fn step_forward(&mut self) -> Advance {
        let is_step_done = match &self.next {
            NextSet::Pending => return Advance::Wait,
            NextSet::End => true,
            // A step goes on through the sets in which every input only holds its frame.
            NextSet::Ready(next) => self.shown().map(frame_numbers) != Some(frame_numbers(next)),
        };
        if is_step_done {
            self.steps.pop_front();
        }
        self.show_next();
        Advance::Changed
    }

    fn play_live(&mut self, now: Time) -> Advance {
        let set_time = match &self.next {
            NextSet::Pending => return Advance::Wait,
            NextSet::End => {
                self.pause();
                return Advance::Changed;
            }
            NextSet::Ready(set) => set.time,
        };
        self.show_next();

        // Here the anchor only serves the sound of any file beside the cameras. That sound starts
        // afresh with each new anchor, so the old one stays unless it is far out.
        let is_close = |anchor| (self.position(anchor, now) - set_time).abs() <= MAX_LAG;
        if !self.anchor.is_some_and(is_close) {
            self.anchor = Some(PlaybackAnchor {
                wall: now,
                position: set_time,
            });
        }
        Advance::Played
    }

    fn play_recorded(&mut self, shown_time: Time, now: Time, has_played: bool) -> Advance {
        // After a pause or a seek, the timeline starts to run from the set on show.
        let anchor = *self.anchor.get_or_insert(PlaybackAnchor {
            wall: now,
            position: shown_time,
        });
        let position = self.position(anchor, now);
        let loop_end = match self.loop_marks {
            LoopMarks::Both { last, .. } => last,
            _ => Time::MAX,
        };

        let next_time = match &self.next {
            NextSet::Ready(set) if set.time <= loop_end => Some(set.time),
            NextSet::Ready(_) | NextSet::End => None,
            NextSet::Pending => {
                // Skipping ahead waits until a set has just been played. A decoder that is busy
                // with one slow set could not get to a seek any sooner.
                let lag_seconds = (position - shown_time).as_secs_f64();
                if has_played && lag_seconds > MAX_LAG.as_secs_f64() * self.speed() {
                    log::debug!("decoding is {lag_seconds:.1} s behind, so playing skips ahead");
                    self.request(SetQuery::At(position.min(loop_end)));
                    self.is_catching_up = true;
                    return Advance::Changed;
                }
                return Advance::Wait;
            }
        };

        // The last set stays on show for as long as any other.
        let due = next_time.unwrap_or(shown_time + self.interval);
        if position < due {
            let wait = Time::from_secs_f64((due - position).as_secs_f64() / self.speed());
            // The extra nanosecond keeps rounding from waking the player just too soon.
            return Advance::WaitUntil(now + wait + Time::NANOSECOND);
        }

        if next_time.is_some() {
            self.show_next();
            return Advance::Played;
        }
        match self.loop_marks {
            LoopMarks::Both { first, .. } => self.seek(first),
            _ if self.loops_all => self.seek(Time::ZERO),
            _ => self.pause(),
        }
        Advance::Changed
    }

    /// Puts the next set on show, if there is one.
    fn show_next(&mut self) {
        match std::mem::replace(&mut self.next, NextSet::Pending) {
            NextSet::Ready(set) => self.show(Some(set)),
            no_set => self.next = no_set,
        }
    }

    fn show(&mut self, set: Option<Set<T>>) {
        if self.awaits_drawing {
            self.dropped += 1;
        }
        // A set that the user has already sought away from is not due.
        self.awaits_drawing = set.is_some() && self.is_playing && self.queued_seek.is_none();
        self.shown = set;
        self.revision += 1;
    }
}
