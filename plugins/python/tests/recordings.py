"""Inputs whose frames and rows show their own numbers."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray

WIDTH = 64
HEIGHT = 48
# A frame is this many stripes side by side, each of which is white for a set bit of its number.
BITS = 8
ROOT = Path(__file__).resolve().parents[3]


def clip(path: Path, frames: int, rate: str = "25", options: str = "-g 12 -bf 2") -> Path:
    bits = (numpy.arange(frames)[:, None] >> numpy.arange(BITS)) & 1
    rows = numpy.repeat(bits * 255, WIDTH // BITS, axis=1).astype(numpy.uint8)
    pixels = numpy.repeat(rows[:, None, :], HEIGHT, axis=1)
    source = f"-f rawvideo -pix_fmt gray -s {WIDTH}x{HEIGHT} -r {rate} -i -"
    output = f"-pix_fmt yuv420p -c:v libx264 -sc_threshold 0 {options}"
    command = ["ffmpeg", "-v", "error", "-y", *source.split(), *output.split(), str(path)]
    subprocess.run(command, input=pixels.tobytes(), check=True)
    return path


def number_in(picture: NDArray[Any]) -> int:
    """That of a picture [3, H, W] of bytes, which may have been stretched."""
    _, height, width = picture.shape
    centres = [(2 * bit + 1) * width // (2 * BITS) for bit in range(BITS)]
    return sum(int(picture[1, height // 2, x] > 128) << bit for bit, x in enumerate(centres))


def table(path: Path, rows: int, rate: int = 100) -> Path:
    """Row n holds n + 0.5 and its negative."""
    lines = [f"{row / rate:.6f},{row + 0.5},{-row - 0.5}" for row in range(rows)]
    path.write_text("\n".join(["time_s,up,down", *lines, ""]))
    return path


def program(*arguments: object) -> list[Any]:
    """The lines of JSON that syncview prints."""
    command = [os.environ["SYNCVIEW_PROGRAM"], *map(str, arguments)]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [json.loads(line) for line in printed.splitlines()]
