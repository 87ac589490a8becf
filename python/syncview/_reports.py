"""The program's reports. Each function returns what its command prints with `--json`, less any flags."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _native
from ._keywords import Path, ReadingKeywords, TimelineKeywords
from ._settings import Input, Inputs, listed_inputs, location, settings_of

if TYPE_CHECKING:
    from typing import Unpack


def joined(inputs: Inputs, more: tuple[Path | Input, ...]) -> Inputs:
    """Inputs may also be given one by one, as on the command line."""
    if not more:
        return inputs
    listed: list[Any] = [inputs, *more]
    return listed


def probe(inputs: Inputs, *more: Path | Input, **keywords: Unpack[ReadingKeywords]) -> dict[str, Any]:
    """Each input as it will be read: its frames, rate, size, colours or columns; and a recording's streams."""
    inputs = joined(inputs, more)
    settings = settings_of(inputs, keywords, ReadingKeywords.__optional_keys__)
    names = [location(given.path) for given in listed_inputs(inputs)]
    return dict(json.loads(_native.probe(settings, names)))


def offsets(
    inputs: Inputs, *more: Path | Input, by: str | None = None, **keywords: Unpack[ReadingKeywords]
) -> dict[str, Any]:
    """How the inputs line up, by "audio", "motion", "gyro", "timecode" or "created", or else by the best they allow.

    Raises ValueError if they give no single answer.
    """
    settings = settings_of(joined(inputs, more), keywords, ReadingKeywords.__optional_keys__)
    return dict(json.loads(_native.offsets(settings, by)))


def compare(
    inputs: Inputs,
    *more: Path | Input,
    by: str = "time",
    vmaf: bool | Path = False,
    fail_under: Mapping[str, float] | None = None,
    csv: Path | None = None,
    plot: Path | None = None,
    overwrite: bool = False,
    **keywords: Unpack[TimelineKeywords],
) -> dict[str, Any]:
    """The PSNR and SSIM of each later input against the first, with its size and bitrate.

    Frames are paired by "time", by "frame" number, or by "content", which follows dropped and repeated ones.
    vmaf=True adds VMAF, as does a model's name or file. With fail_under={"vmaf": 90}, an input that scores lower has
    that among its "shortfalls". csv and plot name files for every pair's scores, and for a picture of them.
    """
    inputs = joined(inputs, more)
    settings = settings_of(inputs, keywords, TimelineKeywords.__optional_keys__)
    model = "default" if vmaf is True else vmaf
    options: dict[str, object] = {
        "by": by,
        "vmaf": os.fspath(model) if model else None,
        "fail_under": [f"{name}={limit}" for name, limit in dict(fail_under or {}).items()],
        "csv": csv,
        "plot": plot,
        "overwrite": overwrite,
    }
    report = dict(json.loads(_native.compare(settings, options)))
    for scores in report["inputs"]:
        if scores["slips"] and by != "content":
            cause = f'{scores["path"]} is out of step with the reference, as its "slips" say'
            warnings.warn(f'{cause}; by="content" scores the true pairs', stacklevel=2)
    return report


def check(
    inputs: Inputs, *more: Path | Input, align: str | None = None, **keywords: Unpack[ReadingKeywords]
) -> dict[str, Any]:
    """What is wrong with the inputs, as a list of "findings" that is empty if they are fit to use.

    A recording stands for all its streams, and "inputs" says which each is. With align="timestamps" the inputs
    share a clock, and so should begin and end together.
    """
    allowed = ReadingKeywords.__optional_keys__ | {"align"}
    settings = settings_of(joined(inputs, more), {**keywords, "align": align}, allowed, expands=False)
    return dict(json.loads(_native.check(settings)))
