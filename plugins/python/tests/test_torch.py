"""PyTorch's DataLoader, and the manual's examples that use PyTorch."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from recordings import ROOT, clip, number_in, table

import syncview

FRAMES = 30


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_data_loader_gives_each_set_once_an_epoch(tmp_path: Path, method: str) -> None:
    imu = table(tmp_path / "imu.csv", 4 * FRAMES)
    recordings = [{"left": clip(tmp_path / name, FRAMES), "imu": imu} for name in ("a.mp4", "b.mkv")]
    dataset = syncview.Dataset(recordings, width=32, height=24, steps={"left": [-1, 0]})
    # A forked worker then inherits a recording that is open.
    dataset[5]
    loader = torch.utils.data.DataLoader(
        dataset, batch_size=6, shuffle=True, num_workers=2, multiprocessing_context=method, timeout=300
    )

    for _ in range(2):
        frames = []
        for batch in loader:
            assert (batch["left"].dtype, batch["left"].shape) == (torch.uint8, (6, 2, 3, 24, 32))
            for row, time_ns in enumerate(batch["time_ns"].tolist()):
                frame = time_ns // 40_000_000
                assert [number_in(picture) for picture in batch["left"][row].numpy()] == [max(frame - 1, 0), frame]
                assert batch["left.present"][row].tolist() == [frame > 0, True]
                assert batch["imu"][row, 0] == 4 * frame + 0.5
                frames.append(frame)
        assert sorted(frames) == sorted([*range(FRAMES)] * 2)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(tmp_path: Path, page: str) -> None:
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    examples = [block for block in blocks if "torch" in block]
    assert examples
    for example in examples:
        # A spawned worker imports the main script, so it has to be a file.
        script = tmp_path / "example.py"
        # A page imports the module only in its first example.
        script.write_text(f"import syncview\n{example}")
        subprocess.run([sys.executable, script], cwd=ROOT, check=True)
