//! How far a camera or a gyroscope has turned by each moment.

use super::columns::rate_columns;
use super::linear::{Vector, difference, dot, energy, smoothed};
use super::tracking::Tracker;
use crate::align::reading::read_frames;
use crate::input::kind::Opened;
use crate::input::reader::Content;
use crate::input::{Input, Source, collection, decoder_threads, streams};
use crate::{Result, Time};

/// A gyroscope's angles are kept no closer than this, which bounds their memory.
const MIN_KEPT_SECS: f64 = 0.0015;
/// Recordings are compared in steps of at least this, which a video of 60 frames a second has.
const MIN_STEP_SECS: f64 = 0.015;
/// The mean rate within this time on either side is taken away. With it go a gyroscope's bias and
/// the steady flow of the picture from a moving vehicle.
const STEADY_SECS: f64 = 0.5;

/// A picture is still if it never moves by more than this many pixels in a step.
const STILL_PIXELS: f64 = 0.05;
/// A gyroscope's unit is unknown, so it is still if its rates are this unlike those two steps on.
const MAX_NOISE_CORRELATION: f64 = 0.2;

/// The key of the gyroscope in a camera's own telemetry.
const TELEMETRY_KEY: &str = "GYRO";

/// Angles about three axes, in any unit. Times are in seconds since the input's first frame or row.
#[derive(Default)]
pub(in crate::align) struct Turning {
    /// They rise.
    times: Vec<f64>,
    angles: Vec<Vector>,
    pub(super) is_picture: bool,
}

impl Turning {
    /// Reads a gyroscope, or follows a video's picture. If `prefers_telemetry`, a video that has
    /// recorded a gyroscope of its own is read by that.
    pub fn read(source: &Source, video_count: usize, prefers_telemetry: bool) -> Result<Self> {
        let opened = source.open_alone(decoder_threads(video_count))?;
        if opened.details.info.video.is_none() {
            return Self::of_gyroscope(source, opened, Time::ZERO);
        }
        if prefers_telemetry && has_telemetry(source)? {
            log::info!("{} is aligned by its own gyroscope", source.name());
            let input = Input::new(streams::join(&source.path, TELEMETRY_KEY));
            let telemetry = Source::standing_for(&input, &source.stop);
            let rows = telemetry.open_alone(1)?;
            let delay = rows.details.info.first_pts - opened.details.info.first_pts;
            return Self::of_gyroscope(&telemetry, rows, delay);
        }
        Self::of_picture(source, opened)
    }

    fn of_picture(source: &Source, opened: Opened) -> Result<Self> {
        let mut turning = Self {
            is_picture: true,
            ..Self::default()
        };
        let mut tracker = Tracker::default();
        let mut angle = [0.0; 3];
        read_frames(source, opened, Time::ZERO..Time::MAX, |time, content| {
            let Content::Video(frame) = content else {
                return;
            };
            let motion = tracker.follow(&frame);
            angle = std::array::from_fn(|axis| angle[axis] + motion[axis]);
            turning.keep(time.as_secs_f64(), angle);
        })?;
        Ok(turning)
    }

    /// The first row is `delay` after the input's beginning.
    fn of_gyroscope(source: &Source, opened: Opened, delay: Time) -> Result<Self> {
        let input = source.stands_for.as_ref();
        let were_chosen = input.is_some_and(|input| input.columns.is_some());
        let Some(places) = rate_columns(&opened.details.info, were_chosen) else {
            return Err(source.usage_error("has no three angular rates"));
        };
        log::debug!("{}: its rates are columns {places:?}", source.name());

        let mut turning = Self::default();
        let mut angle = [0.0; 3];
        let mut previous: Option<(f64, Vector)> = None;
        read_frames(source, opened, Time::ZERO..Time::MAX, |time, content| {
            let Content::Tensor(row) = content else {
                return;
            };
            // A log of several sensors leaves cells empty in the others' rows.
            let rate = places.map(|place| row.values()[place]);
            if !rate.iter().all(|&value| (value as f32).is_finite()) {
                return;
            }
            let secs = (time + delay).as_secs_f64();
            if let Some((earlier_secs, earlier)) = previous.replace((secs, rate)) {
                for axis in 0..3 {
                    angle[axis] += earlier[axis].midpoint(rate[axis]) * (secs - earlier_secs);
                }
            }
            turning.keep(secs, angle);
        })?;
        Ok(turning)
    }

