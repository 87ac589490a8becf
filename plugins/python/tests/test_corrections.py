"""Inputs are corrected by keywords."""

from pathlib import Path

import numpy
import pytest

import syncview


def test_corrections_are_applied_in_order(tmp_path: Path) -> None:
    stored = numpy.random.default_rng(1).integers(0, 256, (4, 12, 16, 3), numpy.uint8)
    stored.tofile(tmp_path / "a.rgb")
    camera = syncview.Input(tmp_path / "a.rgb", raw="16x12:rgb24", crop="9:6:3:1", rotate=90, deinterlace=False)
    episode = syncview.open({"a": camera}, flip={"a": "v"}, filter={"a": "negate"}, order="nhwc")
    assert numpy.array_equal(episode[2]["a"], 255 - numpy.rot90(stored[2, 1:7, 3:12], -1)[::-1])


def test_raw_video_asks_for_its_keyword(tmp_path: Path) -> None:
    (tmp_path / "a.yuv").write_bytes(bytes(1000))
    with pytest.raises(OSError, match="raw="):
        syncview.open(tmp_path / "a.yuv")
