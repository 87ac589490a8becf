"""`probe`, `offsets`, `compare` and `check` give what the program prints."""

import subprocess
from pathlib import Path

import numpy as np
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


def test_compare_with_vmaf_limits_and_files(tmp_path: Path) -> None:
    inputs = [ROOT / "media/left.mp4", ROOT / "media/right.mp4"]
    csv, plot = tmp_path / "pairs.csv", tmp_path / "quality.png"
    report = syncview.compare(inputs, duration="2f", vmaf="neg", fail_under={"ssim.min": 0}, csv=csv, plot=plot)
    assert [report] == program("compare", *inputs, "--duration", "2f", "--vmaf=neg", "--json")
    assert csv.read_text().splitlines()[0].endswith(",vmaf")
    assert plot.read_bytes().startswith(b"\x89PNG")

    [score] = syncview.compare(inputs, duration="1f", vmaf=True, fail_under={"vmaf": 101})["inputs"]
    assert score["shortfalls"] == [{"name": "vmaf", "limit": 101, "value": score["vmaf"]}]
    with pytest.raises(OSError, match="overwrite=True"):
        syncview.compare(inputs, plot=plot)


def test_compare_warns_of_slips_and_follows_them(tmp_path: Path) -> None:
    reference, slipped = ROOT / "media/left.mp4", tmp_path / "slipped.mp4"
    filters = "select=n-4,setpts=N/FRAME_RATE/TB,trim=end_frame=12"
    subprocess.run(["ffmpeg", "-v", "error", "-i", reference, "-vf", filters, "-an", slipped], check=True)
    with pytest.warns(UserWarning, match='by="content"'):
        [by_time] = syncview.compare(reference, slipped, duration="10f")["inputs"]
    [by_content] = syncview.compare(reference, slipped, duration="10f", by="content")["inputs"]
    assert by_time["slips"] == by_content["slips"] == [{"kind": "dropped", "reference_frame": 4, "frames": 1}]
    assert by_content["psnr"] > by_time["psnr"]


def test_offsets() -> None:
    inputs = [ROOT / "media/left.mp4", ROOT / "media/right.mp4"]
    [printed] = program("offsets", *inputs, "--by", "motion", "--json")
    del printed["options"]
    assert syncview.offsets(inputs, by="motion") == printed
    with pytest.raises(ValueError, match="timecode"):
        syncview.offsets(inputs, by="timecode")


def test_check(tmp_path: Path) -> None:
    video = clip(tmp_path / "a.mp4", 10)
    assert [syncview.check(video)] == program("check", video, "--json")

    rows = tmp_path / "b.csv"
    rows.write_text("time_s,x\n" + "".join(f"{row / 10},1\n" for row in range(40) if row != 20))
    report = syncview.check({"camera": video, "imu": rows}, input_rate={"imu": 20}, align="timestamps")
    found = [(finding["input"], finding["kind"]) for finding in report["findings"]]
    assert found == [(0, "early_end"), (1, "rate"), (1, "gap")]
    assert report["findings"][2]["time_ns"] == 1_900_000_000


def test_offsets_by_gyro(tmp_path: Path) -> None:
    noise = np.random.default_rng(1).normal(size=(3, 700))
    rates = np.array([np.convolve(axis, np.hanning(15), "same") for axis in noise]).T
    inputs = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, rows in zip(inputs, [rates[:600], -57.3 * rates[130:, ::-1]], strict=True):
        times = np.arange(len(rows)) / 100
        np.savetxt(path, np.column_stack([times, rows]), "%.4f", ",", header="time_s,gx,gy,gz", comments="")
    report = syncview.offsets(inputs, by="gyro")
    assert report["inputs"][1]["offset_ns"] == pytest.approx(1.3e9, abs=1e6)
