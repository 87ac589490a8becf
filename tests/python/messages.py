"""Seeded messages, written by `rosbags`, `protobuf` and `json`, with the values that those read back.

messages.py standard|ros|protobuf|json    prints a line of JSON for each topic
"""

import base64
import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format, timestamp_pb2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

RANDOM = random.Random(7)
RULE = "=" * 80
STANDARD_TYPES = Path(__file__).parents[2] / "src/input/message/ros/standard_types.txt"
PLACEHOLDER = "structure_needs_at_least_one_member"

ROS1_MSG = f"""# Constants = no fields
Header header
byte LEVEL=1
string NAME = a # b
time[] seen
duration age
Part[2] parts  # in this package
uint8[] blob
std_msgs/Empty nothing
int64 count
{RULE}
MSG: std_msgs/Empty
{RULE}
MSG: demo/Part
string[] names
uint64 id
{RULE}
MSG: std_msgs/Header
uint32 seq
time stamp
string frame_id
"""

ROS2_MSG = f"""int8 first -3
int32 LIMIT=5
string<=10 name "a = b"
string<=10[<=5] names
float64[] maybe_empty
bool[3] flags [true, false, true]
std_msgs/Empty nothing
uint16 after_nothing
Part[<=4] parts
std_msgs/Header header
{RULE}
MSG: std_msgs/Empty
{RULE}
MSG: demo/msg/Part
char letter
uint64[2] ids
"""

ROS2_IDL = [
    """// generated from rosidl_adapter/resource/msg.idl.em
#include "demo/msg/Part.idl"
module demo {
  module msg {
    typedef double double__9[9];
    typedef demo::msg::Part demo__msg__Part;
    typedef demo__msg__Part demo__msg__Part__2[2];
    module All_Constants {
      const string NAME = "a; }";
      const int32 LIMIT = -5;
    };
    @verbatim (language="comment", text=
      "A \\"comment\\" (with // marks" "\\n" "and lines;")
    struct All {
      @default (value=TRUE)
      boolean flag;
      double__9 covariance;
      /* bounded */ sequence<string<10>, 5> names;
      demo__msg__Part__2 pair;
      sequence<demo::msg::Part> parts;
      unsigned long long id;
    };
  };
};
""",
    "module demo { module msg { struct Part { short x; float y[2]; uint8 z; }; }; };\n",
]

# Each of these has a field of its own, and a repeated one.
SCALARS = {
    "double": "float64", "float": "float32", "bool": "bool", "string": "string", "int32": "int32", "int64": "int64",
    "uint32": "uint32", "uint64": "uint64", "sint32": "int32", "sint64": "int64", "fixed32": "uint32",
    "fixed64": "uint64", "sfixed32": "int32", "sfixed64": "int64",
}  # fmt: skip
PROTO = """
name: "demo.proto" package: "demo" syntax: "%s" dependency: "google/protobuf/timestamp.proto"
enum_type { name: "Mode" value { name: "OFF" number: 0 } value { name: "BACK" number: -2 } }
message_type { name: "Point" field { name: "x" number: 1 type: TYPE_DOUBLE } }
message_type {
  name: "All" oneof_decl { name: "choice" }
  field { name: "timestamp" number: 900 type_name: ".google.protobuf.Timestamp" }
  field { name: "mode" number: 101 type_name: ".demo.Mode" }
  field { name: "origin" number: 102 type_name: ".demo.Point" }
  field { name: "points" number: 103 type_name: ".demo.Point" label: LABEL_REPEATED }
  field { name: "blob" number: 104 type: TYPE_BYTES }
  field { name: "left" number: 105 type: TYPE_INT32 oneof_index: 0 }
  field { name: "right" number: 106 type: TYPE_INT32 oneof_index: 0 }
  field { name: "children" number: 107 type_name: ".demo.All" label: LABEL_REPEATED }
  field { name: "gain" number: 108 type: TYPE_FLOAT %s }
}
"""


