"""Each failure is an ordinary exception that names its cause, and the next read works."""

import json
import subprocess
from pathlib import Path
from typing import Any

import pytest
from recordings import clip, number_in

import syncview


@pytest.fixture(scope="module")
def left(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return clip(tmp_path_factory.mktemp("inputs") / "left.mp4", 10)


def test_a_bad_index_names_the_recording(left: Path) -> None:
    episode = syncview.open({"left": left})
    for index in (10, -11, 2**80):
        with pytest.raises(IndexError, match=rf"no set {index} in the recording of 'left' \(.*left.mp4\).* has 10"):
            episode[index]
    with pytest.raises(TypeError):
        episode[1.5]  # type: ignore[call-overload]
    with pytest.raises(IndexError, match="no set 20 in the dataset"):
        syncview.Dataset([left, left])[20]
    assert number_in(episode[-10]["left"]) == 0


def test_a_missing_file_names_its_recording_and_input(left: Path, tmp_path: Path) -> None:
    for name in ("gone.mp4", "gone.csv"):
        with pytest.raises(FileNotFoundError, match=f'recording 1, input "wrist": .*{name}'):
            syncview.Dataset([{"left": left}, {"left": left, "wrist": tmp_path / name}])


def test_a_file_that_goes_or_changes_later_fails_alone(left: Path, tmp_path: Path) -> None:
    other = clip(tmp_path / "other.mp4", 10)
    dataset = syncview.Dataset([{"left": left}, {"left": other}])
    other.unlink()
    with pytest.raises(FileNotFoundError, match='recording 1, input "left"'):
        dataset[12]
    assert number_in(dataset[2]["left"]) == 2

    clip(other, 5)
    with pytest.raises(OSError, match="recording 1 .* has changed"):
        dataset[12]
    clip(other, 10)
    assert number_in(dataset[12]["left"]) == 2


@pytest.mark.parametrize("kept_bytes", [0, 8])
def test_a_damaged_frame_fails_with_those_made_from_it(tmp_path: Path, kept_bytes: int) -> None:
    video = clip(tmp_path / "a.mp4", 30, options="-g 10 -bf 0")
    listing = ["ffprobe", "-v", "error", "-show_entries", "packet=pos,size", "-of", "json", str(video)]
    keyframe = json.loads(subprocess.run(listing, check=True, capture_output=True).stdout)["packets"][10]
    with video.open("r+b") as file:
        file.seek(int(keyframe["pos"]) + kept_bytes)
        file.write(b"\xff" * (int(keyframe["size"]) - kept_bytes))

    dataset = syncview.Dataset([{"left": video}])
    for index in [*range(30), 15, 3, 10, 10, 25, 19, 9]:
        if 10 <= index < 20:
            with pytest.raises(OSError, match=f'recording 0, input "left": .*a.mp4: frame {index} .*damaged'):
                dataset[index]
        else:
            assert number_in(dataset[index]["left"]) == index


@pytest.mark.parametrize(
    ("keywords", "exception", "words"),
    [
        ({"speed": 2}, TypeError, "no keyword 'speed'"),
        ({"fps": "fast"}, ValueError, "fps: .*not a rate"),
        ({"fps": 30, "lead": "left"}, ValueError, "keep one"),
        ({"width": 8}, ValueError, "both width and height"),
        ({"width": 10**6, "height": 10**6}, ValueError, "1000000"),
        ({"steps": {"right": [0]}}, ValueError, "no input 'right'; there are 'left'"),
        ({"steps": {"left": []}}, ValueError, "from 1 to"),
        ({"steps": {"left": range(10**12)}}, ValueError, "from 1 to"),
        ({"steps": {"left": [0.5]}}, TypeError, "whole numbers"),
        ({"offset": 0.5}, TypeError, "takes a dict"),
        ({"dtype": "int32"}, ValueError, "choose uint8"),
        ({"dtype": "uint8", "mean": 0.5}, ValueError, "cannot be normalised"),
        ({"device": "tpu"}, ValueError, "not a device"),
    ],
)
def test_a_bad_keyword_is_named(left: Path, keywords: dict[str, Any], exception: type[Exception], words: str) -> None:
    with pytest.raises(exception, match=words):
        syncview.open({"left": left}, **keywords)


def test_another_file_is_not_overwritten_with_an_index(left: Path) -> None:
    before = left.read_bytes()
    with pytest.raises(ValueError, match="not a saved index"):
        syncview.open(left, index=left)
    assert left.read_bytes() == before


def test_recordings_whose_columns_differ_are_warned_of(tmp_path: Path) -> None:
    (tmp_path / "a.csv").write_text("time_s,x,y\n0.0,1,2\n0.1,3,4\n")
    (tmp_path / "b.csv").write_text("time_s,y,x\n0.0,2,1\n0.1,4,3\n")
    recordings = [{"imu": tmp_path / name} for name in ("a.csv", "b.csv")]
    with pytest.warns(UserWarning, match=r"recording 1 has .*\['y', 'x'\].* with columns="):
        syncview.Dataset(recordings)
    ordered = syncview.Dataset(recordings, columns={"imu": ["x", "y"]})
    assert [sample["imu"].tolist() for sample in ordered[:]] == [[1, 2], [3, 4]] * 2
