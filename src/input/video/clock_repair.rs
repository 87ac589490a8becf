//! Keeping a track's stamps going forwards where its clock restarts, or where packets have none.

use std::ops::RangeInclusive;

use ffmpeg_next::Packet;
use serde::{Deserialize, Serialize};

use crate::Time;
use crate::input::TimeBase;

/// A step back of up to this much is a slip, and a step forwards of up to that much is a gap in the
/// recording. Anything longer is a restart of the clock.
const MAX_STEP_BACK: Time = Time::from_millis(-200);
const MAX_STEP_FORWARDS: Time = Time::from_millis(60_000);

/// No frame is stored further than this many packets from where it is shown.
pub(super) const MAX_REORDERED_PACKETS: usize = 32;

/// The steps between packets, in ticks, that are no restart of the clock.
///
/// Unless it `may_leap`, a step forwards of any length is a frame that is held.
pub(super) fn continuous_steps(time_base: TimeBase, may_leap: bool) -> RangeInclusive<i64> {
    let longest = if may_leap {
        time_base.ticks(MAX_STEP_FORWARDS)
    } else {
        i64::MAX
    };
    time_base.ticks(MAX_STEP_BACK)..=longest
}

/// Repairs a track's stamps as its packets go by. A copy can resume from where it was made.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct ClockRepair {
    /// What is added to every stamp, to make up for the restarts so far.
    shift: i64,
    last_dts: Option<i64>,
    highest_pts: Option<i64>,
    /// How long the last packet lasted.
    last_duration: i64,
    /// The decoding stamp, before repair, at the furthest leap that frames have been moved across.
    foreseen_leap: Option<i64>,
}

impl ClockRepair {
    /// Whether this packet has to be shown to [`follow_restart`](Self::follow_restart).
    pub fn is_near_restart(&self, packet: &Packet, continuous: &RangeInclusive<i64>) -> bool {
        let lead = packet.pts().zip(packet.dts());
        let lead = lead.map(|(pts, dts)| pts.saturating_sub(dts));
        let step = self.step_to(packet);
        lead > Some(*continuous.end()) || step.is_some_and(|step| !continuous.contains(&step))
    }

    /// If the clock restarts at this packet: the stamp at which it will carry on, and the ticks that
    /// it has jumped by.
    pub fn restart_at(
        &self,
        packet: &Packet,
        continuous: &RangeInclusive<i64>,
    ) -> Option<(i64, i64)> {
        let step = self.step_to(packet)?;
        (!continuous.contains(&step)).then(|| (self.next_dts(), step))
    }

    /// Has the clock carry on just after the packets before, if it restarts at this one or before
    /// its frame is shown. To be called before [`apply`](Self::apply).
    pub fn follow_restart(
        &mut self,
        packet: &mut Packet,
        upcoming: &[&Packet],
        continuous: &RangeInclusive<i64>,
    ) {
        if let (Some(step), Some(dts)) = (self.step_to(packet), packet.dts())
            && !continuous.contains(&step)
        {
            if step < 0 || self.foreseen_leap < Some(dts) {
                self.foreseen_leap = None;
            }
            // A new recording may reorder its frames by another amount, so it is joined by when
            // frames are shown. Within one, that would lose the places of frames yet to come.
            let is_new_recording = packet.is_key() && self.foreseen_leap.is_none();
            self.shift = match (self.highest_pts, first_shown(packet, upcoming)) {
                (Some(highest), Some(pts))
                    if is_new_recording && Some(highest) >= self.last_dts =>
                {
                    self.stamp_after(highest).saturating_sub(pts)
                }
                _ => self.shift_to_decode_next(dts),
            };
        }
        self.close_coming_leaps(packet, upcoming, continuous);
    }

    /// Where frames are reordered, presentation stamps leap a few packets before decoding stamps
    /// do. This moves the packet's by as much as those will be moved.
    fn close_coming_leaps(
        &mut self,
        packet: &mut Packet,
        upcoming: &[&Packet],
        continuous: &RangeInclusive<i64>,
    ) {
        let Some(pts) = packet.pts() else {
            return;
        };
        let mut later = *self;
        later.advance(packet);
        for next in upcoming {
            if let (Some(step), Some(dts)) = (later.step_to(next), next.dts()) {
                if dts > pts || step < *continuous.start() {
                    break;
                }
                if step > *continuous.end() {
                    later.shift = later.shift_to_decode_next(dts);
                    self.foreseen_leap = self.foreseen_leap.max(Some(dts));
                }
            }
            later.advance(next);
        }
        let closed = later.shift.saturating_sub(self.shift);
        packet.set_pts(Some(pts.saturating_add(closed)));
    }

    /// Shifts the packet's stamps, and gives it a decoding stamp if it has no stamp at all.
    pub fn apply(&mut self, packet: &mut Packet) {
        let dts = self.advance(packet);
        packet.set_dts(dts);
        packet.set_pts(packet.pts().map(|pts| pts.saturating_add(self.shift)));
        self.highest_pts = packet.pts().max(self.highest_pts);
    }

    /// Goes past a packet, and returns its repaired decoding stamp.
    fn advance(&mut self, packet: &Packet) -> Option<i64> {
        let mut dts = packet.dts().map(|dts| dts.saturating_add(self.shift));
        if packet.pts().is_none() && dts.is_none() {
            dts = Some(self.next_dts());
        }

        if packet.duration() > 0 {
            self.last_duration = packet.duration();
        } else if let (Some(dts), Some(last_dts)) = (dts, self.last_dts) {
            self.last_duration = dts.saturating_sub(last_dts);
        }
        self.last_dts = dts.or(self.last_dts);
        dts
    }

    /// The ticks from the last decoding stamp to this packet's.
    fn step_to(&self, packet: &Packet) -> Option<i64> {
        let dts = packet.dts()?.saturating_add(self.shift);
        Some(dts.saturating_sub(self.last_dts?))
    }

    /// The shift that makes this decoding stamp the next.
    fn shift_to_decode_next(&self, dts: i64) -> i64 {
        self.next_dts().saturating_sub(dts)
    }

    fn next_dts(&self) -> i64 {
        self.last_dts.map_or(0, |last| self.stamp_after(last))
    }

    fn stamp_after(&self, stamp: i64) -> i64 {
        stamp.saturating_add(self.last_duration.max(1))
    }
}

/// The lowest presentation stamp from a keyframe on. In an open group that is a later packet's.
fn first_shown(keyframe: &Packet, upcoming: &[&Packet]) -> Option<i64> {
    let until_shown = keyframe.dts()?..=keyframe.pts()?;
    let is_meanwhile = |stamp: &i64| until_shown.contains(stamp);
    let meanwhile = upcoming
        .iter()
        .take_while(|next| next.dts().as_ref().is_none_or(is_meanwhile));
    let stamps = meanwhile.filter_map(|next| next.pts()).filter(is_meanwhile);
    stamps.min().or(keyframe.pts())
}
