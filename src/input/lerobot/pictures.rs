//! A camera whose pictures are inside the rows.

use std::path::PathBuf;

use ffmpeg_next::{Packet, Rational, codec, media, packet};

use super::episodes::EpisodeRows;
use super::info::{Info, path_within};
use crate::input::deadline::Deadline;
use crate::input::kind::{Kind, OpenOptions, Opened};
use crate::input::table::parquet::{Cursor, Value};
use crate::input::video::description::TrackDescription;
use crate::input::video::kind::open_packets;
use crate::input::video::packet_source::{
    InputSummary, PacketOpener, PacketSource, Reopening, SeekPosition, SourcePacket,
};
use crate::input::{Source, Track, TrackKind};
use crate::{Rate, Result};

/// What each format of pictures begins with.
const SIGNATURES: [(&[u8], codec::Id); 6] = [
    (b"\x89PNG", codec::Id::PNG),
    (b"\xff\xd8", codec::Id::MJPEG),
    (b"II*\0", codec::Id::TIFF),
    (b"MM\0*", codec::Id::TIFF),
    (b"RIFF", codec::Id::WEBP),
    (b"BM", codec::Id::BMP),
];

#[derive(Clone)]
pub(super) struct Pictures {
    source: Source,
    root: PathBuf,
    rows: EpisodeRows,
    rate: Rate,
    /// The column of the pictures, and that of the files which hold those that are not there.
    leaves: Vec<usize>,
}

impl Pictures {
    pub fn new(source: Source, info: &Info, rows: EpisodeRows, key: &str) -> Self {
        let names = ["", ".bytes", ".path"].map(|field| format!("{key}{field}"));
        Self {
            source,
            root: info.root.clone(),
            leaves: names.iter().filter_map(|it| rows.file.leaf(it)).collect(),
            rows,
            rate: info.rate,
        }
    }

    fn cursors_from(&self, number: u64) -> Vec<Cursor> {
        let row = self.rows.range.start + number;
        let cursor = |&leaf: &usize| Cursor::new(&self.rows.file, leaf, row);
        self.leaves.iter().map(cursor).collect()
    }

    /// The encoded picture in the next row. It is empty if the row has none.
    fn next_picture(&self, cursors: &mut [Cursor]) -> Result<Vec<u8>> {
        let mut picture = Vec::new();
        for cursor in cursors {
            match cursor.next_value()? {
                Some(Value::Binary(bytes)) => picture = bytes.data().to_vec(),
                Some(Value::Text(name)) if picture.is_empty() => {
                    let path = path_within(&name).map(|path| self.root.join(path));
                    let path = path.filter(|path| path.is_file());
                    let bytes = path.and_then(|path| std::fs::read(path).ok());
                    let cause = || format!("its picture {name} is not in the dataset; fetch it");
                    picture = bytes.ok_or_else(|| self.source.error(cause()))?;
                }
                _ => {}
            }
        }
        Ok(picture)
    }
}

impl Kind for Pictures {
    fn decodes(&self) -> bool {
        true
    }

    fn open(self: Box<Self>, options: OpenOptions, _: Deadline<'_>) -> Result<Opened> {
        let first = self.next_picture(&mut self.cursors_from(0))?;
        let Some(&(_, codec)) = SIGNATURES.iter().find(|it| first.starts_with(it.0)) else {
            let cause = "its first row has no picture in PNG, JPEG, TIFF, WebP or BMP";
            return Err(self.source.error(cause));
        };
        log::debug!("{}: its rows hold {codec:?} pictures", self.source.name());
        let source = self.source.clone();
        let opener = PacketOpener::new(&source, Reopening::Cheap, move |_| {
            Ok(Box::new(PicturePackets {
                cursors: self.cursors_from(0),
                pictures: (*self).clone(),
                codec,
                next: 0,
            }))
        });
        open_packets(&opener, None, None, options)
    }
}

/// Its stamps count the rows.
struct PicturePackets {
    pictures: Pictures,
    codec: codec::Id,
    cursors: Vec<Cursor>,
    next: u64,
}

impl PacketSource for PicturePackets {
    fn description(&self) -> TrackDescription {
        let mut parameters = codec::Parameters::new();
        parameters.set_medium(media::Type::Video);
        parameters.set_id(self.codec);
        let rate = self.pictures.rate;
        let tick = Rational::new(rate.denominator() as i32, rate.numerator() as i32);
        TrackDescription::new(parameters, tick)
    }

    fn summary(&self) -> InputSummary {
        let track = Track {
            kind: TrackKind::Video,
            codec: self.codec.name().to_owned(),
        };
        let count = self.pictures.rows.count() as i64;
        InputSummary {
            container: "parquet".to_owned(),
            tracks: vec![track],
            track: 0,
            sound: None,
            stated_duration: Some(self.pictures.rate.time_of(count)),
        }
    }

    fn read(&mut self) -> Result<Option<SourcePacket>> {
        if self.next >= self.pictures.rows.count() {
            return Ok(None);
        }
        let picture = self.pictures.next_picture(&mut self.cursors)?;
        let mut packet = match picture.is_empty() {
            true => Packet::empty(),
            false => Packet::copy(&picture),
        };
        packet.set_pts(Some(self.next as i64));
        packet.set_dts(Some(self.next as i64));
        packet.set_duration(1);
        packet.set_flags(packet::Flags::KEY);
        self.next += 1;
        let follows_damage = false;
        Ok(Some(SourcePacket {
            packet,
            follows_damage,
        }))
    }

    fn seek(&mut self, target: SeekPosition) -> bool {
        let SeekPosition::Stamp(stamp) = target else {
            return false;
        };
        self.next = self.pictures.rows.count().min(stamp.max(0) as u64);
        self.cursors = self.pictures.cursors_from(self.next);
        true
    }
}
