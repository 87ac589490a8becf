//! Keeps sound in step with the wall clock, although the device runs by a clock of its own.
//!
//! Nothing here reads a clock, so it is tested in simulated time.

use std::collections::VecDeque;

use syncview::Time;

use crate::viewer::player::PlaybackAnchor;

/// How much sound is decoded ahead of the timeline, and kept behind it.
const MARGIN_SECONDS: f64 = 0.5;
const LIVE_MARGIN_SECONDS: f64 = 0.08;
/// The longest delay of a device that sound is decoded ahead for.
const MAX_DEVICE_DELAY_SECONDS: f64 = 4.0;

/// Sound further out of step than this jumps to its place.
const JUMP_SECONDS: f64 = 0.02;
/// Sound closer than this is left alone. Between the two it is corrected a sample at a time.
const TOLERANCE_SECONDS: f64 = 0.002;
/// Such a correction skips or repeats one sample in this many.
const CORRECTION_INTERVAL: usize = 256;
/// Devices report their delay coarsely, so the lag is averaged over about this many reports.
const LAG_SMOOTHING: f64 = 4.0;

/// Decoded sound that waits for the device, and its place on the timeline.
///
/// An index is a time on the timeline, counted in samples of one channel.
pub struct PlaybackBuffer {
    sample_rate: f64,
    channel_count: usize,
    /// The channels are interleaved.
    samples: VecDeque<f32>,
    /// The index of the first of `samples`.
    first_index: i64,
    /// The index to play next. It is `None` until the device has asked for any.
    next_index: Option<i64>,
    /// How many samples the clock is ahead of `next_index`, smoothed.
    lag: f64,
    /// `None` for silence.
    anchor: Option<PlaybackAnchor>,
    /// Whether the sound is still arriving, so that little can be read ahead.
    pub is_live: bool,
}

impl PlaybackBuffer {
    pub fn new(sample_rate: u32, channel_count: usize) -> Self {
        Self {
            sample_rate: sample_rate.into(),
            channel_count,
            samples: VecDeque::new(),
            first_index: 0,
            next_index: None,
            lag: 0.0,
            anchor: None,
            is_live: false,
        }
    }

    /// Empties the buffer, to be filled with the sound from `position` on.
    pub fn restart(&mut self, anchor: PlaybackAnchor, position: Time) {
        self.samples.clear();
        self.first_index = (position.as_secs_f64() * self.sample_rate).round() as i64;
        self.next_index = None;
        self.lag = 0.0;
        self.anchor = Some(anchor);
    }

    /// Plays silence until the next restart.
    pub fn stop(&mut self) {
        self.anchor = None;
    }

    pub fn push(&mut self, samples: &[f32]) {
        self.samples.extend(samples);
    }

    /// Drops the sound that is well behind `position`.
    pub fn discard_old(&mut self, position: Time) {
        let oldest_wanted = self.index_at(position.as_secs_f64() - MARGIN_SECONDS);
        let old_count = (oldest_wanted - self.first_index).clamp(0, self.length());
        let old_samples = old_count as usize * self.channel_count;
        self.samples.drain(..old_samples);
        self.first_index += old_count;
    }

    /// Whether the buffer reaches well past `position`.
    pub fn has_enough(&self, position: Time) -> bool {
        let seconds = position.as_secs_f64();
        let heard_index = self.index_at(seconds);

        // A device with a long delay takes its samples that long before they are heard.
        let max_lead = self.index_at(seconds + MAX_DEVICE_DELAY_SECONDS) - heard_index;
        let device_lead = match self.next_index {
            Some(next_index) => (next_index - heard_index).clamp(0, max_lead),
            None => 0,
        };
        let margin = if self.is_live {
            LIVE_MARGIN_SECONDS
        } else {
            MARGIN_SECONDS
        };
        self.first_index + self.length() >= self.index_at(seconds + margin) + device_lead
    }

    /// Fills `output` with what should be heard from the wall time `heard_at` on. Sound that has
    /// not been decoded in time is left silent.
    pub fn play(&mut self, output: &mut [f32], heard_at: Time) {
        output.fill(0.0);
        let Some(anchor) = self.anchor else { return };

        let due_index = self.index_at(anchor.position_at(heard_at).as_secs_f64());
        let mut index = self.next_index.unwrap_or(due_index);
        self.lag += ((due_index - index) as f64 - self.lag) / LAG_SMOOTHING;
        if self.lag.abs() > JUMP_SECONDS * self.sample_rate {
            index = due_index;
            self.lag = 0.0;
        }
        let correction = if self.lag.abs() > TOLERANCE_SECONDS * self.sample_rate {
            self.lag.signum() as i64
        } else {
            0
        };

        for (written, channels) in output.chunks_mut(self.channel_count).enumerate() {
            self.copy_channels(index, channels);
            index += 1;
            if written % CORRECTION_INTERVAL == 0 {
                index += correction;
            }
        }
        self.next_index = Some(index);
    }

    /// Copies each channel's sample at `index`, if the buffer holds it.
    fn copy_channels(&self, index: i64, channels: &mut [f32]) {
        let Ok(offset) = usize::try_from(index - self.first_index) else {
            return;
        };
        let first = offset * self.channel_count;
        for (channel, sample) in channels.iter_mut().enumerate() {
            *sample = self.samples.get(first + channel).copied().unwrap_or(0.0);
        }
    }

