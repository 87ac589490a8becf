"""Writes pictures.mcap with a topic for each form of picture, and for each the pixels that it must show.

Those are in <topic>.npy, as RGB from 0 to 1 or as depths. The topic `growing` has a list that is longer at its end.
"""

import base64
import io
import json
import struct
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from mcap.writer import Writer
from numpy.typing import NDArray
from PIL import Image
from rosbags.typesys import Stores, get_typestore

FOLDER = Path(sys.argv[1])
STORE: Any = get_typestore(Stores.ROS2_HUMBLE)
HEIGHT, WIDTH = 16, 22
ROW, COLUMN = np.mgrid[:HEIGHT, :WIDTH]
# It is smooth, so that little is lost with its chroma.
RGB = np.dstack([0.7 + ROW / 200, 0.4 + COLUMN / 200, 0.2 - ROW / 200])
DEPTHS = np.where(COLUMN % 5 < 2, 0, ROW * 3001 + COLUMN).astype("<u2")

WRITER: Any = Writer(str(FOLDER / "pictures.mcap"))


def add(topic: str, type_name: str, encodings: tuple[str, str], message: bytes, shown: NDArray[Any]) -> None:
    channel = WRITER.register_channel(topic, encodings[1], WRITER.register_schema(type_name, encodings[0], b""))
    WRITER.add_message(channel, 10**9, message, 0)
    np.save(FOLDER / topic, shown)


def add_ros(topic: str, type_name: str, data: bytes, shown: NDArray[Any], **fields: object) -> None:
    name = f"sensor_msgs/msg/{type_name}"
    header = STORE.types["std_msgs/msg/Header"](STORE.types["builtin_interfaces/msg/Time"](1, 0), "camera")
    message = STORE.types[name](header=header, data=np.frombuffer(data, np.uint8), **fields)
    add(topic, name, ("ros2msg", "cdr"), bytes(STORE.serialize_cdr(message, name)), shown)


