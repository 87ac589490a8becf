"""Makes or checks a dataset with the lerobot package. Row n of the whole has the state [n, -n] and the grey 16 + 8n.

real_lerobot.py write FOLDER LENGTH...
real_lerobot.py check FOLDER LENGTH...
"""

import os
import sys

os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_HOME"] = os.path.abspath("cache")

import numpy
from lerobot.datasets.lerobot_dataset import LeRobotDataset

CAMERA = "observation.images.top"
STATE = "observation.state"


def write(root: str, episodes: list[int]) -> None:
    features = {
        CAMERA: {"dtype": "video", "shape": (64, 96, 3), "names": ["height", "width", "channels"]},
        STATE: {"dtype": "float32", "shape": (2,), "names": ["up", "down"]},
    }
    dataset = LeRobotDataset.create("local/test", fps=10, features=features, root=root, video_backend="pyav")
    for row, episode in enumerate(episodes):
        picture = numpy.full((64, 96, 3), 16 + 8 * row, numpy.uint8)
        dataset.add_frame({CAMERA: picture, STATE: numpy.array([row, -row], numpy.float32), "task": f"task{episode}"})
        if episodes[row + 1 : row + 2] != [episode]:
            dataset.save_episode()
    dataset.finalize()


def check(root: str, episodes: list[int]) -> None:
    dataset = LeRobotDataset("local/test", root=root, video_backend="pyav", delta_timestamps={STATE: [0, 0.1]})
    assert len(dataset) == len(episodes)
    for row, episode in enumerate(episodes):
        sample = dataset[row]
        is_last = episodes[row + 1 : row + 2] != [episode]
        assert sample[STATE][0].tolist() == [row, -row], sample
        assert sample[f"{STATE}_is_pad"].tolist() == [False, is_last], sample
        assert (sample["episode_index"], sample["index"], sample["task"]) == (episode, row, f"task{episode}"), sample
        assert sample[CAMERA].shape == (3, 64, 96)
        assert abs(sample[CAMERA].mean() * 255 - (16 + 8 * row)) < 3, (row, sample[CAMERA].mean() * 255)

    rows = numpy.arange(len(episodes))
    statistics = dataset.meta.stats
    assert numpy.allclose(statistics[STATE]["mean"], [rows.mean(), -rows.mean()])
    assert numpy.allclose(statistics[STATE]["std"], rows.std())
    assert statistics[CAMERA]["mean"].shape == (3, 1, 1)
    assert numpy.allclose(statistics[CAMERA]["mean"] * 255, 16 + 8 * rows.mean(), atol=20)


if __name__ == "__main__":
    action, folder, *lengths = sys.argv[1:]
    episode_of_rows = [episode for episode, length in enumerate(lengths) for _ in range(int(length))]
    {"write": write, "check": check}[action](folder, episode_of_rows)