    fn index_at(&self, seconds: f64) -> i64 {
        (seconds * self.sample_rate) as i64
    }

    /// How many samples of one channel the buffer holds.
    fn length(&self) -> i64 {
        (self.samples.len() / self.channel_count) as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE_RATE: u32 = 8000;
    /// The device asks for 20 ms at a time, 5000 times over.
    const BLOCK_LENGTH: usize = 160;
    const BLOCK_COUNT: usize = 5000;
    /// It misreports its delay by up to this much, either way.
    const JITTER_SECONDS: f64 = 0.005;
    const STALL_SECONDS: f64 = 0.3;
    /// The jitter, the tolerance, and a millisecond for corrections that are under way.
    const ALLOWED_ERROR_SECONDS: f64 = 0.008;

    const ANCHOR: PlaybackAnchor = PlaybackAnchor {
        wall: Time::from_millis(5000),
        position: Time::from_millis(1000),
    };

    #[derive(Debug)]
    struct SimulatedDevice {
        /// How many samples it really plays in a second of the wall clock.
        true_rate: f64,
        /// How long after it takes a block that block is heard.
        delay_seconds: f64,
        /// The block before which it stalls.
        stall_at: Option<usize>,
    }

    const PERFECT_DEVICE: SimulatedDevice = SimulatedDevice {
        true_rate: SAMPLE_RATE as f64,
        delay_seconds: 0.0,
        stall_at: None,
    };

    /// Does the sound thread's work, for a track in which each sample is its own index.
    fn refill(buffer: &mut PlaybackBuffer, position: Time) {
        buffer.discard_old(position);
        while !buffer.has_enough(position) {
            let index = buffer.first_index + buffer.length();
            buffer.push(&[index as f32]);
        }
    }

    /// Plays for 100 seconds, and checks that what is heard is always what the clock says.
    fn assert_stays_in_step(device: &SimulatedDevice) {
        let mut buffer = PlaybackBuffer::new(SAMPLE_RATE, 1);
        buffer.restart(ANCHOR, ANCHOR.position);
        let mut random = fastrand::Rng::with_seed(2);
        let mut output = [0.0; BLOCK_LENGTH];
        let mut now = ANCHOR.wall.as_secs_f64();

        for block in 0..BLOCK_COUNT {
            if device.stall_at == Some(block) {
                now += STALL_SECONDS;
            }
            refill(&mut buffer, ANCHOR.position_at(Time::from_secs_f64(now)));

            let heard_at = now + device.delay_seconds;
            let jitter = (2.0 * random.f64() - 1.0) * JITTER_SECONDS;
            buffer.play(&mut output, Time::from_secs_f64(heard_at + jitter));
            now += BLOCK_LENGTH as f64 / device.true_rate;

            // The first block is silent if it asks for sound from before the start, or from further
            // ahead than is decoded before the device's delay is known.
            if block == 0 {
                continue;
            }
            let heard = f64::from(output[0]) / f64::from(SAMPLE_RATE);
            let due = ANCHOR.position_at(Time::from_secs_f64(heard_at));
            let error = heard - due.as_secs_f64();
            assert!(
                error.abs() < ALLOWED_ERROR_SECONDS,
                "block {block} is {error} s out on {device:?}"
            );
        }

        let kept_seconds = buffer.length() as f64 / f64::from(SAMPLE_RATE);
        let needed_seconds = 2.0 * MARGIN_SECONDS + device.delay_seconds;
        assert!(kept_seconds < needed_seconds + 0.1, "{kept_seconds} s kept");
    }

    #[test]
    fn sound_stays_with_the_clock_through_jitter() {
        assert_stays_in_step(&PERFECT_DEVICE);
    }

    #[test]
    fn sound_stays_with_the_clock_on_a_fast_device() {
        assert_stays_in_step(&SimulatedDevice {
            true_rate: 8008.0,
            ..PERFECT_DEVICE
        });
    }

    #[test]
    fn sound_stays_with_the_clock_on_a_slow_device_and_through_an_underrun() {
        assert_stays_in_step(&SimulatedDevice {
            true_rate: 7992.0,
            stall_at: Some(1234),
            ..PERFECT_DEVICE
        });
    }

    #[test]
    fn sound_is_decoded_early_enough_for_a_device_with_a_long_delay() {
        assert_stays_in_step(&SimulatedDevice {
            delay_seconds: 2.0,
            ..PERFECT_DEVICE
        });
    }

    #[test]
    fn a_stopped_buffer_is_silent_and_a_restart_plays_from_the_new_place() {
        let mut buffer = PlaybackBuffer::new(SAMPLE_RATE, 1);
        let mut output = [0.0; 2];
        buffer.restart(ANCHOR, ANCHOR.position);
        refill(&mut buffer, ANCHOR.position);
        buffer.play(&mut output, ANCHOR.wall);
        assert_eq!(output, [8000.0, 8001.0]);

        buffer.stop();
        buffer.play(&mut output, ANCHOR.wall);
        assert_eq!(output, [0.0, 0.0]);

        let after_seek = PlaybackAnchor {
            wall: Time::from_millis(6000),
            position: Time::from_millis(30_000),
        };
        buffer.restart(after_seek, after_seek.position);
        refill(&mut buffer, after_seek.position);
        buffer.play(&mut output, after_seek.wall);
        assert_eq!(output, [240_000.0, 240_001.0]);
    }
}
