//! The sound device.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{FromSample, SampleFormat, SizedSample};
use syncview::{Result, SoundReader, Time};

use super::buffer::PlaybackBuffer;
use crate::viewer::WallClock;

/// How many samples of each channel are decoded at a time.
const BLOCK_LENGTH: usize = 1024;

/// Why no sound can be played.
pub type DeviceError = Box<dyn std::error::Error>;

/// The name of the device that sound goes to.
pub fn device_name() -> Result<String, DeviceError> {
    let (device, _) = default_device()?;
    Ok(device.description()?.name().to_owned())
}

fn default_device() -> Result<(cpal::Device, cpal::SupportedStreamConfig), DeviceError> {
    // Without this handler, ALSA prints a page of its own on stderr when there is no device.
    #[cfg(target_os = "linux")]
    let _quiet = alsa::Output::local_error_handler();

    let device = cpal::default_host()
        .default_output_device()
        .ok_or("there is no sound device")?;
    let config = device.default_output_config().map_err(|error| {
        log::debug!("the default sound device has no usable format: {error}");
        "no sound device can be opened"
    })?;
    Ok((device, config))
}

/// The open device, which plays from a buffer until this is dropped.
pub struct SoundOutput {
    _stream: cpal::Stream,
    buffer: Arc<Mutex<PlaybackBuffer>>,
    pub sample_rate: u32,
    pub channel_count: usize,
}

impl SoundOutput {
    pub fn open(clock: WallClock) -> Result<Self, DeviceError> {
        let (device, config) = default_device()?;
        log::debug!("opening the default sound device with {config:?}");

        let open_as = match config.sample_format() {
            SampleFormat::I16 => Self::open_as::<i16>,
            SampleFormat::I32 => Self::open_as::<i32>,
            SampleFormat::U16 => Self::open_as::<u16>,
            _ => Self::open_as::<f32>,
        };
        open_as(&device, config.config(), clock)
    }

    fn open_as<S: SizedSample + FromSample<f32>>(
        device: &cpal::Device,
        config: cpal::StreamConfig,
        clock: WallClock,
    ) -> Result<Self, DeviceError> {
        let sample_rate = config.sample_rate;
        let channel_count = usize::from(config.channels);
        let buffer = Arc::new(Mutex::new(PlaybackBuffer::new(sample_rate, channel_count)));

        let shared_buffer = buffer.clone();
        let mut floats = Vec::new();
        let fill = move |output: &mut [S], info: &cpal::OutputCallbackInfo| {
            // What is written here is heard only after what the device holds already.
            let times = info.timestamp();
            let device_delay = times.playback.saturating_duration_since(times.callback);

            floats.resize(output.len(), 0.0);
            lock(&shared_buffer).play(&mut floats, clock.after(device_delay));
            for (sample, &float) in output.iter_mut().zip(&floats) {
                *sample = S::from_sample(float);
            }
        };
        // After an underrun the buffer finds its place again by itself.
        let on_error = |error| log::trace!("the sound device reports: {error}");

        let stream = device.build_output_stream(config, fill, on_error, None)?;
        stream.play()?;
        Ok(Self {
            _stream: stream,
            buffer,
            sample_rate,
            channel_count,
        })
    }

    pub fn buffer(&self) -> MutexGuard<'_, PlaybackBuffer> {
        lock(&self.buffer)
    }

    /// Decodes until the buffer reaches well past `position` on the timeline.
    pub fn refill(&self, reader: &mut SoundReader, position: Time) -> Result<()> {
        let mut block = vec![0.0; BLOCK_LENGTH * self.channel_count];
        loop {
            let mut buffer = self.buffer();
            buffer.discard_old(position);
            if buffer.has_enough(position) {
                return Ok(());
            }

            // The device's thread must never wait for the decoder.
            drop(buffer);
            reader.read(&mut block)?;
            self.buffer().push(&block);
        }
    }
}

fn lock(buffer: &Mutex<PlaybackBuffer>) -> MutexGuard<'_, PlaybackBuffer> {
    buffer.lock().unwrap_or_else(PoisonError::into_inner)
}
