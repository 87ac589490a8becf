//! The cheapest path of an input through the reference's frames, by Viterbi's algorithm.
//!
//! A path pays for each frame that does not look like its partner, and for each slip. So one odd
//! frame makes no slip, and weak evidence over many frames does.

use std::ops::RangeInclusive;

use super::likeness::Likeness;
use super::pace::Pace;
use super::path::{Course, Path};
use super::reference::Reference;

/// How many frames to either side of the best path another can be.
pub(super) const REACH: i64 = 300;
/// So many to either side of it are tried for every frame.
const NEAR: i64 = 4;

/// The cost of a drop, or of the first frame of a freeze.
const SLIP: f64 = 0.625;
/// That of going back to frames that have been shown, which is rarer.
const REPLAY: f64 = 1.5 * SLIP;
/// That of beginning out of step. It is less than a slip, which could say the same a frame later.
const SHIFT: f64 = 0.9 * SLIP;
/// That of the drop with which a freeze usually ends.
const CATCHING_UP: f64 = 0.5 * SLIP;
/// That of each further frame of a freeze, and of other things that are next to no surprise.
const TRIFLE: f64 = 0.0625;
/// What is added to a jump each time that its length doubles.
const DOUBLING: f64 = 0.125;
/// The most that a frame costs before the reference's first, and after its last.
const BEFORE: f64 = 0.125;
const AFTER: f64 = 0.3125;
/// How many freezes are considered at a time.
const MAX_FREEZES: usize = 4;
/// A path that has had no slip for this many frames is more than a passing guess.
const SETTLED_FRAMES: usize = 8;

/// The paths that an input may have taken at one pace.
pub(super) struct Tracker {
    pub pace: Pace,
    /// The frame that the pace expects for each of the input's so far.
    pub expected: Vec<i64>,
    /// The cheapest path to each frame from `first_frame` on.
    paths: Vec<Path>,
    first_frame: i64,
    /// The frame that the cheapest of those leads to.
    best_frame: i64,
    /// Paths that stay on a frame, the cheapest first.
    freezes: Vec<(i64, Path)>,
}

impl Tracker {
    pub fn new(pace: Pace) -> Self {
        Self {
            pace,
            expected: Vec::new(),
            paths: Vec::new(),
            first_frame: 0,
            best_frame: 0,
            freezes: Vec::new(),
        }
    }

    /// Where the best path goes on to, if this frame is expected next.
    pub fn heading(&self, expected: i64) -> i64 {
        let before = self.expected.last();
        before.map_or(expected, |before| self.best_frame + expected - before)
    }

    /// The frames that are worth trying whatever happens, if this one is expected next.
    pub fn likely_frames(&self, expected: i64) -> impl Iterator<Item = i64> {
        let heading = self.heading(expected);
        let frozen = self.freezes.iter().map(|(frame, _)| *frame);
        let regardless_of_stamps = self.expected.last().map(|_| self.best_frame + 1);
        let singles = std::iter::once(heading).chain(regardless_of_stamps);
        singles.chain(around(heading)).chain(frozen)
    }

    fn best(&self) -> &Path {
        &self.paths[(self.best_frame - self.first_frame) as usize]
    }

    /// The cheapest path of all, which may be frozen, and its present course.
    fn winner(&self) -> (&Path, Course) {
        match self.freezes.first() {
            Some((frame, path)) if path.cost < self.best().cost => (path, Course::Frozen(*frame)),
            _ => (self.best(), self.best_course()),
        }
    }

    fn best_course(&self) -> Course {
        Course::Ahead(self.best_frame - self.expected[self.expected.len() - 1])
    }

    /// The cost by which paces are compared. Like the next two, it needs a first frame.
    pub fn cost(&self) -> f64 {
        self.winner().0.cost - self.pace.head_start()
    }

    /// How far ahead of each expected frame the input is.
    pub fn leads(&self) -> Vec<i64> {
        let (path, course) = self.winner();
        path.leads(course, &self.expected)
    }

    /// Whether the input has been followed past the reference's last frame.
    pub fn has_run_out(&self, reference: &Reference) -> bool {
        let (path, course) = self.winner();
        let Course::Ahead(lead) = course else {
            return false;
        };
        let since_slip = &self.expected[path.last_slip()..];
        let end = reference.frames().end;
        let has_settled = since_slip.get(SETTLED_FRAMES);
        self.best_frame >= end && has_settled.is_some_and(|expected| expected + lead < end)
    }

