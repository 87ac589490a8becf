//! Opening a video track as far as its first frame, with the first decoder that gives one.

use super::decoder::{Decoded, Decoder, FirstFrameFacts, Step};
use super::index::{Index, TrackStart};
use super::packet_source::PacketOpener;
use super::packets::{PacketBookmark, Packets};
use super::stamping::{self, StampAnalysis, StampHints};
use crate::Result;
use crate::error::without_password;
use crate::ffmpeg::hardware::{Hardware, Hwaccel};
use crate::ffmpeg::logging;
use crate::input::source::try_hardware_in_order;
use crate::input::{InputInfo, VideoInfo};

/// The most that is read at the start to learn how a track is stamped, and at what rate.
const MAX_PACKETS_AHEAD: usize = 120;
const MAX_BYTES_AHEAD: usize = 8 << 20;

/// A track whose first frame has been decoded.
pub(super) struct OpenedTrack {
    pub decoder: Decoder,
    pub first: Decoded,
    facts: FirstFrameFacts,
    first_packet: PacketBookmark,
    analysis: StampAnalysis,
    is_still: bool,
    /// The name of the hardware that the first frame came from.
    hardware: Option<String>,
}

impl OpenedTrack {
    pub fn open(opener: &PacketOpener, threads: usize) -> Result<Self> {
        let source = &opener.source;
        let mut choices = source.decoder_choices()?;
        if !opener.can_reopen() {
            // There is only one try, in which FFmpeg itself falls back to software.
            choices.truncate(1);
        }
        let opened = try_hardware_in_order(&choices, |hardware| {
            Self::open_with(opener, threads, hardware)
        })?;

        let name = source.name();
        let leading_count = opened.facts.leading_packets.count;
        let skipped = leading_count - opened.frame_lag();
        if skipped > 0 {
            log::warn!("{name}: the first {skipped} frames cannot be decoded and are skipped");
            opened
                .decoder
                .damage_count()
                .add_lost_frames(skipped as u64);
        }
        if source.hwaccel == Hwaccel::Auto {
            match &opened.hardware {
                Some(hardware) => log::info!("{name} is decoded by {hardware}"),
                None => log::info!(
                    "{name} is decoded in software, since no hardware here can decode it"
                ),
            }
        }
        Ok(opened)
    }

    fn open_with(
        opener: &PacketOpener,
        threads: usize,
        hardware: Option<&Hardware>,
    ) -> Result<Self> {
        let source = &opener.source;
        let opened = Self::decode_first(opener, threads, hardware)?;

        // FFmpeg falls back to software in silence. That is accepted only where software is
        // allowed and there can be no other try.
        let accepts_software = source.hwaccel == Hwaccel::Auto && !opener.can_reopen();
        if let Some(hardware) = hardware
            && !opened.facts.is_from_hardware
            && !accepts_software
        {
            return Err(source.hardware_error(hardware));
        }
        Ok(opened)
    }

    fn decode_first(
        opener: &PacketOpener,
        threads: usize,
        hardware: Option<&Hardware>,
    ) -> Result<Self> {
        // FFmpeg tries a decoder on this thread when it opens a file, which shows what it lacks.
        let unsupported_before = logging::unsupported_count();
        let no_frame = || {
            let cause = if logging::unsupported_count() > unsupported_before {
                "holds no frame that can be decoded, since this FFmpeg does not support the way \
                 it is stored; save it another way, or use a newer FFmpeg"
            } else {
                "holds no frame that can be decoded; it may be damaged or cut short"
            };
            opener.source.error(cause)
        };

        let mut packets = Packets::open(opener)?;
        let is_whole_track = packets.read_ahead(MAX_PACKETS_AHEAD, MAX_BYTES_AHEAD)?;
        let first_packet = packets.ahead().front().ok_or_else(no_frame)?.bookmark;
        let is_still = is_whole_track && packets.ahead().len() == 1;
        let hints = StampHints { is_whole_track };
        let analysis = stamping::analyse(&packets, hints, threads)?;

        let mut decoder = Decoder::new(packets, analysis.rules, threads, hardware)?;
        let Step::Frame(first) = decoder.next()? else {
            return Err(no_frame());
        };
        let facts = decoder.first_frame().ok_or_else(no_frame)?.clone();
        let hardware = hardware.filter(|_| facts.is_from_hardware);
        Ok(Self {
            decoder,
            first,
            facts,
            first_packet,
            analysis,
            is_still,
            hardware: hardware.map(|hardware| hardware.name.clone()),
        })
    }

    /// See [`TrackStart::frame_lag`].
    fn frame_lag(&self) -> usize {
        if self.analysis.rules.has_own_stamps() {
            return 0;
        }
        // Packets before the first keyframe are lost. Of the others, the decoder still has as many
        // as it holds back, and the rest are lost too.
        let leading = self.facts.leading_packets;
        (leading.count - leading.before_keyframe).min(self.facts.reorder_depth)
    }

    /// `None` for a track that can be read only once.
    pub fn new_index(&self) -> Option<Index> {
        let packets = self.decoder.packets();
        if !packets.opener().can_reopen() {
            return None;
        }
        let start = TrackStart {
            first_packet: self.first_packet,
            first_stamp: self.first.stamp,
            frame_lag: self.frame_lag(),
        };
        Some(Index::new(packets, self.analysis.rules, start))
    }

    pub fn info(&self) -> InputInfo {
        let packets = self.decoder.packets();
        let summary = packets.summary();
        let first_pts = packets.time_base().time(self.first.stamp);
        let video = VideoInfo {
            container: summary.container,
            tracks: summary.tracks,
            track: summary.track,
            format: *self.first.frame.format(),
            pixel_format: self.facts.pixel_format.clone(),
            interlaced: self.facts.is_interlaced,
            color_tags: Some(self.facts.color_tags),
            uncorrected_size: None,
            hardware: self.hardware.clone(),
            device: self.first.frame.device(),
            first_pts,
        };
        InputInfo {
            path: without_password(&packets.source().path),
            label: None,
            clips: Vec::new(),
            video: Some(video),
            table: None,
            // Sound is read in a pass of its own.
            sound: summary.sound.filter(|_| packets.opener().can_reopen()),
            rate: self.analysis.usual.rate,
            variable_rate: self.analysis.usual.is_variable,
            still: self.is_still,
            live: false,
            first_pts,
            stated_duration: summary.stated_duration,
        }
    }
}
