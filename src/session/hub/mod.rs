//! Where the threads of live inputs meet their session.
//!
//! The timing itself is in [`crate::live`], which reads no clock. This adds the clock, the lock and
//! the waiting.

mod camera;
mod readiness;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use camera::Camera;
pub use camera::Link;

use super::Frame;
use crate::error::shown;
use crate::input::Source;
use crate::input::deadline::{Deadline, POLL_INTERVAL};
use crate::input::live::{LiveEvent, Outlook};
use crate::input::reader::Content;
use crate::live::{FrameTimes, LiveInputs};
use crate::sync::{Poll, Synchronizer};
use crate::{Error, Result, Time};

/// A frame older than this is too old for the timeline to begin on.
const MAX_FIRST_FRAME_AGE: Time = Time::from_millis(500);
/// Live clocks are shifted in steps of one set, so that frames keep their place between sets, but
/// in no longer steps than this.
const MAX_CLOCK_STEP: Time = Time::from_millis(50);

pub(crate) struct Hub {
    state: Mutex<State>,
    /// Signalled whenever an input reports anything.
    changed: Condvar,
    /// What this machine's times count from.
    epoch: Instant,
}

struct State {
    live: LiveInputs<Frame>,
    /// One for each input, live or not. The live ones are those that have a queue in `live`.
    cameras: Vec<Camera>,
    /// The first failure that no new connection can cure, until the session takes it.
    failure: Option<Error>,
    phase: Phase,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// The session is waiting to see which inputs answer.
    Opening,
    /// No set has been asked for yet, so the timeline has not begun.
    Open,
    Running,
}

/// The synchronizer's answer, and how long an input that it waits for may take.
pub(super) struct Polled {
    pub poll: Poll<Frame>,
    pub due: Option<Instant>,
}

/// Something to tell the user about an input. It is logged once the lock has been let go, since a
/// logger can block.
struct Notice {
    level: log::Level,
    text: String,
}

