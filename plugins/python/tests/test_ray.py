"""Ray Data, on a Ray that keeps to this machine."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
from recordings import ROOT, clip, number_in, table

import syncview


@pytest.fixture(scope="module", autouse=True)
def local_ray(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    sys.path.append(str(ROOT / "python"))
    import syncview_ray

    # This comes before Ray is imported, which is when it reads its environment.
    syncview_ray.start_ray(None, tmp_path_factory.mktemp("home"))
    import ray

    yield
    ray.shutdown()


def test_every_set_is_a_row_once(tmp_path: Path) -> None:
    from syncview.ray import read_sets

    lengths = [30, 7]
    recordings = [
        {"left": clip(tmp_path / f"{frames}.mp4", frames), "imu": table(tmp_path / f"{frames}.csv", 4 * frames)}
        for frames in lengths
    ]
    rows = read_sets(recordings, steps={"left": [-1, 0]}, override_num_blocks=4).take_all()
    places = sorted((row["recording"], row["index"]) for row in rows)
    assert places == [(number, index) for number, length in enumerate(lengths) for index in range(length)]
    for row in rows:
        index = row["index"]
        assert [number_in(picture) for picture in row["left"]] == [max(index - 1, 0), index]
        assert list(row["left.present"]) == [index > 0, True]
        assert row["imu"][0] == 4 * index + 0.5


def test_the_manuals_example_runs(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    [block] = [block for block in blocks if "syncview.ray" in block]
    exec(block, {"syncview": syncview})
