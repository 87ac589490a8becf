"""Writes a raw clip as H.264 that the stand-in for NVDEC can decode.

pcm_h264.py IN.y4m OUT.h264 [--crop-left N] [--crop-top N]

Every frame is an IDR picture of I_PCM macroblocks, so it decodes to the very pixels of the input.
FFmpeg 5.1 gives NVDEC only 8-bit H.264; pcm_hevc.py is for 10 bits.
"""

from pcm import BLOCK_SIDE, Bits, Clip, nal_unit, parse_arguments

SEQUENCE_HEADER = b"\x67"
PICTURE_HEADER = b"\x68"
IDR_SLICE_HEADER = b"\x65"
HIGH_PROFILE = 100
HIGH_10_PROFILE = 110
I_SLICE = 7
I_PCM = 25


def sequence_parameters(clip: Clip) -> bytes:
    bits = Bits()
    profile = HIGH_PROFILE if clip.bit_depth == 8 else HIGH_10_PROFILE
    bits.fixed(8, profile=profile, constraints=0, level=52)
    bits.golomb(sequence_id=0, chroma_format=1)
    bits.golomb(luma_depth_minus8=clip.bit_depth - 8, chroma_depth_minus8=clip.bit_depth - 8)
    bits.flags(transform_bypass=0, scaling_matrix_present=0)
    bits.golomb(log2_max_frame_num_minus4=0, picture_order_type=2, max_reference_frames=0)
    bits.flags(gaps_allowed=0)
    bits.golomb(columns_minus1=clip.coded_width // BLOCK_SIDE - 1)
    bits.golomb(rows_minus1=clip.coded_height // BLOCK_SIDE - 1)
    bits.flags(frames_only=1, direct_8x8_inference=1)
    clip.write_crop(bits)
    clip.write_range(bits)
    bits.flags(timing_present=0, nal_hrd=0, vcl_hrd=0, picture_structure=0, restrictions=0)
    return nal_unit(SEQUENCE_HEADER, bits.finished())


def picture_parameters() -> bytes:
    bits = Bits()
    bits.golomb(picture_id=0, sequence_id=0)
    bits.flags(cabac=0, bottom_field_order_present=0)
    bits.golomb(slice_groups_minus1=0, references_l0_minus1=0, references_l1_minus1=0)
    bits.flags(weighted_prediction=0)
    bits.fixed(2, weighted_biprediction=0)
    bits.golomb(qp_minus26=0, qs_minus26=0, chroma_qp_offset=0)
    bits.flags(deblocking_control_present=1, constrained_intra=0, redundant_count_present=0)
    return nal_unit(PICTURE_HEADER, bits.finished())


def slice_with_blocks(header: Bits, blocks: list[bytes]) -> bytes:
    """Completes a slice whose header has been written as far as its quantiser."""
    header.golomb(qp_delta=0, disable_deblocking=1, macroblock_type=I_PCM)
    between = Bits()
    between.golomb(macroblock_type=I_PCM)
    return header.aligned() + between.aligned().join(blocks) + Bits().finished()


def picture(number: int, blocks: list[bytes]) -> bytes:
    header = Bits()
    header.golomb(first_macroblock=0, slice_type=I_SLICE, picture_id=0)
    header.fixed(4, frame_num=0)
    # Two IDR pictures in a row must differ in this.
    header.golomb(idr_id=number % 2)
    header.flags(no_output_of_prior_pictures=0, long_term_reference=0)
    return nal_unit(IDR_SLICE_HEADER, slice_with_blocks(header, blocks))


def main() -> None:
    clip, output = parse_arguments(__doc__)
    with output.open("wb") as file:
        file.write(sequence_parameters(clip) + picture_parameters())
        for number, blocks in enumerate(clip.frames()):
            file.write(picture(number, blocks))


if __name__ == "__main__":
    main()
