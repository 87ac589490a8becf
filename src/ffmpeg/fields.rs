//! Fields of FFmpeg's structures that `ffmpeg-next` has no safe way to read or set.

use ffmpeg_next::packet::Ref as _;
use ffmpeg_next::{Packet, Rational, Stream, codec, format, frame};

use super::ffi;
use crate::Size;

/// All the fields of a frame.
pub(crate) fn of_frame(frame: &frame::Frame) -> &ffi::AVFrame {
    // SAFETY: the wrapper always holds a frame, which lives as long as it does.
    unsafe { &*frame.as_ptr() }
}

fn of_parameters(parameters: &codec::Parameters) -> &ffi::AVCodecParameters {
    // SAFETY: the wrapper owns the parameters, or keeps their owner alive.
    unsafe { &*parameters.as_ptr() }
}

fn of_parameters_mut(parameters: &mut codec::Parameters) -> &mut ffi::AVCodecParameters {
    // SAFETY: the wrapper owns the parameters, or keeps their owner alive.
    unsafe { &mut *parameters.as_mut_ptr() }
}

/// Says what the packets of raw video hold.
pub(crate) fn set_raw_layout(parameters: &mut codec::Parameters, size: Size, pixel: format::Pixel) {
    let fields = of_parameters_mut(parameters);
    fields.width = size.width as i32;
    fields.height = size.height as i32;
    fields.format = ffi::AVPixelFormat::from(pixel) as i32;
}

/// Has a track say that it [reorders its frames](reorders_frames).
pub(crate) fn allow_reordering(parameters: &mut codec::Parameters) {
    of_parameters_mut(parameters).video_delay = 1;
}

/// The decoding stamp of the packet that pushed this frame out of the decoder.
pub(crate) fn packet_dts(frame: &frame::Video) -> Option<i64> {
    let dts = of_frame(frame).pkt_dts;
    (dts != ffi::AV_NOPTS_VALUE).then_some(dts)
}

/// Whether a track says that its frames are shown in another order than they are stored in.
pub(crate) fn reorders_frames(parameters: &codec::Parameters) -> bool {
    of_parameters(parameters).video_delay > 0
}

/// How many frames a decoder holds back, to put them in the order in which they are shown.
pub(crate) fn reorder_depth(decoder: &codec::Context) -> usize {
    // SAFETY: the wrapper always holds a context.
    let depth = unsafe { (*decoder.as_ptr()).has_b_frames };
    depth.max(0) as usize
}

/// The samples a second of a sound track, or 0 if that is unknown.
pub(crate) fn sample_rate(parameters: &codec::Parameters) -> u32 {
    of_parameters(parameters).sample_rate.max(0) as u32
}

/// The channels of a sound track, or 0 if that is unknown.
pub(crate) fn stated_channel_count(parameters: &codec::Parameters) -> usize {
    of_parameters(parameters).ch_layout.nb_channels.max(0) as usize
}

/// The channels of the sound that a decoder gives, or 0 if that is unknown.
pub(crate) fn channel_count(decoder: &codec::Context) -> usize {
    // SAFETY: the wrapper always holds a context.
    let channels = unsafe { (*decoder.as_ptr()).ch_layout.nb_channels };
    channels.max(0) as usize
}

/// The width of a track's pixels over their height, as the container states it; 0 if it does not.
pub(crate) fn pixel_aspect(stream: &Stream<'_>) -> Rational {
    // SAFETY: the stream borrows its container, so it is valid.
    let aspect = unsafe { (*stream.as_ptr()).sample_aspect_ratio };
    aspect.into()
}

/// Whether a packet's frame is to be decoded but not shown, as before the start of an edit list.
pub(crate) fn is_discarded(packet: &Packet) -> bool {
    // SAFETY: the wrapper always holds a packet.
    let flags = unsafe { (*packet.as_ptr()).flags };
    flags & ffi::AV_PKT_FLAG_DISCARD != 0
}
