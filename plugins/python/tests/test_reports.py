"""`probe`, `offsets` and `compare` give what the program prints."""

from pathlib import Path

import pytest
from recordings import ROOT, clip, program, table

import syncview


def test_probe(tmp_path: Path) -> None:
    inputs = [clip(tmp_path / "a.mp4", 10), table(tmp_path / "b.csv", 30)]
    report = syncview.probe(*inputs)
    assert [described["frames"] for described in report["inputs"]] == [10, 30]
    assert [report] == program("probe", *inputs, "--json")


def test_compare(tmp_path: Path) -> None:
    inputs = [clip(tmp_path / "a.mp4", 10), clip(tmp_path / "b.mp4", 10, options="-crf 45")]
    report = syncview.compare(inputs, duration="6f")
    assert report["inputs"][0]["frames"] == 6
    assert [report] == program("compare", *inputs, "--duration", "6f", "--json")


def test_offsets() -> None:
    inputs = [ROOT / "media/left.mp4", ROOT / "media/right.mp4"]
    [printed] = program("offsets", *inputs, "--by", "motion", "--json")
    del printed["options"]
    assert syncview.offsets(inputs, by="motion") == printed
    with pytest.raises(ValueError, match="timecode"):
        syncview.offsets(inputs, by="timecode")
