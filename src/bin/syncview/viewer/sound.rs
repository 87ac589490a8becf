//! Plays one input's sound, following the same clock as the pictures.

use std::collections::VecDeque;
use std::error::Error;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{FromSample, SampleFormat, SizedSample};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, unbounded};
use syncview::{ClockMap, SoundReader, SoundTrack, Time};

use super::player::Anchor;

/// How much sound is decoded ahead, in seconds, and how often that is topped up.
const AHEAD: f64 = 0.5;
const TOP_UP: Duration = Duration::from_millis(20);
/// Sound this many seconds out of step jumps. Less than that is taken up a sample at a time.
const JUMP: f64 = 0.02;
const CLOSE_ENOUGH: f64 = 0.002;

/// What should be heard.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cue {
    pub input: usize,
    pub clock: ClockMap,
    pub anchor: Anchor,
}

enum Order {
    Play(Cue, SoundTrack),
    /// Silence, with the device kept open, as during a seek.
    Hush,
    /// Silence, with the device closed, so that it takes no CPU.
    Close,
}

pub struct Sound {
    orders: Sender<Order>,
    state: (Option<Cue>, bool),
}

impl Sound {
    /// Anchors' wall times count from `epoch`.
    pub fn new(epoch: Instant) -> syncview::Result<Self> {
        let (orders, received) = unbounded();
        super::spawn("sound", move || {
            if let Err(error) = serve(&received, epoch) {
                log::warn!("playing without sound: {error}");
            }
        })?;
        Ok(Self {
            orders,
            state: (None, false),
        })
    }

    /// `soon` says that silence is not expected to last.
    pub fn follow(&mut self, cue: Option<(Cue, &SoundTrack)>, soon: bool) {
        let state = (cue.map(|(cue, _)| cue), soon);
        if std::mem::replace(&mut self.state, state) != state {
            // A thread that has gone has said why.
            let _ = self.orders.send(match cue {
                Some((cue, track)) => Order::Play(cue, track.clone().with_clock(cue.clock)),
                None if soon => Order::Hush,
                None => Order::Close,
            });
        }
    }
}

/// The name of the device that sound goes to.
pub fn device_name() -> Result<String, Box<dyn Error>> {
    Ok(default_device()?.0.description()?.name().to_owned())
}

fn default_device() -> Result<(cpal::Device, cpal::SupportedStreamConfig), Box<dyn Error>> {
    // ALSA prints a page of its own on stderr when there is no device.
    #[cfg(target_os = "linux")]
    let _quiet = alsa::Output::local_error_handler();
    let device = cpal::default_host()
        .default_output_device()
        .ok_or("there is no sound device")?;
    let config = device
        .default_output_config()
        .or(Err("no sound device can be opened"))?;
    Ok((device, config))
}

/// Decoded sound waiting for the device, and its place on the timeline. Positions are in samples of one channel.
#[derive(Default)]
struct Tape {
    samples: VecDeque<f32>,
    /// The position of the first of `samples`.
    start: i64,
    /// The position to play next; `None` until the device has asked.
    head: Option<i64>,
    /// How far the clock is ahead of the head, smoothed, since devices report their delay coarsely.
    lag: f64,
    anchor: Option<Anchor>,
}

impl Tape {
    /// Fills a buffer that will be heard at wall time `heard`.
    fn play(&mut self, out: &mut [f32], heard: Time, rate: f64, channels: usize) {
        out.fill(0.0);
        let Some(anchor) = self.anchor else { return };
        let due = ((anchor.position + heard - anchor.wall).as_secs_f64() * rate) as i64;
        let mut head = self.head.unwrap_or(due);
        self.lag += ((due - head) as f64 - self.lag) / 4.0;
        if self.lag.abs() > JUMP * rate {
            (head, self.lag) = (due, 0.0);
        }
        let slip = if self.lag.abs() > CLOSE_ENOUGH * rate {
            self.lag.signum() as i64
        } else {
            0
        };
        for (n, sample) in out.chunks_mut(channels).enumerate() {
            if let Ok(place) = usize::try_from(head - self.start) {
                sample
                    .iter_mut()
                    .zip(place * channels..)
                    .for_each(|(out, at)| *out = self.samples.get(at).copied().unwrap_or(0.0));
            }
            head += 1 + if n % 256 == 0 { slip } else { 0 };
        }
        self.head = Some(head);
    }
}

struct Output {
    _stream: cpal::Stream,
    tape: Arc<Mutex<Tape>>,
    rate: u32,
    channels: usize,
}

