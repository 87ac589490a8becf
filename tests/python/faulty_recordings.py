"""Writes a ROS bag and a LeRobot dataset, each as "clean" and with faults put in.

The working folder has the videos whole.mp4, of 60 frames at 10 a second, and dropped.mp4, which lacks frame 30.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_typestore

START_MS = 1_700_000_000_000
STORE = get_typestore(Stores.ROS1_NOETIC)


def message(topic: str, stamp_ms: int, seed: int) -> tuple[str, bytes]:
    """A message's type and its bytes. Pictures are a still scene with a sensor's noise."""
    seconds, millis = divmod(START_MS + stamp_ms, 1000)
    stamp = STORE.types["builtin_interfaces/msg/Time"](seconds, millis * 10**6)
    header = STORE.types["std_msgs/msg/Header"](0, stamp, "")
    if topic == "/cam":
        name = "sensor_msgs/msg/Image"
        pixels = np.random.default_rng(seed).integers(100, 104, 32 * 24, dtype=np.uint8)
        made = STORE.types[name](header, 24, 32, "mono8", 0, 32, pixels)
    elif topic == "/rosout":
        name = "rosgraph_msgs/msg/Log"
        made = STORE.types[name](header, 2, "node", "started", "", "", 0, [])
    else:
        name = "sensor_msgs/msg/Temperature"
        made = STORE.types[name](header, 20.0, 0.0)
    return name, bytes(STORE.serialize_ros1(made, name))


def write_bag(name: str, is_faulty: bool) -> None:
    logged = {"/cam": range(0, 6000, 100), "/fast": range(200, 6000, 10), "/latched": range(2500, 2501)}
    if is_faulty:
        logged["/slow"] = range(0, 3001, 200)
    messages = []
    for topic, times in logged.items():
        for time in times:
            stamp, seed = time, time
            if is_faulty and topic == "/cam":
                if time == 1000:
                    continue
                seed = 3000 if 3000 <= time <= 3500 else time
            if is_faulty and topic == "/fast":
                stamp = {2000: 1990, 4000: 3975}.get(time, time)
            messages.append((time, topic, *message(topic, stamp, seed)))
    # Nodes' lines reach the recorder in any order.
    messages += [(time, "/rosout", *message("/rosout", 900 - time, 0)) for time in (100, 200)]

    with Writer(name) as bag:
        bag.chunk_threshold = 4096
        types = {topic: type_name for _, topic, type_name, _ in messages}
        connections = {topic: bag.add_connection(topic, it, typestore=STORE) for topic, it in types.items()}
        for time, topic, _, data in sorted(messages):
            bag.write(connections[topic], (START_MS + time) * 10**6, data)


def write_dataset(root: Path, episodes: list[tuple[str, list[float]]]) -> None:
    """Each episode is a video, and its rows' timestamps."""
    (root / "meta").mkdir(parents=True)
    features = {
        "cam": {"dtype": "video", "shape": [72, 128, 3]},
        "state": {"dtype": "float64", "shape": [1]},
        "timestamp": {"dtype": "float32", "shape": [1]},
    }
    paths = {"data_path": "{episode_index}.parquet", "video_path": "{video_key}{episode_index}.mp4"}
    info = {"codebase_version": "v2.1", "fps": 10, "chunks_size": 1000, "features": features, **paths}
    (root / "meta/info.json").write_text(json.dumps(info))
    (root / "meta/tasks.jsonl").write_text('{"task_index": 0, "task": "wait"}\n')
    listed = [json.dumps({"episode_index": number, "length": 60}) for number in range(len(episodes))]
    (root / "meta/episodes.jsonl").write_text("\n".join(listed))
    for number, (video, times) in enumerate(episodes):
        shutil.copy(video, root / f"cam{number}.mp4")
        rows = {"state": times, "timestamp": pa.array(times, pa.float32()), "episode_index": [number] * 60}
        pq.write_table(pa.table(rows), root / f"{number}.parquet")


write_bag("clean.bag", is_faulty=False)
write_bag("faulty.bag", is_faulty=True)

steady = [row / 10 for row in range(60)]
paused = [time + 3 * (time > 2) for time in steady]
slow = [time * 2 for time in steady]
write_dataset(Path("clean"), [("whole.mp4", steady)] * 2)
write_dataset(Path("faulty"), [("dropped.mp4", steady), ("whole.mp4", paused), ("whole.mp4", slow)])
