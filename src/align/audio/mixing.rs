//! From all the channels of all a recording's sound tracks to one signal.
//!
//! The plain mean of the default track's channels nearly always does. But that track may be silent,
//! its channels may cancel, or the microphone may be on another track, or beside something louder.

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::SAMPLE_RATE;
use crate::align::signal::dot;
use crate::align::{MAX_DURATION, too_long};
use crate::input::Recording;
use crate::{ErrorKind, Result, Time};

/// Samples are limited to this many times full scale, so that none overflows a 16-bit float.
const MAX_SAMPLE: f32 = 100.0;
/// Keeps quiet sound out of the range where 16-bit floats lose digits.
const GAIN: f32 = 256.0;
/// The share of the sample before that is taken from each. That raises the treble, so that rumble
/// does not swamp it.
const PRE_EMPHASIS: f32 = 0.95;
/// The last bit of 16-bit sound, after the gain.
const SILENCE_LEVEL: f32 = GAIN / 32768.0;

/// Channels cancel if their sum has less than this share of the energy that they have apart.
const CANCELLING_SHARE: f64 = 0.5;
/// A channel that has less than this share of the loudest's energy may be drowned in a mix.
const DROWNED_SHARE: f64 = 0.25;

/// Sound at [`SAMPLE_RATE`] from a recording's first frame on, after [`GAIN`] and [`PRE_EMPHASIS`].
pub(super) struct Mix {
    pub samples: Vec<f16>,
    /// Whether the recording has sound that is not in this mix, or is drowned in it.
    pub leaves_out_sound: bool,
}

/// The channels of the first track that is not silent, as loud as they are. `None` if all are.
pub(super) fn first_track(recording: &Recording) -> Result<Option<Mix>> {
    let tracks = SoundTracks::of(recording)?;
    let mut first_error = None;
    for (rank, &track) in tracks.numbers.iter().enumerate() {
        let (mut samples, levels) = match tracks.read(track, None) {
            Ok(read) => read,
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(error) => {
                log::debug!("sound: passing over track {track}: {error}");
                first_error.get_or_insert(error);
                continue;
            }
        };
        if levels.audible().next().is_none() {
            log::debug!("{}: track {track} is silent", recording.source.name());
            continue;
        }

        if levels.cancel() {
            let weights = levels.without_cancelling(|_| 1.0 / levels.channel_count() as f64);
            log::debug!("sound: the channels cancel, so they are mixed as {weights:?}");
            (samples, _) = tracks.read(track, Some(&weights))?;
        }
        let has_later_tracks = rank + 1 < tracks.numbers.len();
        return Ok(Some(Mix {
            samples,
            leaves_out_sound: has_later_tracks || levels.are_uneven(),
        }));
    }
    first_error.map_or(Ok(None), Err)
}

/// Every channel of every track that can be read, each made as loud as the others.
pub(super) fn all_channels(recording: &Recording) -> Result<Mix> {
    let tracks = SoundTracks::of(recording)?;
    let mut sums = Vec::new();
    for &track in tracks.numbers {
        let samples = match tracks.read_levelled(track) {
            Ok(samples) => samples,
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(error) => {
                log::debug!("sound: leaving out track {track}: {error}");
                continue;
            }
        };
        sums.resize(sums.len().max(samples.len()), f16::ZERO);
        for (sum, sample) in sums.iter_mut().zip(samples) {
            *sum = (*sum + sample).clamp(f16::MIN, f16::MAX);
        }
    }
    Ok(Mix {
        samples: sums,
        leaves_out_sound: false,
    })
}

struct SoundTracks<'a> {
    recording: &'a Recording,
    /// With the default track first.
    numbers: &'a [usize],
    /// The timestamp at which each mix begins.
    origin: Time,
}

impl<'a> SoundTracks<'a> {
    fn of(recording: &'a Recording) -> Result<Self> {
        Ok(Self {
            recording,
            numbers: recording.sound.as_ref().map_or(&[], |sound| &sound.tracks),
            origin: recording.first_time()?,
        })
    }

    /// Mixes a track so that each channel that is not silent has a mean square of 1.
    fn read_levelled(&self, track: usize) -> Result<Vec<f16>> {
        let (_, levels) = self.read(track, None)?;
        if levels.audible().next().is_none() {
            return Ok(Vec::new());
        }
        let weights = levels.without_cancelling(|channel| levels.rms(channel).recip());
        log::debug!("sound: mixing the channels of track {track} as {weights:?}");
        Ok(self.read(track, Some(&weights))?.0)
    }

