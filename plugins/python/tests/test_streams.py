"""The streams of a recording are inputs, and a bare recording stands for its cameras."""

import base64
import json
import subprocess
from pathlib import Path

import pytest
from mcap.writer import Writer
from recordings import clip, number_in, program

import syncview

SECOND = 10**9
# The recorder writes each picture this long after it was taken.
DELAYS = {"/left": 0, "/right": SECOND}


@pytest.fixture
def run(tmp_path: Path) -> Path:
    """Two cameras that take three pictures together, one a second."""
    frames = ["ffmpeg", "-v", "error", "-i", str(clip(tmp_path / "a.mp4", 3)), str(tmp_path / "%d.png")]
    subprocess.run(frames, check=True)
    with (tmp_path / "run.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        schema = writer.register_schema("foxglove.CompressedImage", "jsonschema", b'{"type": "object"}')
        for topic, delay in DELAYS.items():
            channel = writer.register_channel(topic, "json", schema)
            for second in (1, 2, 3):
                data = base64.b64encode((tmp_path / f"{second}.png").read_bytes()).decode()
                message = {"timestamp": {"sec": second, "nsec": 0}, "format": "png", "data": data}
                time = second * SECOND + delay
                writer.add_message(channel, time, json.dumps(message).encode(), time)
        writer.finish()  # type: ignore[no-untyped-call, unused-ignore]
    return tmp_path / "run.mcap"


def test_a_list_takes_all_cameras_on_the_chosen_clock(run: Path) -> None:
    for clock, expected in [("header", [2, 2]), ("log", [2, 1])]:
        sample = syncview.open([run], clock=clock)[2]
        assert [number_in(sample["input0"]), number_in(sample["input1"])] == expected
    assert syncview.open(run, offset={1: 2})[2]["input1.frame"] == 0


def test_a_name_takes_one_camera(run: Path) -> None:
    assert number_in(syncview.open({"eye": f"{run}#/right"})[1]["eye"]) == 1
    with pytest.raises(ValueError, match=r"'eye' stands for 2 cameras.*#/left.*#/right"):
        syncview.open({"eye": run})


def test_probe_lists_the_streams(run: Path) -> None:
    report = syncview.probe(run)
    assert {stream["name"]: stream["log_delay_ns"] for stream in report["streams"]} == DELAYS
    assert [report] == program("probe", run, "--json")
