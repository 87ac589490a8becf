//! One source's clock against this machine's, from when its frames arrive.
//!
//! Delay on the way only ever adds, so the frames that came soonest show the true relation. That is the line which
//! supports all (stamp, arrival) points from below.

use std::collections::VecDeque;

/// The seconds of which only the soonest frame is kept, and how many of those are.
const BUCKET: f64 = 0.25;
const BUCKETS: usize = 80;
/// The seconds of stamps that it takes to measure a pace.
const ENOUGH: f64 = 1.0;
/// Frames this many seconds off the line mean that it no longer holds: at once if they are early, and if they are late
/// then once they have stayed so for a second.
const ASTRAY: f64 = 0.12;
/// Anything steeper or flatter is a hold-up or a rush, and no camera's pace.
const PACES: std::ops::RangeInclusive<f64> = 0.4..=8.0;

/// Times are in seconds.
#[derive(Debug, Clone)]
pub(super) struct Tracker {
    /// Each bucket's soonest stamp and arrival, the open one last.
    points: VecDeque<(f64, f64)>,
    /// The stamp at which the open bucket began, and the last stamp.
    opened: f64,
    last: f64,
    /// A point on the line, and the seconds here for each of the source's.
    through: (f64, f64),
    pace: f64,
    /// The point since which frames have been late, and by how much that one was.
    late: Option<((f64, f64), f64)>,
}

impl Default for Tracker {
    fn default() -> Self {
        Self {
            points: VecDeque::new(),
            opened: 0.0,
            last: f64::INFINITY,
            through: (0.0, 0.0),
            pace: 1.0,
            late: None,
        }
    }
}

impl Tracker {
    pub fn pace(&self) -> f64 {
        self.pace
    }

    fn lateness(&self, (stamp, arrival): (f64, f64)) -> f64 {
        arrival - self.through.1 - (stamp - self.through.0) * self.pace
    }

    /// Whether the clock has jumped or changed its pace, or the way has become longer.
    fn has_broken(&mut self, point: (f64, f64)) -> bool {
        let lateness = self.lateness(point);
        // After a hold-up the frames come in a rush, each less late than the one before.
        self.late = self
            .late
            .filter(|&(_, first)| lateness > first - ASTRAY)
            .or(Some((point, lateness)));
        self.late = self.late.filter(|_| lateness > ASTRAY);
        point.0 < self.last
            || lateness < -ASTRAY
            || self.late.is_some_and(|(since, _)| point.1 - since.1 > 1.0)
    }

    /// When a frame would have arrived with no delay beyond the least. That is never after it did.
    pub fn place(&mut self, stamp: f64, arrival: f64) -> f64 {
        let point = (stamp, arrival);
        if self.has_broken(point) {
            // A pace far from the one in use breaks every line before it can be measured.
            let lately = self
                .late
                .map(|(first, _)| (arrival - first.1) / (stamp - first.0));
            self.pace = match lately {
                Some(pace) if pace > 1.2 * self.pace && PACES.contains(&pace) => pace,
                None if self.points.len() < 2 => 1.0,
                _ => self.pace,
            };
            self.points.clear();
            (self.through, self.late) = (point, None);
        }
        self.last = stamp;
        match self.points.back().copied() {
            Some(soonest) if stamp - self.opened < BUCKET => {
                if self.lateness(point) < self.lateness(soonest) {
                    *self.points.back_mut().expect("there is an open bucket") = point;
                }
            }
            _ => {
                self.fit();
                self.points
                    .drain(..self.points.len().saturating_sub(BUCKETS));
                self.points.push_back(point);
                self.opened = stamp;
            }
        }
        if self.lateness(point) < 0.0 {
            self.through = point;
        }
        arrival - self.lateness(point)
    }

    /// Takes the edge of the points' lower hull that spans their middle, which is the supporting line nearest to them.
    fn fit(&mut self) {
        let Some((first, last)) = self
            .points
            .front()
            .zip(self.points.back())
            .filter(|(a, b)| b.0 - a.0 >= ENOUGH)
        else {
            return;
        };
        let slope = |from: (f64, f64), to: (f64, f64)| (to.1 - from.1) / (to.0 - from.0);
        let mut hull: Vec<(f64, f64)> = Vec::with_capacity(self.points.len());
        for &point in &self.points {
            while hull
                .last_chunk()
                .is_some_and(|&[before, last]| slope(before, last) >= slope(last, point))
            {
                hull.pop();
            }
            hull.push(point);
        }
        let edge = hull
            .windows(2)
            .find(|edge| edge[1].0 >= first.0.midpoint(last.0));
        if let Some(edge) = edge.filter(|edge| PACES.contains(&slope(edge[0], edge[1]))) {
            (self.through, self.pace) = (edge[1], slope(edge[0], edge[1]));
        }
    }
}
