//! Stamping the packets of inputs that have no stamps, where FFmpeg makes up wrong ones.

use ffmpeg_next::{Packet, Rational, codec};

use super::container::Container;
use super::description::TrackDescription;
use super::lists::{FILE_DURATION, FILE_START, listed_number};
use super::packet_source::SeekPosition;
use crate::Rate;
use crate::ffmpeg::fields;

/// The time bases that FFmpeg gives to a raw stream, and to a picture.
const RAW_TIME_BASE: Rational = Rational(1, 1_200_000);
const PICTURE_TIME_BASE: Rational = Rational(1, 25);
/// A list's durations are microseconds, and this many make a tick of a picture.
const MICROSECOND: Rational = Rational(1, 1_000_000);
const PICTURE_MICROS: i64 = 40_000;

pub(super) enum Restamping {
    /// The demuxer's stamps stand.
    None,
    /// A raw stream for which a rate has been given. FFmpeg would prefer the one in the bitstream.
    ///
    /// Its packets lose their stamps, so that they are counted, at one tick a frame.
    Counted(Rate),
    /// An ffconcat list of pictures. FFmpeg would round their times to its rate for pictures, and
    /// version 5.1 overflows after one that has no duration.
    PictureList(ListClock),
}

impl Restamping {
    pub fn choose(container: &Container, track: usize) -> Self {
        let name = || container.source.name();
        let stream = container.stream(track);
        let parameters = stream.parameters();
        // JPEG states no rate, and seeks faster with the demuxer's stamps.
        if let Some(rate) = container.source.rate
            && stream.time_base() == RAW_TIME_BASE
            && parameters.id() != codec::Id::MJPEG
        {
            log::debug!("{}: its frames are counted, at {rate} a second", name());
            return Self::Counted(rate);
        }

        let is_like_picture = container.demuxer.streams().count() == 1
            && stream.time_base() == PICTURE_TIME_BASE
            && !fields::reorders_frames(&parameters);
        if container.is_list() && is_like_picture {
            log::debug!("{}: its pictures are timed by its durations", name());
            return Self::PictureList(ListClock::default());
        }
        Self::None
    }

    /// Makes a description of the demuxer's track one of the stamps that are given here.
    pub fn describe(&self, description: &mut TrackDescription) {
        match *self {
            Self::None => {}
            Self::Counted(rate) => {
                let [frames, seconds] = [rate.numerator(), rate.denominator()];
                description.time_base = Rational(seconds.cast_signed(), frames.cast_signed());
                description.base_rate = Some(rate);
                description.average_rate = Some(rate);
            }
            Self::PictureList(_) => description.time_base = MICROSECOND,
        }
    }

    pub fn apply(&mut self, packet: &mut Packet) {
        match self {
            Self::None => {}
            Self::Counted(_) => {
                packet.set_pts(None);
                packet.set_dts(None);
                packet.set_duration(0);
            }
            Self::PictureList(clock) => clock.stamp(packet),
        }
    }

    /// The place that the demuxer is to be asked for.
    pub fn for_demuxer(&self, target: SeekPosition) -> SeekPosition {
        match (self, target) {
            (Self::PictureList(_), SeekPosition::Stamp(micros)) => {
                SeekPosition::Stamp(micros / PICTURE_MICROS)
            }
            _ => target,
        }
    }

    /// To be called when the demuxer has moved.
    pub fn forget_position(&mut self) {
        if let Self::PictureList(clock) = self {
            *clock = ListClock::default();
        }
    }
}

/// Lays a list's files end to end. Its stamps are microseconds.
#[derive(Default)]
pub(super) struct ListClock {
    file: Option<ListedFile>,
}

#[derive(Clone, Copy)]
struct ListedFile {
    /// Where the demuxer has it begin. That tells it from the next, even if it is nonsense.
    stated_start: Option<i64>,
    /// The demuxer's stamps for its first packet and its latest.
    first_tick: i64,
    last_tick: i64,
    start: i64,
    end: i64,
}

impl ListClock {
    fn stamp(&mut self, packet: &mut Packet) {
        let stated_start = listed_number(packet, FILE_START);
        let tick = packet.dts().or(packet.pts()).unwrap_or(0);
        let mut file = match self.file {
            Some(file) if file.stated_start == stated_start && tick > file.last_tick => file,
            previous => {
                // The demuxer seeks only where all durations are known, so then it is right.
                let start = previous.map(|it| it.end).or(stated_start).unwrap_or(0);
                ListedFile {
                    stated_start,
                    first_tick: tick,
                    last_tick: tick,
                    start,
                    end: start,
                }
            }
        };

        let ticks_into_file = tick.saturating_sub(file.first_tick);
        let micros_into_file = ticks_into_file.saturating_mul(PICTURE_MICROS);
        let stamp = file.start.saturating_add(micros_into_file);
        file.last_tick = tick;
        file.end = match listed_number(packet, FILE_DURATION) {
            Some(duration) if duration > 0 => file.start.saturating_add(duration),
            _ => stamp.saturating_add(PICTURE_MICROS),
        };
        self.file = Some(file);

        packet.set_pts(Some(stamp));
        packet.set_dts(Some(stamp));
        packet.set_duration(file.end.saturating_sub(stamp).max(0));
    }
}