    /// Takes the input's next frame.
    pub fn advance(&mut self, expected: i64, likeness: &Likeness, reference: &Reference) {
        let heading = self.heading(expected);
        let frames = heading - REACH..=heading + REACH;
        self.paths = if self.expected.is_empty() {
            let beginning = |frame| Path::new(self.cost_of_beginning(frame - expected));
            frames.map(beginning).collect()
        } else {
            self.extend_paths(frames, expected, reference)
        };
        self.first_frame = heading - REACH;
        self.expected.push(expected);
        self.charge(heading, likeness, reference);

        // Of level paths, the one that was best stays so.
        self.best_frame = heading;
        for (frame, path) in (self.first_frame..).zip(&self.paths) {
            if path.cost < self.best().cost {
                self.best_frame = frame;
            }
        }
        self.freezes.sort_by(|a, b| a.1.cost.total_cmp(&b.1.cost));
        self.freezes.truncate(MAX_FREEZES);
    }

    fn cost_of_beginning(&self, lead: i64) -> f64 {
        match lead.abs() {
            0 => 0.0,
            distance if distance <= self.pace.leeway() => TRIFLE,
            _ => SHIFT,
        }
    }

    /// The cheapest way to each of these frames, before the input's next one is looked at.
    fn extend_paths(
        &mut self,
        frames: RangeInclusive<i64>,
        expected: i64,
        reference: &Reference,
    ) -> Vec<Path> {
        let position = self.expected.len();
        let step = expected - self.expected[position - 1];
        let slipped = self.best().slipping(self.best_course(), position);
        let thaw =
            |(frame, path): &(i64, Path)| (*frame, path.slipping(Course::Frozen(*frame), position));
        let thawed: Vec<_> = self.freezes.iter().map(thaw).collect();

        let path_to = |frame: i64| {
            let before = usize::try_from(frame - step - self.first_frame).ok();
            let steady = before.and_then(|index| self.paths.get(index)).cloned();
            let mut path = steady.unwrap_or(Path::new(f64::INFINITY));
            if frame >= reference.frames().end {
                return path;
            }
            let penalty = match frame - self.best_frame {
                // The stamps jump, but the pictures go on.
                1 if self.pace == Pace::Same => TRIFLE,
                step @ 0.. => SLIP + cost_of_length(step),
                step => REPLAY + cost_of_length(step),
            };
            path.take_if_cheaper(&slipped, penalty);
            for (frozen, thawed) in &thawed {
                let penalty = match frame - frozen {
                    1 => 0.0,
                    step @ 2.. => CATCHING_UP + cost_of_length(step) / 2.0,
                    step => REPLAY + cost_of_length(step),
                };
                path.take_if_cheaper(thawed, penalty);
            }
            path
        };
        let paths = frames.map(path_to).collect();

        for (_, path) in &mut self.freezes {
            path.cost += TRIFLE;
        }
        let mut freezes = self.freezes.iter_mut();
        if let Some((_, path)) = freezes.find(|(frame, _)| *frame == self.best_frame) {
            path.take_if_cheaper(&slipped, SLIP);
        } else {
            let mut path = slipped;
            path.cost += SLIP;
            self.freezes.push((self.best_frame, path));
        }
        paths
    }

    /// Adds to every path what the input's frame says against it.
    fn charge(&mut self, heading: i64, likeness: &Likeness, reference: &Reference) {
        // A frame that has not been tried is taken to be no better than the farthest that have.
        let tried = [heading - NEAR, heading, heading + NEAR].map(|frame| likeness.cost(frame));
        let untried = tried.into_iter().flatten().reduce(f64::max);
        let untried = untried.unwrap_or(AFTER);
        let known = reference.frames();
        let edge_cost = |frame: i64| likeness.cost(frame).unwrap_or(untried);
        let before = edge_cost(known.start).min(BEFORE);
        let after = edge_cost(known.end - 1).min(AFTER);
        let default_cost = |frame: i64| match frame {
            _ if frame < known.start => before,
            _ if frame >= known.end => after,
            _ => untried,
        };

        let frames = self.first_frame..=heading + REACH + 1;
        let mut costs: Vec<f64> = frames.clone().map(default_cost).collect();
        for frame in likeness.tried().filter(|frame| frames.contains(frame)) {
            costs[(frame - self.first_frame) as usize] = likeness.cost(frame).unwrap_or(untried);
        }
        let next = usize::from(self.pace.is_loose());
        for (path, costs) in self.paths.iter_mut().zip(costs.windows(2)) {
            path.cost += costs[0].min(costs[next]);
        }
        for (frame, path) in &mut self.freezes {
            path.cost += likeness.cost(*frame).unwrap_or(default_cost(*frame));
        }
    }
}

/// What a long jump costs more than the shortest. So where a shift explains as much, that wins.
fn cost_of_length(step: i64) -> f64 {
    DOUBLING * f64::from((step - 1).abs().max(1).ilog2())
}

/// The frames that are near this one.
pub(super) fn around(frame: i64) -> RangeInclusive<i64> {
    frame - NEAR..=frame + NEAR
}
