"""Writes a ROS 1 bag of topics that are each odd in one way, and have 20 messages at 10 a second.

odd_topics.py BAG TOPIC...
"""

import sys
from pathlib import Path

import numpy as np
from bags import FRAME_NS, Message, Scene, Value, write_ros1

START = 1_700_000_000 * 10**9
POSITIONS = {"shoulder": 1, "elbow": 2, "gripper": 3, "wheel": 4}
SCENE = Scene(is_ros1=True)


def joints(time: int, names: list[str]) -> Value:
    positions = np.array([POSITIONS[name] for name in names], float)
    return SCENE.make("sensor_msgs/JointState", SCENE.header(time), names, positions, np.zeros(0), np.zeros(0))


def cloud(time: int) -> Value:
    points = np.zeros(2000, np.uint8)
    return SCENE.make("sensor_msgs/PointCloud2", SCENE.header(time), 1, 500, [], False, 4, 2000, points, True)


def values_at(number: int) -> dict[str, Value]:
    """Each topic's message, or None if it has none then."""
    time = START + number * FRAME_NS
    pixels = np.random.default_rng(number).integers(0, 256, (48, 64), np.uint8)
    camera = SCENE.image(time, pixels, "mono8")
    jpeg = SCENE.compressed(time, pixels, "jpeg")
    if number == 7:
        jpeg.data = jpeg.data[: len(jpeg.data) // 2]
    masks = SCENE.image(time, pixels, "32SC1")
    masks.width //= 4
    turns = [["shoulder", "elbow"], ["elbow", "shoulder"], ["gripper"]]
    return {
        "/camera": camera,
        "/late": camera if number >= 5 else None,
        "/jpeg": jpeg,
        "/masks": masks,
        "/cloud": cloud(time),
        "/joints": joints(time, turns[number % 3]),
        "/ahead": SCENE.imu(time + 37 * 10**9, number),
        "/boot": SCENE.imu(time - START + 500 * 10**9, number),
        "/stuck": SCENE.imu(START, number),
    }


def main(path: str, *topics: str) -> None:
    messages = []
    for number in range(20):
        for topic, value in values_at(number).items():
            if topic in topics and value is not None:
                messages.append(Message(topic, START + number * FRAME_NS, value))
    if "/more" in topics:
        # Its wheel comes after the messages that the columns are found from.
        for number in range(70):
            time = START + number * FRAME_NS
            messages.append(Message("/more", time, joints(time, ["elbow"] if number < 69 else ["wheel", "elbow"])))
    write_ros1(Path(path), SCENE, messages, [])


if __name__ == "__main__":
    main(*sys.argv[1:])