def scalar(name: str) -> object:
    if name == "string":
        return RANDOM.choice(["", "a", "imu", "größe"])
    if name == "bool":
        return RANDOM.random() < 0.5
    if name.startswith("float"):
        return RANDOM.uniform(-1e3, 1e3)
    if name in ("byte", "char"):
        return RANDOM.randrange(128)
    limits = np.iinfo(name)
    return RANDOM.choice([limits.min, limits.max, RANDOM.randint(limits.min, limits.max)])


def made_up(store: Any, description: Any) -> Any:  # noqa: ANN401
    """A value of a type of ROS."""
    kind, details = description
    if kind == Nodetype.BASE:
        return scalar(details[0])
    if kind == Nodetype.NAME:
        if details.startswith("builtin_interfaces"):
            return store.types[details](RANDOM.randrange(2**31), RANDOM.randrange(10**9))
        return store.types[details](*(made_up(store, field) for _, field in store.fielddefs[details][1]))
    item, length = details
    items = [made_up(store, item) for _ in range(length if kind == Nodetype.ARRAY else RANDOM.randrange(3))]
    if item[0] == Nodetype.NAME or item[1][0] == "string":
        return items
    return np.array(items, {"byte": "uint8", "char": "uint8"}.get(item[1][0], item[1][0]))


def members(value: Any) -> list[tuple[Any, Any]]:  # noqa: ANN401
    if isinstance(value, dict):
        return list(value.items())
    if hasattr(value, "__msgtype__"):
        return [(name, it) for name, it in vars(value).items() if name.islower() and name != "__msgtype__"]
    if hasattr(value, "DESCRIPTOR"):
        fields = value.DESCRIPTOR.fields
        return [
            (it.name, getattr(value, it.name)) for it in fields if not it.containing_oneof or value.HasField(it.name)
        ]
    return list(enumerate(value.tolist() if isinstance(value, np.ndarray) else value))


def cells(value: object, path: str = "") -> Iterator[tuple[str, list[str]]]:
    """Each value by its path, with its type. Numbers are written as text, which keeps them exact."""
    if isinstance(value, int):
        yield path, ["integer", str(int(value))]
    elif isinstance(value, (float, str)):
        yield path, ["text" if isinstance(value, str) else "float", str(value)]
    elif value is not None:
        for name, member in members(value):
            if name != PLACEHOLDER:
                yield from cells(member, f"{path}.{name}" if path else str(name))


def print_topic(name: str, encodings: tuple[str, str], schema: bytes, messages: list[tuple[bytes, Any]]) -> None:
    listed = [{"data": base64.b64encode(data).decode(), "cells": dict(cells(value))} for data, value in messages]
    schema_text = base64.b64encode(schema).decode()
    print(json.dumps({"name": name, "encodings": encodings, "schema": schema_text, "messages": listed}))


def print_ros(store: Any, name: str, encoding: str, schema: str) -> None:  # noqa: ANN401
    values = [made_up(store, (Nodetype.NAME, name)) for _ in range(4)]
    if name.endswith("JointState"):
        # Joints that are always named alike keep their places in the lists.
        for value in values:
            setattr(value, "name" if hasattr(value, "name") else "joint_names", ["a", "b"])
    if encoding == "ros1msg":
        written = [bytes(store.serialize_ros1(value, name)) for value in values]
        messages = [(data, store.deserialize_ros1(data, name)) for data in written]
        print_topic(name.replace("/msg", ""), (encoding, "ros1"), schema.encode(), messages)
    else:
        written = [bytes(store.serialize_cdr(it, name, little_endian=n % 2 == 0)) for n, it in enumerate(values)]
        messages = [(data, store.deserialize_cdr(data, name)) for data in written]
        print_topic(name, (encoding, "cdr"), schema.encode(), messages)


def standard() -> None:
    stores = [get_typestore(Stores.ROS2_HUMBLE), get_typestore(Stores.ROS2_JAZZY)]
    for line in STANDARD_TYPES.read_text().splitlines():
        name = line.split(":")[0].replace("/", "/msg/")
        # `rosbags` lacks these.
        if not name.startswith(("foxglove_msgs", "ffmpeg_image_transport_msgs")):
            print_ros(next(store for store in stores if name in store.types), name, "", "")


