//! One input's frames in order, from any point.

use std::collections::VecDeque;

use super::container_track::{ContainerTrack, WantedTrack};
use super::damage::DamageCount;
use super::decoder::{Decoded, Decoder, Step};
use super::index::{Index, Keyframe};
use super::opening::OpenedTrack;
use super::packet_source::{PacketOpener, Reopening};
use crate::Result;
use crate::frame::VideoFormat;
use crate::input::index::StampIndex;
use crate::input::placement::Placement;
use crate::input::{InputInfo, Source};

/// A target up to this many frames ahead is decoded to, without asking the index for a quicker way.
const MAX_NEAR_FRAMES: i64 = 4;
/// A seek knows that it has arrived only from the frame after its target, so it has to keep both.
const MIN_HISTORY_FRAMES: usize = 2;
/// A smaller frame counts as this large in the history, which limits how many there can be.
const MIN_FRAME_BYTES: usize = 1 << 16;

pub(crate) struct Reader {
    pub(super) decoder: Decoder,
    /// `None` for an input that can be read only once.
    pub index: Option<Index>,
    /// The latest frames that were decoded, with none missing between them.
    history: VecDeque<Decoded>,
    /// The place in `history` of the next frame to hand out.
    cursor: usize,
    /// The bytes that `history` may take beyond the frames that seeking needs.
    cache_bytes: usize,
    /// Whether decoding from a keyframe has once failed to give a frame that follows it.
    has_false_keyframes: bool,
}

/// How a target that lies ahead may be reached.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ForwardRoute {
    /// By a jump, if there is a keyframe on the way.
    Quickest,
    DecodeThrough,
}

/// Where decoding begins on the way to a target.
#[derive(Clone, Copy, PartialEq, Eq)]
enum DecodeFrom {
    CurrentPosition,
    Keyframe,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SeekOutcome {
    Arrived,
    Superseded,
}

impl Reader {
    /// Opens the video of a file, a pipe or a web address, to decode it on this many threads.
    ///
    /// Up to `cache_bytes` of the latest frames are kept, which makes short steps back quick.
    pub fn open(source: &Source, threads: usize, cache_bytes: usize) -> Result<(Self, InputInfo)> {
        let opener = ContainerTrack::opener(source, WantedTrack::Video)?;
        Self::from_packets(&opener, threads, cache_bytes)
    }

    /// The same for packets from anywhere.
    pub fn from_packets(
        opener: &PacketOpener,
        threads: usize,
        cache_bytes: usize,
    ) -> Result<(Self, InputInfo)> {
        let mut opened = OpenedTrack::open(opener, threads)?;
        let info = opened.info();
        let index = opened.new_index();
        if let Some(index) = &index {
            opened.decoder.use_index(index.clone());
        }
        let reader = Self {
            index,
            decoder: opened.decoder,
            history: VecDeque::from([opened.first]),
            cursor: 0,
            cache_bytes,
            has_false_keyframes: false,
        };
        Ok((reader, info))
    }

    pub(super) fn source(&self) -> &Source {
        self.decoder.packets().source()
    }

    /// What puts the first frame at 0. Call it before reading.
    pub fn placement(&self) -> Placement {
        let first_stamp = self.history.front().map_or(0, |first| first.stamp);
        Placement::new(self.decoder.packets().time_base(), first_stamp)
    }

    pub fn damage(&self) -> DamageCount {
        self.decoder.damage_count()
    }

    /// To be called before the decoder is used directly. A seek has to come before the next read.
    pub(super) fn forget_history(&mut self) {
        self.history.clear();
        self.cursor = 0;
    }

    /// Opens the source again. A seek has to come before the next read.
    pub(super) fn start_afresh(&mut self) -> Result<()> {
        self.forget_history();
        self.decoder.lend_packets().reopen()
    }

    /// Completes the index from the container's own table, if it has one, which saves opening the
    /// file a second time. A seek has to come before the next read.
    pub(super) fn list_from_table(&mut self) -> Result<()> {
        self.forget_history();
        match &self.index {
            Some(index) => index.complete_from_table(self.decoder.lend_packets()),
            None => Ok(()),
        }
    }