    fn keep(&mut self, secs: f64, angle: Vector) {
        if self
            .times
            .last()
            .is_none_or(|last| secs - last >= MIN_KEPT_SECS)
        {
            self.times.push(secs);
            self.angles.push(angle);
        }
    }

    pub(super) fn start_secs(&self) -> f64 {
        self.times.first().copied().unwrap_or(0.0)
    }

    pub(super) fn end_secs(&self) -> f64 {
        self.times.last().copied().unwrap_or(0.0)
    }

    pub(super) fn length_secs(&self) -> f64 {
        self.end_secs() - self.start_secs()
    }

    pub(super) fn sample_count(&self) -> usize {
        self.times.len()
    }

    /// Those of its own times that are far enough apart to be compared at.
    pub(super) fn step_times(&self) -> Vec<f64> {
        let mut times = self.times.clone();
        times.dedup_by(|later, kept| *later - *kept < MIN_STEP_SECS);
        times
    }

    /// The mean rate from each of some times to the next, less its steady part. It must have two
    /// samples or more.
    pub(super) fn rates(&self, times: &[f64], step_secs: f64) -> Vec<Vector> {
        let angles: Vec<Vector> = times.iter().map(|&secs| self.angle_at(secs)).collect();
        let rate_before = |end: usize| {
            let secs = times[end] - times[end - 1];
            difference(&angles[end], &angles[end - 1]).map(|angle| angle / secs)
        };
        let mut rates: Vec<Vector> = (1..times.len()).map(rate_before).collect();

        let radius = ((STEADY_SECS / step_secs).round() as usize).max(2);
        for axis in 0..3 {
            let steady = smoothed(rates.iter().map(|rate| rate[axis]), radius);
            for (rate, steady) in rates.iter_mut().zip(steady) {
                rate[axis] -= steady;
            }
        }
        rates
    }

    /// Beyond its ends, it keeps turning as it last did.
    fn angle_at(&self, secs: f64) -> Vector {
        let after = self.times.partition_point(|&time| time < secs);
        let after = after.clamp(1, self.times.len() - 1);
        let share = (self.times[after] - secs) / (self.times[after] - self.times[after - 1]);
        let step = difference(&self.angles[after], &self.angles[after - 1]);
        difference(&self.angles[after], &step.map(|angle| angle * share))
    }

    /// Whether it shows nothing but noise.
    pub(super) fn is_still(&self) -> bool {
        let times = self.step_times();
        let step_secs = self.length_secs() / times.len() as f64;
        let rates = self.rates(&times, step_secs);
        if self.is_picture {
            let mut parts = rates.iter().flatten();
            return parts.all(|rate| rate.abs() * step_secs < STILL_PIXELS);
        }
        let alike: f64 = rates
            .windows(3)
            .map(|three| dot(&three[0], &three[2]))
            .sum();
        alike.abs() <= MAX_NOISE_CORRELATION * energy(&rates)
    }
}

/// Whether it is a video file that has a gyroscope on the clock of its frames.
fn has_telemetry(source: &Source) -> Result<bool> {
    if !source.path.is_file() || source.stands_for.is_some() {
        return Ok(false);
    }
    let Some(recording) = collection::open(&source.path)? else {
        return Ok(false);
    };
    let streams = recording.streams()?;
    Ok(streams.iter().any(|it| it.name == TELEMETRY_KEY))
}
