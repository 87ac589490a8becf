"""Several files are one camera."""

from pathlib import Path

import numpy
import pytest

import syncview


def test_appended_files_count_on(tmp_path: Path) -> None:
    stored = numpy.random.default_rng(1).integers(0, 256, (9, 12, 16, 3), numpy.uint8)
    paths = [tmp_path / f"{number}.rgb" for number in range(3)]
    for path, frames in zip(paths, numpy.split(stored, [4, 6]), strict=True):
        frames.tofile(path)

    episode = syncview.open({"a": syncview.Input(paths[0], append=paths[1:], raw="16x12:rgb24")}, order="nhwc")
    assert len(episode) == 9
    for number in (7, 0, 4, 3, 8):
        assert episode[number]["a.frame"] == number
        assert numpy.array_equal(episode[number]["a"], stored[number])


def test_a_report_replaces_no_appended_file(tmp_path: Path) -> None:
    first, second = tmp_path / "1.rgb", tmp_path / "2.rgb"
    frame = bytes(16 * 12 * 3)
    first.write_bytes(frame)
    second.write_bytes(frame)

    inputs = [syncview.Input(first, append=appended, raw="16x12:rgb24") for appended in (first, second)]
    with pytest.raises(OSError, match="is also an input"):
        syncview.compare(inputs, csv=second, overwrite=True)
    assert second.read_bytes() == frame
