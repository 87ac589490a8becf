"""What a sample holds, however it is asked for."""

import random
import re
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy
import pytest
from recordings import HEIGHT, ROOT, WIDTH, clip, number_in, program, table

import syncview


@pytest.fixture(scope="module")
def inputs(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Path]:
    """Two seconds of a camera and a sensor, and 1.6 of a slower camera."""
    folder = tmp_path_factory.mktemp("inputs")
    return {
        "left": clip(folder / "left.mp4", 50),
        "wrist": clip(folder / "wrist.mkv", 20, rate="25/2"),
        "imu": table(folder / "imu.csv", 200),
    }


def test_shuffled_samples_hold_the_frames_that_belong_together(inputs: dict[str, Path]) -> None:
    episode = syncview.open({**inputs, "wrist": syncview.Input(inputs["wrist"], offset=0.16)})
    assert len(episode) == 50
    for index in random.Random(1).sample(range(50), 50):
        sample = episode[index]
        assert sample["time_ns"] == index * 40_000_000
        assert (sample["left"].shape, sample["left"].dtype) == ((3, HEIGHT, WIDTH), numpy.uint8)
        assert number_in(sample["left"]) == sample["left.frame"] == index
        assert sample["imu"].tolist() == [4 * index + 0.5, -4 * index - 0.5]
        if index < 4:
            assert (sample["wrist.present"], sample["wrist.frame"], sample["wrist"].any()) == (False, -1, False)
        else:
            assert number_in(sample["wrist"]) == sample["wrist.frame"] == min((index - 4) // 2, 19)


@pytest.mark.parametrize(
    ("keywords", "options"),
    [
        ({"fps": 30000 / 1001}, "--fps 30000/1001"),
        ({"fps": Fraction(10, 3), "span": "overlap"}, "--fps 10/3 --span overlap"),
        ({"lead": "wrist", "match": "previous"}, "--lead 1 --match previous"),
        ({"unique": True, "tolerance": "5ms"}, "--unique --tolerance 5ms"),
        ({"start": 0.5, "duration": "10f"}, "--start 0.5 --duration 10f"),
        ({"offset": {"imu": 1e-1, 1: "-3f"}, "complete": True}, "--offset 2=0.1 --offset 1=-3f --complete"),
        ({"drift": {"left": 50_000}}, "--drift 0=50000"),
    ],
)
def test_keywords_are_the_programs_options(inputs: dict[str, Path], keywords: dict[str, Any], options: str) -> None:
    sets = program("sets", *inputs.values(), *options.split())
    samples = list(syncview.open(inputs, **keywords))
    assert len(samples) == len(sets) > 0
    for sample, printed in zip(samples, sets, strict=True):
        assert sample["time_ns"] == printed["time_ns"]
        frames = [-1 if slot["frame"] is None else slot["frame"] for slot in printed["inputs"]]
        assert [sample[f"{name}.frame"] for name in inputs] == frames


def test_steps_outside_the_recording_repeat_the_nearest_set(inputs: dict[str, Path]) -> None:
    episode = syncview.open(inputs, width=32, height=16, fit="stretch", steps={"left": [-2, -1, 0], "imu": range(4)})
    first = episode[1]
    assert first["left"].shape == (3, 3, 16, 32)
    assert [number_in(picture) for picture in first["left"]] == first["left.frame"].tolist() == [0, 0, 1]
    assert first["left.present"].tolist() == [False, True, True]
    assert first["wrist"].shape == (3, 16, 32)

    last = episode[-2]
    assert last["imu"][:, 0].tolist() == [192.5, 196.5, 196.5, 196.5]
    assert last["imu.present"].tolist() == [True, True, False, False]


def test_a_missing_table_is_zero_and_windows_have_their_own_axis(inputs: dict[str, Path]) -> None:
    imu = syncview.Input(inputs["imu"], offset=0.08, sample="window:3")
    episode = syncview.open({"left": inputs["left"], "imu": imu}, steps={"imu": [0, 3]})
    sample = episode[0]
    assert sample["imu.present"].tolist() == [False, True]
    assert not sample["imu"][0].any()
    assert sample["imu"][1, :, 0].tolist() == [2.5, 3.5, 4.5]
    assert episode.columns == {"imu": ["up", "down"]}


def test_normalised_pictures_are_floats(inputs: dict[str, Path]) -> None:
    plain = syncview.open(inputs)[7]["left"]
    normalised = syncview.open(inputs, mean=0.5, std=[0.25, 0.5, 1], order="nhwc")[7]["left"]
    assert normalised.dtype == numpy.float32
    expected = (plain.transpose(1, 2, 0) / 255 - 0.5) / [0.25, 0.5, 1]
    assert abs(normalised - expected).max() < 0.01
    assert syncview.open(inputs, dtype=numpy.float16)[7]["left"].dtype == numpy.float16


def test_arrays_are_the_callers_own_and_outlive_their_episode(inputs: dict[str, Path]) -> None:
    with syncview.open(inputs["left"]) as episode:
        spoilt = episode[5]["input0"]
        kept = episode[5]["input0"]
    spoilt[:] = 0
    assert not kept.flags.owndata
    assert number_in(kept) == number_in(episode[5]["input0"]) == 5


def test_slices_batches_and_times_name_sets(inputs: dict[str, Path]) -> None:
    episode = syncview.open(inputs)
    assert [number_in(sample["left"]) for sample in episode[::-1]] == list(range(49, -1, -1))
    assert [sample["left.frame"] for sample in episode.__getitems__([9, numpy.int64(3), 9])] == [9, 3, 9]
    assert [episode.index_at(time) for time in (0, 0.079, "80ms", 100)] == [0, 1, 2, 49]


def test_a_dataset_numbers_all_sets_and_keeps_few_recordings_open(tmp_path: Path) -> None:
    lengths = [5, 9, 3, 7]
    paths = [clip(tmp_path / f"{number}.mp4", frames) for number, frames in enumerate(lengths)]
    dataset = syncview.Dataset([{"left": path} for path in paths], max_open=2, steps={"left": [0, 1]})
    expected = [[frame, min(frame + 1, length - 1)] for length in lengths for frame in range(length)]
    assert (len(dataset), dataset.lengths, dataset.locate(14)) == (24, lengths, (2, 0))

    order = random.Random(2).sample(range(24), 24)
    for index, sample in zip(order, dataset.__getitems__(order), strict=True):
        assert [number_in(picture) for picture in sample["left"]] == expected[index]
    open_files = {link.resolve() for link in Path("/proc/self/fd").iterdir()}
    assert len(open_files & set(paths)) == 2


def test_a_saved_index_is_used_until_its_file_changes(tmp_path: Path) -> None:
    video = clip(tmp_path / "a.mkv", 30)
    index = tmp_path / "a.index"
    syncview.open(video, index=index)
    saved = index.stat()
    assert number_in(syncview.open(video, index=index)[25]["input0"]) == 25
    assert index.stat().st_ino == saved.st_ino

    clip(video, 40)
    assert number_in(syncview.open(video, index=index)[-1]["input0"]) == 39


def test_the_manuals_examples_run(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "media").symlink_to(ROOT / "media")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    # The slow tests run those that need PyTorch or Ray.
    plain = [block for block in blocks if "torch" not in block and "syncview.ray" not in block]
    assert plain
    for block in plain:
        exec(block, {"syncview": syncview})
