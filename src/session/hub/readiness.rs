//! How long a session waits for its live inputs while it opens.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::camera::{Camera, Loss};
use super::{Hub, Phase, State};
use crate::error::shown;
use crate::input::InputInfo;
use crate::input::deadline::{Deadline, POLL_INTERVAL};
use crate::{Error, ErrorKind, Result};

/// How long the others are waited for, once one input runs.
const WAIT_FOR_OTHERS: Duration = Duration::from_millis(1500);
/// How long capture times are waited for, once one input runs.
const WAIT_FOR_CAPTURE_TIMES: Duration = Duration::from_secs(4);
/// How long it is waited for any input at all.
const WAIT_FOR_ANY: Duration = Duration::from_secs(12);

/// An input that is taken to be live.
struct Candidate<'a> {
    number: usize,
    camera: &'a Camera,
    has_ended: bool,
}

impl Hub {
    /// Waits until the inputs are as ready as they are going to be. Returns, for each input, what
    /// is known of it if it is live.
    ///
    /// Fails if none runs, unless the session has inputs of other kinds. Also fails if a web server
    /// refuses an address, unless some input is live.
    pub(in crate::session) fn wait_until_ready(
        &self,
        has_other_inputs: bool,
        interrupt: &AtomicBool,
    ) -> Result<Vec<Option<InputInfo>>> {
        let mut first_ran_at = has_other_inputs.then_some(Duration::ZERO);
        let mut state = self.lock();
        loop {
            state.take_failure()?;
            Deadline::never(interrupt).check()?;
            let waited = self.epoch.elapsed();
            if first_ran_at.is_none() && state.any_runs() {
                first_ran_at = Some(waited);
            }
            if state.has_only_refused_files() {
                return Err(state.none_runs(waited));
            }
            match first_ran_at {
                _ if state.may_be_opening_file() => state = self.wait(state, POLL_INTERVAL),
                Some(first) if state.is_ready(waited - first) => break,
                None if waited > WAIT_FOR_ANY || state.is_hopeless() => {
                    return Err(state.none_runs(waited));
                }
                _ => state = self.wait(state, POLL_INTERVAL),
            }
        }
        state.phase = Phase::Open;

        let likely_format = state.cameras.iter().find_map(Camera::format);
        let mut infos = vec![None; state.cameras.len()];
        for Candidate { number, camera, .. } in state.candidates() {
            if !camera.has_connected() {
                log::warn!(
                    "input {number} ({}): {}; going on without it until it answers",
                    shown(&camera.path),
                    camera.problem()
                );
            }
            infos[number] = Some(camera.info(likely_format));
        }
        Ok(infos)
    }
}

impl State {
    fn candidates(&self) -> impl Iterator<Item = Candidate<'_>> {
        let cameras = self.cameras.iter().enumerate();
        cameras.filter_map(|(number, camera)| {
            let queue = self.live.queues[number].as_ref()?;
            Some(Candidate {
                number,
                camera,
                has_ended: queue.ended,
            })
        })
    }

    fn any_runs(&self) -> bool {
        let runs = |camera: &Camera| camera.is_file || camera.has_connected();
        self.cameras.iter().any(runs)
    }

    /// Whether a web address is still being opened, while no camera is kept waiting by that.
    ///
    /// A file is waited for as long as its bytes come, so that a slow one is not played as live.
    fn may_be_opening_file(&self) -> bool {
        let cameras = || self.candidates().map(|input| input.camera);
        let is_opening = |camera: &Camera| !camera.is_live && camera.last_loss.is_none();
        cameras().any(is_opening) && !cameras().any(Camera::has_connected)
    }

    /// Whether all that may be live are web addresses that were refused. Those are taken for files.
    fn has_only_refused_files(&self) -> bool {
        let is_any_live = self.candidates().any(|input| input.camera.is_live);
        self.candidates().next().is_some() && !is_any_live && self.is_hopeless()
    }

    /// Whether to stop waiting, this long after the first input began to run.
    fn is_ready(&self, since_first_ran: Duration) -> bool {
        if self.awaits_capture_times() && since_first_ran < WAIT_FOR_CAPTURE_TIMES {
            return false;
        }
        let all_have_answered = self.candidates().all(|input| {
            input.camera.is_measured() || input.camera.last_loss.is_some() || input.has_ended
        });
        all_have_answered || since_first_ran > WAIT_FOR_OTHERS
    }

    /// Whether capture times are still to come that would place the inputs better than arrivals.
    fn awaits_capture_times(&self) -> bool {
        let cameras = self.candidates().map(|input| input.camera);
        let able: Vec<_> = cameras.filter(|it| it.may_give_capture_times()).collect();
        // Among several inputs, one input's capture times have nothing to be compared with.
        let are_of_use = able.len() >= self.candidates().count().min(2);
        are_of_use && able.iter().any(|camera| !camera.has_capture_times())
    }

    fn is_hopeless(&self) -> bool {
        self.candidates()
            .all(|input| input.camera.last_loss == Some(Loss::Lasting) || input.has_ended)
    }

    /// The error for a session in which no input runs, with each one's cause.
    fn none_runs(&self, waited: Duration) -> Error {
        let mut causes = Vec::new();
        for Candidate { camera, .. } in self.candidates() {
            let mut cause = format!("{}: {}", shown(&camera.path), camera.problem());
            // Silence would have failed a try by now. So packets come, but none begins a picture.
            if waited > WAIT_FOR_ANY && camera.last_loss.is_none() {
                cause += "; have it send keyframes more often";
            }
            causes.push(cause);
        }
        Error::new(ErrorKind::Input, causes.join("; "))
    }
}
