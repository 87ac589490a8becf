"""Writes recordings with the formats' own libraries, and prints what those read back of their IMU.

    bags.py CLIP RECORDING...

Each has the raw grey frames of CLIP at 10 a second, as /left and as PNGs in /right, and /imu at 50. The words of its
name say how it is stored and what is wrong with it, as in `lz4-shuffled.mcap`. With `coded` it has only the packets of
CLIP, as /video. Only one with the word `reference` is read back.
"""

import io
import json
import random
import shutil
import sqlite3
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from mcap.writer import CompressionType, IndexType, Writer
from numpy.typing import NDArray
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

WIDTH, HEIGHT = 128, 72
FIRST_STAMP = 1_700_000_000_123_456_789
FRAME_NS = 100_000_000
ROW_NS = 20_000_000
LOG_DELAY = 7_000_000_001
CHUNK_BYTES = 30_000
VIDEO = "foxglove_msgs/msg/CompressedVideo"

# A message, whose class rosbags makes as it runs.
Value: TypeAlias = Any


@dataclass
class Message:
    topic: str
    log_time: int
    value: Value


class Scene:
    """Makes the messages of one version of ROS."""

    def __init__(self, is_ros1: bool) -> None:
        self.is_ros1 = is_ros1
        self.store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
        fields = "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
        self.store.register(get_types_from_msg(fields, VIDEO))

    def make(self, name: str, *fields: Value) -> Value:
        package, kind = name.split("/")
        return self.store.types[f"{package}/msg/{kind}"](*fields)

    def time(self, stamp: int) -> Value:
        return self.make("builtin_interfaces/Time", *divmod(stamp, 10**9))

    def header(self, stamp: int) -> Value:
        return self.make("std_msgs/Header", *([0] if self.is_ros1 else []), self.time(stamp), "base")

    def image(self, stamp: int, pixels: NDArray[np.uint8], encoding: str) -> Value:
        height, width = pixels.shape[:2]
        layout = (height, width, encoding, 0, pixels[0].nbytes)
        return self.make("sensor_msgs/Image", self.header(stamp), *layout, pixels.reshape(-1))

    def compressed(self, stamp: int, pixels: NDArray[np.uint8], kind: str) -> Value:
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, kind)
        data = np.frombuffer(file.getvalue(), np.uint8)
        return self.make("sensor_msgs/CompressedImage", self.header(stamp), kind, data)

    def imu(self, stamp: int, number: int) -> Value:
        turn = self.make("geometry_msgs/Quaternion", 0, 0, 0, 1)
        spin = self.make("geometry_msgs/Vector3", number, number / 7, -(2.0**-number))
        spread = np.zeros(9)
        return self.make("sensor_msgs/Imu", self.header(stamp), turn, spread, spin, spread, spin, spread)

    def data(self, value: Value) -> bytes:
        serialize = self.store.serialize_ros1 if self.is_ros1 else self.store.serialize_cdr
        return bytes(serialize(value, value.__msgtype__))


def spoilt(stamps: list[int], words: list[str]) -> list[int]:
    """A topic's stamps, with the faults that the words name."""
    stamps = list(stamps)
    if "swapped" in words:
        stamps[4], stamps[5] = stamps[5], stamps[4]
    if "repeated" in words:
        stamps[5] = stamps[4]
    if "zero" in words:
        stamps[0] = stamps[5] = 0
    if "unstamped" in words:
        stamps = [0] * len(stamps)
    if "reset" in words:
        stamps[20:] = [stamp - 3600 * 10**9 for stamp in stamps[20:]]
    return stamps


def sensors(scene: Scene, clip: str, words: list[str]) -> list[Message]:
    frames = np.fromfile(clip, np.uint8).reshape(-1, HEIGHT, WIDTH)
    messages = []
    times = [FIRST_STAMP + number * FRAME_NS for number in range(len(frames))]
    for time, stamp, frame in zip(times, spoilt(times, words), frames, strict=True):
        messages.append(Message("/left", time + LOG_DELAY, scene.image(stamp, frame, "mono8")))
        messages.append(Message("/right", time + LOG_DELAY, scene.compressed(stamp, frame, "png")))
    if "short" in words:
        messages[6].value.data = messages[6].value.data[:1000]
    times = list(range(FIRST_STAMP, times[-1] + FRAME_NS, ROW_NS))
    for number, (time, stamp) in enumerate(zip(times, spoilt(times, words), strict=True)):
        messages.append(Message("/imu", time + LOG_DELAY, scene.imu(stamp, number)))
    messages.sort(key=lambda message: message.log_time)
    if "shuffled" in words:
        runs = [messages[start : start + 9] for start in range(0, len(messages), 9)]
        random.Random(1).shuffle(runs)
        messages = [message for run in runs for message in run]
    return messages


