//! What a session has learnt of one live input.

use std::path::PathBuf;
use std::sync::Arc;

use crate::error::shown;
use crate::frame::VideoFormat;
use crate::input::live::{self, Liveness};
use crate::input::sound::LiveSound;
use crate::input::timing::UsualRate;
use crate::input::{self, InputInfo, Source, VideoInfo};
use crate::live::LiveClock;
use crate::{Rate, Time};

/// The frames that a rate is measured on.
const MEASURED_FRAMES: usize = 10;
/// The frames that miss their deadline before that is warned of.
const LATE_FRAMES_TO_WARN: u64 = 5;

/// How a live input is doing.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Link {
    /// What places its frames on the timeline.
    pub clock: LiveClock,
    /// The seconds that pass here for each second that it stamps. That is 1.19 for a camera that
    /// stamps 25 frames a second and delivers 21.
    pub pace: f64,
    /// Why it gives no frames, while it is not connected.
    pub problem: Option<String>,
    /// How often it has been lost after running.
    pub dropouts: u64,
}

/// What an input said of itself when it first connected.
struct FirstConnection {
    video: VideoInfo,
    stated_rate: Option<Rate>,
    /// Whether sender reports may come, which give capture times.
    may_report: bool,
}

/// How the last failed try to connect or read ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Loss {
    /// The next try may work.
    Passing,
    /// Trying again soon is of no use, as after a wrong password or path.
    Lasting,
}

#[derive(Default)]
pub(super) struct Camera {
    pub path: PathBuf,
    pub link: Link,
    pub last_loss: Option<Loss>,
    /// Set if it has turned out to be a file, such as one on a web server.
    pub is_file: bool,
    /// Whether it is known not to be one, by its address or from having been opened.
    pub is_live: bool,
    /// Set if its sound is wanted, and the second if it has any.
    pub sound: Option<Arc<LiveSound>>,
    pub sound_track: Option<usize>,
    /// The stamp of its latest frame, and that frame's time on this machine's clock.
    pub latest_frame: Option<(Time, Time)>,
    first_connection: Option<FirstConnection>,
    /// Those of the present connection's first frames.
    first_stamps: Vec<Time>,
    has_capture_times: bool,
    late_frames: u64,
    worst_lateness: Time,
}

impl Camera {
    pub fn new(source: &Source) -> Self {
        let link = Link {
            problem: Some("connecting".to_owned()),
            ..Link::default()
        };
        Self {
            path: source.path.clone(),
            link,
            sound: source.live_sound.clone(),
            is_live: live::liveness(source) != Liveness::Maybe,
            ..Self::default()
        }
    }

    pub fn note_connection(
        &mut self,
        video: VideoInfo,
        stated_rate: Option<Rate>,
        may_report: bool,
    ) {
        self.first_connection.get_or_insert(FirstConnection {
            video,
            stated_rate,
            may_report,
        });
        self.link.problem = None;
        self.first_stamps.clear();
    }

    /// Returns a new measure of the rate, for as long as that is being measured.
    pub fn note_frame(&mut self, stamp: Time, has_capture_time: bool) -> Option<Rate> {
        self.has_capture_times |= has_capture_time;
        if self.is_measured() {
            return None;
        }
        self.first_stamps.push(stamp);
        Some(self.usual_rate().rate)
    }

    /// Returns a warning, once, when enough frames have been late to show that it is no accident.
    pub fn note_late_frame(&mut self, lateness: Time) -> Option<String> {
        self.late_frames += 1;
        self.worst_lateness = self.worst_lateness.max(lateness);
        if self.late_frames != LATE_FRAMES_TO_WARN {
            return None;
        }
        let seconds = self.worst_lateness.as_secs_f64();
        Some(format!(
            "frames come up to {seconds:.2} s too late for their sets; raise the latency"
        ))
    }

    /// Returns whether the cause differs from the last one.
    pub fn note_loss(&mut self, cause: String, may_recover: bool, was_running: bool) -> bool {
        let is_new = self.link.problem.as_ref() != Some(&cause);
        self.link.problem = Some(cause);
        self.link.dropouts += u64::from(was_running);
        self.last_loss = Some(if may_recover {
            Loss::Passing
        } else {
            Loss::Lasting
        });
        is_new
    }

    /// The format of its first connection, once it has had one.
    pub fn format(&self) -> Option<VideoFormat> {
        Some(self.first_connection.as_ref()?.video.format)
    }

    pub fn has_connected(&self) -> bool {
        self.first_connection.is_some()
    }

    /// Whether enough frames have come to know its rate.
    pub fn is_measured(&self) -> bool {
        self.first_stamps.len() == MEASURED_FRAMES
    }

    /// Whether it is connected by a protocol that can give capture times.
    pub fn may_give_capture_times(&self) -> bool {
        let first = self.first_connection.as_ref();
        self.link.problem.is_none() && first.is_some_and(|first| first.may_report)
    }

    pub fn has_capture_times(&self) -> bool {
        self.has_capture_times
    }

    /// Why it has not connected.
    pub fn problem(&self) -> &str {
        match (&self.link.problem, self.last_loss) {
            (Some(problem), Some(_)) => problem,
            _ => "no frame has come",
        }
    }

    fn usual_rate(&self) -> UsualRate {
        let stated = self.first_connection.as_ref().and_then(|it| it.stated_rate);
        input::usual_rate(&self.first_stamps, stated.as_slice())
    }

    /// Describes it. If it has not answered, it is taken to have `likely_format`.
    pub fn info(&self, likely_format: Option<VideoFormat>) -> InputInfo {
        let video = match &self.first_connection {
            Some(first) => first.video.clone(),
            None => {
                let mut unseen = input::unseen();
                unseen.format = likely_format.unwrap_or(unseen.format);
                unseen
            }
        };
        let usual = self.usual_rate();
        InputInfo {
            path: shown(&self.path).into(),
            label: None,
            clips: Vec::new(),
            first_pts: video.first_pts,
            video: Some(video),
            table: None,
            sound: self.sound_track,
            rate: usual.rate,
            variable_rate: usual.is_variable,
            still: !self.has_connected(),
            live: true,
            stated_duration: None,
        }
    }
}
