//! Cameras, a network and a consumer in simulated time. Times are in seconds.

use fastrand::Rng;

use crate::live::{FrameTimes, LiveInputs};
use crate::sync::{Cadence, Poll, Rules, Set, Synchronizer};
use crate::{Rate, Time};

pub const LATENCY: f64 = 0.3;
/// The frames a second of every camera, and the sets a second.
pub const RATE: u32 = 25;
pub const FRAME: f64 = 1.0 / RATE as f64;

/// What becomes of one frame.
pub struct CameraFrame {
    /// When it is truly taken, by this machine's clock.
    pub taken: f64,
    pub stamp: f64,
    /// How long it is on the way, or `None` if it is lost.
    pub delay: Option<f64>,
    /// When the camera says that it was taken.
    pub capture: Option<f64>,
}

/// Gives the frame of each number.
pub struct Camera(Box<dyn FnMut(f64) -> CameraFrame>);

impl Camera {
    pub fn new(frame: impl FnMut(f64) -> CameraFrame + 'static) -> Self {
        Self(Box::new(frame))
    }

    /// One without capture times, whose crystal is off by `ppm`. Its frames are delayed by up to
    /// `jitter`.
    pub fn drifting(seed: u64, ppm: f64, jitter: f64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let phase = rng.f64() * FRAME;
        let first_stamp = 1000.0 * phase;
        Self::new(move |number| CameraFrame {
            taken: phase + number * FRAME * (1.0 + ppm / 1e6),
            stamp: first_stamp + number * FRAME,
            delay: Some(jitter * rng.f64()),
            capture: None,
        })
    }

    /// One whose crystal is right.
    pub fn steady(seed: u64, jitter: f64) -> Self {
        Self::drifting(seed, 0.0, jitter)
    }

    /// The same camera, with a change to each of its frames.
    pub fn with(mut self, change: impl Fn(&mut CameraFrame) + 'static) -> Self {
        Self::new(move |number| {
            let mut frame = self.0(number);
            change(&mut frame);
            frame
        })
    }

    /// The frame that arrives after `previous`, or the first to arrive.
    fn next_delivery(&mut self, previous: Option<Delivery>) -> Delivery {
        let mut number = previous.map_or(0.0, |previous| previous.number + 1.0);
        // Frames keep their order on the way.
        let earliest = previous.map_or(0.0, |previous| previous.times.arrival.as_secs_f64());
        loop {
            let frame = self.0(number);
            if let Some(delay) = frame.delay {
                let times = FrameTimes {
                    stamp: Time::from_secs_f64(frame.stamp),
                    arrival: Time::from_secs_f64(earliest.max(frame.taken + delay)),
                    capture: frame.capture.map(Time::from_secs_f64),
                };
                return Delivery {
                    number,
                    taken: frame.taken,
                    times,
                };
            }
            number += 1.0;
        }
    }
}

/// A frame on its way.
#[derive(Clone, Copy)]
struct Delivery {
    number: f64,
    taken: f64,
    times: FrameTimes,
}

pub struct Simulation {
    /// Each frame's value is the time at which it was truly taken.
    pub live: LiveInputs<f64>,
    /// The most frames of one input that were kept at once.
    pub max_kept: usize,
    sync: Synchronizer<f64>,
    cameras: Vec<Camera>,
    /// The next frame of each camera.
    deliveries: Vec<Delivery>,
    now: Time,
}

impl Simulation {
    pub fn new(mut cameras: Vec<Camera>, duration: f64) -> Self {
        let latency = Time::from_secs_f64(LATENCY);
        let rules = Rules {
            latency: Some(latency),
            end: Time::from_secs_f64(duration),
            ..Rules::new(Cadence::Rate(Rate::new(RATE, 1).unwrap()))
        };
        let first_delivery = |camera: &mut Camera| camera.next_delivery(None);
        Self {
            live: LiveInputs::new(&vec![true; cameras.len()], latency),
            max_kept: 0,
            sync: Synchronizer::new(cameras.len(), rules),
            deliveries: cameras.iter_mut().map(first_delivery).collect(),
            cameras,
            now: Time::ZERO,
        }
    }

    pub fn now(&self) -> f64 {
        self.now.as_secs_f64()
    }

    /// Lets time pass without asking for a set, as a consumer does that is busy.
    pub fn be_busy(&mut self, seconds: f64) {
        self.now = self.now + Time::from_secs_f64(seconds);
    }

    /// Lets time pass until the next set is handed out.
    pub fn next_set(&mut self) -> Option<Set<f64>> {
        loop {
            self.deliver_frames();
            match self.live.poll(&mut self.sync, self.now, false) {
                Poll::Set(set) => return Some(set),
                Poll::End => return None,
                Poll::Waiting { deadline, .. } => {
                    let arrivals = self.deliveries.iter().map(|next| next.times.arrival);
                    self.now = arrivals.chain(deadline).min().unwrap();
                }
            }
        }
    }

    /// Hands over the frames that have arrived by now, in the order in which they did.
    fn deliver_frames(&mut self) {
        loop {
            let arrival = |input: &usize| self.deliveries[*input].times.arrival;
            let input = (0..self.cameras.len()).min_by_key(arrival).unwrap();
            let delivery = self.deliveries[input];
            if delivery.times.arrival > self.now {
                return;
            }

            self.live.arrive(input, delivery.times, delivery.taken);
            self.deliveries[input] = self.cameras[input].next_delivery(Some(delivery));

            let waiting = self.live.queues[input].as_ref().unwrap().waiting.len();
            self.max_kept = self.max_kept.max(waiting + self.sync.held(input));
        }
    }
}
