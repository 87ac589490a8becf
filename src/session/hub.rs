//! Where the threads of live inputs meet their session.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Content, Frame};
use crate::error::shown;
use crate::input::live::LiveEvent;
use crate::input::{self, InputInfo, VideoInfo};
use crate::live::{Live, LiveClock, Timing};
use crate::sync::{Poll, Synchronizer};
use crate::{Error, ErrorKind, Rate, Result, Time};

/// How often a wait looks at the interrupt flag and at inputs that are silent.
const TICK: Duration = Duration::from_millis(10);
/// The frames that a rate is measured on.
const MEASURED: usize = 10;
/// The frames that may miss their deadline before that is warned of.
const OVERDUE: u64 = 5;
/// How long opening waits: for the others once one input runs, for sender reports, and for any input at all.
const GRACE: Duration = Duration::from_millis(1500);
const FOR_REPORTS: Duration = Duration::from_secs(4);
const FOR_ANY: Duration = Duration::from_secs(12);

/// How a live input is doing.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Link {
    /// What places its frames on the timeline.
    pub clock: LiveClock,
    /// The seconds that pass here for each that it stamps: 1.19 for a camera that stamps 25 frames and delivers 21.
    pub pace: f64,
    /// Why it gives no frames, while it is not connected.
    pub problem: Option<String>,
    /// How often it has been lost after running.
    pub dropouts: u64,
}

#[derive(Default)]
struct Port {
    path: PathBuf,
    link: Link,
    /// What its first connection is, the rate that it states, and whether sender reports may come.
    first: Option<(Box<VideoInfo>, Option<Rate>, bool)>,
    stamps: Vec<Time>,
    has_capture: bool,
    /// The frames that missed their deadline, and the most by which one did.
    overdue: (u64, Time),
    /// Whether a try has failed, and if so whether the next may pass.
    tried: Option<bool>,
    is_file: bool,
}

struct State {
    live: Live<Frame>,
    ports: Vec<Port>,
    failure: Option<Error>,
    /// Whether opening is over, and whether the timeline has begun.
    opened: bool,
    running: bool,
}

pub(crate) struct Hub {
    state: Mutex<State>,
    news: Condvar,
    epoch: Instant,
}

impl State {
    fn ports(&self) -> impl Iterator<Item = (usize, &Port)> + Clone {
        self.ports
            .iter()
            .enumerate()
            .filter(|(input, _)| self.live.queues[*input].is_some())
    }
}

