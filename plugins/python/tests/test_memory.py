"""Memory stays flat over many recordings and epochs."""

import random
import resource
from pathlib import Path

from recordings import clip, table

import syncview


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def test_a_thousand_recordings_for_ten_epochs(tmp_path: Path) -> None:
    videos = [clip(tmp_path / name, 4) for name in ("a.mp4", "b.mkv")]
    imu = table(tmp_path / "imu.csv", 16)
    dataset = syncview.Dataset([{"left": videos[number % 2], "imu": imu} for number in range(1000)], duration="1f")
    after_each_epoch = []
    for epoch in range(10):
        for index in random.Random(epoch).sample(range(1000), 1000):
            dataset[index]
        after_each_epoch.append(resident_bytes())
    # That is under 1 KiB for each opening of a recording.
    assert after_each_epoch[-1] - after_each_epoch[0] < 8 << 20, after_each_epoch
