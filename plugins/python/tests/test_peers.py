"""The module and other packages that have an FFmpeg each decode, whichever is imported first."""

import subprocess
import sys
from pathlib import Path

import pytest
from recordings import clip

# How each gives the picture [3, H, W] of frame 7.
READERS = {
    "syncview": "syncview.open({'camera': path})[7]['camera']",
    "av": "list(av.open(path).decode(video=0))[7].to_ndarray(format='rgb24').transpose(2, 0, 1)",
    "cv2": "[video.read()[1] for video in [cv2.VideoCapture(path)] * 8][7].transpose(2, 0, 1)",
    "torchcodec.decoders": "torchcodec.decoders.VideoDecoder(path)[7].numpy()",
}
# Each comes first once, and so both before and after each other one.
ORDERS = [[*READERS][first:] + [*READERS][:first] for first in range(len(READERS))]


@pytest.mark.parametrize("order", ORDERS, ids=" ".join)
def test_each_decodes(tmp_path: Path, order: list[str]) -> None:
    lines = [f"import {module}" for module in order]
    lines += ["from recordings import number_in", f"path = {str(clip(tmp_path / 'a.mp4', 10))!r}"]
    lines += [f"print(number_in({READERS[module]}))" for module in order]
    command = [sys.executable, "-c", "\n".join(lines)]
    printed = subprocess.run(command, cwd=Path(__file__).parent, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert printed.split() == ["7"] * len(READERS)