def ros() -> None:
    for distribution, encoding, text in (
        (Stores.ROS1_NOETIC, "ros1msg", ROS1_MSG),
        (Stores.ROS2_HUMBLE, "ros2msg", ROS2_MSG),
    ):
        store = get_typestore(distribution)
        declared = get_types_from_msg(text, "demo/msg/All")
        store.register({name: it for name, it in declared.items() if name.startswith("demo")})
        print_ros(store, "demo/msg/All", encoding, text)
        print_ros(store, "demo/msg/All", encoding, "\ufeff" + text.replace("\n", "\r\n").replace(" ", "\t", 9))
        odometry = "nav_msgs/msg/Odometry"
        print_ros(store, odometry, encoding, store.generate_msgdef(odometry, ros_version=int(encoding[3]))[0])

    store = get_typestore(Stores.EMPTY)
    for text in reversed(ROS2_IDL):
        store.register(get_types_from_idl(text.replace("#include", "//")))
    joined = "".join(
        f"{RULE}\nIDL: demo/msg/{name}\n{text}" for name, text in zip(["All", "Part"], ROS2_IDL, strict=True)
    )
    print_ros(store, "demo/msg/All", "ros2idl", joined)


def protobuf() -> None:
    # proto2 states defaults, and does not pack its lists.
    for syntax, default in ("proto3", ""), ("proto2", 'default_value: "2.5"'):
        files = descriptor_pb2.FileDescriptorSet()
        timestamp_pb2.DESCRIPTOR.CopyToProto(files.file.add())
        fields = text_format.Parse(PROTO % (syntax, default), files.file.add()).message_type[1].field
        for number, name in enumerate(SCALARS, 1):
            fields.add(name=f"one_{name}", number=number, type=f"TYPE_{name.upper()}")
            fields.add(name=f"many_{name}", number=number + 50, type=f"TYPE_{name.upper()}", label="LABEL_REPEATED")
        pool = descriptor_pool.DescriptorPool()
        for file in files.file:
            pool.Add(file)
        message_class = message_factory.GetMessageClass(pool.FindMessageTypeByName("demo.All"))

        values = [
            message_class(),
            message_class(timestamp={"seconds": 5}, mode=-2, points=[{}, {"x": 1.5}], left=0, blob=b"\0\xff"),
            message_class(timestamp={"seconds": 2**32, "nanos": 7}, origin={"x": -1}, children=[{"right": 4}]),
        ]
        for _ in range(4):
            single = {f"one_{name}": scalar(kind) for name, kind in SCALARS.items()}
            repeated = {f"many_{name}": [scalar(kind)] * RANDOM.randrange(4) for name, kind in SCALARS.items()}
            values.append(message_class(**single, **repeated))
        written = [value.SerializeToString() for value in values]
        messages = [(data, message_class.FromString(data)) for data in written]
        print_topic("demo.All", ("protobuf", "protobuf"), files.SerializeToString(), messages)


def plain_json() -> None:
    values = [
        {"name": 'a "b"\n😀', "grid": [[1, 2.5], [], [float("inf")]], "id": 2**64 - 1, "on": True, "gap": None},
        {"id": -(2**63), "timestamp": {"sec": 12, "nsec": 34}, "pose": {"x": 1e-300}, "empty": {}},
        {"floats": [RANDOM.random() * 10 ** RANDOM.randint(-30, 30) for _ in range(200)], "gap": float("nan")},
    ]
    messages = [(json.dumps(value, indent=number or None).encode(), value) for number, value in enumerate(values)]
    print_topic("Demo", ("jsonschema", "json"), b"{}", messages)


if __name__ == "__main__":
    {"standard": standard, "ros": ros, "protobuf": protobuf, "json": plain_json}[sys.argv[1]]()