def coded(scene: Scene, clip: str, words: list[str]) -> list[Message]:
    """A clip's packets. `late` leaves out the first three, and `rising` stamps them in the order of decoding."""
    ffprobe = ["ffprobe", "-v", "error", "-of", "json", "-show_packets", "-show_data", "-show_streams", clip]
    listed = json.loads(subprocess.check_output(ffprobe))
    codec = listed["streams"][0]["codec_name"].replace("hevc", "h265")
    shown = sorted(packet["pts"] for packet in listed["packets"])
    messages = []
    for number, packet in enumerate(listed["packets"]):
        # Each line of the dump has an offset, 16 bytes in hexadecimal, and those as text.
        data = bytes.fromhex("".join(line[10:50] for line in packet["data"].splitlines()))
        place = number if "rising" in words else shown.index(packet["pts"])
        stamp = FIRST_STAMP + place * FRAME_NS
        value = scene.make("foxglove_msgs/CompressedVideo", scene.time(stamp), "", np.frombuffer(data, np.uint8), codec)
        messages.append(Message("/video", stamp, value))
    return messages[3:] if "late" in words else messages


def types_of(messages: list[Message]) -> dict[str, str]:
    return {message.topic: message.value.__msgtype__ for message in messages}


def write_mcap(path: Path, scene: Scene, messages: list[Message], words: list[str]) -> None:
    named = [kind for kind in CompressionType if kind.name.lower() in words]
    writer = Writer(
        str(path),
        chunk_size=CHUNK_BYTES,
        compression=named[0] if named else CompressionType.NONE,
        index_types=IndexType.NONE if "unindexed" in words else IndexType.ALL,
        use_chunking="unchunked" not in words,
    )
    writer.start("ros2")
    channels = {}
    for topic, kind in types_of(messages).items():
        definition, _ = scene.store.generate_msgdef(kind, ros_version=2)
        schema = writer.register_schema(kind, "ros2msg", definition.encode())
        channels[topic] = writer.register_channel(topic, "cdr", schema)
    if "foreign" in words:
        writer.add_message(writer.register_channel("/other", "flatbuffer", 0), FIRST_STAMP, b"1234", 0)
    for message in messages:
        writer.add_message(channels[message.topic], message.log_time, scene.data(message.value), 0)
    writer.finish()  # type: ignore[no-untyped-call]


def write_bag(writer: rosbag1.Writer | rosbag2.Writer, scene: Scene, messages: list[Message]) -> None:
    with writer:
        types = types_of(messages).items()
        connections = {topic: writer.add_connection(topic, kind, typestore=scene.store) for topic, kind in types}
        for message in messages:
            writer.write(connections[message.topic], message.log_time, scene.data(message.value))


def write_ros1(path: Path, scene: Scene, messages: list[Message], words: list[str]) -> None:
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = CHUNK_BYTES
    for kind in writer.CompressionFormat:
        if kind.name.lower() in words:
            writer.set_compression(kind)
    write_bag(writer, scene, messages)


def write_ros2(path: Path, scene: Scene, messages: list[Message], words: list[str]) -> None:
    if "split" in words:
        # Like the folder of a recorder that crashed, it has no metadata.
        path.mkdir()
        for number, start in enumerate(range(0, len(messages), 18)):
            write_ros2(path / "part", scene, messages[start : start + 18], [])
            (path / "part/part.db3").rename(path / f"part_{number}.db3")
            shutil.rmtree(path / "part")
        return

    storage = rosbag2.StoragePlugin.MCAP if "mcap" in words else rosbag2.StoragePlugin.SQLITE3
    writer = rosbag2.Writer(path, version=9, storage_plugin=storage)
    for mode in rosbag2.CompressionMode:
        if mode.name.lower() in words:
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    write_bag(writer, scene, messages)
    if "journal" in words:
        move_to_journal(path / f"{path.name}.db3")


def move_to_journal(database: Path) -> None:
    """Leaves the messages in a write-ahead log alone, as a crash does."""
    connection = sqlite3.connect(database, isolation_level=None)
    connection.executescript(
        """CREATE TEMP TABLE kept AS SELECT * FROM messages; DELETE FROM messages;
        PRAGMA journal_mode = WAL; INSERT INTO messages SELECT * FROM kept"""
    )
    files = {file: file.read_bytes() for file in (database, database.with_suffix(".db3-wal"))}
    connection.close()
    for file, data in files.items():
        file.write_bytes(data)


def read_imu(path: Path) -> list[list[float]]:
    """Each message's stamp and angular velocity."""
    rows = []
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages([it for it in reader.connections if it.topic == "/imu"]):
            imu: Any = reader.deserialize(data, connection.msgtype)
            spin = imu.angular_velocity
            rows.append([imu.header.stamp.sec * 10**9 + imu.header.stamp.nanosec, spin.x, spin.y, spin.z])
    return rows


def main(clip: str, *recordings: str) -> None:
    scenes = {is_ros1: Scene(is_ros1) for is_ros1 in (False, True)}
    for path in map(Path, recordings):
        words = path.stem.split("-")
        scene = scenes[path.suffix == ".bag" and "ros2" not in words]
        messages = (coded if "coded" in words else sensors)(scene, clip, words)
        write = write_ros1 if scene.is_ros1 else write_mcap if path.suffix == ".mcap" else write_ros2
        write(path, scene, messages, words)
        if "reference" in words:
            print(json.dumps(read_imu(path)))


if __name__ == "__main__":
    main(*sys.argv[1:])
