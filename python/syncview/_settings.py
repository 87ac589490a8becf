"""From what the caller writes to what the compiled part takes."""

from __future__ import annotations

import dataclasses
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import KW_ONLY, dataclass
from typing import Any

from . import _native
from ._keywords import (
    CAMERA_KEYWORDS,
    Colour,
    Columns,
    InputKeywords,
    Path,
    Quantization,
    Rate,
    Time,
    as_text,
    data_type_text,
    device_text,
    rate_text,
    size_text,
)

# The most steps of one input, far above any model's horizon.
MAX_STEPS = 100_000


@dataclass(frozen=True)
class Input:
    """A file, with the options that the command line gives as N=VALUE."""

    path: Path
    _: KW_ONLY
    append: Path | Sequence[Path] | None = None
    offset: Time | None = None
    drift: float | None = None
    stream: int | None = None
    input_rate: Rate | None = None
    raw: str | None = None
    deinterlace: bool | None = None
    crop: str | None = None
    rotate: int | None = None
    flip: str | None = None
    filter: str | None = None
    timestamps: Path | None = None
    time_column: str | int | None = None
    time_unit: str | None = None
    date_order: str | None = None
    columns: Columns | None = None
    sample: str | None = None
    tls_ca: Path | None = None
    tls_name: str | None = None
    size: str | None = None
    fit: str | None = None
    dtype: Any = None
    channels: str | None = None
    mean: Colour | None = None
    std: Colour | None = None
    quantize: Quantization | None = None


# By name; or in a list, or alone, where they are named "input0" and so on.
Inputs = Mapping[str, Path | Input] | Sequence[Path | Input] | Path | Input


@dataclass(frozen=True)
class InputSettings:
    name: str
    path: str
    appended: list[str]
    timestamps: str | None
    columns: list[str] | None
    keywords: dict[str, str]
    # None if the input has no axis of time.
    steps: tuple[int, ...] | None


@dataclass(frozen=True)
class Settings:
    """All that it takes to open a recording, in any process."""

    # What errors call the recording.
    label: str | None
    inputs: list[InputSettings]
    keywords: dict[str, str]


def settings_of(
    inputs: Inputs, keywords: Mapping[str, Any], allowed: Set[str], label: str | None = None, expands: bool = True
) -> Settings:
    """`allowed` has the keywords that the function takes. One that is None counts as not given.

    If it `expands`, each recording's cameras are put in its place.
    """
    for keyword in keywords:
        if keyword not in allowed:
            raise TypeError(f"there is no keyword {keyword!r}; there are {', '.join(sorted(allowed))}")
    given = {keyword: value for keyword, value in keywords.items() if value is not None}

    named = named_inputs(inputs) if expands else inputs_as_given(inputs)
    names = list(named)
    for_some_cameras = [keyword for keyword in CAMERA_KEYWORDS if isinstance(given.get(keyword), Mapping)]
    for keyword in (*InputKeywords.__optional_keys__, *for_some_cameras):
        for name, value in by_name(keyword, given.pop(keyword, {}), names).items():
            if getattr(named[name], keyword) is not None:
                raise ValueError(f"{keyword} is given twice for the input {name!r}; keep one")
            named[name] = dataclasses.replace(named[name], **{keyword: value})

    steps = by_name("steps", given.pop("steps", {}), names)
    input_settings = [settings_of_input(name, named[name], steps.get(name)) for name in names]
    return Settings(label, input_settings, shared_keywords(given, names))


def listed_inputs(inputs: Inputs) -> list[Input]:
    if isinstance(inputs, str | os.PathLike | Input):
        inputs = [inputs]
    listed = inputs.values() if isinstance(inputs, Mapping) else inputs
    return [given if isinstance(given, Input) else Input(given) for given in listed]


def expanded(given: Input) -> list[Input]:
    """A recording's cameras, each with its options; or else the input itself."""
    return [dataclasses.replace(given, path=path) for path in _native.expand(location(given.path))]


def only_stream(name: str, given: Input) -> Input:
    cameras = expanded(given)
    if len(cameras) > 1:
        paths = ", ".join(repr(camera.path) for camera in cameras)
        raise ValueError(f"input {name!r} stands for {len(cameras)} cameras; give each its own name: {paths}")
    return cameras[0]


def inputs_as_given(inputs: Inputs) -> dict[str, Input]:
    listed = listed_inputs(inputs)
    names = inputs if isinstance(inputs, Mapping) else [f"input{number}" for number in range(len(listed))]
    return dict(zip(names, listed, strict=True))


