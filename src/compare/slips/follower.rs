//! Following one input through the reference, as the frames of both arrive.

use std::collections::VecDeque;

use super::MAX_THUMBNAILS;
use super::likeness::Likeness;
use super::pace::Pace;
use super::reference::Reference;
use super::route::{Route, Seen};
use super::thumbnail::Thumbnail;
use super::tracker::{REACH, Tracker, around};
use crate::{Rate, Time};

/// All frames within reach are tried once in this many.
const SEARCH_INTERVAL: usize = 24;
/// They also are when the likely ones fit this many times worse than for the frame before.
const SURPRISE: f32 = 1.5;
/// The usual misfit is that of about this many of the latest frames.
const MEMORY_FRAMES: f32 = 12.0;
/// A pace whose cost is this much above another's is given up.
const HOPELESS: f64 = 60.0;

/// One of the input's frames that waits for the reference to be read far enough.
struct Waiting {
    number: i64,
    time: Time,
    thumbnail: Thumbnail,
}

pub(super) struct Follower {
    input: usize,
    rate: Rate,
    /// One for each pace that may be the input's.
    trackers: Vec<Tracker>,
    waiting: VecDeque<Waiting>,
    seen: Vec<Seen>,
    /// The times of the first and of the latest frame that was followed.
    times: Option<(Time, Time)>,
    recognised_frames: usize,
    latest: Option<Thumbnail>,
    latest_misfit: f32,
    usual_misfit: f32,
    /// How far from the first tracker's expected frame the last search found the best fit.
    found_lead: i64,
    /// The first of the reference's frames that may still be tried.
    first_needed: i64,
    takes_frames: bool,
}

impl Follower {
    pub fn new(input: usize, rate: Rate, paces: Vec<Pace>) -> Self {
        Self {
            input,
            rate,
            takes_frames: true,
            trackers: paces.into_iter().map(Tracker::new).collect(),
            waiting: VecDeque::new(),
            seen: Vec::new(),
            times: None,
            recognised_frames: 0,
            latest: None,
            latest_misfit: 0.0,
            usual_misfit: 0.0,
            found_lead: 0,
            first_needed: i64::MIN,
        }
    }

    pub fn takes_frames(&self) -> bool {
        self.takes_frames
    }

