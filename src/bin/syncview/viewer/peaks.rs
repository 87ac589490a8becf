//! How loud each input is over time, for the waveforms in its lane.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use syncview::{Result, SoundTrack, Time};

use super::{EventSender, ViewerEvent};
use crate::names;

const SAMPLES_A_SECOND: u32 = 8000;
const PEAKS_A_SECOND: usize = 100;
/// The window is told of each this many new peaks, which are five minutes.
const PEAKS_A_REPORT: usize = 30_000;
/// Quiet sound is drawn larger, but nothing below this level is made to fill its lane.
const MIN_FULL_LEVEL: u8 = 48;

#[derive(Default)]
struct Levels {
    /// The square root of each hundredth of a second's highest sample, out of 255.
    peaks: Vec<u8>,
    highest: u8,
}

/// One input's peaks from its start on, as far as they have been read.
#[derive(Default)]
pub struct Peaks(Arc<Mutex<Levels>>);

impl Peaks {
    /// For each of some times since the input's start, the highest level in it, from 0 to 1.
    pub fn levels(&self, parts: impl Iterator<Item = Range<Time>>) -> Vec<f32> {
        let levels = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let full = f32::from(levels.highest.max(MIN_FULL_LEVEL));
        let index_of = |time: Time| (time.as_secs_f64() * PEAKS_A_SECOND as f64) as usize;
        let level_of = |part: Range<Time>| {
            let start = index_of(part.start);
            let end = index_of(part.end).max(start + 1).min(levels.peaks.len());
            let peaks = levels.peaks.get(start..end).unwrap_or_default();
            f32::from(peaks.iter().copied().fold(0, u8::max)) / full
        };
        parts.map(level_of).collect()
    }

    /// What [`read_all`] needs to fill these from a sound that runs for this `span`.
    pub fn request(&self, sound: SoundTrack, span: Range<Time>) -> PeakRequest {
        PeakRequest {
            levels: Arc::downgrade(&self.0),
            sound,
            span,
        }
    }
}

pub struct PeakRequest {
    /// Reading stops once nobody wants them any more.
    levels: Weak<Mutex<Levels>>,
    sound: SoundTrack,
    span: Range<Time>,
}

impl PeakRequest {
    fn read(&self, events: &EventSender) -> Result<()> {
        let mut reader = self.sound.open()?;
        reader.convert_to(SAMPLES_A_SECOND, 1)?;
        reader.seek(self.span.start)?;

        let seconds = (self.span.end - self.span.start).as_secs_f64();
        let count = (seconds * PEAKS_A_SECOND as f64).ceil() as usize;
        let mut samples = [0.0_f32; SAMPLES_A_SECOND as usize / PEAKS_A_SECOND];
        for done in 1..=count {
            reader.read(&mut samples)?;
            let highest = samples.iter().map(|it| it.abs()).fold(0.0, f32::max);
            let peak = (highest.sqrt() * f32::from(u8::MAX)) as u8;
            let Some(levels) = self.levels.upgrade() else {
                return Ok(());
            };
            let mut levels = levels.lock().unwrap_or_else(PoisonError::into_inner);
            levels.peaks.push(peak);
            levels.highest = levels.highest.max(peak);
            if done % PEAKS_A_REPORT == 0 || done == count {
                events.send(ViewerEvent::InputScanned);
            }
        }
        Ok(())
    }
}

/// Starts a thread that reads one sound after another.
pub fn read_all(requests: Vec<PeakRequest>, events: EventSender) -> Result<()> {
    super::spawn("peaks", move || {
        super::give_way_to_playing();
        for request in requests {
            // The user hears of this when the sound is played.
            if let Err(error) = request.read(&events) {
                log::debug!("a lane has no waveform: {}", names::worded(&error));
            }
        }
    })?;
    Ok(())
}
