//! Opening a decoder.

use ffmpeg_next::{Codec, Rational, codec, decoder};

use super::hardware::DeviceReference;
use super::{AvError, ffi};
use crate::Size;

/// Codecs round a picture up to whole blocks, which adds up to this many pixels to a side.
const MAX_PADDING: u32 = 64;

/// What does the work of decoding.
pub(crate) enum DecodeOn {
    Software { threads: usize },
    Hardware(DeviceReference),
}

/// Opens `codec` for a track whose packets are stamped in ticks of `time_base`.
pub(crate) fn open(
    codec: Codec,
    parameters: &codec::Parameters,
    time_base: Rational,
    decode_on: DecodeOn,
) -> Result<decoder::Opened, AvError> {
    super::init();
    let mut context = codec::Context::new_with_codec(codec);
    context.set_parameters(parameters.clone())?;

    // SAFETY: the context is valid, and no thread of FFmpeg's uses it until it is opened.
    let settings = unsafe { &mut *context.as_mut_ptr() };
    match decode_on {
        DecodeOn::Software { threads } => settings.thread_count = threads as i32,
        DecodeOn::Hardware(device) => {
            settings.thread_count = 1;
            // SAFETY: the device is valid, and the codec gives its own reference up itself.
            settings.hw_device_ctx = unsafe { ffi::av_buffer_ref(device.as_ptr()) };
        }
    }
    // Otherwise FFmpeg leaves part of a left margin on, so that rows begin at round addresses.
    settings.flags |= ffi::AV_CODEC_FLAG_UNALIGNED as i32;
    settings.pkt_timebase = time_base.into();
    // A header may claim any size, and FFmpeg would allocate it before we could refuse the frame.
    settings.max_pixels = i64::from(Size::LONGEST_SIDE + MAX_PADDING).pow(2);

    context.decoder().open_as(codec)
}
