"""The keywords that the module's functions take, and their values as the command line's strings."""

from __future__ import annotations

import numbers
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypedDict

import numpy

Path = str | os.PathLike[str]
# Seconds, or a string such as "-200ms", "00:01:02.5" or "12f".
Time = float | Fraction | str
# A number, or a string such as "30000/1001".
Rate = float | Fraction | str
# Names or numbers, in a list or with commas between them.
Columns = str | int | Iterable[str | int]
# One number for all channels, or one each for red, green and blue.
Colour = float | Sequence[float]
# A scale and a zero point.
Quantization = tuple[float, int] | str


class InputKeywords(TypedDict, total=False):
    """Each of these maps the names of inputs to what `Input` takes for one."""

    append: Mapping[Any, Path | Sequence[Path]]
    offset: Mapping[Any, Time]
    drift: Mapping[Any, float]
    stream: Mapping[Any, int]
    input_rate: Mapping[Any, Rate]
    raw: Mapping[Any, str]
    deinterlace: Mapping[Any, bool]
    crop: Mapping[Any, str]
    rotate: Mapping[Any, int]
    flip: Mapping[Any, str]
    filter: Mapping[Any, str]
    timestamps: Mapping[Any, Path]
    time_column: Mapping[Any, str | int]
    time_unit: Mapping[Any, str]
    date_order: Mapping[Any, str]
    columns: Mapping[Any, Columns]
    sample: Mapping[Any, str]
    tls_ca: Mapping[Any, Path]
    tls_name: Mapping[Any, str]


class ReadingKeywords(InputKeywords, total=False):
    clock: str
    hwaccel: str
    tls_no_verify: bool


class TimelineKeywords(ReadingKeywords, total=False):
    align: str
    start: Time
    duration: Time
    span: str
    fps: Rate
    lead: str | int
    unique: bool
    match: str
    tolerance: Time
    complete: bool


class SampleKeywords(TimelineKeywords, total=False):
    steps: Mapping[Any, Iterable[int]]
    width: int
    height: int
    size: str | Mapping[Any, str]
    fit: str | Mapping[Any, str]
    resize: str
    dtype: Any
    order: str
    channels: str | Mapping[Any, str]
    mean: Colour | Mapping[Any, Colour]
    std: Colour | Mapping[Any, Colour]
    quantize: Quantization | Mapping[Any, Quantization]
    device: Any


# These are for all cameras, or in a dict for some.
CAMERA_KEYWORDS = ("size", "fit", "dtype", "channels", "mean", "std", "quantize")
DATA_TYPES = {"uint8": "u8", "int8": "i8", "uint16": "u16", "float16": "f16", "float32": "f32"}


def as_text(value: object) -> str:
    """A value as the command line would have it."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | numpy.bool_):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        # Nine places are whole nanoseconds. The library reads no exponents.
        return f"{float(value):.9f}".rstrip("0").rstrip(".")
    if isinstance(value, Iterable):
        return ",".join(as_text(part) for part in value)
    raise TypeError(f"{value!r} is not a number or a string")


def rate_text(rate: object) -> str:
    """A rate, with a float such as 30000 / 1001 taken for the fraction that it stands for."""
    if isinstance(rate, Fraction):
        return str(rate)
    if isinstance(rate, float) and numpy.isfinite(rate) and rate != round(rate, 3):
        return str(Fraction(rate).limit_denominator(100_000))
    return as_text(rate)


def size_text(size: object) -> str:
    """A pair of numbers is refused, since libraries differ on whether the width or the height is first."""
    if not isinstance(size, str):
        raise TypeError('size is a string such as "320x240", width first; or give width and height')
    return size


def data_type_text(data_type: object) -> str:
    """The library's name for a type, which may be given by that name, or as NumPy or PyTorch has it."""
    if isinstance(data_type, str) and data_type in DATA_TYPES.values():
        return data_type
    name = getattr(data_type, "__name__", str(data_type)).removeprefix("torch.")
    if name not in DATA_TYPES:
        raise ValueError(f"dtype: pictures cannot be {name}; choose {', '.join(DATA_TYPES)}")
    return DATA_TYPES[name]


def device_text(device: object) -> str | None:
    """The number of a CUDA device, or None for the host."""
    name = str(device)
    if name == "cpu":
        return None
    found = re.fullmatch(r"cuda|(?:cuda:)?(\d+)", name)
    if found is None:
        raise ValueError(f'device: {name!r} is not a device; write "cpu", "cuda" or "cuda:1"')
    return found[1] or "0"
