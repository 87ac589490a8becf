//! Deciding what counts as damage, and how many frames it has cost.
//!
//! A packet that gives no frame is a loss beyond doubt. Packets that are gone leave only a gap in
//! the stamps, as a pause in the recording does too. So a gap is a loss only if the track's rate is
//! steady, and there is some other sign of damage near it.

use std::collections::BTreeSet;

use super::chunk_check::ChunkCheck;
use super::damage::{DamageCount, DamageLog, Loss};
use super::packets::{Packets, TrackPacket};
use super::stamping::{MAX_FRAMES_REORDERED, StampRules};
use super::transport_check::TransportCheck;
use crate::Time;
use crate::input::TimeBase;

/// FFmpeg reads less than this of a track when it opens it.
const OPENING_LENGTH: Time = Time::from_millis(10_000);

/// Room for some frames between two neighbouring stamps.
#[derive(Clone, Copy)]
struct Gap {
    start: i64,
    end: i64,
    frames: u64,
}

pub(super) struct DamageWatch {
    log: DamageLog,
    time_base: TimeBase,
    rules: StampRules,
    transport: Option<TransportCheck>,
    chunks: Option<ChunkCheck>,
    /// Whether the track has no stamps of its own, so that a lost packet leaves no gap.
    is_raw: bool,
    /// The stamp that reported times count from. Nothing is reported until it is known.
    first_stamp: Option<i64>,
    /// The stamps at which there were signs of damage.
    signs: BTreeSet<i64>,
    /// The end of the part that was read on opening, if there was damage somewhere in that.
    suspect_until: Option<i64>,
    /// The latest gaps, for which a sign may yet come.
    unexplained: Vec<Gap>,
    /// The track's first stamp, if packets before it were skipped as damaged.
    late_start: Option<i64>,
}

impl DamageWatch {
    /// For a track whose first packets have been read ahead.
    pub fn new(packets: &Packets, rules: StampRules) -> Self {
        let time_base = packets.time_base();
        let first_packet = packets.ahead().front();
        let ahead = packets.ahead().iter();
        let stamps = ahead.filter_map(|ahead| rules.stamping.stamp(&ahead.packet));
        let suspect_from = stamps.min().filter(|_| packets.met_damage_on_opening());
        let opening_ticks = time_base.ticks(OPENING_LENGTH);
        let begins_at_zero = packets.is_matroska() || packets.summary().container == "ogg";
        Self {
            log: DamageLog::new(packets.source().name()),
            time_base,
            rules,
            transport: TransportCheck::new(packets, rules.frame_ticks),
            chunks: ChunkCheck::new(packets),
            is_raw: first_packet.is_some_and(|first| !first.bookmark.has_stamp()),
            first_stamp: None,
            signs: BTreeSet::new(),
            suspect_until: suspect_from.map(|from| from.saturating_add(opening_ticks)),
            unexplained: Vec::new(),
            late_start: suspect_from.filter(|&from| begins_at_zero && from < opening_ticks),
        }
    }

    pub fn count(&self) -> DamageCount {
        self.log.count()
    }

    /// To be called when reading has moved.
    pub fn forget_position(&mut self) {
        self.unexplained.clear();
        if let Some(transport) = &mut self.transport {
            transport.forget_position();
        }
        if let Some(chunks) = &mut self.chunks {
            chunks.forget_position();
        }
    }

    /// Looks at each packet in turn. Returns whether there is damage in it, or just before it.
    pub fn inspect(&mut self, next: &TrackPacket) -> bool {
        let transport = self.transport.as_mut();
        let is_broken = transport.is_some_and(|check| check.is_broken_before(&next.packet));
        let chunks = self.chunks.as_mut();
        let hides_packets = chunks.is_some_and(|check| check.is_broken_before(&next.packet));
        if hides_packets {
            self.log.warn_of_unknown_loss();
        }
        let is_damaged = next.is_damaged || is_broken || hides_packets;
        if (is_damaged || next.follows_break)
            && let Some(stamp) = self.rules.stamping.stamp(&next.packet)
        {
            self.suspect(stamp);
        }
        is_damaged
    }

