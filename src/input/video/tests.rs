//! A reader of packets that come from memory, with no container anywhere.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ffmpeg_next::{Packet, Rational, codec, media, packet};

use super::decoder::Decoded;
use super::description::TrackDescription;
use super::packet_source::{
    InputSummary, PacketOpener, PacketSource, Reopening, SeekPosition, SourcePacket,
};
use super::{Reader, RtspTransport};
use crate::input::index::StampIndex;
use crate::input::{Hwaccel, InputInfo, Source};
use crate::{ErrorKind, Rate, Result, Size, Time};

/// More than a reader reads ahead, so that seeking has to ask the source.
const FRAME_COUNT: u8 = 200;
const SIDE: u32 = 16;
/// Stamps are milliseconds, and frames come at 25 a second from the fifth second on.
const FIRST_STAMP: i64 = 5000;
const FRAME_TICKS: i64 = 40;

fn stamp_of(number: u8) -> i64 {
    FIRST_STAMP + i64::from(number) * FRAME_TICKS
}

#[derive(Clone, Copy, PartialEq)]
enum Seeking {
    Works,
    Refused,
}

/// Grey PGM pictures, in each of which every pixel is the picture's number.
struct MemoryPictures {
    next_number: u8,
    seeking: Seeking,
}

impl PacketSource for MemoryPictures {
    fn description(&self) -> TrackDescription {
        let mut parameters = codec::Parameters::new();
        parameters.set_medium(media::Type::Video);
        parameters.set_id(codec::Id::PGM);
        TrackDescription::new(parameters, Rational::new(1, 1000))
    }

    fn summary(&self) -> InputSummary {
        InputSummary {
            container: "memory".to_owned(),
            tracks: Vec::new(),
            track: 0,
            sound: None,
            stated_duration: None,
        }
    }

    fn read(&mut self) -> Result<Option<SourcePacket>> {
        let number = self.next_number;
        if number >= FRAME_COUNT {
            return Ok(None);
        }
        self.next_number += 1;

        let mut picture = format!("P5 {SIDE} {SIDE} 255\n").into_bytes();
        picture.extend([number; (SIDE * SIDE) as usize]);
        let mut packet = Packet::copy(&picture);
        packet.set_pts(Some(stamp_of(number)));
        packet.set_dts(Some(stamp_of(number)));
        packet.set_flags(packet::Flags::KEY);
        Ok(Some(SourcePacket {
            packet,
            follows_damage: false,
        }))
    }

    fn seek(&mut self, target: SeekPosition) -> bool {
        let SeekPosition::Stamp(stamp) = target else {
            panic!("only a source whose clock may restart is asked for a byte");
        };
        if self.seeking == Seeking::Refused {
            return false;
        }
        self.next_number = u8::try_from((stamp - FIRST_STAMP) / FRAME_TICKS).unwrap();
        true
    }
}

struct Fixture {
    reader: Reader,
    info: InputInfo,
    /// How often the pictures have been opened.
    passes: Arc<AtomicUsize>,
}

fn open(reopening: Reopening, seeking: Seeking) -> Fixture {
    let source = Source {
        path: "pictures in memory".into(),
        track: None,
        rate: None,
        hwaccel: Hwaccel::None,
        device: 0,
        keeps_device_frames: false,
        transport: RtspTransport::Auto,
        trust: Default::default(),
        stop: Arc::default(),
        stands_for: None,
        live_sound: Default::default(),
        inspection: Default::default(),
        raw: None,
        corrections: Default::default(),
    };
    let passes = Arc::new(AtomicUsize::new(0));
    let counter = passes.clone();
    let opener = PacketOpener::new(&source, reopening, move |_| {
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(Box::new(MemoryPictures {
            next_number: 0,
            seeking,
        }))
    });

    let (reader, info) = Reader::from_packets(&opener, 1, 0).unwrap();
    Fixture {
        reader,
        info,
        passes,
    }
}

/// Checks the number and the stamp that a frame was given against the picture in it.
#[track_caller]
fn assert_is_frame(decoded: Option<Decoded>, number: u8) {
    let decoded = decoded.expect("there is a frame");
    let first_pixel = decoded.frame.planes().next().unwrap().data[0];
    assert_eq!(first_pixel, number);
    assert_eq!(decoded.number, u64::from(number));
    assert_eq!(decoded.stamp, stamp_of(number));
}

/// Seeks far forwards and then back, each time to just before the frame after the one wanted.
fn assert_seeks_exactly(reader: &mut Reader) {
    for number in [170, 30] {
        reader.seek(stamp_of(number + 1) - 1, || false).unwrap();
        assert_is_frame(reader.next().unwrap(), number);
        assert_is_frame(reader.next().unwrap(), number + 1);
    }
}

#[test]
fn packets_from_memory_are_described_and_decoded_in_order() {
    let Fixture {
        mut reader, info, ..
    } = open(Reopening::Cheap, Seeking::Works);

    assert_eq!(info.rate, Rate::new(25, 1).unwrap());
    assert_eq!(info.first_pts, Time::from_millis(FIRST_STAMP));
    let video = info.video.unwrap();
    assert_eq!(video.container, "memory");
    assert_eq!(video.format.size, Size::new(SIDE, SIDE));

    for number in 0..FRAME_COUNT {
        assert_is_frame(reader.next().unwrap(), number);
    }
    assert!(reader.next().unwrap().is_none());
    assert_eq!(reader.end(), stamp_of(FRAME_COUNT));
    assert_eq!(reader.damage().stretches(), 0);
}

#[test]
fn the_index_lists_the_stamps_of_packets_from_memory() {
    let index = open(Reopening::Cheap, Seeking::Works).reader.index.unwrap();

    let listed: Vec<i64> = index.stamps().unwrap().map(Result::unwrap).collect();
    let expected: Vec<i64> = (0..FRAME_COUNT).map(stamp_of).collect();
    assert_eq!(listed, expected);
}

#[test]
fn a_source_that_can_seek_is_not_read_again() {
    let mut fixture = open(Reopening::Cheap, Seeking::Works);

    assert_seeks_exactly(&mut fixture.reader);
    // One pass is the decoder's and one is the index's.
    assert_eq!(fixture.passes.load(Ordering::Relaxed), 2);
}

#[test]
fn a_source_that_cannot_seek_is_read_again_from_its_start() {
    let mut fixture = open(Reopening::Cheap, Seeking::Refused);

    assert_seeks_exactly(&mut fixture.reader);
    // Each of the two seeks has begun another pass.
    assert_eq!(fixture.passes.load(Ordering::Relaxed), 4);
}

#[test]
fn a_source_with_one_pass_goes_forwards_but_not_back() {
    let mut fixture = open(Reopening::Impossible, Seeking::Refused);
    assert!(fixture.reader.index.is_none());

    fixture.reader.seek(stamp_of(170), || false).unwrap();
    assert_is_frame(fixture.reader.next().unwrap(), 170);

    let error = fixture.reader.seek(stamp_of(30), || false).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Input);
    assert_eq!(fixture.passes.load(Ordering::Relaxed), 1);
}
