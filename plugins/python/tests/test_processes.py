"""Forking, pickling, threads and Ctrl-C."""

import multiprocessing
import pickle
import random
import signal
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path

import pytest
from recordings import clip, number_in, table

import syncview

FRAMES = 60


@pytest.fixture(scope="module")
def dataset(tmp_path_factory: pytest.TempPathFactory) -> syncview.Dataset:
    folder = tmp_path_factory.mktemp("inputs")
    imu = table(folder / "imu.csv", 4 * FRAMES)
    return syncview.Dataset([{"left": clip(folder / name, FRAMES), "imu": imu} for name in ("a.mp4", "b.mkv")])


def wrong_sets(dataset: syncview.Dataset, seed: int) -> list[int]:
    wrong = []
    for index in random.Random(seed).sample(range(len(dataset)), 40):
        sample = dataset[index]
        frame = index % FRAMES
        if number_in(sample["left"]) != frame or sample["imu"][0] != 4 * frame + 0.5:
            wrong.append(index)
    return wrong


def report_wrong_sets(dataset: syncview.Dataset, seed: int, pipe: Connection) -> None:
    pipe.send(wrong_sets(dataset, seed))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_and_their_parent_read_side_by_side(dataset: syncview.Dataset, method: str) -> None:
    assert wrong_sets(dataset, 0) == []
    context = multiprocessing.get_context(method)
    pipes = []
    for seed in (1, 2):
        receiver, sender = context.Pipe(duplex=False)
        context.Process(target=report_wrong_sets, args=(dataset, seed, sender)).start()  # type: ignore[attr-defined]
        sender.close()
        pipes.append(receiver)
    assert wrong_sets(dataset, 3) == []
    assert [pipe.recv() for pipe in pipes] == [[], []]


def test_threads_share_a_dataset(dataset: syncview.Dataset) -> None:
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(wrong_sets, [dataset] * 4, range(4))) == [[]] * 4


def test_a_pickle_opens_from_another_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    clip(tmp_path / "a.mkv", 10)
    pickled = pickle.dumps(syncview.open({"left": "a.mkv"}, offset={"left": "-2f"}))
    monkeypatch.chdir("/")
    assert [number_in(sample["left"]) for sample in pickle.loads(pickled)] == list(range(2, 10))


def test_an_open_episode_has_no_thread(tmp_path: Path) -> None:
    video = clip(tmp_path / "a.mp4", 30)
    before = set(Path("/proc/self/task").iterdir())
    episode = syncview.open([video, video])
    episode[20]
    assert set(Path("/proc/self/task").iterdir()) <= before


@pytest.fixture
def ticking() -> Iterator[threading.Event]:
    """While the event is set, another thread sends Ctrl-C. That takes the GIL, so a call has to let go of it."""
    # A shell starts its background jobs with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    is_wanted = threading.Event()
    is_over = threading.Event()

    def send() -> None:
        is_wanted.wait()
        if not is_over.wait(0.1):
            signal.raise_signal(signal.SIGINT)

    thread = threading.Thread(target=send)
    thread.start()
    yield is_wanted
    is_over.set()
    is_wanted.set()
    thread.join()


@pytest.fixture(scope="module")
def endless_group(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """One keyframe and then copies of one packet, which take many seconds to decode."""
    folder = tmp_path_factory.mktemp("long")
    encode = "ffmpeg -v error -f lavfi -i color=s=2048x2048:d=0.08 -c:v mpeg2video -f image2 %d.m2v"
    subprocess.run(encode.split(), cwd=folder, check=True)
    stream = (folder / "1.m2v").read_bytes() + (folder / "2.m2v").read_bytes() * 6000
    (folder / "long.m2v").write_bytes(stream)
    return folder / "long.m2v"


def test_ctrl_c_ends_a_long_read_and_the_next_works(endless_group: Path, ticking: threading.Event) -> None:
    episode = syncview.open(endless_group, width=8, height=8)
    ticking.set()
    with pytest.raises(KeyboardInterrupt) as caught:
        episode[-1]
    # It has come out of the read, and not of the Python after it.
    assert "recording.read" in str(caught.traceback[-1].statement)
    assert episode[1]["input0.frame"] == 1


def test_ctrl_c_ends_a_comparison(endless_group: Path, ticking: threading.Event) -> None:
    ticking.set()
    with pytest.raises(KeyboardInterrupt):
        syncview.compare(endless_group, endless_group, offset={1: "1f"})