    pub fn waits_for_reference(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn first_needed(&self) -> i64 {
        self.first_needed
    }

    pub fn push(&mut self, number: i64, time: Time, thumbnail: Thumbnail) {
        self.waiting.push_back(Waiting {
            number,
            time,
            thumbnail,
        });
        if self.waiting.len() <= MAX_THUMBNAILS {
            return;
        }
        if self.seen.is_empty() {
            // It has begun long before the reference.
            self.waiting.pop_front();
        } else {
            self.give_up();
        }
    }

    pub fn end(&mut self) {
        self.takes_frames = false;
    }

    fn stop(&mut self) {
        self.takes_frames = false;
        self.waiting.clear();
    }

    fn give_up(&mut self) {
        log::warn!(
            "input {} is over {MAX_THUMBNAILS} frames out of step with the reference, so later \
             slips are found only when pairing by content",
            self.input
        );
        self.stop();
    }

    /// Follows the waiting frames for which enough of the reference has been read.
    pub fn catch_up(&mut self, reference: &Reference) {
        if reference.frames().is_empty() {
            if reference.has_ended {
                self.stop();
            }
            return;
        }
        while let Some(frame) = self.waiting.pop_front() {
            let expect = |tracker: &Tracker| {
                let before = tracker.expected.last().copied();
                let place = (frame.number, frame.time);
                tracker.pace.expected(place, before, reference)
            };
            let expected: Vec<i64> = self.trackers.iter().map(expect).collect();
            let headings = self.trackers.iter().zip(&expected);
            let headings: Vec<i64> = headings.map(|(it, &frame)| it.heading(frame)).collect();
            let is_in_sight = |heading: &i64| heading + REACH < reference.frames().end;
            if !reference.has_ended && !headings.iter().all(is_in_sight) {
                self.waiting.push_front(frame);
                return;
            }

            let earliest = headings.iter().copied().fold(i64::MAX, i64::min);
            let is_forgotten =
                (reference.frames().start..reference.kept().start).contains(&earliest);
            if is_forgotten && !self.seen.is_empty() {
                return self.give_up();
            }
            // The best path may yet go back by its whole reach.
            self.first_needed = earliest - 2 * REACH;
            let likeness = self.try_frame(&frame.thumbnail, &expected, reference);
            self.follow(frame, &likeness, &expected, reference);
        }
    }

    /// Tries the likely frames of the reference, and now and then all that are within reach.
    fn try_frame(
        &mut self,
        frame: &Thumbnail,
        expected: &[i64],
        reference: &Reference,
    ) -> Likeness {
        let before = self.latest.as_ref().unwrap_or(frame);
        let mut likeness = Likeness::new(frame, before, self.usual_misfit);
        for (tracker, &expected) in self.trackers.iter().zip(expected) {
            likeness.try_frames(tracker.likely_frames(expected), reference);
        }
        likeness.try_frames(around(expected[0] + self.found_lead), reference);

        let is_surprise = likeness.least_misfit() > SURPRISE * self.latest_misfit;
        if is_surprise || self.seen.len().is_multiple_of(SEARCH_INTERVAL) {
            for (tracker, &expected) in self.trackers.iter().zip(expected) {
                let heading = tracker.heading(expected);
                likeness.try_frames(heading - REACH..=heading + REACH, reference);
            }
            self.found_lead = likeness.closest.map_or(0, |frame| frame - expected[0]);
        }
        self.latest_misfit = likeness.least_misfit();
        likeness
    }

    fn follow(
        &mut self,
        frame: Waiting,
        likeness: &Likeness,
        expected: &[i64],
        reference: &Reference,
    ) {
        for (tracker, &expected) in self.trackers.iter_mut().zip(expected) {
            tracker.advance(expected, likeness, reference);
        }
        self.seen.push(Seen {
            number: frame.number,
            closest: likeness.closest.unwrap_or(expected[0]),
            misfit: likeness.least_misfit() / frame.thumbnail.energy.max(1.0),
        });
        self.times.get_or_insert((frame.time, frame.time)).1 = frame.time;
        if likeness.is_recognised() {
            self.recognised_frames += 1;
            self.usual_misfit += (likeness.least_misfit() - self.usual_misfit) / MEMORY_FRAMES;
        }
        self.latest = Some(frame.thumbnail);

        let Some(best) = self.best_tracker() else {
            return;
        };
        let (least_cost, has_run_out) = (best.cost(), best.has_run_out(reference));
        self.trackers.retain(|it| it.cost() < least_cost + HOPELESS);
        if has_run_out {
            log::debug!("input {}: goes on after the reference", self.input);
            self.stop();
        }
    }

    /// The mean share of its frames that the reference does not explain.
    pub fn mean_misfit(&self) -> f32 {
        let misfits = self.seen.iter().map(|seen| seen.misfit.min(1.0));
        (1.0 + misfits.sum::<f32>()) / (1 + self.seen.len()) as f32
    }

    pub fn recognised_frames(&self) -> usize {
        self.recognised_frames
    }

    fn best_tracker(&self) -> Option<&Tracker> {
        let trackers = self.trackers.iter();
        trackers.min_by(|a, b| a.cost().total_cmp(&b.cost()))
    }

    /// The way that the input has taken, unless none of its frames was followed.
    pub fn route<'a>(&'a self, reference: &'a Reference) -> Option<Route<'a>> {
        let (first_time, last_time) = self.times?;
        let tracker = self.best_tracker()?;
        log::debug!(
            "input {}: {} of {} frames recognised, at the pace {:?} and a cost of {:.2}",
            self.input,
            self.recognised_frames,
            self.seen.len(),
            tracker.pace,
            tracker.cost()
        );
        let mut route = Route {
            reference,
            pace: tracker.pace,
            rate: self.rate,
            duration: last_time - first_time,
            is_recognised: self.recognised_frames > 0,
            seen: &self.seen,
            expected: &tracker.expected,
            leads: tracker.leads(),
        };
        route.straighten_lead_in();
        Some(route)
    }
}
