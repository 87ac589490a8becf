//! Opening the inputs, and opening them again when they or their offsets change.

use std::path::{Path, PathBuf};

use syncview::align::Survey;
use syncview::layout::Layout;
use syncview::{Align, ClockMap, Composer, Length, Rate, Result, Session, Time};

use super::{Feeder, Lane, Look, Model, Waker};
use crate::args::Show;

/// The bytes of recent frames kept, so that stepping back and nudging need no decoding.
const CACHE: usize = 512 << 20;

/// Spells clocks out as options, in whole frames where they are that to within a sample of sound.
fn set_clocks(args: &mut Show, clocks: impl Iterator<Item = (ClockMap, Rate)>) {
    let timeline = &mut args.timeline;
    (timeline.align, timeline.offset, timeline.drift) = Default::default();
    for (input, (clock, rate)) in clocks.enumerate() {
        let frames = (clock.offset().as_secs_f64() * rate.as_f64()).round() as i64;
        let whole = (rate.time_of(frames) - clock.offset()).abs() <= Time::from_nanos(20_000);
        timeline.offset.push((
            input,
            if whole {
                Length::Frames(frames)
            } else {
                clock.offset().into()
            },
        ));
        timeline
            .drift
            .extend((clock.drift_ppm() != 0.0).then_some((input, clock.drift_ppm())));
    }
}

/// With nothing to pair it with, every frame of a variable-rate file can be shown at its own time.
pub fn leads_itself(args: &Show) -> bool {
    args.timeline.inputs.paths.len() == 1 && !args.timeline.has_cadence()
}

/// Offsets that are estimated go into `args`, so that they can be nudged and need not be found again.
pub fn open(args: &mut Show) -> Result<Session> {
    let mut builder = args.timeline.builder()?.cache(CACHE).plots(true);
    if leads_itself(args) {
        builder = builder.lead_fastest();
    }
    let session = builder.open()?;
    if matches!(args.timeline.align, Align::By(_)) {
        set_clocks(
            args,
            session
                .inputs()
                .enumerate()
                .map(|(input, info)| (session.clock(input), info.rate)),
        );
    }
    Ok(session)
}

/// Whether a second reader would take bytes from the first.
fn is_read_once(path: &Path) -> bool {
    path.as_os_str() == "-" || path.metadata().is_ok_and(|found| !found.is_file())
}

/// What depends on which inputs are open.
pub(super) struct Inputs {
    pub composer: Composer,
    pub lanes: Vec<Lane>,
    /// The times that `--start` and `--duration` allow.
    pub window: (Time, Time),
    pub interval: Time,
    pub live: bool,
    read_once: bool,
    /// Whose sound is wanted by default.
    pub sound: Option<usize>,
}

impl Inputs {
    pub fn of(session: &Session, args: &Show, waker: &Waker) -> Result<Self> {
        let rules = session.rules();
        Ok(Self {
            composer: Composer::new(session),
            lanes: Lane::all(session, &args.timeline.offset, waker)?,
            window: (rules.start, rules.end),
            interval: rules.cadence.rate().interval(),
            live: session.is_live(),
            read_once: session.inputs().any(|info| is_read_once(&info.path)),
            sound: args.picture.sound(session)?,
        })
    }
}

impl Model {
    /// The options that give what is on show.
    pub(super) fn settings(&self) -> Show {
        let (mut args, view) = (self.args.clone(), self.look.view);
        let offsets = self.lanes().iter().map(Lane::offset).enumerate();
        args.timeline.offset = offsets
            .filter(|(_, offset)| *offset != Length::Frames(0))
            .collect();
        (args.picture.layout, args.picture.pair) = (
            Some(view.layout),
            (self.look.inputs > 1).then_some(view.pair),
        );
        (args.picture.wipe, args.picture.gain) = (view.wipe, view.gain.into());
        args
    }

    pub(super) fn check_reopening(&self) -> Result<()> {
        if self.inputs.read_once {
            Err(crate::usage(
                "a pipe or a device cannot be opened again; save it to a file",
            ))
        } else {
            Ok(())
        }
    }

    /// Goes on at the same time under other options. If that fails, nothing changes.
    fn reopen(&mut self, mut args: Show) -> Result<()> {
        self.check_reopening()?;
        let session = open(&mut args)?;
        let inputs = Inputs::of(&session, &args, &self.waker)?;
        self.player.replace_feed(
            Feeder::new(session, &args, self.waker.clone())?,
            inputs.interval,
        );
        self.player.live = inputs.live;
        (self.args, self.inputs) = (args, inputs);
        Ok(())
    }

    pub fn add(&mut self, paths: Vec<PathBuf>) {
        let mut args = self.settings();
        args.timeline.inputs.paths.extend(paths);
        let added = self.reopen(args).map(|()| {
            let (count, mut view) = (self.lanes().len(), self.look.view);
            if view.layout == Layout::default_for(self.look.inputs) {
                view.layout = Layout::default_for(count);
            }
            self.look = Look::new(view, self.look.labels, count);
            self.look.selected = count - 1;
        });
        self.report(added);
    }

    /// Puts estimates in place of the offsets so far. An input that was added meanwhile goes to 0.
    pub fn surveyed(&mut self, survey: Result<Survey>) {
        self.surveying = false;
        let applied = survey.and_then(|survey| {
            let (clocks, mut args) = (survey.clocks()?.into_iter(), self.settings());
            set_clocks(
                &mut args,
                clocks.zip(self.lanes().iter().map(|lane| lane.rate)),
            );
            self.reopen(args)?;
            self.say(format!(
                "aligned by {}, with a confidence of {:.2}",
                survey.method,
                survey.confidence()
            ));
            Ok(())
        });
        self.report(applied);
    }
}
