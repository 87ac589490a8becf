"""The recordings of the benchmark, and the job of `syncview sets` done with rosbags.

bench_bags.py write FILE MEGABYTES raw|jpeg none|lz4|zstd
bench_bags.py sets FILE
"""

import bisect
import json
import sys
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader

CAMERAS = ("/left", "/right")
FIRST_STAMP = 1_700_000_000 * 10**9
ROWS_A_FRAME = 7
FRAME_NS = 33_333_333


def write(path: str, megabytes: int, pictures: str, compression: str) -> None:
    """Two cameras of 640x480 at 30 frames a second, and an IMU at 210."""
    # These are imported here so that the job that is timed does not pay for them.
    import numpy as np
    from mcap.writer import CompressionType, Writer

    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/python"))
    from bags import Scene

    scene = Scene(is_ros1=False)
    # A slope under noise, which packs about as badly as a sensor's picture does. No chunk holds one frame twice.
    noise = np.random.default_rng(0).integers(0, 40, (64, 480, 640, 3), np.uint8)
    frames = noise + (np.arange(640)[:, None] // 3).astype(np.uint8)
    images = [scene.image(0, it, "rgb8") if pictures == "raw" else scene.compressed(0, it, "jpeg") for it in frames]

    with open(path, "wb") as file:
        writer = Writer(file, compression=CompressionType[compression.upper()])
        writer.start("ros2")
        channels = {}
        for topic, value in [*((camera, images[0]) for camera in CAMERAS), ("/imu", scene.imu(0, 0))]:
            definition, _ = scene.store.generate_msgdef(value.__msgtype__, ros_version=2)
            schema = writer.register_schema(value.__msgtype__, "ros2msg", definition.encode())
            channels[topic] = writer.register_channel(topic, "cdr", schema)

        number = 0
        while file.tell() < megabytes * 10**6:
            stamp = FIRST_STAMP + number * FRAME_NS
            for place, camera in enumerate(CAMERAS):
                image = images[(2 * number + place) % len(images)]
                image.header = scene.header(stamp)
                writer.add_message(channels[camera], stamp, scene.data(image), stamp)
            for row in range(ROWS_A_FRAME):
                time = stamp + row * FRAME_NS // ROWS_A_FRAME
                writer.add_message(channels["/imu"], time, scene.data(scene.imu(time, row)), time)
            number += 1
        writer.finish()  # type: ignore[no-untyped-call]


def print_sets(path: str) -> None:
    """For each frame of the first camera, the latest message of every topic by its header's stamp."""
    stamps: dict[str, list[int]] = {topic: [] for topic in (*CAMERAS, "/imu")}
    rows = []
    with AnyReader([Path(path)]) as reader:
        for connection, _, data in reader.messages():
            message: Any = reader.deserialize(data, connection.msgtype)
            stamps[connection.topic].append(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)
            if connection.topic == "/imu":
                rows.append(message)

    for time in stamps[CAMERAS[0]]:
        inputs: list[dict[str, Any]] = []
        for times in stamps.values():
            number = bisect.bisect_right(times, time) - 1
            inputs.append({"frame": number, "pts_ns": times[number]})
        imu = rows[inputs[-1]["frame"]]
        turn, spin, push = imu.orientation, imu.angular_velocity, imu.linear_acceleration
        inputs[-1]["values"] = [
            *(turn.x, turn.y, turn.z, turn.w, *imu.orientation_covariance.tolist()),
            *(spin.x, spin.y, spin.z, *imu.angular_velocity_covariance.tolist()),
            *(push.x, push.y, push.z, *imu.linear_acceleration_covariance.tolist()),
        ]
        print(json.dumps({"inputs": inputs}))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", path, megabytes, pictures, compression]:
            write(path, int(megabytes), pictures, compression)
        case ["sets", path]:
            print_sets(path)
        case _:
            sys.exit(__doc__)