    /// Mixes a track's channels with these weights, or else takes their mean. Measures them too.
    fn read(&self, track: usize, weights: Option<&[f32]>) -> Result<(Vec<f16>, ChannelLevels)> {
        let max_start = MAX_DURATION.as_secs_f64() as i64 * SAMPLE_RATE as i64;
        let recording = self.recording;
        let mut decoder = recording.open_sound(track, self.origin, SAMPLE_RATE as u32)?;
        let channel_count = decoder.format().channels;
        let even_weights = vec![1.0 / channel_count as f32; channel_count];
        let weights = weights.unwrap_or(&even_weights);

        let mut samples = Vec::new();
        let mut levels = ChannelLevels::new(channel_count);
        let mut channels = vec![EmphasisedChannel::default(); channel_count];
        while let Some(decoded) = decoder.next_block()? {
            if decoded.start > max_start {
                return Err(too_long(&recording.source));
            }
            for (number, channel) in channels.iter_mut().enumerate() {
                channel.take(decoded.samples.iter().skip(number).step_by(channel_count));
            }
            levels.add(&channels);
            let block = weighted_sum(&channels, weights);

            // Sound from before the first frame is left out.
            let early_count = decoded.start.min(0).unsigned_abs() as usize;
            let block = &block[early_count.min(block.len())..];

            // Each block goes where its timestamp says, so a gap in the sound stays silent.
            let start = decoded.start.max(0) as usize;
            let end = start + block.len();
            samples.resize(samples.len().max(end), f16::ZERO);
            samples[start..end].convert_from_f32_slice(block);
        }
        Ok((samples, levels))
    }
}

/// The latest block of one channel, after the gain and the pre-emphasis.
#[derive(Clone, Default)]
struct EmphasisedChannel {
    block: Vec<f32>,
    /// The last sample so far, after the gain.
    previous: f32,
}

impl EmphasisedChannel {
    fn take<'a>(&mut self, samples: impl Iterator<Item = &'a f32>) {
        self.block.clear();
        for sample in samples {
            let amplified = if sample.is_finite() {
                sample.clamp(-MAX_SAMPLE, MAX_SAMPLE) * GAIN
            } else {
                0.0
            };
            self.block.push(amplified - PRE_EMPHASIS * self.previous);
            self.previous = amplified;
        }
    }
}

fn weighted_sum(channels: &[EmphasisedChannel], weights: &[f32]) -> Vec<f32> {
    let mut sums = vec![0.0; channels[0].block.len()];
    for (channel, weight) in channels.iter().zip(weights) {
        for (sum, sample) in sums.iter_mut().zip(&channel.block) {
            *sum += weight * sample;
        }
    }
    sums
}

/// How loud a track's channels are, and how they go with each other.
struct ChannelLevels {
    /// For each channel, the sums of its products with each channel up to itself.
    products: Vec<Vec<f64>>,
    is_audible: Vec<bool>,
    sample_count: usize,
}

impl ChannelLevels {
    fn new(channel_count: usize) -> Self {
        Self {
            products: (1..=channel_count).map(|count| vec![0.0; count]).collect(),
            is_audible: vec![false; channel_count],
            sample_count: 0,
        }
    }

    fn add(&mut self, channels: &[EmphasisedChannel]) {
        self.sample_count += channels[0].block.len();
        for (number, channel) in channels.iter().enumerate() {
            let is_audible = &mut self.is_audible[number];
            *is_audible = *is_audible || channel.block.iter().any(|it| it.abs() > SILENCE_LEVEL);
            for (sum, other) in self.products[number].iter_mut().zip(channels) {
                *sum += f64::from(dot(&channel.block, &other.block));
            }
        }
    }

    fn channel_count(&self) -> usize {
        self.products.len()
    }

    /// The channels that are not silent.
    fn audible(&self) -> impl Iterator<Item = usize> {
        (0..self.channel_count()).filter(|&channel| self.is_audible[channel])
    }

    fn energy(&self, channel: usize) -> f64 {
        self.products[channel][channel]
    }

    fn rms(&self, channel: usize) -> f64 {
        (self.energy(channel) / self.sample_count as f64).sqrt()
    }

    fn cancel(&self) -> bool {
        let apart: f64 = (0..self.channel_count()).map(|it| self.energy(it)).sum();
        // The square of a sum has each channel's own square once, and each other product twice.
        let together = 2.0 * self.products.iter().flatten().sum::<f64>() - apart;
        together < CANCELLING_SHARE * apart
    }

    fn are_uneven(&self) -> bool {
        let energies = || self.audible().map(|channel| self.energy(channel));
        let loudest = energies().fold(0.0, f64::max);
        energies().any(|energy| energy < DROWNED_SHARE * loudest)
    }

    /// A weight for each channel: of this size, and of the sign with which the channel adds to
    /// those before it. That of a silent channel is 0.
    fn without_cancelling(&self, size: impl Fn(usize) -> f64) -> Vec<f32> {
        let mut weights = vec![0.0; self.channel_count()];
        for channel in self.audible() {
            let earlier = self.products[channel].iter().zip(&weights);
            let with_earlier: f64 = earlier.map(|(product, weight)| product * weight).sum();
            weights[channel] = size(channel).copysign(with_earlier);
        }
        weights.into_iter().map(|weight| weight as f32).collect()
    }
}
