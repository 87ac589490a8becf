//! Opening a decoder.

use std::fmt;

use ffmpeg_next::{Codec, Rational, codec, decoder};

use super::AvError;
use super::hardware::Hardware;
use crate::Size;

/// Codecs round a picture up to whole blocks, which adds up to this many pixels to a side.
const MAX_PADDING: u32 = 64;

/// What does the work of decoding.
#[derive(Clone, Copy)]
pub(crate) enum DecodeOn<'a> {
    Software { threads: usize },
    Hardware(&'a Hardware),
}

impl fmt::Display for DecodeOn<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Software { threads } => write!(f, "in software (threads: {threads})"),
            Self::Hardware(hardware) => write!(f, "on {}", hardware.name),
        }
    }
}

/// Opens `codec` for a track whose packets are stamped in ticks of `time_base`.
pub(crate) fn open(
    codec: Codec,
    parameters: &codec::Parameters,
    time_base: Rational,
    decode_on: DecodeOn<'_>,
) -> Result<decoder::Opened, AvError> {
    super::init();
    let mut context = codec::Context::new_with_codec(codec);
    context.set_parameters(parameters.clone())?;

    // SAFETY: the context is valid, and no thread of FFmpeg's uses it until it is opened.
    let settings = unsafe { &mut *context.as_mut_ptr() };
    match decode_on {
        DecodeOn::Software { threads } => settings.thread_count = threads as i32,
        DecodeOn::Hardware(hardware) => {
            settings.thread_count = 1;
            settings.hw_device_ctx = hardware.share();
        }
    }
    settings.pkt_timebase = time_base.into();
    // A header may claim any size, and FFmpeg would allocate it before we could refuse the frame.
    settings.max_pixels = i64::from(Size::LONGEST_SIDE + MAX_PADDING).pow(2);

    context.decoder().open_as(codec)
}
