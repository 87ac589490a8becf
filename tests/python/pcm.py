"""What pcm_h264.py and pcm_hevc.py share: reading a raw clip as blocks, and writing bits."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

BLOCK_SIDE = 16
# The level of what is cropped away. It is unlike any edge, so a wrong crop shows.
MARGIN_LEVEL = 200


class Bits:
    """The fields of a header. Each is named in the call, as in the standard."""

    def __init__(self) -> None:
        self.digits = ""

    def fixed(self, width: int, **fields: int) -> None:
        for value in fields.values():
            self.digits += f"{value:0{width}b}"

    def flags(self, **fields: int) -> None:
        self.fixed(1, **fields)

    def golomb(self, **fields: int) -> None:
        """Unsigned Exp-Golomb codes. A signed zero is written in the same way."""
        for value in fields.values():
            self.fixed(2 * (value + 1).bit_length() - 1, code=value + 1)

    def aligned(self) -> bytes:
        """The bytes, with the last one filled up with zeros."""
        return np.packbits([int(digit) for digit in self.digits]).tobytes()

    def finished(self) -> bytes:
        self.flags(stop_bit=1)
        return self.aligned()


def nal_unit(header: bytes, payload: bytes) -> bytes:
    escaped = re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", payload)
    return b"\0\0\0\1" + header + escaped


class Clip:
    """A 4:2:0 Y4M file, with margins that bring it to a whole number of blocks."""

    def __init__(self, path: Path, left: int, top: int) -> None:
        header, self.body = path.read_bytes().split(b"\n", 1)
        words = header.decode().split()
        tags = {word[0]: word[1:] for word in words[1:]}
        self.width = int(tags["W"])
        self.height = int(tags["H"])
        self.bit_depth = 10 if tags["C"] == "420p10" else 8
        self.is_full_range = "XCOLORRANGE=FULL" in words
        if tags["C"] not in ("420", "420jpeg", "420mpeg2", "420paldv", "420p10"):
            raise SystemExit(f"{path} must be yuv420p or yuv420p10le")
        if any(length % 2 for length in (self.width, self.height, left, top)):
            raise SystemExit(f"the size of {path} and its crops must be even")

        self.left = left
        self.top = top
        self.right = -(left + self.width) % BLOCK_SIDE
        self.bottom = -(top + self.height) % BLOCK_SIDE
        self.coded_width = left + self.width + self.right
        self.coded_height = top + self.height + self.bottom

    def write_crop(self, bits: Bits) -> None:
        """Both standards state the margins in chroma samples."""
        bits.flags(is_cropped=1)
        bits.golomb(left=self.left // 2, right=self.right // 2)
        bits.golomb(top=self.top // 2, bottom=self.bottom // 2)

    def write_range(self, bits: Bits) -> None:
        """The start of the VUI, which is the same in both standards."""
        bits.flags(vui_present=1, aspect_ratio_present=0, overscan_present=0, signal_type_present=1)
        bits.fixed(3, video_format=5)
        bits.flags(full_range=self.is_full_range, colour_present=0, chroma_location_present=0)

    def frames(self) -> Iterator[list[bytes]]:
        """Each frame's blocks: the samples of luma, Cb and Cr, with no bits between them."""
        marker = b"FRAME\n"
        sample_type = np.dtype(np.uint8 if self.bit_depth == 8 else "<u2")
        luma_count = self.width * self.height
        count = luma_count * 3 // 2
        for start in range(0, len(self.body), len(marker) + count * sample_type.itemsize):
            samples = np.frombuffer(self.body, sample_type, count, start + len(marker))
            luma, cb, cr = np.split(samples.astype(np.uint16), [luma_count, luma_count * 5 // 4])
            blocks = np.hstack([self.cut(luma, 1), self.cut(cb, 2), self.cut(cr, 2)])
            yield [block.tobytes() for block in self.pack(blocks)]

    def cut(self, samples: NDArray[np.uint16], subsampling: int) -> NDArray[np.uint16]:
        """A plane with its margins, as one row for each block."""
        plane = samples.reshape(self.height // subsampling, -1)
        margins = np.array([[self.top, self.bottom], [self.left, self.right]]) // subsampling
        padded = np.pad(plane, margins, constant_values=MARGIN_LEVEL << (self.bit_depth - 8))
        side = BLOCK_SIDE // subsampling
        grid = padded.reshape(self.coded_height // BLOCK_SIDE, side, -1, side)
        return grid.swapaxes(1, 2).reshape(-1, side * side)

    def pack(self, blocks: NDArray[np.uint16]) -> NDArray[np.uint8]:
        if self.bit_depth == 8:
            return blocks.astype(np.uint8)
        bits = np.unpackbits(blocks.astype(">u2").view(np.uint8)).reshape(len(blocks), -1, 16)
        return np.packbits(bits[:, :, -self.bit_depth :].reshape(len(blocks), -1), axis=1)


def parse_arguments(description: str | None) -> tuple[Clip, Path]:
    """The clip to read, and the file to write."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    for side in ("left", "top"):
        words = f"columns or rows to add at the {side}, and have the decoder crop away"
        parser.add_argument(f"--crop-{side}", type=int, default=0, help=words)
    arguments = parser.parse_args()
    return Clip(arguments.input, arguments.crop_left, arguments.crop_top), arguments.output
