//! The histogram, the waveform and the pixel readout, without the window.

pub mod plots;
pub mod readout;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};
use syncview::Result;
use syncview::frame::{ColorModel, Range, VideoFormat, VideoFrame};

use super::{EventSender, ViewerEvent};

/// The most columns that a waveform has.
const STRIPS: usize = 512;
/// While playing, counting rests for this many times as long as it took, and at least for the
/// given time. That leaves the machine to the decoders.
const REST_PER_WORK: u32 = 3;
const MIN_REST: Duration = Duration::from_millis(66);

/// The letters of a picture's components, in their order.
fn component_names(model: ColorModel) -> [char; 4] {
    match model {
        ColorModel::Rgb => ['R', 'G', 'B', 'A'],
        _ => ['Y', 'U', 'V', 'A'],
    }
}

/// The values in one input's frame.
pub struct FrameCounts {
    pub input: usize,
    pub format: VideoFormat,
    /// As [`VideoFrame::value_counts`] gives them.
    components: Vec<Vec<[u32; 256]>>,
}

impl FrameCounts {
    fn of(input: usize, frame: &VideoFrame) -> Result<Self> {
        Ok(Self {
            input,
            format: *frame.format(),
            components: frame.value_counts(STRIPS)?,
        })
    }

    /// How many stored values there can be.
    pub fn value_count(&self) -> u32 {
        1 << self.format.pixels.bits()
    }

    /// The stored values of black and white.
    pub fn black_and_white(&self) -> [u32; 2] {
        match self.format.color.range {
            Range::Limited => [16, 235].map(|value| value << (self.format.pixels.bits() - 8)),
            Range::Full => [0, self.value_count() - 1],
        }
    }
}

struct CountRequest {
    /// Each with its input's number.
    frames: Vec<(usize, VideoFrame)>,
    is_playing: bool,
}

/// Keeps the counts up with the frames on show, on a thread that sleeps while no scope is.
pub struct ScopeCounter {
    requests: Sender<CountRequest>,
    /// The player's revision and the inputs that were last asked for.
    requested: Option<(u64, Vec<usize>)>,
    counts: Vec<FrameCounts>,
    /// Goes up whenever the counts change.
    revision: u64,
}

impl ScopeCounter {
    pub fn new(events: EventSender) -> Result<Self> {
        let (requests, receiver) = unbounded();
        super::spawn("scopes", move || count_frames(&receiver, &events))?;
        Ok(Self {
            requests,
            requested: None,
            counts: Vec::new(),
            revision: 0,
        })
    }

    pub fn counts_of(&self, input: usize) -> Option<&FrameCounts> {
        self.counts.iter().find(|counts| counts.input == input)
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Has the frames of a set counted, unless they have been. [`ViewerEvent::Counted`] answers.
    pub fn follow(&mut self, set: u64, frames: Vec<(usize, VideoFrame)>, is_playing: bool) {
        let wanted = Some((set, frames.iter().map(|(input, _)| *input).collect()));
        if wanted != self.requested {
            self.requested = wanted;
            // This cannot fail, since the thread only ends after `self` has been dropped.
            let _ = self.requests.send(CountRequest { frames, is_playing });
        }
    }

    /// Forgets the counts, so that a scope never opens on those of another frame.
    pub fn clear(&mut self) {
        self.requested = None;
        self.counts.clear();
    }

    pub fn take(&mut self, counts: Vec<FrameCounts>) {
        self.counts = counts;
        self.revision += 1;
    }
}

fn count_frames(requests: &Receiver<CountRequest>, events: &EventSender) {
    while let Ok(oldest) = requests.recv() {
        // Only the set on show matters.
        let CountRequest { frames, is_playing } = requests.try_iter().last().unwrap_or(oldest);
        log::trace!("counting the values of {} frames", frames.len());

        let started = Instant::now();
        let count = |(input, frame)| FrameCounts::of(input, &frame);
        let counts = frames.into_iter().map(count).collect();
        events.send(ViewerEvent::Counted(counts));
        if is_playing {
            std::thread::sleep(MIN_REST.max(REST_PER_WORK * started.elapsed()));
        }
    }
}
