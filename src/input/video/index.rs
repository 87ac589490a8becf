//! A track's frame stamps and keyframes, read from its packets as far as anyone has asked, without decoding.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::container::Container;
use super::decoder::Scheme;
use super::packets::{Mark, Packets};
use crate::Result;
use crate::input::Source;
use crate::input::timing::Stamping;

/// A packet that decoding can begin at.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Key {
    pub stamp: i64,
    pub mark: Mark,
    /// Whether frames before it may be referred to after it.
    open: bool,
}

struct Scan {
    source: Source,
    track: usize,
    scheme: Scheme,
    is_h264: bool,
    origin: i64,
    /// The frames that come out after the last packet, with no stamp of their own.
    lag: usize,
    /// Opened at first need, and closed at the end.
    packets: Option<Packets>,
    /// In order, from the first frame's.
    stamps: Vec<i64>,
    /// In file order. The first stands for the start of the track.
    keys: Vec<Key>,
    /// No stamp below this is still to come.
    settled: i64,
    last_duration: i64,
    complete: bool,
}

#[derive(Clone)]
pub(crate) struct Index(Arc<Mutex<Scan>>);

impl Index {
    pub(crate) fn new(
        packets: &Packets,
        scheme: Scheme,
        start: Mark,
        origin: i64,
        lag: usize,
    ) -> Self {
        Self(Arc::new(Mutex::new(Scan {
            source: packets.container.source.clone(),
            track: packets.track,
            is_h264: packets.codec == ffmpeg_next::codec::Id::H264,
            scheme,
            origin,
            lag,
            packets: None,
            stamps: Vec::new(),
            keys: vec![Key {
                stamp: i64::MIN,
                mark: start,
                open: false,
            }],
            settled: i64::MIN,
            last_duration: 0,
            complete: false,
        })))
    }

    /// Reads on until the frames up to `stamp` and the one after are known.
    fn past(&self, stamp: i64) -> Result<MutexGuard<'_, Scan>> {
        loop {
            let mut scan = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            for _ in 0..256 {
                if scan.complete || scan.after(stamp).is_some_and(|next| next <= scan.settled) {
                    return Ok(scan);
                }
                scan.step()?;
            }
            // A long scan lets in those who need less of it.
            drop(scan);
            std::thread::yield_now();
        }
    }

    /// The number of the frame with this stamp.
    pub(crate) fn rank(&self, stamp: i64) -> Result<u64> {
        Ok(self
            .past(stamp)?
            .stamps
            .partition_point(|&other| other < stamp) as u64)
    }

    pub fn at_or_before(&self, stamp: i64) -> Result<Option<i64>> {
        let scan = self.past(stamp)?;
        Ok(
            scan.stamps[..scan.stamps.partition_point(|&other| other <= stamp)]
                .last()
                .copied(),
        )
    }

    /// The stamp of a frame that the index has been read past.
    pub fn stamp_of(&self, number: usize) -> i64 {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .stamps
            .get(number)
            .copied()
            .unwrap_or(i64::MAX)
    }

    /// Whether its stamps are those of frames, one each.
    pub fn lists_frames(&self) -> bool {
        !self
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .scheme
            .counted
    }

    /// Every frame's stamp, read as far as it is taken.
    pub fn stamps(self) -> impl Iterator<Item = Result<i64>> {
        let mut last = i64::MIN;
        (0..).map_while(move |n| {
            self.past(last)
                .map(|scan| scan.stamps.get(n).copied().inspect(|&it| last = it))
                .transpose()
        })
    }

    /// The last keyframe at or before `stamp`, or one that many keyframes earlier, down to the start of the track.
    pub(crate) fn key(&self, stamp: i64, earlier: usize) -> Result<Key> {
        let scan = self.past(stamp)?;
        let last = scan
            .keys
            .iter()
            .rposition(|key| key.stamp <= stamp)
            .unwrap_or(0);
        let chosen = last.saturating_sub(earlier);
        // FFmpeg can lose a frame soon after beginning H.264 at an open keyframe, so it gets a run-up from the one before.
        let run_up = usize::from(scan.is_h264 && scan.keys[chosen].open);
        Ok(Key {
            mark: scan.keys[chosen.saturating_sub(run_up)].mark,
            ..scan.keys[chosen]
        })
    }

    /// The number of frames, the last one's stamp, and the stamp at which that one stops showing.
    pub fn extent(&self) -> Result<(u64, i64, i64)> {
        let scan = self.past(i64::MAX)?;
        let last = scan.stamps.last().copied().unwrap_or(scan.origin);
        Ok((
            scan.stamps.len() as u64,
            last,
            last.saturating_add(scan.last_duration.max(scan.scheme.step)),
        ))
    }
}

impl Scan {
    fn after(&self, stamp: i64) -> Option<i64> {
        self.stamps
            .get(self.stamps.partition_point(|&other| other <= stamp))
            .copied()
    }

    fn step(&mut self) -> Result<()> {
        let packets = match &mut self.packets {
            Some(packets) => packets,
            None => self
                .packets
                .insert(Packets::new(Container::open(&self.source)?, self.track)?),
        };
        let Some(marked) = packets.next()? else {
            for _ in 0..self.lag {
                self.stamps.push(
                    self.stamps
                        .last()
                        .map_or(self.origin, |last| last.saturating_add(self.scheme.step)),
                );
                self.last_duration = 0;
            }
            (self.packets, self.complete) = (None, true);
            return Ok(());
        };
        let Some(stamp) = self.scheme.stamping.stamp(&marked.packet) else {
            return Ok(());
        };
        if marked.packet.is_key() && marked.mark.ordinal > 0 && !self.scheme.counted {
            self.keys.push(Key {
                stamp,
                mark: marked.mark,
                open: self.scheme.stamping != Stamping::Presentation,
            });
        } else if let Some(key) = self.keys.last_mut() {
            key.open |= stamp < key.stamp;
        }
        if marked.shown && stamp >= self.origin {
            let place = self.stamps.partition_point(|&other| other <= stamp);
            if place == self.stamps.len() {
                self.last_duration = marked.packet.duration();
            }
            self.stamps.insert(place, stamp);
            let own = self.scheme.stamping == Stamping::Presentation;
            self.settled = if own {
                marked.packet.dts().unwrap_or(self.settled)
            } else {
                stamp
            };
        }
        Ok(())
    }
}