fn lock(tape: &Mutex<Tape>) -> MutexGuard<'_, Tape> {
    tape.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Output {
    fn open(epoch: Instant) -> Result<Self, Box<dyn Error>> {
        let (device, config) = default_device()?;
        let build = match config.sample_format() {
            SampleFormat::I16 => Self::build::<i16>,
            SampleFormat::I32 => Self::build::<i32>,
            SampleFormat::U16 => Self::build::<u16>,
            _ => Self::build::<f32>,
        };
        build(&device, config.config(), epoch)
    }

    fn build<S: SizedSample + FromSample<f32>>(
        device: &cpal::Device,
        config: cpal::StreamConfig,
        epoch: Instant,
    ) -> Result<Self, Box<dyn Error>> {
        let (rate, channels, tape) = (
            config.sample_rate,
            usize::from(config.channels),
            Arc::<Mutex<Tape>>::default(),
        );
        let (shared, mut floats) = (tape.clone(), Vec::new());
        let fill = move |out: &mut [S], info: &cpal::OutputCallbackInfo| {
            let delay = info
                .timestamp()
                .playback
                .saturating_duration_since(info.timestamp().callback);
            floats.resize(out.len(), 0.0);
            lock(&shared).play(
                &mut floats,
                super::wall(epoch.elapsed() + delay),
                rate.into(),
                channels,
            );
            out.iter_mut()
                .zip(&floats)
                .for_each(|(out, &sample)| *out = S::from_sample(sample));
        };
        // After an underrun the tape finds its place again by itself.
        let stream = device.build_output_stream(config, fill, drop, None)?;
        stream.play()?;
        Ok(Self {
            _stream: stream,
            tape,
            rate,
            channels,
        })
    }

    /// Decodes until the tape reaches well past `position` on the timeline, and drops what is well behind it.
    fn top_up(&self, reader: &mut SoundReader, position: Time) -> syncview::Result<()> {
        let at = |seconds: f64| ((position.as_secs_f64() + seconds) * f64::from(self.rate)) as i64;
        let mut block = vec![0.0; 1024 * self.channels];
        loop {
            let mut tape = lock(&self.tape);
            let stale =
                (at(-AHEAD) - tape.start).clamp(0, (tape.samples.len() / self.channels) as i64);
            tape.samples.drain(..stale as usize * self.channels);
            tape.start += stale;
            let lead = tape
                .head
                .map_or(0, |head| (head - at(0.0)).clamp(0, at(4.0) - at(0.0)));
            if tape.start + (tape.samples.len() / self.channels) as i64 >= at(AHEAD) + lead {
                return Ok(());
            }
            drop(tape);
            reader.read(&mut block)?;
            lock(&self.tape).samples.extend(&block);
        }
    }
}

fn serve(orders: &Receiver<Order>, epoch: Instant) -> Result<(), Box<dyn Error>> {
    let mut output: Option<Output> = None;
    let mut playing: Option<(Anchor, SoundReader)> = None;
    let position = |anchor: Anchor| anchor.position + super::wall(epoch.elapsed()) - anchor.wall;
    loop {
        let order = if playing.is_some() {
            orders.recv_timeout(TOP_UP)
        } else {
            orders.recv().map_err(Into::into)
        };
        let outcome = match order.map(|order| orders.try_iter().last().unwrap_or(order)) {
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Err(RecvTimeoutError::Timeout) => Ok(()),
            Ok(Order::Close) => {
                (output, playing) = (None, None);
                Ok(())
            }
            Ok(Order::Hush) => {
                playing = None;
                output
                    .iter()
                    .for_each(|output| lock(&output.tape).anchor = None);
                Ok(())
            }
            Ok(Order::Play(Cue { anchor, .. }, track)) => {
                let output = match &mut output {
                    Some(output) => output,
                    None => output.insert(Output::open(epoch)?),
                };
                let from = position(anchor);
                let start = (from.as_secs_f64() * f64::from(output.rate)).round() as i64;
                *lock(&output.tape) = Tape {
                    start,
                    anchor: Some(anchor),
                    ..Tape::default()
                };
                playing = None;
                track.open().and_then(|mut reader| {
                    reader.convert_to(output.rate, output.channels)?;
                    reader.seek(from).map(|()| playing = Some((anchor, reader)))
                })
            }
        };
        let topped_up = || match output.as_ref().zip(playing.as_mut()) {
            Some((output, (anchor, reader))) => output.top_up(reader, position(*anchor)),
            None => Ok(()),
        };
        if let Err(error) = outcome.and_then(|()| { topped_up }()) {
            log::warn!("{error}; its sound is left out");
            playing = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each sample is its own position. Returns how far the sound ever is from the clock, in seconds.
    fn worst_error(device_rate: f64, stall_at: usize) -> f64 {
        const RATE: f64 = 8000.0;
        let anchor = Anchor {
            wall: Time::from_millis(5000),
            position: Time::from_millis(1000),
        };
        let samples = (0..1_000_000).map(|position| position as f32).collect();
        let mut tape = Tape {
            samples,
            anchor: Some(anchor),
            ..Tape::default()
        };
        let (mut rng, mut out, mut wall, mut worst) =
            (fastrand::Rng::with_seed(2), [0.0; 160], 5.0, 0.0_f64);
        for block in 0..5000 {
            wall += if block == stall_at { 0.3 } else { 0.0 };
            let reported = wall + (rng.f64() - 0.5) * 0.01;
            tape.play(&mut out, Time::from_secs_f64(reported), RATE, 1);
            worst = worst.max((f64::from(out[0]) / RATE - (wall - 4.0)).abs());
            wall += out.len() as f64 / device_rate;
        }
        worst
    }

    #[test]
    fn sound_stays_with_the_clock_through_drift_jitter_and_an_underrun() {
        for (device_rate, stall_at) in [(8000.0, usize::MAX), (8008.0, usize::MAX), (7992.0, 1234)]
        {
            let error = worst_error(device_rate, stall_at);
            assert!(error < 0.008, "{error} s off at {device_rate} Hz");
        }
    }
}
