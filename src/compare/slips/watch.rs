//! Which frames of an input and of the reference are followed, and which parts of their pictures.

use std::ops::Range;

use super::follower::Follower;
use super::pace::Pace;
use super::reference::Reference;
use super::route::Route;
use super::thumbnail::Thumbnail;
use super::tracker::REACH;
use super::view::View;
use super::{MAX_THUMBNAILS, frame_shift};
use crate::compare::{PairBy, REFERENCE};
use crate::metrics::SharedParts;
use crate::session::PairTimeline;
use crate::sync::Sample;
use crate::{Frame, InputInfo, Result, Session, Time};

/// Pictures whose shapes differ by less than this share have only been rounded differently.
const SAME_SHAPE: f64 = 0.02;

/// One input and the reference. Its findings do not depend on which other inputs there are.
pub(super) struct Watch {
    pub input: usize,
    /// What is looked at of the reference, and of the input.
    pub views: [View; 2],
    timeline: PairTimeline,
    /// The times of the frames that are taken, in the same order.
    ranges: [Range<Time>; 2],
    reference: Reference,
    pub follower: Follower,
}

impl Watch {
    /// One for each view that the input may share with the reference, or only for the one that it
    /// is known to.
    pub fn all_for(
        session: &Session,
        input: usize,
        by: PairBy,
        known: Option<SharedParts>,
    ) -> Vec<Self> {
        let infos: Vec<_> = session.inputs().collect();
        let (reference, info) = (infos[REFERENCE], infos[input]);
        let paces = Pace::candidates(reference, info, frame_shift(session, input));
        let range = session.timeline_of_pair(input).range;
        let any_time = -Time::MAX..Time::MAX;
        let ranges = match by {
            PairBy::Time => [range.clone(), range],
            PairBy::Frame => [range, any_time],
            PairBy::Content => {
                // A slip just before the end shows only in the frames after it.
                let end = range.end + reference.rate.time_of(REACH);
                [any_time.start..end, any_time]
            }
        };
        let watch = |views| Self {
            input,
            views,
            timeline: session.timeline_of_pair(input),
            ranges: ranges.clone(),
            reference: Reference::new(reference.rate),
            follower: Follower::new(input, info.rate, paces.clone()),
        };
        let views = match known {
            Some(parts) => vec![parts.map(|(part, whole)| View::of(part, whole))],
            None => shared_views(reference, info),
        };
        views.into_iter().map(watch).collect()
    }

    /// The input that has to be read for it to go on, unless it has finished.
    pub fn wanted(&self) -> Option<usize> {
        if self.follower.waits_for_reference() {
            return Some(REFERENCE);
        }
        self.follower.takes_frames().then_some(self.input)
    }

    /// Takes any input's next frame, or its end. `made` has that frame's thumbnails so far.
    pub fn take(
        &mut self,
        input: usize,
        sample: Option<&Sample<Frame>>,
        made: &mut Vec<(View, Thumbnail)>,
    ) -> Result<()> {
        let is_reference = input == REFERENCE;
        let is_wanted = if is_reference {
            self.wanted().is_some() && !self.reference.has_ended
        } else {
            input == self.input && self.follower.takes_frames()
        };
        let side = usize::from(!is_reference);
        let range = &self.ranges[side];
        let time = sample.map_or(Time::MAX, |it| self.timeline.place(input, &it.value));
        if !is_wanted || time < range.start {
            return Ok(());
        }

        let sample = sample.filter(|_| time < range.end);
        match sample.and_then(|sample| Some((sample, sample.value.video()?))) {
            None if is_reference => self.reference.has_ended = true,
            None => self.follower.end(),
            Some((sample, picture)) => {
                let view = self.views[side];
                let thumbnail = match made.iter().find(|(other, _)| *other == view) {
                    Some((_, thumbnail)) => thumbnail.clone(),
                    None => Thumbnail::of(picture, view)?,
                };
                made.push((view, thumbnail.clone()));
                let number = sample.index as i64;
                if is_reference {
                    self.reference.push(number, time, thumbnail);
                } else {
                    self.follower.push(number, time, thumbnail);
                }
            }
        }

        self.follower.catch_up(&self.reference);
        let first_allowed = self.reference.frames().end - MAX_THUMBNAILS as i64;
        let first_kept = self.follower.first_needed().max(first_allowed);
        self.reference.forget_before(first_kept);
        Ok(())
    }

    /// Follows the frames that still wait, as no more will come.
    pub fn finish(&mut self) {
        self.reference.has_ended = true;
        self.follower.catch_up(&self.reference);
    }

    pub fn route(&self) -> Option<Route<'_>> {
        self.follower.route(&self.reference)
    }
}

/// The views that two videos may share. If their shapes differ, one may be the other squeezed, or
/// have it in its middle, as between bars.
fn shared_views(reference: &InputInfo, input: &InputInfo) -> Vec<[View; 2]> {
    let shape = |info: &InputInfo| {
        let size = info.video.as_ref().map(|it| it.format.display_size());
        size.map_or(1.0, |it| f64::from(it.width) / f64::from(it.height))
    };
    let widening = shape(input) / shape(reference);
    if (widening - 1.0).abs() < SAME_SHAPE {
        return vec![[View::WHOLE, View::WHOLE]];
    }
    let widened = |by: f64| View::middle([by.min(1.0), by.recip().min(1.0)]);
    vec![
        [View::WHOLE, View::WHOLE],
        [widened(widening), View::WHOLE],
        [View::WHOLE, widened(widening.recip())],
    ]
}
