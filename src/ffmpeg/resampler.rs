//! Converting decoded sound to interleaved floats, with swresample.

use std::ptr;

use ffmpeg_next::frame;

use super::{AvError, check, ffi, fields};

/// swresample takes whole rates, which are too coarse for a drift of a few parts in a million. Only
/// their ratio matters, so with a drift both are multiplied by this.
const DRIFT_RATE_SCALE: f64 = 200.0;

/// In samples of the lower rate. With the usual 32, resampling takes as long as decoding AAC.
const ROUGH_FILTER_SIZE: i64 = 12;

/// The most channels that swresample converts.
pub(crate) const MAX_CHANNELS: usize = 64;
/// Larger layouts than 7.1 have speakers that swresample leaves out of a mix.
const MAX_SPEAKERS: usize = 8;

/// How channels are mixed into another number of them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mixing {
    /// By swresample's rules for the speakers that they are meant for.
    BySpeaker,
    /// By [`weights_by_number`].
    ByNumber,
}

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
    is_rough: bool,
}

// SAFETY: the context is owned, and tied to no thread.
unsafe impl Send for SoundResampler {}

impl SoundResampler {
    pub fn new() -> Self {
        Self {
            context: ptr::null_mut(),
            prepared_for: None,
            is_rough: false,
        }
    }

    /// One with a short filter, for sound that is analysed and never heard.
    pub fn rough() -> Self {
        let mut resampler = Self::new();
        resampler.is_rough = true;
        resampler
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
        if !(1..=MAX_CHANNELS).contains(&(frame.ch_layout.nb_channels as usize)) {
            return Err(AvError::InvalidData);
        }
        if knows_speakers(&frame.ch_layout, to.channels) {
            match self.prepare_mixing(frame, to, Mixing::BySpeaker) {
                Ok(()) => return Ok(()),
                // It takes only layouts that have a front, and are the same on the left and right.
                Err(error) => log::debug!("swresample does not mix these speakers: {error}"),
            }
        }
        log::debug!("taking the channels by their numbers");
        self.prepare_mixing(frame, to, Mixing::ByNumber)
    }

    fn prepare_mixing(
        &mut self,
        frame: &ffi::AVFrame,
        to: ResampleTo,
        mixing: Mixing,
    ) -> Result<(), AvError> {
        // A context keeps a matrix that it has been given, so it is not used again.
        // SAFETY: the context is null or our own, and is left null.
        unsafe { ffi::swr_free(&mut self.context) };

        let from_channels = frame.ch_layout.nb_channels;
        let mut to_layout = default_layout(to.channels as i32);
        let mut from_layout = match mixing {
            Mixing::BySpeaker if is_native(&frame.ch_layout) => frame.ch_layout,
            _ => default_layout(from_channels),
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

        if self.is_rough {
            let context = self.context.cast();
            let name = c"filter_size";
            // SAFETY: as above.
            check(unsafe { ffi::av_opt_set_int(context, name.as_ptr(), ROUGH_FILTER_SIZE, 0) })?;
        }

        if mixing == Mixing::ByNumber && from_channels as usize != to.channels {
            let weights = weights_by_number(from_channels as usize, to.channels);
            // SAFETY: the context has not been initialised, and has been told numbers of channels
            // that it can hold. There is a weight for each input channel in each output channel.
            check(unsafe { ffi::swr_set_matrix(self.context, weights.as_ptr(), from_channels) })?;
        }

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

fn is_native(layout: &ffi::AVChannelLayout) -> bool {
    layout.order == ffi::AVChannelOrder::AV_CHANNEL_ORDER_NATIVE
}

/// Whether there is mixing to do, between channels that are known to be for speakers.
///
/// Those of a field recorder are not. If they were taken as the usual layout for their number, one
/// might count as the subwoofer's, and be left out.
fn knows_speakers(from: &ffi::AVChannelLayout, to_channels: usize) -> bool {
    let from_channels = from.nb_channels as usize;
    from_channels != to_channels
        && from_channels.max(to_channels) <= MAX_SPEAKERS
        && (is_native(from) || from_channels <= 2)
}

/// The weight of each input channel in each output channel, with a row for each of the latter.
///
/// The first two channels are left and right, and all others are in the middle. Only the first two
/// output channels are used. Each row adds up to 1, so that nothing clips.
fn weights_by_number(from_channels: usize, to_channels: usize) -> Vec<f64> {
    let mut weights = vec![0.0; from_channels * to_channels];
    let has_sides = from_channels > 1 && to_channels > 1;
    for (side, row) in weights.chunks_mut(from_channels).take(2).enumerate() {
        if has_sides {
            row.fill(1.0 / (from_channels - 1) as f64);
            row[1 - side] = 0.0;
        } else {
            row.fill(1.0 / from_channels as f64);
        }
    }
    weights
}

/// The usual layout for this many channels, such as stereo for two. Many counts have none, and
/// get one that names no speakers.
fn default_layout(channels: i32) -> ffi::AVChannelLayout {
    // SAFETY: all zeros is FFmpeg's unset layout, and a default one owns no memory.
    unsafe {
        let mut layout = std::mem::zeroed();
        ffi::av_channel_layout_default(&mut layout, channels);
        layout
    }
}