    /// Notes that a frame with this stamp has been decoded.
    pub fn reach(&mut self, stamp: i64) {
        self.first_stamp.get_or_insert(stamp);
        if let Some(start) = self.late_start.take() {
            self.step(-self.rules.frame_ticks, start);
        }
        self.log.reach(self.time_of(stamp));
    }

    /// Records damage near this stamp.
    pub fn fault(&mut self, stamp: i64) {
        self.log.record(self.time_of(stamp));
        if self.is_raw {
            self.log.warn_of_unknown_loss();
        }
        self.suspect(stamp);
    }

    /// Records that a frame refers to one that is absent, although decoding is well under way.
    pub fn miss_reference(&mut self, stamp: i64) {
        // Where there are stamps they show whether anything is lost, which it is not after a join.
        if self.is_raw {
            self.fault(stamp);
        } else {
            self.suspect(stamp);
        }
    }

    /// Records a sign of damage that is too weak to report unless frames are missing too.
    pub fn suspect(&mut self, stamp: i64) {
        self.signs.insert(stamp);
        for gap in std::mem::take(&mut self.unexplained) {
            self.judge(gap);
        }
    }

    /// Records that the frame with this stamp is lost, given the stamp before it.
    pub fn lose_frame(&mut self, before: i64, stamp: i64) {
        let times = self.time_of(before)..=self.time_of(stamp);
        self.log.record_loss(Loss::Frame { stamp }, times);
    }

    /// Looks for frames that are missing between the stamps of two neighbours.
    pub fn step(&mut self, start: i64, end: i64) {
        let Some(rate) = self.rules.steady_rate else {
            return;
        };
        let length = self.time_base.time(end.saturating_sub(start));
        let intervals = (length.as_secs_f64() * rate.as_f64()).round() as u64;
        if intervals < 2 {
            return;
        }
        let out_of_reach = start.saturating_sub(2 * self.near_ticks());
        self.unexplained.retain(|gap| gap.end >= out_of_reach);
        let frames = intervals - 1;
        self.judge(Gap { start, end, frames });
    }

    /// To be called at the end of the track, with the highest stamp of its packets.
    pub fn finish(&mut self, packets: &Packets, last_stamp: i64) {
        let transport = self.transport.as_ref();
        let is_rest_broken = transport.is_some_and(TransportCheck::is_rest_broken)
            || self.chunks.as_mut().is_some_and(ChunkCheck::is_rest_broken);
        if packets.ends_in_damage() || is_rest_broken {
            self.fault(last_stamp);
            // Other formats work their length out from the packets that are left.
            if packets.is_matroska()
                && let Some(end) = packets.summary().stated_duration
            {
                self.step(last_stamp, self.time_base.ticks(end));
            }
        }
        self.log.flush();
    }

    fn judge(&mut self, gap: Gap) {
        let from = gap.start.saturating_sub(self.near_ticks());
        let to = gap.end.saturating_add(self.near_ticks());
        let has_sign = self.signs.range(from..=to).next().is_some();
        let was_read_on_opening = self.suspect_until.is_some_and(|until| gap.start < until);
        if !has_sign && !was_read_on_opening {
            self.unexplained.push(gap);
            return;
        }
        let loss = Loss::Gap {
            end_stamp: gap.end,
            frames: gap.frames,
        };
        let times = self.time_of(gap.start)..=self.time_of(gap.end);
        self.log.record_loss(loss, times);
    }

    /// A sign of damage explains the gaps that are this near.
    fn near_ticks(&self) -> i64 {
        self.rules.frame_ticks.saturating_mul(MAX_FRAMES_REORDERED)
    }

    fn time_of(&self, stamp: i64) -> Time {
        let elapsed = stamp.saturating_sub(self.first_stamp.unwrap_or(stamp));
        self.time_base.time(elapsed.max(0))
    }
}