impl Hub {
    /// `candidates` has the source of each input that may be live.
    pub(super) fn new(candidates: &[Option<&Source>], latency: Time) -> Arc<Self> {
        let may_be_live: Vec<bool> = candidates.iter().map(Option::is_some).collect();
        let camera = |source: &Option<&Source>| source.map(Camera::new).unwrap_or_default();
        let state = State {
            live: LiveInputs::new(&may_be_live, latency),
            cameras: candidates.iter().map(camera).collect(),
            failure: None,
            phase: Phase::Opening,
        };
        Arc::new(Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
            epoch: Instant::now(),
        })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets go of the lock until an input reports, for a short time at most.
    fn wait<'a>(&self, state: MutexGuard<'a, State>, longest: Duration) -> MutexGuard<'a, State> {
        let waited = self.changed.wait_timeout(state, longest.min(POLL_INTERVAL));
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state
    }

    fn time_of(&self, instant: Instant) -> Time {
        Time::from_nanos(instant.duration_since(self.epoch).as_nanos() as i64)
    }

    fn now(&self) -> Time {
        self.time_of(Instant::now())
    }

    /// Takes an event from an input's thread. Returns whether the input is to be read as a file
    /// instead.
    pub(super) fn report(&self, input: usize, event: LiveEvent) -> bool {
        let mut state = self.lock();
        let notice = self.apply(&mut state, input, event);
        let is_file = state.live.queues[input].is_none();
        let notice = notice.map(|notice| (notice, shown(&state.cameras[input].path)));
        drop(state);

        self.changed.notify_all();
        if let Some((Notice { level, text }, name)) = notice {
            log::log!(level, "input {input} ({name}): {text}");
        }
        is_file
    }

    fn apply(&self, state: &mut State, input: usize, event: LiveEvent) -> Option<Notice> {
        let queue = state.live.queues[input].as_mut()?;
        let camera = &mut state.cameras[input];
        // While the session opens, what matters is told once at the end, and not as it happens.
        let is_opening = state.phase == Phase::Opening;
        let notice = |level, text| {
            let level = if is_opening { log::Level::Debug } else { level };
            Some(Notice { level, text })
        };

        match event {
            LiveEvent::Connected {
                video,
                sound_track,
                stated_rate,
                may_have_capture_times,
            } => {
                let text = format!("connected, at {}", video.format.display_size());
                camera.sound_track = sound_track;
                camera.note_connection(*video, stated_rate, may_have_capture_times);
                notice(log::Level::Info, text)
            }
            LiveEvent::Frame {
                frame,
                stamp,
                arrival,
                capture,
            } => {
                if let Some(rate) = camera.note_frame(stamp, capture.is_some()) {
                    queue.interval = rate.interval();
                }
                let timing = FrameTimes {
                    stamp,
                    arrival: self.time_of(arrival),
                    capture,
                };
                let frame = Frame::new(Content::Video(frame), capture.unwrap_or(stamp), Time::ZERO);
                let placed_at = state.live.arrive(input, timing, frame);
                camera.latest_frame = Some((stamp, placed_at));

                let lateness = state.live.overdue(input, self.now())?;
                if state.phase != Phase::Running {
                    return None;
                }
                notice(log::Level::Warn, camera.note_late_frame(lateness)?)
            }
            // It takes another setting to cure this, so the run does not begin without the input.
            LiveEvent::Lost {
                error,
                outlook: Outlook::CertificateRefused,
            } if is_opening => {
                state.failure.get_or_insert(error.with_input(input));
                None
            }
            LiveEvent::Lost { error, outlook } => {
                let cause = error.without_subject();
                let may_recover = outlook == Outlook::Passing;
                let was_running = std::mem::take(&mut queue.connected);
                let text = format!("{cause}; trying again");
                let is_new = camera.note_loss(cause, may_recover, was_running);
                notice(log::Level::Warn, text).filter(|_| is_new)
            }
            LiveEvent::IsLive => {
                camera.is_live = true;
                None
            }
            // Once the session is open, the input is live for good.
            LiveEvent::IsFile if !is_opening => None,
            LiveEvent::IsFile => {
                camera.is_file = true;
                state.live.queues[input] = None;
                notice(
                    log::Level::Debug,
                    "has an end, so it is read as a file".into(),
                )
            }
            LiveEvent::Failed(error) => {
                state.failure.get_or_insert(error.with_input(input));
                None
            }
            LiveEvent::Ended => {
                queue.ended = true;
                notice(log::Level::Debug, "has ended".into())
            }
        }
    }

    /// How an input is doing, if it is live.
    pub fn link(&self, input: usize) -> Option<Link> {
        let state = self.lock();
        state.live.queues[input].as_ref()?;
        let mut link = state.cameras[input].link.clone();
        link.clock = state.live.clocks.clock(input);
        link.pace = state.live.clocks.pace(input);
        Some(link)
    }

    /// The sets that were given up because they were not taken in time.
    pub(super) fn lost(&self) -> u64 {
        self.lock().live.lost
    }

    /// Delays an input, if it is live.
    pub(super) fn set_offset(&self, input: usize, offset: Time) {
        if let Some(queue) = &mut self.lock().live.queues[input] {
            queue.shift = offset;
        }
    }

    /// Waits for the next set or the end, or until an input that is not live has to be fed.
    ///
    /// `files_are_late` says that such an input had nothing by the time that was last given as due.
    pub(super) fn poll(
        &self,
        sync: &mut Synchronizer<Frame>,
        files_are_late: bool,
        interrupt: &AtomicBool,
    ) -> Result<Polled> {
        let mut state = self.lock();
        if state.phase != Phase::Running {
            state.begin_timeline(self.now(), sync.rules().cadence.rate().interval());
        }
        loop {
            Deadline::never(interrupt).check()?;
            state.take_failure()?;
            state.place_sound();
            let now = self.now();
            let poll = state.live.poll(sync, now, files_are_late);
            let Poll::Waiting { input, deadline } = poll else {
                return Ok(Polled { poll, due: None });
            };

            let time_left = deadline.map(|deadline| {
                let nanos = (deadline - now).as_nanos().max(0);
                Duration::from_nanos(nanos as u64)
            });
            if state.live.queues[input].is_none() {
                let due = time_left.map(|left| Instant::now() + left);
                return Ok(Polled { poll, due });
            }
            state = self.wait(state, time_left.unwrap_or(POLL_INTERVAL));
        }
    }
}

impl State {
    fn take_failure(&mut self) -> Result<()> {
        match self.failure.take() {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    /// Tells the sound of each camera where that camera's pictures are on the timeline.
    fn place_sound(&self) {
        for (camera, queue) in self.cameras.iter().zip(&self.live.queues) {
            if let Some(sound) = &camera.sound
                && let Some((stamp, time)) = camera.latest_frame
                && let Some(queue) = queue
            {
                sound.place(stamp, time - self.live.zero + queue.shift);
            }
        }
    }

    /// Puts 0 on a frame where that can be done, so that its camera's frames fall on the sets and
    /// not between them.
    fn begin_timeline(&mut self, now: Time, set_interval: Time) {
        let queues = self.live.queues.iter().flatten();
        let first_frame = queues.filter(|queue| queue.connected).find_map(|queue| {
            // Of a pipe that has already ended, all that is left is played.
            if queue.ended {
                queue.waiting.front()
            } else {
                queue.waiting.back()
            }
        });
        self.live.zero = match first_frame {
            Some(frame) if now - frame.time < MAX_FIRST_FRAME_AGE => frame.time,
            _ => now,
        };
        self.live.clocks.step = set_interval.min(MAX_CLOCK_STEP);
        self.phase = Phase::Running;
    }
}

impl std::fmt::Debug for Hub {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hub").finish_non_exhaustive()
    }
}
