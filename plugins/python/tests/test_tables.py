"""Tables and arrays: their types, their columns, and any row at once."""

import json
import os
import pickle
import random
from pathlib import Path
from typing import Any, Literal

import numpy
import pytest
from numpy.typing import NDArray
from recordings import table

import syncview

LARGE = 2**53 + 1


def write(path: Path, header: str, rows: list[list[Any]]) -> Path:
    """A table with ten rows a second, as CSV or as JSON lines."""
    names = ["time_s", *header.split(",")]
    timed: list[list[Any]] = [[number / 10, *row] for number, row in enumerate(rows)]
    if path.suffix == ".jsonl":
        lines = [json.dumps(dict(zip(names, row, strict=True))) for row in timed]
    else:
        lines = [",".join(names), *(",".join(map(str, row)) for row in timed)]
    path.write_text("\n".join(lines))
    return path


def episode_of(path: Path, **keywords: object) -> syncview.Episode:
    by_input: Any = {keyword: {"t": value} for keyword, value in keywords.items()}
    return syncview.open({"t": path}, **by_input)


@pytest.mark.parametrize("code", ["?", "i1", "i2", "i4", "i8", ">i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_an_array_keeps_its_type_and_every_bit(tmp_path: Path, code: str, order: Literal["C", "F"]) -> None:
    dtype = numpy.dtype(code)
    generator = numpy.random.default_rng(1)
    shape = (700, 2, 3)
    values: NDArray[Any] = generator.normal(size=shape)
    if dtype.kind in "iu":
        values = generator.integers(0, 2**64, shape, dtype=numpy.uint64)
    elif dtype.kind == "b":
        values = values > 0
    values = values.astype(dtype, order=order)
    numpy.save(tmp_path / "a.npy", values)

    episode = episode_of(tmp_path / "a.npy", input_rate=30)
    for index in [699, 0, *random.Random(2).sample(range(700), 30)]:
        assert episode[index]["t"].dtype.name == dtype.name
        assert episode[index]["t"].tolist() == values[index].tolist()


def test_an_array_with_timestamps_has_columns_by_number(tmp_path: Path) -> None:
    values = numpy.arange(3000).reshape(1000, 3) + LARGE
    numpy.save(tmp_path / "a.npy", values)
    numpy.save(tmp_path / "times.npy", numpy.arange(1000).astype("timedelta64[ms]"))
    episode = episode_of(tmp_path / "a.npy", timestamps=tmp_path / "times.npy", columns=[2, 0], sample="window:2")
    for index in [999, 1, 500]:
        assert episode[index]["t"].tolist() == values[index - 1 : index + 1, [2, 0]].tolist()
    with pytest.raises(ValueError, match='no column "3"; its columns are 0 to 2'):
        episode_of(tmp_path / "a.npy", input_rate=10, columns=[3])


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
@pytest.mark.parametrize(
    ("last", "dtype"),
    [([-(2**63), 2**63 - 1], "int64"), ([LARGE, 2**64 - 1], "uint64"), ([1, 0.5], "float64"), ([1, 2.0], "float64")],
)
def test_the_last_row_of_a_table_counts_for_the_type_of_the_first(
    tmp_path: Path, name: str, last: list[Any], dtype: str
) -> None:
    episode = episode_of(write(tmp_path / name, "a,b", [[row, 7] for row in range(600)] + [last]))
    assert episode[0]["t"].dtype == episode[-1]["t"].dtype == dtype
    assert episode[-1]["t"].tolist() == last


def test_large_integers_among_floats_have_keys_of_their_own(tmp_path: Path) -> None:
    rows: list[list[Any]] = [[0.5, 3, 1], [1.5, -LARGE, ""], [2.5, LARGE + 2, 2**64 - 1]]
    path = write(tmp_path / "t.csv", "x,id,frame", rows)
    with pytest.warns(UserWarning, match="exactly under 't.(id|frame_)'"):
        episode = syncview.open({"t": path}, steps={"t": [0, 1, 2]})
    sample = pickle.loads(pickle.dumps(episode))[0]
    assert sample["t"][:, 0].tolist() == [0.5, 1.5, 2.5]
    assert sample["t.id"].tolist() == [3, -LARGE, LARGE + 2]
    assert sample["t.frame_"].tolist() == [1, 0, 2**64 - 1]
    assert sample["t.frame"].tolist() == [0, 1, 2]
    assert episode_of(path, columns="id")[2]["t"].tolist() == [LARGE + 2]

    with pytest.warns(UserWarning, match="neither int64 nor uint64"):
        assert "t.id" not in episode_of(write(path, "id", [[-1], [2**64 - 1]]))[0]


def test_interpolated_values_are_floats(tmp_path: Path) -> None:
    path = write(tmp_path / "t.csv", "a", [[0], [1], [2]])
    numpy.save(tmp_path / "a.npy", numpy.arange(3, dtype=numpy.float32))
    inputs = {"t": syncview.Input(path), "a": syncview.Input(tmp_path / "a.npy", input_rate=10)}
    episode = syncview.open(inputs, fps=20, sample={"t": "linear", "a": "linear"})
    assert [episode[0][name].dtype for name in inputs] == [numpy.float64, numpy.float32]
    assert (episode[1]["t"].tolist(), episode[1]["a"].tolist()) == ([0.5], 0.5)


def test_columns_are_chosen_by_name_or_prefix(tmp_path: Path) -> None:
    path = write(tmp_path / "t.jsonl", "pose,posed,a b", [[{"p": [1, 2], "w": 3}, 0.5, 4]] * 3)
    episode = syncview.open({"t": path}, columns={"t": ["a b", "pose.p.1", "pose"]})
    assert episode.columns == {"t": ["a b", "pose.p[1]", "pose.p[0]", "pose.w"]}
    assert (episode[0]["t"].tolist(), episode[0]["t"].dtype) == ([4, 2, 1, 3], numpy.int64)
    with pytest.raises(ValueError, match=r'no column "pos"; its columns are pose\.p\[0\], .*columns='):
        episode_of(path, columns="pos")
    with pytest.raises(ValueError, match="empty list"):
        episode_of(path, columns=[])


def matrix(quaternion: NDArray[Any]) -> NDArray[Any]:
    x, y, z, w = quaternion / numpy.linalg.norm(quaternion)
    cross = numpy.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return numpy.asarray(numpy.eye(3) + 2 * w * cross + 2 * cross @ cross)


def test_slerp_turns_by_a_share_of_the_rotation_between_two_rows(tmp_path: Path) -> None:
    quaternions = numpy.random.default_rng(3).normal(size=(12, 4))
    quaternions[5] = -quaternions[4]
    path = write(tmp_path / "q.csv", "x,y,z,w", quaternions.tolist())
    episode = syncview.open({"q": path}, sample={"q": "slerp"}, fps=40)
    for index in range(44):
        # The principal power of a rotation's matrix goes the shortest way.
        earlier, later = map(matrix, quaternions[index // 4 :][:2])
        values, vectors = numpy.linalg.eig(earlier.T @ later)
        turn = vectors @ numpy.diag(values ** (index % 4 / 4)) @ numpy.linalg.inv(vectors)
        assert abs(matrix(episode[index]["q"]) - earlier @ turn).max() < 1e-9
        assert numpy.linalg.norm(episode[index]["q"]) == pytest.approx(1)


def test_a_long_table_is_read_only_once(tmp_path: Path) -> None:
    path = table(tmp_path / "t.csv", 40_000)
    episode = episode_of(path, sample="window:2")
    path.write_text("")
    for index in [39_999, *random.Random(4).sample(range(1, 40_000), 300)]:
        assert episode[index]["t"][:, 0].tolist() == [index - 0.5, index + 0.5]


def test_an_array_is_read_again_after_a_failure(tmp_path: Path) -> None:
    path = tmp_path / "a.npy"
    numpy.save(path, numpy.arange(5000))
    whole = path.read_bytes()
    episode = episode_of(path, input_rate=100)
    os.truncate(path, len(whole) // 2)
    with pytest.raises(OSError, match=r"a\.npy: reading failed"):
        episode[4000]
    path.write_bytes(whole)
    assert [episode[index]["t"] for index in (4000, 4001, 3)] == [4000, 4001, 3]


def test_a_pipe_is_refused(tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "t.csv")
    with pytest.raises(ValueError, match="is a pipe"):
        episode_of(tmp_path / "t.csv")


def test_labels_over_time_give_their_texts(tmp_path: Path) -> None:
    sensor = write(tmp_path / "sensor.csv", "x", [[number] for number in range(5)])
    labels = tmp_path / "labels.csv"
    labels.write_text("start,end,action,grade\n0.3,0.4,run,7\n0.1,0.2,walk,5\n")
    inputs = {"sensor": sensor, "task": labels}

    samples = list(syncview.open(inputs))
    assert [sample["task.action"] for sample in samples] == ["", "walk", "", "run", ""]
    assert [sample["task.present"] for sample in samples] == [False, True, False, True, False]
    assert samples[3]["task"].tolist() == [7]
    assert syncview.open(inputs, steps={"task": range(3)})[1]["task.action"] == ["walk", "", "run"]


def test_a_dataset_warns_once_of_a_clock_that_is_set_aside(tmp_path: Path, caplog: pytest.LogCaptureFixture) -> None:
    inputs = {name: tmp_path / f"{name}.csv" for name in ("early", "late")}
    for second, path in enumerate(inputs.values(), 1_750_000_000):
        path.write_text(f"time_s,x\n{second}.0,1\n{second}.1,2\n")

    syncview.open(inputs, align="start")
    assert "share a clock" not in caplog.text
    dataset = syncview.Dataset([inputs] * 3)
    assert [dataset[index]["late"].tolist() for index in (0, 5)] == [[1], [2]]
    assert caplog.text.count("share a clock") == 1
