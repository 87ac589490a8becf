//! Finding where an input's frames are out of step with the reference's.
//!
//! Every frame that a [`watch`] is shown becomes a [`thumbnail`]. An input's [`follower`] holds
//! each until the [`reference`](mod@reference) has been read a little further, and measures its
//! [`likeness`] to the frames there. For each [`pace`] that the rates allow, a [`tracker`] keeps
//! the cheapest [`path`] through those frames. In the end the best is the input's [`route`].

mod follower;
mod likeness;
mod pace;
mod path;
mod recent;
mod reference;
mod route;
mod slip;
mod thumbnail;
mod tracker;
mod view;
mod watch;

pub(super) use route::TruePair;
pub use slip::{Slip, SlipKind};

use self::recent::RecentFrames;
use self::route::Route;
use self::watch::Watch;
use super::{PairBy, REFERENCE};
use crate::metrics::SharedParts;
use crate::sync::{Cadence, Sample};
use crate::{Frame, InputInfo, Result, Session};

/// The most thumbnails that are kept of one video. They take 32 MiB.
const MAX_THUMBNAILS: usize = 4096;
/// Once this many of an input's frames are recognised, only its best view is kept.
const FRAMES_TO_CHOOSE_A_VIEW: usize = 50;

/// Looks for slips in all inputs of a session, in the frames that it is shown.
pub(super) struct SlipFinder {
    /// Each input has one for every view that it may share with the reference.
    watches: Vec<Watch>,
    by: PairBy,
    /// Kept for as long as it may turn out that an input shares another view.
    recent: Option<RecentFrames>,
}

impl SlipFinder {
    pub fn new(session: &Session, by: PairBy) -> Self {
        let infos: Vec<_> = session.inputs().collect();
        let mut watches = Vec::new();
        for (input, info) in infos.iter().enumerate().skip(REFERENCE + 1) {
            if can_follow(session, infos[REFERENCE]) && can_follow(session, info) {
                watches.extend(Watch::all_for(session, input, by, None));
            } else {
                log::debug!("input {input}: not all frames are read, so no slips are looked for");
            }
        }
        Self {
            watches,
            by,
            recent: Some(RecentFrames::default()),
        }
    }

    /// Follows an input in these parts of the pictures, unless it does already.
    ///
    /// It begins again with the latest frames. The parts are found in the first pictures that show
    /// enough, so there was little to follow before those.
    pub fn look_at(&mut self, session: &Session, input: usize, parts: SharedParts) -> Result<()> {
        let Some(recent) = &self.recent else {
            return Ok(());
        };
        if !self.looks_elsewhere(input, parts) {
            return Ok(());
        }
        log::debug!("input {input}: slips are looked for in {parts:?} from here on");
        self.watches.retain(|watch| watch.input != input);
        for mut watch in Watch::all_for(session, input, self.by, Some(parts)) {
            for (read_input, sample) in recent.iter() {
                watch.take(read_input, sample, &mut Vec::new())?;
            }
            self.watches.push(watch);
        }
        Ok(())
    }

    /// Says that no input will be [looked at](Self::look_at) in another way.
    pub fn keep_views(&mut self) {
        self.recent = None;
    }

    /// Takes an input's next frame, or its end.
    pub fn watch(&mut self, input: usize, sample: Option<&Sample<Frame>>) -> Result<()> {
        if let Some(recent) = &mut self.recent {
            recent.push(input, sample);
        }
        let mut thumbnails = Vec::new();
        for watch in &mut self.watches {
            watch.take(input, sample, &mut thumbnails)?;
        }

        let has_rivals = |watch: &Watch| self.watches_of(watch.input).count() > 1;
        let is_sure = |watch: &&Watch| {
            watch.follower.recognised_frames() >= FRAMES_TO_CHOOSE_A_VIEW && has_rivals(watch)
        };
        if let Some(watch) = self.watches.iter().find(is_sure) {
            self.choose_view(watch.input);
        }
        Ok(())
    }

    fn watches_of(&self, input: usize) -> impl Iterator<Item = &Watch> {
        self.watches.iter().filter(move |it| it.input == input)
    }

    fn choose_view(&mut self, input: usize) {
        let misfit = |watch: &Watch| watch.follower.mean_misfit();
        let watches = self.watches_of(input);
        let best = watches.min_by(|a, b| misfit(a).total_cmp(&misfit(b)));
        if let Some(views) = best.map(|watch| watch.views) {
            log::debug!("input {input}: the reference's view and its own are {views:?}");
            self.watches
                .retain(|it| it.input != input || it.views == views);
        }
    }

    /// Reads on from where the inputs are, until all have been followed to their ends.
    ///
    /// Each is read only as far as is needed, so they can be out of step by any amount.
    pub fn read_on(&mut self, session: &mut Session) -> Result<()> {
        // The reference has the lowest number, so it is read only when all wait for it.
        while let Some(input) = self.watches.iter().filter_map(Watch::wanted).max() {
            let sample = session.read_input(input)?;
            self.watch(input, sample.as_ref())?;
        }
        Ok(())
    }

    /// An input's slips, once no more frames will come.
    pub fn slips(&mut self, input: usize) -> Vec<Slip> {
        self.route(input).map(|it| it.slips()).unwrap_or_default()
    }

    /// Whether an input is followed only on other parts of the reference's picture and of its own
    /// than these. What is found for it is then chance.
    pub fn looks_elsewhere(&self, input: usize, parts: SharedParts) -> bool {
        let looks_there = |watch: &Watch| {
            let mut sides = watch.views.into_iter().zip(parts);
            sides.all(|(view, (part, whole))| view.is_near(part, whole))
        };
        let is_followed = self.watches_of(input).next().is_some();
        is_followed && !self.watches_of(input).any(looks_there)
    }

    /// Adds these parts to the views that an input may share with the reference. No frame may have
    /// been watched yet.
    pub fn also_look_at(&mut self, session: &Session, input: usize, parts: SharedParts) {
        if self.looks_elsewhere(input, parts) {
            let watches = Watch::all_for(session, input, self.by, Some(parts));
            self.watches.extend(watches);
        }
    }

    /// An input's true pairs in the order of its frames, unless it could not be followed.
    pub fn pairs(&mut self, input: usize) -> Option<Vec<TruePair>> {
        self.route(input).map(|route| route.pairs())
    }

    fn route(&mut self, input: usize) -> Option<Route<'_>> {
        let watches = self.watches.iter_mut().filter(|it| it.input == input);
        watches.for_each(Watch::finish);
        self.choose_view(input);
        self.watches_of(input).next()?.route()
    }
}

/// Whether a video has several frames, all of which the session reads.
fn can_follow(session: &Session, info: &InputInfo) -> bool {
    let is_sparse = match session.rules().cadence {
        Cadence::Rate(rate) => 2.0 * rate.as_f64() < info.rate.as_f64(),
        _ => false,
    };
    !session.is_live() && !info.still && !is_sparse
}

/// By how many of its own frames an input begins after the reference.
pub(super) fn frame_shift(session: &Session, input: usize) -> i64 {
    let delay = session.start_of(input) - session.start_of(REFERENCE);
    let rate = session.inputs().nth(input).map(|info| info.rate);
    (delay.as_secs_f64() * rate.unwrap_or_default().as_f64()).round() as i64
}
