"""Writes H.264 with a packet for each field, as camcorders do and libx264 cannot.

pcm_fields.py IN.y4m OUT.h264

Each picture of the input becomes both fields of a frame, which is therefore twice as high. The
input must be 8-bit, and its sides multiples of 16. There are 25 frames a second.
"""

from pcm import BLOCK_SIDE, Bits, Clip, nal_unit, parse_arguments
from pcm_h264 import (
    I_SLICE,
    IDR_SLICE_HEADER,
    SEQUENCE_HEADER,
    picture_parameters,
    slice_with_blocks,
)

SLICE_HEADER = b"\x61"
MAIN_PROFILE = 77
FRAMES_IN_GROUP = 6


def sequence_parameters(clip: Clip) -> bytes:
    bits = Bits()
    bits.fixed(8, profile=MAIN_PROFILE, constraints=0, level=30)
    bits.golomb(sequence_id=0, log2_max_frame_num_minus4=0)
    bits.golomb(picture_order_type=2, max_reference_frames=2)
    bits.flags(gaps_allowed=0)
    bits.golomb(columns_minus1=clip.width // BLOCK_SIDE - 1)
    bits.golomb(field_rows_minus1=clip.height // BLOCK_SIDE - 1)
    bits.flags(frames_only=0, adaptive_fields=0, direct_8x8_inference=1, is_cropped=0)
    clip.write_range(bits)
    bits.flags(timing_present=1)
    bits.fixed(32, units_in_tick=1, time_scale=50)
    bits.flags(fixed_rate=1, nal_hrd=0, vcl_hrd=0, picture_structure=0, restrictions=0)
    return nal_unit(SEQUENCE_HEADER, bits.finished())


def field(number: int, is_bottom: bool, blocks: list[bytes]) -> bytes:
    group, place_in_group = divmod(number, FRAMES_IN_GROUP)
    header = Bits()
    header.golomb(first_macroblock=0, slice_type=I_SLICE, picture_id=0)
    header.fixed(4, frame_num=place_in_group)
    header.flags(is_field=1, is_bottom=is_bottom)
    if place_in_group > 0 or is_bottom:
        header.flags(adaptive_marking=0)
        return nal_unit(SLICE_HEADER, slice_with_blocks(header, blocks))

    header.golomb(idr_id=group % 2)
    header.flags(no_output_of_prior_pictures=0, long_term_reference=0)
    return nal_unit(IDR_SLICE_HEADER, slice_with_blocks(header, blocks))


def frame(clip: Clip, number: int, blocks: list[bytes]) -> bytes:
    fields = field(number, False, blocks) + field(number, True, blocks)
    if number % FRAMES_IN_GROUP > 0:
        return fields
    return sequence_parameters(clip) + picture_parameters() + fields


def main() -> None:
    clip, output = parse_arguments(__doc__)
    frames = (frame(clip, number, blocks) for number, blocks in enumerate(clip.frames()))
    output.write_bytes(b"".join(frames))


if __name__ == "__main__":
    main()
