//! One source's clock against this machine's, from when its frames arrive.
//!
//! Plot each frame as a point, with its stamp across and its arrival up. If every frame took
//! equally long on the way, the points would lie on a line, whose slope is the *pace* of the
//! source's clock. Further delay only ever moves a point up. So the frames that came soonest show
//! the true line, which is the one that touches the points from below.
//!
//! All times here are in seconds.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

/// Of the frames in this much of the stamps, only the one that came soonest is kept.
const BUCKET_SECONDS: f64 = 0.25;
/// How many full buckets are kept, which is 20 seconds.
const MAX_BUCKETS: usize = 80;
/// How much of the stamps it takes to measure a pace.
const MIN_FIT_SECONDS: f64 = 1.0;

/// Frames that are further than this off the line mean that it no longer holds: at once if they
/// are early, and after [`MAX_LATE_SECONDS`] if they are late.
const MAX_DEVIATION_SECONDS: f64 = 0.12;
const MAX_LATE_SECONDS: f64 = 1.0;

/// Anything steeper or flatter is a hold-up or the rush after one, and no camera's pace.
const PLAUSIBLE_PACES: RangeInclusive<f64> = 0.4..=8.0;
/// A pace that is this many times the one in use breaks each line before it can be measured.
const UNMEASURABLE_SLOWDOWN: f64 = 1.2;

#[derive(Debug, Clone, Copy, Default)]
struct Observation {
    stamp: f64,
    arrival: f64,
}

impl Observation {
    /// The slope of the line from here to a later frame.
    fn pace_to(self, later: Self) -> f64 {
        (later.arrival - self.arrival) / (later.stamp - self.stamp)
    }
}

/// A run of frames that have all come late.
#[derive(Debug, Clone, Copy)]
struct LateRun {
    first: Observation,
    first_lateness: f64,
}

#[derive(Debug, Clone)]
pub(super) struct ClockTracker {
    /// The frame that came soonest in each bucket. The last bucket is still being filled.
    soonest: VecDeque<Observation>,
    /// The stamp at which that bucket began.
    bucket_start: f64,
    last_stamp: f64,
    /// A point on the line.
    anchor: Observation,
    /// The line's slope: the seconds here for each of the source's.
    pace: f64,
    late_run: Option<LateRun>,
}

impl Default for ClockTracker {
    fn default() -> Self {
        Self {
            soonest: VecDeque::new(),
            bucket_start: 0.0,
            // The first frame then looks like a jump back, and so begins a line.
            last_stamp: f64::INFINITY,
            anchor: Observation::default(),
            pace: 1.0,
            late_run: None,
        }
    }
}

impl ClockTracker {
    pub fn pace(&self) -> f64 {
        self.pace
    }

    /// When a frame would have arrived with no more than the least delay. That is never after it
    /// did arrive.
    pub fn place(&mut self, stamp: f64, arrival: f64) -> f64 {
        let frame = Observation { stamp, arrival };

        self.update_late_run(frame);
        if self.breaks_line(frame) {
            self.begin_line(frame);
        }
        self.last_stamp = stamp;
        self.add_to_bucket(frame);

        // No frame may be below the line.
        if self.lateness(frame) < 0.0 {
            self.anchor = frame;
        }
        arrival - self.lateness(frame)
    }

    /// How far above the line a frame is.
    fn lateness(&self, frame: Observation) -> f64 {
        frame.arrival - self.anchor.arrival - (frame.stamp - self.anchor.stamp) * self.pace
    }

    fn update_late_run(&mut self, frame: Observation) {
        let lateness = self.lateness(frame);
        if lateness <= MAX_DEVIATION_SECONDS {
            self.late_run = None;
            return;
        }

        // After a hold-up the frames come in a rush, each less late than the one before. The line
        // still holds then, so the run begins again for as long as they are catching up.
        let is_still_as_late = |run: LateRun| lateness > run.first_lateness - MAX_DEVIATION_SECONDS;
        if !self.late_run.is_some_and(is_still_as_late) {
            self.late_run = Some(LateRun {
                first: frame,
                first_lateness: lateness,
            });
        }
    }

    /// Whether the clock has jumped or changed its pace, or the delay has grown for good.
    fn breaks_line(&self, frame: Observation) -> bool {
        let has_lasted = |run: LateRun| frame.arrival - run.first.arrival > MAX_LATE_SECONDS;
        frame.stamp < self.last_stamp
            || self.lateness(frame) < -MAX_DEVIATION_SECONDS
            || self.late_run.is_some_and(has_lasted)
    }

    /// Forgets the earlier frames, and draws the line through this one.
    fn begin_line(&mut self, frame: Observation) {
        if let Some(run) = self.late_run.take() {
            // If the camera has become much slower, the late frames are all that can show its pace.
            let pace = run.first.pace_to(frame);
            if pace > UNMEASURABLE_SLOWDOWN * self.pace && PLAUSIBLE_PACES.contains(&pace) {
                self.pace = pace;
            }
        } else if self.soonest.len() < 2 {
            // The last line did not hold for even one bucket, so its pace was wrong.
            self.pace = 1.0;
        }
        log::trace!(
            "a source's clock is measured anew from its stamp {}, at a pace of {}",
            frame.stamp,
            self.pace
        );

        self.soonest.clear();
        self.anchor = frame;
    }

    fn add_to_bucket(&mut self, frame: Observation) {
        if let Some(&soonest) = self.soonest.back()
            && frame.stamp - self.bucket_start < BUCKET_SECONDS
        {
            if self.lateness(frame) < self.lateness(soonest) {
                let last = self.soonest.len() - 1;
                self.soonest[last] = frame;
            }
            return;
        }

        // The line is fitted only to full buckets, since a new one has just one frame in it.
        self.fit_line();
        let excess = self.soonest.len().saturating_sub(MAX_BUCKETS);
        self.soonest.drain(..excess);
        self.soonest.push_back(frame);
        self.bucket_start = frame.stamp;
    }

    /// Of all lines that are below the points, takes the one nearest to them. That is the edge of
    /// their lower convex hull which spans their middle.
    fn fit_line(&mut self) {
        let (Some(first), Some(last)) = (self.soonest.front(), self.soonest.back()) else {
            return;
        };
        if last.stamp - first.stamp < MIN_FIT_SECONDS {
            return;
        }

        let middle = first.stamp.midpoint(last.stamp);
        let hull = lower_hull(&self.soonest);
        let Some(&[from, to]) = hull.windows(2).find(|edge| edge[1].stamp >= middle) else {
            return;
        };
        let pace = from.pace_to(to);
        if PLAUSIBLE_PACES.contains(&pace) {
            self.anchor = to;
            self.pace = pace;
        }
    }
}

/// The corners of the lower convex hull of points that are in the order of their stamps.
fn lower_hull(points: &VecDeque<Observation>) -> Vec<Observation> {
    let mut hull: Vec<Observation> = Vec::with_capacity(points.len());
    for &point in points {
        // Along the hull the slope only rises. A corner after which it would fall is not on it.
        while let Some(&[before, corner]) = hull.last_chunk()
            && before.pace_to(corner) >= corner.pace_to(point)
        {
            hull.pop();
        }
        hull.push(point);
    }
    hull
}
