//! Keeping a track's stamps going forwards where its clock restarts, or where packets have none.

use std::ops::RangeInclusive;

use ffmpeg_next::Packet;

use crate::Time;
use crate::input::TimeBase;

/// A step back of up to this much is a slip, and a step forwards of up to that much is a gap in the
/// recording. Anything longer is a restart of the clock.
const MAX_STEP_BACK: Time = Time::from_millis(-200);
const MAX_STEP_FORWARDS: Time = Time::from_millis(60_000);

/// The steps between packets, in ticks, that are no restart of the clock.
pub(super) fn continuous_steps(time_base: TimeBase) -> RangeInclusive<i64> {
    time_base.ticks(MAX_STEP_BACK)..=time_base.ticks(MAX_STEP_FORWARDS)
}

/// Repairs a track's stamps as its packets go by. A copy can resume from where it was made.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct ClockRepair {
    /// What is added to every stamp, to make up for the restarts so far.
    shift: i64,
    last_dts: Option<i64>,
    highest_pts: Option<i64>,
    /// How long the last packet lasted.
    last_duration: i64,
}

impl ClockRepair {
    /// If the clock has restarted at this packet, has it carry on just after the packets before.
    ///
    /// Returns whether it has. To be called before [`apply`](Self::apply).
    pub fn follow_restart(&mut self, packet: &Packet, continuous: &RangeInclusive<i64>) -> bool {
        let (Some(last_dts), Some(dts)) = (self.last_dts, packet.dts()) else {
            return false;
        };
        let step = dts.saturating_add(self.shift).saturating_sub(last_dts);
        if continuous.contains(&step) {
            return false;
        }

        // The two parts may reorder their frames by different amounts, so they are joined by when
        // frames are shown if that is known.
        self.shift = match (self.highest_pts, packet.pts()) {
            (Some(highest_pts), Some(pts)) if highest_pts >= last_dts => {
                self.stamp_after(highest_pts).saturating_sub(pts)
            }
            _ => self.stamp_after(last_dts).saturating_sub(dts),
        };
        true
    }

    /// Shifts the packet's stamps, and gives it a decoding stamp if it has no stamp at all.
    pub fn apply(&mut self, packet: &mut Packet) {
        let pts = packet.pts().map(|pts| pts.saturating_add(self.shift));
        let mut dts = packet.dts().map(|dts| dts.saturating_add(self.shift));
        if pts.is_none() && dts.is_none() {
            dts = Some(self.last_dts.map_or(0, |last| self.stamp_after(last)));
        }
        packet.set_pts(pts);
        packet.set_dts(dts);

        if packet.duration() > 0 {
            self.last_duration = packet.duration();
        } else if let (Some(dts), Some(last_dts)) = (dts, self.last_dts) {
            self.last_duration = dts.saturating_sub(last_dts);
        }
        self.last_dts = dts.or(self.last_dts);
        self.highest_pts = pts.max(self.highest_pts);
    }

    fn stamp_after(&self, stamp: i64) -> i64 {
        stamp.saturating_add(self.last_duration.max(1))
    }
}