def named_inputs(inputs: Inputs) -> dict[str, Input]:
    if not isinstance(inputs, Mapping):
        cameras = [camera for given in listed_inputs(inputs) for camera in expanded(given)]
        return {f"input{number}": given for number, given in enumerate(cameras)}
    for name in inputs:
        if not isinstance(name, str):
            raise TypeError(f"the name of an input must be a string, not {name!r}")
        owner, _, suffix = name.rpartition(".")
        if name == "time_ns" or (owner in inputs and suffix in ("frame", "present")):
            raise ValueError(f"samples have a key {name!r} already; give that input another name")
    return {name: only_stream(name, given) for name, given in zip(inputs, listed_inputs(inputs), strict=True)}


def name_of(keyword: str, key: object, names: list[str]) -> str:
    """The input that a name or a number stands for."""
    if isinstance(key, str) and key in names:
        return key
    if isinstance(key, int) and 0 <= key < len(names):
        return names[key]
    raise ValueError(f"{keyword}: there is no input {key!r}; there are {', '.join(map(repr, names))}")


def by_name(keyword: str, values: object, names: list[str]) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        raise TypeError(f"{keyword} takes a dict by the inputs' names, as in {keyword}={{'left': {values!r}}}")
    return {name_of(keyword, key, names): value for key, value in values.items()}


def location(path: Path) -> str:
    """A path that still holds after the working folder has changed."""
    text = os.fsdecode(path)
    return text if "://" in text or text == "-" else os.path.join(os.getcwd(), text)


def settings_of_input(name: str, given: Input, steps: Iterable[int] | None) -> InputSettings:
    to_text_by_keyword: dict[str, Callable[[Any], str]] = {
        "input_rate": rate_text,
        "tls_ca": location,
        "size": size_text,
        "dtype": data_type_text,
    }
    keywords = {}
    for field in dataclasses.fields(given):
        value = getattr(given, field.name)
        if value is not None and field.name not in ("path", "append", "timestamps", "columns"):
            to_text = to_text_by_keyword.get(field.name, as_text)
            keywords[field.name] = to_text(value)
    timestamps = None if given.timestamps is None else location(given.timestamps)
    columns = None if given.columns is None else column_names(given.columns)
    files = [given.append] if isinstance(given.append, str | os.PathLike) else given.append or []
    appended = [location(file) for file in files]
    path = location(given.path)
    return InputSettings(name, path, appended, timestamps, columns, keywords, checked_steps(name, steps))


def column_names(columns: Columns) -> list[str]:
    """In a list, a name may have a comma in it."""
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        return as_text(columns).split(",")
    return [as_text(column) for column in columns]


def checked_steps(name: str, steps: Iterable[int] | None) -> tuple[int, ...] | None:
    if steps is None:
        return None
    try:
        # Taking one more than the limit shows whether there are too many, without listing them all.
        listed = tuple(operator.index(step) for step, _ in zip(steps, range(MAX_STEPS + 1), strict=False))
    except TypeError:
        raise TypeError(f"steps: {name!r} takes whole numbers of sets, as in [-2, -1, 0] or range(16)") from None
    if not 1 <= len(listed) <= MAX_STEPS:
        raise ValueError(f"steps: {name!r} must have from 1 to {MAX_STEPS} steps")
    return listed


def shared_keywords(given: dict[str, Any], names: list[str]) -> dict[str, str]:
    """The keywords that are not of one input."""
    cadences = [keyword for keyword in ("fps", "lead", "unique") if given.get(keyword, False) is not False]
    if len(cadences) > 1:
        raise ValueError(f"{' and '.join(cadences)} each say when sets are made; keep one")
    if "lead" in given:
        given["lead"] = names.index(name_of("lead", given["lead"], names))
    if "fps" in given:
        given["fps"] = rate_text(given["fps"])

    if "size" in given:
        given["size"] = size_text(given["size"])
    if "width" in given or "height" in given:
        if "size" in given or not ("width" in given and "height" in given):
            raise ValueError("give both width and height, or else size")
        given["size"] = f"{as_text(given.pop('width'))}x{as_text(given.pop('height'))}"
    if "dtype" in given:
        given["dtype"] = data_type_text(given["dtype"])
    given["device"] = device_text(given.get("device", "cpu"))
    return {keyword: as_text(value) for keyword, value in given.items() if value is not None}
