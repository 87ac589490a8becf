"""A LeRobot dataset as a Dataset."""

import pickle
from pathlib import Path

import numpy
import pytest
from recordings import clip, number_in, program, table

import syncview


@pytest.fixture
def root(tmp_path: Path) -> Path:
    """Its episodes have the frames and rows 0 to 4, and 5 to 7."""
    inputs = [clip(tmp_path / "a.mp4", 8), table(tmp_path / "t.csv", 8, rate=25)]
    options = ["-o", tmp_path / "set", "--feature", "0=cam", "--feature", "1=action", "--backend", "cpu", "--add"]
    program("lerobot", *inputs, *options, "--task", "pick", "--duration", "5f")
    program("lerobot", *inputs, *options, "--task", "place", "--start", "5f")
    return tmp_path / "set"


def test_keys_are_the_features_and_steps_stop_at_an_episodes_edge(root: Path) -> None:
    dataset = syncview.Dataset(root, steps={"action": range(3), "cam": [-1, 0]})
    assert dataset.lengths == [5, 3]
    assert dataset[3]["action"].dtype == numpy.float32
    assert dataset[3]["action"][:, 0].tolist() == [3.5, 4.5, 4.5]
    assert dataset[3]["action.present"].tolist() == [True, True, False]
    copy = pickle.loads(pickle.dumps(dataset))
    assert [number_in(picture) for picture in copy[5]["cam"]] == [5, 5]
    assert [sample["task"] for sample in copy[4:6]] == ["pick", "place"]


def test_episodes_and_features_are_chosen(root: Path) -> None:
    sample = syncview.Dataset(root, episodes=[1], features=["index"])[1]
    assert sample["index"].tolist() == [6]
    assert "cam" not in sample
    with pytest.raises(ValueError, match="its features are action, cam"):
        syncview.Dataset(root, features=["state"])


def test_an_episode_whose_video_is_absent_is_left_out(root: Path) -> None:
    (root / "videos/cam/chunk-000/file-000.mp4").unlink()
    with pytest.warns(UserWarning, match="1 of its 2 episodes"):
        assert syncview.Dataset(root).lengths == [3]