    pub fn next(&mut self) -> Result<Option<Decoded>> {
        if self.cursor == self.history.len() && !self.decode_frame()? {
            return Ok(None);
        }
        let next = self.history.get(self.cursor).cloned();
        self.cursor += 1;
        Ok(next)
    }

    /// The stamp at which the last frame stops showing, once that has been read.
    pub fn end(&self) -> i64 {
        match self.history.back() {
            Some(last) => self.decoder.end_after(last.stamp),
            None => i64::MIN,
        }
    }

    /// Makes the last frame at or before `stamp` the next, or the first frame if there is none.
    ///
    /// It gives up as soon as `superseded` is true, which leaves the position undefined.
    pub fn seek(&mut self, stamp: i64, superseded: impl Fn() -> bool) -> Result<()> {
        self.go_to(stamp, ForwardRoute::Quickest, superseded)
    }

    /// Passes over the frames before the last one at or before `stamp`, if that may save decoding.
    ///
    /// Returns true if that last one is now the next, and false if reading just goes on.
    pub fn skip_to(&mut self, stamp: i64, superseded: impl Fn() -> bool) -> Result<bool> {
        // Skipping needs the index, which reads the input a second time.
        let is_index_cheap = self.decoder.packets().opener().reopening == Reopening::Cheap;
        if !is_index_cheap || !self.is_far_ahead(stamp) {
            return Ok(false);
        }

        let handed_out = self.history.range(..self.cursor).next_back();
        let last_number = handed_out.map(|last| last.number);
        // A jump to a false keyframe ends in decoding the same frames again from further back.
        let route = if self.has_false_keyframes {
            ForwardRoute::DecodeThrough
        } else {
            ForwardRoute::Quickest
        };
        self.go_to(stamp, route, superseded)?;

        // A frame that is held for long may be the one that was handed out last.
        let found = self.history.get(self.cursor);
        let is_repeat = found.is_some_and(|found| Some(found.number) <= last_number);
        if is_repeat {
            self.cursor += 1;
        }
        Ok(!is_repeat)
    }

    fn go_to(
        &mut self,
        stamp: i64,
        route: ForwardRoute,
        superseded: impl Fn() -> bool,
    ) -> Result<()> {
        let is_behind = !self.history_reaches_back_to(stamp);
        let mut from = if is_behind {
            DecodeFrom::Keyframe
        } else {
            DecodeFrom::CurrentPosition
        };
        let mut first_wanted = None;
        if let Some(index) = &self.index
            && (is_behind || self.is_far_ahead(stamp))
        {
            let keyframe = index.keyframe(stamp, 0)?;
            let is_on_the_way = self.decoder.packets().is_before(keyframe.bookmark);
            if is_on_the_way && route == ForwardRoute::Quickest {
                from = DecodeFrom::Keyframe;
            }
            // With a cache, the frames on the way are wanted too, for steps back.
            if self.cache_bytes == 0 {
                first_wanted = index.at_or_before(stamp)?;
            }
        }

        self.decoder.set_first_wanted(first_wanted);
        let outcome = self.decode_to(stamp, from, superseded);
        self.decoder.set_first_wanted(None);

        // Frames before the first wanted one may have been left out, and the history must have no
        // gaps.
        if let Some(first_wanted) = first_wanted {
            let is_decoded = self.history.iter().any(|kept| kept.stamp == first_wanted);
            if is_decoded {
                self.history.retain(|kept| kept.stamp >= first_wanted);
            } else if !matches!(outcome, Ok(SeekOutcome::Arrived)) {
                self.history.clear();
            } else {
                // That frame is lost, so the one before it is the first that is needed.
                let earlier = self
                    .history
                    .partition_point(|kept| kept.stamp < first_wanted);
                self.history.drain(..earlier.saturating_sub(1));
            }
        }

        let up_to_target = self.history.partition_point(|kept| kept.stamp <= stamp);
        self.cursor = up_to_target.saturating_sub(1);
        outcome?;
        Ok(())
    }

