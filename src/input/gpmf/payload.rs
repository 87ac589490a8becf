//! The streams in one payload, which holds about a second of all of them.
//!
//! A payload has devices (`DEVC`), and those have streams (`STRM`). Nothing deeper is entered, so
//! nesting costs nothing however deep it is.

use std::collections::HashMap;

use super::klv::{self, Item, Key, NESTED};

/// The most samples of one stream in one payload.
const MAX_SAMPLES: usize = 1 << 17;

/// Keys that describe a stream's samples, and so are never those themselves.
const PROPERTY_KEYS: &[&Key] = &[
    b"STNM", b"RMRK", b"SCAL", b"SIUN", b"UNIT", b"TYPE", b"TSMP", b"STMP", b"TIMO", b"EMPT",
    b"TICK", b"TOCK", b"TMPC", b"MTRX", b"ORIN", b"ORIO",
];

/// What a GPS stream states once a payload: its fix, precision and date. Each is offered as a
/// stream.
const GPS_STATUS_KEYS: &[&Key] = &[b"GPSF", b"GPSP", b"GPSU"];

/// What tells a stream from the others in a track.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct StreamId {
    pub device: Key,
    pub key: Key,
    /// How many streams before it in the payload have the same device and key.
    pub repeat: usize,
}

/// One payload's part of a stream.
pub(super) struct Chunk<'a> {
    pub id: StreamId,
    properties: Vec<Item<'a>>,
    /// At least one. If there are several, each holds what was found at one moment, such as faces.
    pub data: Vec<Item<'a>>,
}

impl<'a> Chunk<'a> {
    pub fn property(&self, key: &Key) -> Option<Item<'a>> {
        self.properties.iter().rfind(|it| it.key == *key).copied()
    }

    pub fn number(&self, key: &Key) -> Option<f64> {
        let number = self.property(key)?.numbers().next();
        number.filter(|number| number.is_finite())
    }

    pub fn text(&self, key: &Key) -> Option<String> {
        Some(klv::text(self.property(key)?.body))
    }

    pub fn row_count(&self) -> usize {
        self.data.iter().map(|item| samples(item).len()).sum()
    }

    /// The number of times at which it has samples.
    pub fn moment_count(&self) -> usize {
        match self.data.len() {
            1 => self.row_count(),
            count => count,
        }
    }

    /// Each sample's bytes, after the number of its moment.
    pub fn samples(&self) -> impl Iterator<Item = (usize, &'a [u8])> {
        let is_series = self.data.len() == 1;
        self.data.iter().enumerate().flat_map(move |(place, item)| {
            let numbered = samples(item).enumerate();
            numbered.map(move |(number, bytes)| (if is_series { number } else { place }, bytes))
        })
    }
}

fn samples<'a>(item: &Item<'a>) -> std::slice::Chunks<'a, u8> {
    // A text is written as so many samples of one character.
    let is_one_text = item.type_code == b'c' && item.sample_bytes == 1;
    let length = match is_one_text {
        true => item.sample_count,
        false => item.sample_bytes,
    };
    item.body.chunks(length.max(1))
}

/// The streams of all devices. `None` if the payload is damaged.
pub(super) fn chunks(payload: &[u8]) -> Option<Vec<Chunk<'_>>> {
    let mut chunks = Vec::new();
    for device in nests(&klv::items(payload)?, b"DEVC") {
        let items = klv::items(device.body)?;
        let id = items.iter().find(|item| item.key == *b"DVID");
        let id = id.and_then(|id| id.body.first_chunk().copied());
        for stream in nests(&items, b"STRM") {
            add_stream(
                &mut chunks,
                id.unwrap_or_default(),
                klv::items(stream.body)?,
            );
        }
    }

    let mut counts = HashMap::new();
    for chunk in &mut chunks {
        let count = counts.entry(chunk.id).or_insert(0);
        chunk.id.repeat = *count;
        *count += 1;
    }
    let is_plausible = |chunk: &Chunk<'_>| chunk.row_count() <= MAX_SAMPLES;
    chunks.iter().all(is_plausible).then_some(chunks)
}

fn nests<'a>(items: &[Item<'a>], key: &Key) -> impl Iterator<Item = Item<'a>> {
    let is_wanted = move |item: &Item<'_>| item.key == *key && item.type_code == NESTED;
    items.iter().copied().filter(is_wanted)
}

fn add_stream<'a>(chunks: &mut Vec<Chunk<'a>>, device: Key, items: Vec<Item<'a>>) {
    let Some(last) = items.iter().rfind(|it| !PROPERTY_KEYS.contains(&&it.key)) else {
        return;
    };
    let id_of = |key| StreamId {
        device,
        key,
        repeat: 0,
    };
    let key = last.key;
    let (data, properties): (Vec<_>, Vec<_>) = items.into_iter().partition(|it| it.key == key);

    let statuses = properties.iter();
    for status in statuses.filter(|item| GPS_STATUS_KEYS.contains(&&item.key)) {
        chunks.push(Chunk {
            id: id_of(status.key),
            properties: Vec::new(),
            data: vec![*status],
        });
    }
    chunks.push(Chunk {
        id: id_of(key),
        properties,
        data,
    });
}
