//! Which of a track's timestamps can be believed, judging by its first packets.

use ffmpeg_next::{Packet, frame};

use super::packets::Packets;
use crate::ffmpeg::fields;
use crate::input::timing::{self, UsualRate};
use crate::{Rate, Result, Time};

/// No codec shows a frame further than this from its place in the file.
pub(super) const MAX_FRAMES_REORDERED: i64 = 16;
/// How many packets are decoded to see what stamps their frames get.
const TRIAL_PACKETS: usize = 32;
/// With this many stamps or fewer, none can be spared from measuring the rate.
const MAX_UNTRIMMED_STAMPS: usize = 8;
/// A rate is steady if at least this share of the steps between stamps are about one frame long.
const MIN_STEADY_SHARE: f64 = 0.9;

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
    /// The rate, if the track keeps to it so well that a gap says how many frames are missing.
    pub steady_rate: Option<Rate>,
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

    // Where frames are reordered, true presentation stamps are out of order in the file. But a
    // track may allow reordering and not use it, so only decoding can tell.
    let packet_pts = || packets.ahead().iter().map(|ahead| ahead.packet.pts());
    let all_have_pts = have_presentation_stamps(packets);
    let may_be_misordered = fields::reorders_frames(&description.parameters)
        && all_have_pts
        && packet_pts().is_sorted();
    let trial = if may_be_misordered {
        decode_trial(packets, threads)?
    } else {
        Vec::new()
    };
    let stamping = if !all_have_pts {
        Stamping::Decoding
    } else if may_be_misordered && !trial.is_sorted() {
        Stamping::Misordered
    } else {
        Stamping::Presentation
    };

    let stamps = packet_stamps(packets, stamping, hints);
    let time_base = packets.time_base();
    let times: Vec<Time> = stamps.iter().map(|&stamp| time_base.time(stamp)).collect();
    // Of other containers, FFmpeg only works the rate out from the stamps, or makes it up.
    if packets.is_matroska() {
        let inspection = &packets.source().inspection;
        inspection.state_rate(description.average_rate);
    }
    let declared = [description.base_rate, description.average_rate];
    let declared: Vec<Rate> = declared.into_iter().flatten().collect();
    let usual = timing::usual_rate(&times, &declared);

    let rules = StampRules {
        stamping,
        frame_ticks: time_base.ticks(usual.rate.interval()).max(1),
        steady_rate: is_steady(&times, usual.rate).then_some(usual.rate),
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

/// Whether the packets read ahead all have a presentation stamp, if their frames are to be shown.
fn have_presentation_stamps(packets: &Packets) -> bool {
    let mut has_pts = packets.ahead().iter().map(|it| it.packet.pts().is_some());
    if has_pts.next() != Some(true) {
        return false;
    }
    // After a cut in an open group, some frames are stored after the first and belong before it.
    // Their stamps are negative, and FFmpeg reads those from Matroska as none.
    let mut has_pts = has_pts.peekable();
    if packets.is_matroska() {
        while has_pts.next_if_eq(&false).is_some() {
            if has_pts.peek().is_none() {
                return false;
            }
        }
    }
    has_pts.all(|has_pts| has_pts)
}

fn is_steady(times: &[Time], rate: Rate) -> bool {
    let is_one_frame = |pair: &&[Time]| {
        let frames = (pair[1] - pair[0]).as_secs_f64() * rate.as_f64();
        frames.round() == 1.0
    };
    let ordinary_steps = times.windows(2).filter(is_one_frame).count();
    ordinary_steps as f64 >= MIN_STEADY_SHARE * times.windows(2).len() as f64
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

/// The first frames' presentation stamps, in the order in which they come out of a decoder. That is
/// then thrown away.
fn decode_trial(packets: &Packets, threads: usize) -> Result<Vec<Option<i64>>> {
    let mut decoder = packets.open_decoder(threads, None)?;
    let mut frame = frame::Video::empty();
    let mut frames = Vec::new();
    let mut receive_frames = |decoder: &mut ffmpeg_next::decoder::Opened| {
        while decoder.receive_frame(&mut frame).is_ok() {
            frames.push(frame.pts());
        }
    };

    // Errors are ignored here, because damage is reported when the track is decoded for real.
    let present = packets.ahead().iter().filter(|it| it.packet.size() > 0);
    for ahead in present.take(TRIAL_PACKETS) {
        let _ = decoder.send_packet(&ahead.packet);
        receive_frames(&mut decoder);
    }
    let _ = decoder.send_eof();
    receive_frames(&mut decoder);
    Ok(frames)
}