    /// Decodes up to the first frame after `stamp`.
    ///
    /// A keyframe is not always what it claims to be, so each is judged by whether the target comes
    /// of it. If not, earlier ones are tried, in steps that double.
    fn decode_to(
        &mut self,
        stamp: i64,
        mut from: DecodeFrom,
        superseded: impl Fn() -> bool,
    ) -> Result<SeekOutcome> {
        let mut steps_back: usize = 0;
        loop {
            let is_from_track_start = match from {
                DecodeFrom::Keyframe => self.jump(stamp, steps_back)?.is_track_start(),
                DecodeFrom::CurrentPosition => false,
            };
            while !self.has_decoded_past(stamp) && self.decode_frame()? {
                if superseded() {
                    return Ok(SeekOutcome::Superseded);
                }
            }
            if self.history_reaches_back_to(stamp) || is_from_track_start {
                return Ok(SeekOutcome::Arrived);
            }

            log::debug!(
                "{}: no frame came at or before stamp {stamp}; trying an earlier keyframe",
                self.source().name()
            );
            self.has_false_keyframes = true;
            from = DecodeFrom::Keyframe;
            steps_back = steps_back.saturating_mul(2).max(1);
        }
    }

    /// Has decoding begin again at the keyframe before `stamp`, or `steps_back` before that one.
    fn jump(&mut self, stamp: i64, steps_back: usize) -> Result<Keyframe> {
        let Some(index) = &self.index else {
            let cause = "cannot go back in a pipe; save it to a file";
            return Err(self.source().error(cause));
        };
        let keyframe = index.keyframe(stamp, steps_back)?;
        log::debug!(
            "{}: seeking to {} (stamp {stamp}) from the keyframe in packet {}",
            self.source().name(),
            self.decoder.packets().time_base().time(stamp),
            keyframe.bookmark.number
        );

        self.forget_history();
        self.decoder.jump(keyframe)?;
        Ok(keyframe)
    }

    /// The decoder's next frame.
    ///
    /// Frames may go missing only because decoding began too late, as with intra refresh. So before
    /// such a loss is believed, decoding begins again further back, in steps that double.
    fn decode_next(&mut self) -> Result<Option<Decoded>> {
        let mut steps_back: usize = 0;
        loop {
            let latest_stamp = match self.decoder.next()? {
                Step::Frame(decoded) => return Ok(Some(decoded)),
                Step::End => return Ok(None),
                Step::DoubtfulLoss { after } => after,
            };
            let index = self.index.as_ref();
            let index = index.expect("only a seek by the index gives cause for doubt");
            steps_back = steps_back.saturating_mul(2).max(1);
            let keyframe = index.keyframe(latest_stamp, steps_back)?;
            log::debug!(
                "{}: frames are missing after stamp {latest_stamp}; trying again from packet {}",
                self.source().name(),
                keyframe.bookmark.number
            );
            self.decoder.retry_from(keyframe)?;
        }
    }

    /// Adds a frame to the history and points the cursor at it. Returns false at the end.
    fn decode_frame(&mut self) -> Result<bool> {
        let Some(decoded) = self.decode_next()? else {
            return Ok(false);
        };
        let bytes = frame_bytes(decoded.frame.format()).max(MIN_FRAME_BYTES);
        let capacity = MIN_HISTORY_FRAMES + self.cache_bytes / bytes;

        self.history.push_back(decoded);
        let excess = self.history.len().saturating_sub(capacity);
        self.history.drain(..excess);
        self.cursor = self.history.len() - 1;
        Ok(true)
    }

    /// Whether the history begins early enough to hold the frame that shows at `stamp`.
    fn history_reaches_back_to(&self, stamp: i64) -> bool {
        self.history
            .front()
            .is_some_and(|oldest| oldest.stamp <= stamp || oldest.number == 0)
    }

    fn has_decoded_past(&self, stamp: i64) -> bool {
        self.history
            .back()
            .is_some_and(|latest| latest.stamp > stamp)
    }

    fn is_far_ahead(&self, stamp: i64) -> bool {
        let latest = self.history.back().map_or(i64::MIN, |latest| latest.stamp);
        let frame_ticks = self.decoder.rules().frame_ticks;
        stamp.saturating_sub(latest) > frame_ticks.saturating_mul(MAX_NEAR_FRAMES)
    }
}

/// The bytes that a frame's pixels take, without padding.
fn frame_bytes(format: &VideoFormat) -> usize {
    let mut bytes = 0;
    for plane in 0..format.pixels.planes() {
        let (row_bytes, rows) = format.pixels.plane_shape(plane, format.size);
        bytes += row_bytes * rows;
    }
    bytes
}