impl Hub {
    /// `paths` has those of the inputs that may be live.
    pub fn new(paths: &[Option<PathBuf>], latency: Time) -> Arc<Self> {
        let live = Live::new(
            &paths.iter().map(Option::is_some).collect::<Vec<_>>(),
            latency,
        );
        let link = Link {
            problem: Some("connecting".to_owned()),
            ..Link::default()
        };
        let port = |path: &Option<PathBuf>| Port {
            path: path.clone().unwrap_or_default(),
            link: link.clone(),
            ..Port::default()
        };
        let state = State {
            live,
            ports: paths.iter().map(port).collect(),
            failure: None,
            opened: false,
            running: false,
        };
        Arc::new(Self {
            state: Mutex::new(state),
            news: Condvar::new(),
            epoch: Instant::now(),
        })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait<'a>(&self, state: MutexGuard<'a, State>, longest: Duration) -> MutexGuard<'a, State> {
        self.news
            .wait_timeout(state, longest.min(TICK))
            .unwrap_or_else(PoisonError::into_inner)
            .0
    }

    fn time(&self, instant: Instant) -> Time {
        Time::from_nanos(instant.duration_since(self.epoch).as_nanos() as i64)
    }

    /// Takes an input's news. Returns whether it is to be read as a file instead.
    pub fn tell(&self, input: usize, news: LiveEvent) -> bool {
        let mut guard = self.lock();
        let State {
            live,
            ports,
            failure,
            opened,
            running,
        } = &mut *guard;
        let (port, mut said) = (&mut ports[input], None);
        let Some(queue) = &mut live.queues[input] else {
            return true;
        };
        match news {
            LiveEvent::Connected(info, rate, has_reports) => {
                said = opened.then(|| {
                    (
                        log::Level::Info,
                        format!("connected, at {}", info.format.display_size()),
                    )
                });
                port.first.get_or_insert((info, rate, has_reports));
                (port.link.problem, port.stamps) = (None, Vec::new());
            }
            LiveEvent::Frame {
                frame,
                stamp,
                arrival,
                capture,
            } => {
                if port.stamps.len() < MEASURED {
                    port.stamps.push(stamp);
                    queue.interval = port.rate().0.interval();
                }
                port.has_capture |= capture.is_some();
                let (timing, content) = (
                    Timing {
                        stamp,
                        arrival: self.time(arrival),
                        capture,
                    },
                    Content::Video(frame),
                );
                live.arrive(
                    input,
                    timing,
                    Frame {
                        pts: capture.unwrap_or(stamp),
                        elapsed: Time::ZERO,
                        content,
                        marks: None,
                    },
                );
                if let Some(by) = live
                    .overdue(input, self.time(Instant::now()))
                    .filter(|_| *running)
                {
                    port.overdue = (port.overdue.0 + 1, port.overdue.1.max(by));
                    let (count, most) = (port.overdue.0, port.overdue.1.as_secs_f64());
                    let text = || {
                        format!(
                            "frames come up to {most:.2} s too late for their sets; raise --latency"
                        )
                    };
                    said = (count == OVERDUE).then(|| (log::Level::Warn, text()));
                }
            }
            LiveEvent::Lost(cause, may_pass) => {
                let is_new = port.link.problem.as_ref() != Some(&cause);
                said = (*opened && is_new)
                    .then(|| (log::Level::Warn, format!("{cause}; trying again")));
                port.link.dropouts += u64::from(std::mem::take(&mut queue.connected));
                (port.link.problem, port.tried) = (Some(cause), Some(may_pass));
            }
            LiveEvent::IsFile if *opened => {}
            LiveEvent::IsFile => (port.is_file, live.queues[input]) = (true, None),
            LiveEvent::Failed(error) => *failure = failure.take().or(Some(error)),
            LiveEvent::Ended => queue.ended = true,
        }
        let (is_file, name) = (port.is_file, said.as_ref().map(|_| shown(&port.path)));
        drop(guard);
        self.news.notify_all();
        said.zip(name)
            .inspect(|((level, text), name)| log::log!(*level, "input {input} ({name}): {text}"));
        is_file
    }

    /// Waits until the inputs are as ready as they are going to be. Returns which are live, with what is known of them.
    /// Fails if none runs, unless `has_others` says that there are inputs of other kinds.
    pub fn open(&self, has_others: bool, interrupt: &AtomicBool) -> Result<Vec<Option<InputInfo>>> {
        let (mut state, mut any_ran) = (self.lock(), has_others.then_some(Duration::ZERO));
        loop {
            state.failure.take().map_or(Ok(()), Err)?;
            let (ports, waited) = (
                state
                    .ports()
                    .map(|(input, port)| (port, state.live.queues[input].as_ref())),
                self.epoch.elapsed(),
            );
            let has_ended =
                |queue: Option<&crate::live::Queue<_>>| queue.is_some_and(|queue| queue.ended);
            let runs = state
                .ports
                .iter()
                .any(|port| port.is_file || port.first.is_some());
            any_ran = any_ran.or(runs.then_some(waited));
            let known = ports.clone().all(|(port, queue)| {
                port.stamps.len() == MEASURED || port.tried.is_some() || has_ended(queue)
            });
            let reporting = ports.clone().filter(|(port, _)| {
                port.link.problem.is_none() && port.first.as_ref().is_some_and(|it| it.2)
            });
            let wants_reports = reporting.clone().count() >= ports.clone().count().min(2)
                && reporting.clone().any(|(port, _)| !port.has_capture);
            match any_ran.map(|since| waited - since) {
                _ if interrupt.load(Ordering::Relaxed) => return Err(Error::interrupted()),
                Some(since)
                    if (known || since > GRACE) && !(wants_reports && since < FOR_REPORTS) =>
                {
                    break;
                }
                None if waited > FOR_ANY
                    || ports
                        .clone()
                        .all(|(port, queue)| port.tried == Some(false) || has_ended(queue)) =>
                {
                    // Silence would have failed a try by now.
                    let is_sending = |port: &Port| waited > FOR_ANY && port.tried.is_none();
                    let cure = |port| {
                        if is_sending(port) {
                            "; have it send keyframes more often"
                        } else {
                            ""
                        }
                    };
                    let cause = |port: &Port, cure| {
                        format!("{}: {}{cure}", shown(&port.path), port.problem())
                    };
                    let causes: Vec<_> = ports.map(|(port, _)| cause(port, cure(port))).collect();
                    return Err(Error::new(ErrorKind::Input, causes.join("; ")));
                }
                _ => {}
            }
            drop((ports, reporting));
            state = self.wait(state, TICK);
        }
        state.opened = true;
        for (input, port) in state.ports().filter(|(_, port)| port.first.is_none()) {
            log::warn!(
                "input {input} ({}): {}; going on without it until it answers",
                shown(&port.path),
                port.problem()
            );
        }
        let model = state
            .ports
            .iter()
            .find_map(|port| Some(port.first.as_ref()?.0.format));
        let info = |(input, port): (usize, &Port)| {
            state.live.queues[input].as_ref().map(|_| port.info(model))
        };
        Ok(state.ports.iter().enumerate().map(info).collect())
    }

    pub fn link(&self, input: usize) -> Option<Link> {
        let state = self.lock();
        state.live.queues[input].as_ref()?;
        Some(Link {
            clock: state.live.clocks.clock(input),
            pace: state.live.clocks.pace(input),
            ..state.ports[input].link.clone()
        })
    }

    pub fn lost(&self) -> u64 {
        self.lock().live.lost
    }

    pub fn set_offset(&self, input: usize, offset: Time) {
        self.lock().live.queues[input]
            .iter_mut()
            .for_each(|queue| queue.shift = offset);
    }

    /// The next set or the end; else an input that is not live and has to be fed, with the deadline for that.
    pub fn poll(
        &self,
        sync: &mut Synchronizer<Frame>,
        others_late: bool,
        interrupt: &AtomicBool,
    ) -> Result<(Poll<Frame>, Option<Instant>)> {
        let mut state = self.lock();
        if !std::mem::replace(&mut state.running, true) {
            // The timeline begins on a frame, so that its camera's frames fall on the sets and not between them. Of a
            // pipe that has already ended, all that is left is played.
            let queues = state
                .live
                .queues
                .iter()
                .flatten()
                .filter(|queue| queue.connected);
            let latest = queues
                .filter_map(|it| {
                    if it.ended {
                        it.waiting.front()
                    } else {
                        it.waiting.back()
                    }
                })
                .next();
            let (now, interval) = (
                self.time(Instant::now()),
                sync.rules().cadence.rate().interval(),
            );
            state.live.zero = latest
                .map(|sample| sample.time)
                .filter(|&time| now - time < Time::from_millis(500))
                .unwrap_or(now);
            state.live.clocks.step = interval.min(Time::from_millis(50));
        }
        while !interrupt.load(Ordering::Relaxed) {
            state.failure.take().map_or(Ok(()), Err)?;
            let now = self.time(Instant::now());
            let poll = state.live.poll(sync, now, others_late);
            let Poll::Waiting { input, deadline } = poll else {
                return Ok((poll, None));
            };
            let left = deadline
                .map(|deadline| Duration::from_nanos((deadline - now).as_nanos().max(0) as u64));
            if state.live.queues[input].is_none() {
                return Ok((poll, left.map(|left| Instant::now() + left)));
            }
            state = self.wait(state, left.unwrap_or(TICK));
        }
        Err(Error::interrupted())
    }
}

impl Port {
    fn rate(&self) -> (Rate, bool) {
        input::usual_rate(
            &self.stamps,
            self.first.as_ref().and_then(|first| first.1).as_slice(),
        )
    }

    fn problem(&self) -> &str {
        self.link
            .problem
            .as_deref()
            .filter(|_| self.tried.is_some())
            .unwrap_or("no frame has come")
    }

    /// An input that has not answered is taken to be like `model`.
    fn info(&self, model: Option<crate::frame::VideoFormat>) -> InputInfo {
        let unseen = || {
            model.map_or(input::unseen(), |format| VideoInfo {
                format,
                ..input::unseen()
            })
        };
        let video = self
            .first
            .as_ref()
            .map_or_else(unseen, |first| (*first.0).clone());
        let ((rate, variable_rate), first_pts, path) =
            (self.rate(), video.first_pts, shown(&self.path).into());
        let (table, sound, stated_duration) = Default::default();
        let (video, still) = (Some(video), self.first.is_none());
        InputInfo {
            path,
            video,
            table,
            sound,
            rate,
            variable_rate,
            still,
            live: true,
            first_pts,
            stated_duration,
        }
    }
}

impl std::fmt::Debug for Hub {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hub").finish_non_exhaustive()
    }
}
