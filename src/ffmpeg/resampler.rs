//! Converting decoded sound to interleaved floats, with swresample.

use std::ptr;

use ffmpeg_next::frame;

use super::{AvError, check, ffi, fields};

/// swresample takes whole rates, which are too coarse for a drift of a few parts in a million. Only
/// their ratio matters, so with a drift both are multiplied by this.
const DRIFT_RATE_SCALE: f64 = 200.0;

/// The sound that a [`SoundResampler`] is to make.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct ResampleTo {
    pub rate: u32,
    pub channels: usize,
    /// How many times longer the sound becomes.
    pub stretch: f64,
}

/// Everything that a context is set up for.
#[derive(Debug, Clone, Copy, PartialEq)]
struct SoundConversion {
    sample_format: i32,
    rate: i32,
    channels: i32,
    to: ResampleTo,
}

/// Converts one track's frames in order, following any change of their format.
pub(crate) struct SoundResampler {
    /// Null until the first frame.
    context: *mut ffi::SwrContext,
    prepared_for: Option<SoundConversion>,
}

// SAFETY: the context is owned, and tied to no thread.
unsafe impl Send for SoundResampler {}

impl SoundResampler {
    pub fn new() -> Self {
        Self {
            context: ptr::null_mut(),
            prepared_for: None,
        }
    }

    /// Forgets the samples that it holds back for its filter, as is needed after a seek.
    pub fn reset(&mut self) {
        self.prepared_for = None;
    }

    /// The samples that this frame makes available, with their channels interleaved.
    pub fn convert(&mut self, frame: &frame::Audio, to: ResampleTo) -> Result<Vec<f32>, AvError> {
        let frame = fields::of_frame(frame);
        let conversion = SoundConversion {
            sample_format: frame.format,
            rate: frame.sample_rate,
            channels: frame.ch_layout.nb_channels,
            to,
        };
        if self.prepared_for != Some(conversion) {
            log::debug!(
                "converting sound of {} channels at {} Hz to {} channels at {} Hz",
                conversion.channels,
                conversion.rate,
                to.channels,
                to.rate
            );
            // A failure leaves the context fit for neither the old format nor the new.
            self.prepared_for = None;
            self.prepare(frame, to)?;
            self.prepared_for = Some(conversion);
        }

        // SAFETY: the context has been prepared.
        let capacity = unsafe { ffi::swr_get_out_samples(self.context, frame.nb_samples) }.max(0);
        let mut samples = vec![0.0_f32; capacity as usize * to.channels];
        let mut output = samples.as_mut_ptr().cast::<u8>();
        // SAFETY: the context is prepared for this frame's format, and for as many channels as the
        // output has room for.
        let converted = unsafe {
            ffi::swr_convert(
                self.context,
                &raw mut output,
                capacity,
                frame.extended_data.cast(),
                frame.nb_samples,
            )
        };
        check(converted)?;

        samples.truncate(converted as usize * to.channels);
        Ok(samples)
    }

    fn prepare(&mut self, frame: &ffi::AVFrame, to: ResampleTo) -> Result<(), AvError> {
        let mut to_layout = default_layout(to.channels as i32);
        let mut from_layout = match frame.ch_layout.order {
            ffi::AVChannelOrder::AV_CHANNEL_ORDER_NATIVE => frame.ch_layout,
            _ => default_layout(frame.ch_layout.nb_channels),
        };

        let has_drift = to.stretch != 1.0;
        let scale = if has_drift { DRIFT_RATE_SCALE } else { 1.0 };
        let to_rate = (f64::from(to.rate) * scale) as i32;
        let from_rate = (f64::from(frame.sample_rate) * scale / to.stretch).round() as i32;

        // SAFETY: FFmpeg sets the format of a frame of sound from this enumeration.
        let from_format = unsafe { std::mem::transmute::<i32, ffi::AVSampleFormat>(frame.format) };
        // SAFETY: the context is null or our own, and FFmpeg copies the layouts.
        check(unsafe {
            ffi::swr_alloc_set_opts2(
                &mut self.context,
                &raw mut to_layout,
                ffi::AVSampleFormat::AV_SAMPLE_FMT_FLT,
                to_rate,
                &raw mut from_layout,
                from_format,
                from_rate,
                0,
                ptr::null_mut(),
            )
        })?;

        // Many channels mixed into few must not clip.
        let loudest = c"rematrix_maxval";
        // SAFETY: the context has just been allocated, and the option's name is a C string.
        check(unsafe { ffi::av_opt_set_double(self.context.cast(), loudest.as_ptr(), 1.0, 0) })?;

        // SAFETY: the context has just been allocated.
        check(unsafe { ffi::swr_init(self.context) })
    }
}

impl Drop for SoundResampler {
    fn drop(&mut self) {
        // SAFETY: the context is null or our own.
        unsafe { ffi::swr_free(&mut self.context) };
    }
}

/// The usual layout for this many channels, such as stereo for two.
fn default_layout(channels: i32) -> ffi::AVChannelLayout {
    // SAFETY: all zeros is FFmpeg's unset layout, and a default one owns no memory.
    unsafe {
        let mut layout = std::mem::zeroed();
        ffi::av_channel_layout_default(&mut layout, channels);
        layout
    }
}
