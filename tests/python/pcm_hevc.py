"""Writes a raw clip as HEVC that the stand-in for NVDEC can decode.

pcm_hevc.py IN.y4m OUT.hevc [--crop-left N] [--crop-top N]

Every frame is an IDR picture of PCM blocks, so it decodes to the very pixels of the input.
"""

from pcm import Bits, Clip, nal_unit, parse_arguments

VIDEO_HEADER = b"\x40\x01"
SEQUENCE_HEADER = b"\x42\x01"
PICTURE_HEADER = b"\x44\x01"
IDR_SLICE_HEADER = b"\x28\x01"
MAIN_10_PROFILE = 2
I_SLICE = 2

# The arithmetic coder starts anew after each block's samples, with this range.
FULL_RANGE = 510
# The part of the range that a bin which may end the code takes for doing so.
ENDING_RANGE = 2
# The part that the less probable value of a bin takes, by the state of its context. This is the
# last column of the standard's rangeTabLps.
LESS_PROBABLE_RANGES = [
    *(240, 227, 216, 205, 195, 185, 175, 166, 158, 150, 142, 135, 128, 122, 116, 110),
    *(104, 99, 94, 89, 85, 80, 76, 72, 69, 65, 62, 59, 56, 53, 50, 48),
    *(45, 43, 41, 39, 37, 35, 33, 31, 30, 28, 27, 25, 24, 23, 22, 21),
    *(20, 19, 18, 17, 16, 15, 14, 14, 13, 12, 12, 11, 11, 10, 9),
]


def write_profile(bits: Bits) -> None:
    bits.fixed(8, profile=MAIN_10_PROFILE)
    bits.fixed(32, compatible_profiles=1 << (31 - MAIN_10_PROFILE))
    bits.flags(progressive=1, interlaced=0, not_packed=1, frames_only=1)
    bits.fixed(44, reserved=0)
    bits.fixed(8, level=156)


def write_buffering(bits: Bits) -> None:
    bits.flags(ordering_for_each_layer=1)
    bits.golomb(buffered_pictures_minus1=0, reordered_pictures=0, latency_plus1=0)


def video_parameters() -> bytes:
    bits = Bits()
    bits.fixed(4, video_id=0)
    bits.flags(base_layer_internal=1, base_layer_available=1)
    bits.fixed(6, layers_minus1=0)
    bits.fixed(3, sub_layers_minus1=0)
    bits.flags(temporal_nesting=1)
    bits.fixed(16, reserved=0xFFFF)
    write_profile(bits)
    write_buffering(bits)
    bits.fixed(6, max_layer_id=0)
    bits.golomb(layer_sets_minus1=0)
    bits.flags(timing_present=0, extension=0)
    return nal_unit(VIDEO_HEADER, bits.finished())


def sequence_parameters(clip: Clip) -> bytes:
    bits = Bits()
    bits.fixed(4, video_id=0)
    bits.fixed(3, sub_layers_minus1=0)
    bits.flags(temporal_nesting=1)
    write_profile(bits)
    bits.golomb(sequence_id=0, chroma_format=1, width=clip.coded_width, height=clip.coded_height)
    clip.write_crop(bits)
    bits.golomb(luma_depth_minus8=clip.bit_depth - 8, chroma_depth_minus8=clip.bit_depth - 8)
    bits.golomb(log2_max_picture_order_minus4=0)
    write_buffering(bits)
    # Every block has 16x16 pixels.
    bits.golomb(log2_min_block_minus3=1, log2_block_range=0)
    bits.golomb(log2_min_transform_minus2=0, log2_transform_range=2, inter_depth=0, intra_depth=0)
    bits.flags(scaling_lists=0, asymmetric_partitions=0, sample_adaptive_offset=0, pcm=1)
    bits.fixed(4, pcm_luma_minus1=clip.bit_depth - 1, pcm_chroma_minus1=clip.bit_depth - 1)
    bits.golomb(log2_min_pcm_block_minus3=1, log2_pcm_block_range=0)
    bits.flags(pcm_loop_filter_disabled=1)
    bits.golomb(short_term_reference_sets=0)
    bits.flags(long_term_references=0, temporal_prediction=0, strong_smoothing=0)
    clip.write_range(bits)
    bits.flags(neutral_chroma=0, fields=0, field_info=0, display_window=0, timing_present=0)
    bits.flags(restrictions=0, extension=0)
    return nal_unit(SEQUENCE_HEADER, bits.finished())


def picture_parameters() -> bytes:
    bits = Bits()
    bits.golomb(picture_id=0, sequence_id=0)
    bits.flags(dependent_slices=0, output_flag_present=0)
    bits.fixed(3, extra_slice_header_bits=0)
    bits.flags(sign_hiding=0, cabac_init_present=0)
    bits.golomb(references_l0_minus1=0, references_l1_minus1=0, qp_minus26=0)
    bits.flags(constrained_intra=0, transform_skip=0, qp_deltas=0)
    bits.golomb(cb_qp_offset=0, cr_qp_offset=0)
    bits.flags(slice_qp_offsets=0, weighted_prediction=0, weighted_biprediction=0, bypass=0)
    bits.flags(tiles=0, wavefronts=0, filter_across_slices=0, deblocking_control_present=0)
    bits.flags(scaling_lists=0, list_modification=0)
    bits.golomb(log2_merge_level_minus2=0)
    bits.flags(slice_header_extension=0, extension=0)
    return nal_unit(PICTURE_HEADER, bits.finished())


def ending_code(coder_range: int) -> bytes:
    """The nine bits that end the arithmetic code when this much of its range is left."""
    value = (coder_range - ENDING_RANGE) | 1
    return (value << 7).to_bytes(2, "big")


def block_prefix(index: int) -> bytes:
    """Codes that the slice goes on, that this block is not divided, and that it is PCM.

    The first two each take the lower part of the range, and leave more than half of it. So they
    need no bits of their own.
    """
    coder_range = FULL_RANGE if index == 0 else FULL_RANGE - ENDING_RANGE
    state = min(index, len(LESS_PROBABLE_RANGES) - 1)
    return ending_code(coder_range - LESS_PROBABLE_RANGES[state])


def picture(blocks: list[bytes]) -> bytes:
    header = Bits()
    header.flags(first_slice=1, no_output_of_prior_pictures=0)
    header.golomb(picture_id=0, slice_type=I_SLICE, qp_delta=0)
    body = b"".join(block_prefix(index) + block for index, block in enumerate(blocks))
    return nal_unit(IDR_SLICE_HEADER, header.finished() + body + ending_code(FULL_RANGE))


def main() -> None:
    clip, output = parse_arguments(__doc__)
    with output.open("wb") as file:
        file.write(video_parameters() + sequence_parameters(clip) + picture_parameters())
        for blocks in clip.frames():
            file.write(picture(blocks))


if __name__ == "__main__":
    main()
