"""Depth pictures and windows of sound keep the values that were stored, and cameras their own options."""

import subprocess
import wave
from pathlib import Path
from typing import Any

import numpy
import pytest
from numpy.typing import NDArray
from recordings import clip, number_in

import syncview


def record_depth(path: Path, bits: int = 16, options: str = "-c:v ffv1") -> NDArray[numpy.uint16]:
    """Four frames of 48x32, which it also returns."""
    stored = numpy.random.default_rng(bits).integers(1, 2**bits, (4, 32, 48), numpy.uint16)
    command = f"ffmpeg -v error -f rawvideo -pix_fmt gray{bits}le -s 48x32 -i - {options}"
    subprocess.run([*command.split(), str(path)], input=stored.tobytes(), check=True)
    return stored


@pytest.mark.parametrize(
    ("name", "bits", "options"),
    [("%d.png", 16, ""), ("a.mkv", 16, "-c:v ffv1"), ("a.mp4", 12, "-c:v libx265 -x265-params lossless=1:log-level=0")],
)
def test_depth_has_its_stored_values(tmp_path: Path, name: str, bits: int, options: str) -> None:
    stored = record_depth(tmp_path / name, bits, options)
    depth = syncview.open({"depth": tmp_path / name})[2]["depth"]
    assert depth.dtype == numpy.uint16
    assert numpy.array_equal(depth, stored[2:3])


@pytest.mark.parametrize("keywords", [{"mean": (0.5, 0.5, 0.5)}, {"dtype": "f16"}])
def test_depth_is_only_picked_and_padded_with_zeros(tmp_path: Path, keywords: dict[str, Any]) -> None:
    stored = record_depth(tmp_path / "a.mkv")
    inputs = {"depth": syncview.Input(tmp_path / "a.mkv", offset=0.04)}
    episode = syncview.open(inputs, width=16, height=8, order="nhwc", steps={"depth": [-1, 0, 1]}, **keywords)

    expected = numpy.zeros((3, 8, 16, 1), numpy.uint16)
    expected[1:, :, 2:14, 0] = stored[:2, 2::4, 2::4]
    depth = episode[1]["depth"]
    assert depth.dtype == numpy.uint16
    assert numpy.array_equal(depth, expected)


def test_float_depth_has_its_stored_values(tmp_path: Path) -> None:
    # It is the same from the top as from the bottom, since versions of FFmpeg differ on which is first.
    stored = numpy.array([[0.25, 7.5], [-3, 1e6], [0.25, 7.5]], "<f4")
    (tmp_path / "a.pfm").write_bytes(b"Pf\n2 3\n-1.0\n" + stored.tobytes())
    depth = syncview.open({"depth": tmp_path / "a.pfm"})[0]["depth"]
    assert depth.dtype == numpy.float32
    assert numpy.array_equal(depth, [stored])


def test_each_camera_has_its_own_size_and_type(tmp_path: Path) -> None:
    stored = record_depth(tmp_path / "depth.mkv")
    video = clip(tmp_path / "a.mp4", 4)
    inputs = {
        "top": syncview.Input(video),
        "wrist": syncview.Input(video, size="16x12", channels="gray", dtype=numpy.int8),
        "side": syncview.Input(video),
        "depth": syncview.Input(tmp_path / "depth.mkv", std=1000),
    }
    sample = syncview.open(inputs, size={"top": "32x24"}, mean={"side": 0.5})[1]

    shapes = {name: (sample[name].shape, sample[name].dtype.name) for name in inputs}
    assert shapes == {
        "top": ((3, 24, 32), "uint8"),
        "wrist": ((1, 12, 16), "int8"),
        "side": ((3, 48, 64), "float32"),
        "depth": ((1, 32, 48), "float32"),
    }
    # Frame 1 is white at its left edge, and black at its right.
    assert numpy.allclose(sample["wrist"][0, 6, [0, -1]], [127, -128], atol=3)
    assert numpy.allclose(sample["side"][0, 6, [0, -1]], [0.5, -0.5], atol=0.02)
    assert numpy.allclose(sample["depth"], stored[1] / 1000)


def test_a_window_is_the_callers_own_though_the_next_shares_its_frames(tmp_path: Path) -> None:
    episode = syncview.open({"a": clip(tmp_path / "a.mp4", 6)}, steps={"a": [-1, 0, 1]})
    for index, sample in enumerate(episode):
        assert [number_in(picture) for picture in sample["a"]] == [max(index - 1, 0), index, min(index + 1, 5)]
        sample["a"][:] = 255


def test_sound_comes_as_windows_of_32_bit_floats(tmp_path: Path) -> None:
    stored = numpy.random.default_rng(1).integers(-30_000, 30_000, (48_000, 2), numpy.int16)
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, 2, 16_000, 0, "NONE", ""))
        file.writeframes(stored.tobytes())

    episode = syncview.open({"sound": syncview.Input(tmp_path / "a.wav#sound", sample="window:1600")}, fps=10)
    assert len(episode) == 30
    for index in (29, 1, 10, 20):
        window = episode[index]["sound"]
        assert window.dtype == numpy.float32
        assert numpy.array_equal(window * 32768, stored[1600 * index - 1599 : 1600 * index + 1])
    with pytest.raises((OSError, ValueError), match="sample="):
        syncview.open(tmp_path / "a.wav")