def add_raw(encoding: str, planes: list[NDArray[Any]], shown: NDArray[Any]) -> None:
    """Once as it is, and once big-endian with padding."""
    for is_big, padding in (False, 0), (True, 6):
        ordered = [np.ascontiguousarray(plane, plane.dtype.newbyteorder(">" if is_big else "<")) for plane in planes]
        rows = [plane.reshape(len(plane), -1).view(np.uint8) for plane in ordered]
        step = rows[0].shape[1]
        data = b"".join(np.pad(it, [(0, 0), (0, padding * it.shape[1] // step)]).tobytes() for it in rows)
        layout = {"height": HEIGHT, "width": WIDTH, "is_bigendian": is_big, "step": step + padding}
        add_ros(f"{encoding}_{padding}", "Image", data, shown, encoding=encoding, **layout)


def levels(values: NDArray[Any], bits: int = 8) -> NDArray[Any]:
    return np.array(np.rint(values * (2**bits - 1)), f"<u{bits // 8}")


def saved(pixels: NDArray[Any], file_format: str) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, file_format, quality=98, lossless=True)
    return file.getvalue()


def rvl(values: NDArray[Any]) -> bytes:
    """Wilson's run lengths and differences, with one value for each run."""
    numbers, previous, zeros = [], 0, 0
    for value in values.ravel().tolist():
        if value:
            difference = value - previous
            numbers += [zeros, 1, (difference << 1) ^ (difference >> 31)]
            previous = value
        zeros = 0 if value else zeros + 1
    digits = [f"{number:o}"[::-1] for number in [*numbers, zeros, 0]]
    nibbles = "".join(f"{int(it) + 8 * (at + 1 < len(own)):x}" for own in digits for at, it in enumerate(own))
    words = [int(nibbles[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(nibbles), 8)]
    return struct.pack(f"<{len(words) + 2}I", WIDTH, HEIGHT, *words)


def raw_pictures() -> None:
    with_alpha = np.dstack([RGB, np.ones_like(ROW)])
    for bits in 8, 16:
        for order in "rgb", "bgr", "rgba", "bgra":
            add_raw(f"{order}{bits}", [levels(with_alpha[..., ["rgba".index(it) for it in order]], bits)], RGB)
        for pattern in "rggb", "bggr", "gbrg", "grbg":
            channel = np.array(["rgb".index(it) for it in pattern])[ROW % 2 * 2 + COLUMN % 2]
            add_raw(f"bayer_{pattern}{bits}", [levels(RGB[ROW, COLUMN, channel], bits)], RGB)
    add_raw("8UC3", [levels(RGB[..., ::-1])], RGB)
    for encoding in "mono8", "8UC1":
        add_raw(encoding, [levels(RGB[..., 0])], RGB[..., [0, 0, 0]])
    for encoding in "mono16", "16UC1":
        add_raw(encoding, [DEPTHS], DEPTHS)
    floats = np.where(DEPTHS, DEPTHS / 7, np.nan).astype("<f4")
    add_raw("32FC1", [floats], floats)

    bt601 = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]])
    y, u, v = np.rint(RGB @ bt601.T + [16, 128, 128]).astype(np.uint8).transpose(2, 0, 1)
    chroma = np.where(COLUMN % 2, v, u)
    for encoding in "yuv422", "uyvy":
        add_raw(encoding, [np.dstack([chroma, y])], RGB)
    for encoding in "yuv422_yuy2", "yuyv":
        add_raw(encoding, [np.dstack([y, chroma])], RGB)
    add_raw("nv12", [y, np.dstack([u, v])[::2, ::2]], RGB)
    add_raw("nv21", [y, np.dstack([v, u])[::2, ::2]], RGB)
    add_raw("nv24", [y, np.dstack([u, v])], RGB)


def compressed_pictures() -> None:
    for file_format in "JPEG", "PNG", "WEBP", "TIFF", "BMP":
        add_ros(file_format, "CompressedImage", saved(levels(RGB), file_format), RGB, format="bgr8; jpeg compressed")

    parameters = struct.pack("<iff", 0, 10100, -1009)
    metres = np.where(DEPTHS, np.float32(10100) / (DEPTHS + np.float32(1009)), np.nan)
    for name, data in ("png", saved(DEPTHS, "PNG")), ("rvl", rvl(DEPTHS)):
        for encoding, shown in ("16UC1", DEPTHS), ("32FC1", metres):
            stated = f"{encoding}; compressedDepth {name}"
            add_ros(f"{encoding}_{name}", "CompressedImage", parameters + data, shown, format=stated)


def foxglove_pictures() -> None:
    def add_json(topic: str, type_name: str, data: bytes, **fields: object) -> None:
        message = json.dumps({"data": base64.b64encode(data).decode(), **fields}).encode()
        add(topic, f"foxglove.{type_name}", ("jsonschema", "json"), message, RGB)

    pixels = levels(RGB).tobytes()
    add_json("json_raw", "RawImage", pixels, width=WIDTH, height=HEIGHT, step=WIDTH * 3, encoding="rgb8")
    add_json("json_png", "CompressedImage", saved(levels(RGB), "PNG"), format="png")
    command = f"ffmpeg -v error -f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -i - -crf 5 -f h264 -"
    add_json("json_h264", "CompressedVideo", subprocess.check_output(command.split(), input=pixels), format="h264")


def growing_lists() -> None:
    channel = WRITER.register_channel("growing", "json", 0)
    for number in range(1, 301):
        arms = [{"joints": [1]}, {"joints": [2, 3, 4] if number == 300 else [2]}]
        WRITER.add_message(channel, number * 10**6, json.dumps({"arms": arms}).encode(), 0)


WRITER.start()
growing_lists()
raw_pictures()
compressed_pictures()
foxglove_pictures()
WRITER.finish()
