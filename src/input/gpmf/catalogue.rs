//! The streams that a track has, found by going through it once.

use std::collections::HashMap;

use super::klv::{self, Key};
use super::layout::Layout;
use super::payload::{self, Chunk, StreamId};
use super::timing::{self, Batch, Spacing};
use super::track::{Payload, Payloads};
use crate::Result;
use crate::input::{Source, StreamInfo, StreamKind};

/// A camera on a drone has about twenty.
const MAX_STREAMS: usize = 1024;

/// Streams with a sample for each frame, whose first stamp is thus that of the first frame.
const PER_FRAME_KEYS: &[&Key] = &[b"SHUT", b"CORI"];

pub(super) struct Stream {
    pub id: StreamId,
    pub info: StreamInfo,
    pub columns: Vec<String>,
    pub labels: Vec<String>,
    batches: Vec<Batch>,
}

#[derive(Default)]
pub(super) struct Catalogue {
    /// In the order in which they first appear.
    pub streams: Vec<Stream>,
    places: HashMap<StreamId, usize>,
    /// The payloads that were left out, in whole or in part.
    pub damaged_count: usize,
}

impl Catalogue {
    pub fn read(source: &Source, track_id: u32) -> Result<Self> {
        let mut payloads = Payloads::open(source, track_id)?;
        let mut catalogue = Self::default();
        while let Some(payload) = payloads.next()? {
            let chunks = payload::chunks(payload.bytes());
            let mut is_whole = chunks.is_some();
            for chunk in chunks.iter().flatten() {
                is_whole &= catalogue.add(&payload, chunk);
            }
            catalogue.damaged_count += usize::from(!is_whole);
        }
        let count = catalogue.streams.len();
        log::debug!("{}: its telemetry has {count} streams", source.name());
        Ok(catalogue)
    }

    /// Returns whether the chunk fits with what came before it.
    fn add(&mut self, payload: &Payload, chunk: &Chunk<'_>) -> bool {
        let Some(stream) = self.stream_for(chunk) else {
            return false;
        };
        let layout = Layout::of(chunk);
        // Until there are samples, their form need not be stated.
        if stream.info.count == 0
            && let Some(layout) = &layout
        {
            stream.info.kind = StreamKind::Table;
            stream.columns = layout.columns.clone();
            stream.labels = layout.labels.clone();
        }
        if chunk.row_count() == 0 {
            return true;
        }
        let fits = |it: Layout| it.columns == stream.columns && it.labels == stream.labels;
        if stream.info.kind == StreamKind::Table && !layout.is_some_and(fits) {
            return false;
        }

        stream.info.count += chunk.row_count() as u64;
        stream.batches.push(Batch {
            payload: payload.number,
            start_secs: payload.start_secs,
            length_secs: payload.length_secs,
            count: chunk.moment_count(),
            total: chunk.number(b"TSMP"),
            stamp_secs: chunk.number(b"STMP").map(|micros| micros / 1e6),
        });
        true
    }

    /// The stream that a chunk is part of. It is added if it is new, and there is room.
    fn stream_for(&mut self, chunk: &Chunk<'_>) -> Option<&mut Stream> {
        if let Some(&place) = self.places.get(&chunk.id) {
            return self.streams.get_mut(place);
        }
        if self.streams.len() == MAX_STREAMS {
            return None;
        }

        let key = klv::text(&chunk.id.key);
        let namesakes = self.streams.iter().filter(|it| it.id.key == chunk.id.key);
        let name = match namesakes.count() {
            0 => key.trim().to_owned(),
            earlier => format!("{}:{}", key.trim(), earlier + 1),
        };
        let title = chunk.text(b"STNM").unwrap_or(key);
        self.places.insert(chunk.id, self.streams.len());
        self.streams.push(Stream {
            id: chunk.id,
            info: StreamInfo {
                name,
                kind: StreamKind::Other,
                type_name: format!("GPMF {}", title.replace(char::is_control, " ")),
                count: 0,
                log_delay: None,
            },
            columns: Vec::new(),
            labels: Vec::new(),
            batches: Vec::new(),
        });
        self.streams.last_mut()
    }

    /// The times of a stream's samples, for each payload that has some.
    pub fn spacings(&self, stream: &Stream) -> Vec<Spacing> {
        timing::spacings(&stream.batches, self.clock_lead_secs(stream.id.device))
    }

    /// How much more a device's own clock reads than the video's.
    fn clock_lead_secs(&self, device: Key) -> Option<f64> {
        let lead_of = |stream: &Stream| {
            let first = stream.batches.first()?;
            Some(first.stamp_secs? - first.start_secs)
        };
        let streams = || self.streams.iter().filter(|it| it.id.device == device);
        let mut per_frame = streams().filter(|it| PER_FRAME_KEYS.contains(&&it.id.key));
        let of_earliest = || streams().filter_map(lead_of).reduce(f64::min);
        per_frame.find_map(lead_of).or_else(of_earliest)
    }
}
