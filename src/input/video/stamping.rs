//! Which of a track's timestamps can be believed, judging by its first packets.

use ffmpeg_next::{Packet, codec, frame};

use super::packets::Packets;
use crate::ffmpeg::fields;
use crate::input::timing::{self, UsualRate};
use crate::{Rate, Result, Time};

/// How many packets are decoded to see what stamps their frames get.
const TRIAL_PACKETS: usize = 32;
/// A trial that gives fewer frames than this says too little about the rate.
const MIN_TRIAL_FRAMES: usize = 3;
/// With this many stamps or fewer, none can be spared from measuring the rate.
const MAX_UNTRIMMED_STAMPS: usize = 8;

/// Where a track's frames get their stamps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stamping {
    /// Each frame has its own presentation stamp.
    Presentation,
    /// Some frames have none, as in AVI. So each takes the decoding stamp of the packet that pushes
    /// it out of the decoder.
    Decoding,
    /// The presentation stamps are really in decoding order, as after a raw stream has been copied
    /// into a container. They are used as decoding stamps are.
    Misordered,
}

impl Stamping {
    /// The stamp that some frame will get because of this packet.
    pub fn stamp(self, packet: &Packet) -> Option<i64> {
        match self {
            Self::Decoding => packet.dts(),
            Self::Presentation | Self::Misordered => packet.pts(),
        }
    }
}

/// How a track's stamps are read.
#[derive(Debug, Clone, Copy)]
pub(super) struct StampRules {
    pub stamping: Stamping,
    /// The usual ticks from one frame to the next.
    pub frame_ticks: i64,
    /// Whether packets and frames may not pair up. Frames are then numbered by counting them, so
    /// decoding always begins at the start of the track.
    pub counts_frames: bool,
}

impl StampRules {
    /// Whether each frame has the stamp of its own packet.
    pub fn has_own_stamps(self) -> bool {
        self.stamping == Stamping::Presentation
    }
}

/// What is known of a track besides the packets that have been read ahead.
#[derive(Clone, Copy)]
pub(super) struct StampHints {
    /// Whether those packets are all that it has.
    pub is_whole_track: bool,
    /// Whether its first frame has proved to be interlaced, whatever the headers say.
    pub is_interlaced: bool,
}

pub(super) struct StampAnalysis {
    pub rules: StampRules,
    pub usual: UsualRate,
}

/// Works out from the packets that have been read ahead how to read the track's stamps, and its
/// usual rate. It may decode some of them, on this many threads.
pub(super) fn analyse(
    packets: &Packets,
    hints: StampHints,
    threads: usize,
) -> Result<StampAnalysis> {
    let description = packets.description();
    // Interlaced H.264 may take a packet for each field.
    let is_interlaced = hints.is_interlaced || fields::is_interlaced(&description.parameters);
    let counts_frames = is_interlaced && packets.codec() == codec::Id::H264;

    // Where frames are reordered, true presentation stamps are out of order in the file. But a
    // track may allow reordering and not use it, so only decoding can tell.
    let packet_pts = || packets.ahead().iter().map(|ahead| ahead.packet.pts());
    let all_have_pts = packet_pts().all(|pts| pts.is_some());
    let may_be_misordered = fields::reorders_frames(&description.parameters)
        && all_have_pts
        && packet_pts().is_sorted();
    let trial = if may_be_misordered || counts_frames {
        decode_trial(packets, threads)?
    } else {
        Vec::new()
    };
    let stamping = if !all_have_pts {
        Stamping::Decoding
    } else if may_be_misordered && !trial.is_sorted_by_key(|frame| frame.stated) {
        Stamping::Misordered
    } else {
        Stamping::Presentation
    };

    // Packets that hold one field each would show twice the frame rate.
    let measures_frames =
        counts_frames && stamping != Stamping::Misordered && trial.len() >= MIN_TRIAL_FRAMES;
    let stamps = if measures_frames {
        trial.iter().filter_map(|frame| frame.guessed).collect()
    } else {
        packet_stamps(packets, stamping, hints)
    };
    let time_base = packets.time_base();
    let times: Vec<Time> = stamps.iter().map(|&stamp| time_base.time(stamp)).collect();
    let declared = [description.base_rate, description.average_rate];
    let declared: Vec<Rate> = declared.into_iter().flatten().collect();
    let usual = timing::usual_rate(&times, &declared);

    let rules = StampRules {
        stamping,
        frame_ticks: time_base.ticks(usual.rate.interval()).max(1),
        counts_frames,
    };
    log::debug!(
        "{}: {} stamps show {} frames a second (variable: {}); {rules:?}",
        packets.source().name(),
        times.len(),
        usual.rate,
        usual.is_variable
    );
    Ok(StampAnalysis { rules, usual })
}

/// The stamps that the packets read ahead will give to frames, in order and with none missing.
fn packet_stamps(packets: &Packets, stamping: Stamping, hints: StampHints) -> Vec<i64> {
    let shown = packets.ahead().iter().filter(|ahead| ahead.is_shown);
    let mut stamps: Vec<i64> = shown
        .filter_map(|ahead| stamping.stamp(&ahead.packet))
        .collect();
    stamps.sort_unstable();

    // Frames between the last few may be still to come, but none before the last decoding stamp.
    if !hints.is_whole_track
        && stamps.len() > MAX_UNTRIMMED_STAMPS
        && let Some(last) = packets.ahead().back()
        && let Some(last_dts) = last.packet.dts()
    {
        stamps.retain(|&stamp| stamp <= last_dts);
    }
    stamps
}

/// The stamps of a frame that was decoded on trial.
struct TrialFrame {
    /// Its packet's presentation stamp.
    stated: Option<i64>,
    /// FFmpeg's best guess at its true stamp.
    guessed: Option<i64>,
}

/// The first frames in the order in which they come out of a decoder, which is then thrown away.
fn decode_trial(packets: &Packets, threads: usize) -> Result<Vec<TrialFrame>> {
    let mut decoder = packets.open_decoder(threads, None)?;
    let mut frame = frame::Video::empty();
    let mut frames = Vec::new();
    let mut receive_frames = |decoder: &mut ffmpeg_next::decoder::Opened| {
        while decoder.receive_frame(&mut frame).is_ok() {
            frames.push(TrialFrame {
                stated: frame.pts(),
                guessed: frame.timestamp(),
            });
        }
    };

    // Errors are ignored here, because damage is reported when the track is decoded for real.
    for ahead in packets.ahead().iter().take(TRIAL_PACKETS) {
        let _ = decoder.send_packet(&ahead.packet);
        receive_frames(&mut decoder);
    }
    let _ = decoder.send_eof();
    receive_frames(&mut decoder);
    Ok(frames)
}
