"""One recording, as a sequence of samples."""

from __future__ import annotations

import operator
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path as DiskPath
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

import numpy

from . import _native
from ._columns import column_keys
from ._keywords import Path, SampleKeywords, Time, as_text
from ._settings import Inputs, InputSettings, Settings, settings_of

if TYPE_CHECKING:
    from typing import Unpack

# For each input, NAME, NAME.present and NAME.frame; and time_ns.
Sample = dict[str, Any]

# Samples are read together up to about this many frames of a camera, which bounds the memory for decoded frames.
FRAMES_READ_TOGETHER = 32
MISSING_FRAME = -1

# What a child has inherited. Closing that could wait for a lock or a device that is its parent's.
INHERITED: list[_native.Recording] = []


def open(inputs: Inputs, *, index: Path | None = None, **keywords: Unpack[SampleKeywords]) -> Episode:
    """Opens inputs that were recorded together.

    Keywords are the command line's options, with times in seconds or as its strings. `index` names a file in which to
    keep what opening has had to read whole videos for.
    """
    settings = settings_of(inputs, keywords, SampleKeywords.__optional_keys__)
    if index is None:
        return Episode(settings)

    file = DiskPath(index)
    if not file.parent.is_dir():
        raise FileNotFoundError(f"index: {file} cannot be written, since its folder is missing")
    saved = file.read_bytes() if file.exists() else None
    if saved is not None and not saved.startswith(b'{"syncview_index":'):
        raise ValueError(f"index: {file} is not a saved index; choose another name")
    episode = Episode(settings, saved)
    if episode._saved_index != saved:
        write_whole(file, episode._saved_index)
    return episode


def write_whole(file: DiskPath, contents: bytes) -> None:
    """Another process that reads the file meanwhile finds the old one or the new one."""
    with tempfile.TemporaryDirectory(prefix=".", dir=file.parent) as folder:
        part = DiskPath(folder, file.name)
        part.write_bytes(contents)
        part.replace(file)


class Episode:
    """The sets of one recording, made by `syncview.open`.

    A copy in another process, whether forked or pickled, opens the files again by itself.
    """

    def __init__(self, settings: Settings, saved_index: bytes | None = None) -> None:
        self._settings = settings
        opened = _native.Recording(settings, saved_index)
        self._opened: _native.Recording | None = opened
        self._process = os.getpid()
        self._length = len(opened)
        self._saved_index = opened.saved_index()
        columns = {given.name: opened.columns(number) for number, given in enumerate(settings.inputs)}
        self._columns = {name: names for name, names in columns.items() if names}
        self._column_keys = column_keys(settings, opened)

    def _recording(self) -> _native.Recording:
        opened = self._opened
        if opened is not None and self._process == os.getpid():
            return opened
        self.close()
        opened = _native.Recording(self._settings, self._saved_index)
        if len(opened) != self._length:
            raise OSError(f"{self._description()} has changed: it had {self._length} sets, and now has {len(opened)}")
        self._opened = opened
        self._process = os.getpid()
        return opened

    def close(self) -> None:
        """Lets go of the files and the decoders. Reading opens them again."""
        if self._opened is not None and self._process != os.getpid():
            INHERITED.append(self._opened)
        self._opened = None

    def __enter__(self) -> Episode:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_opened": None}

    def _description(self) -> str:
        inputs = ", ".join(f"{given.name!r} ({_native.redact(given.path)})" for given in self._settings.inputs)
        return f"{self._settings.label or 'the recording'} of {inputs}"

    def __repr__(self) -> str:
        return f"<syncview.Episode: {self._length} sets in {self._description()}>"

    def __len__(self) -> int:
        return self._length

    @property
    def columns(self) -> dict[str, list[str]]:
        """The names of the columns of each input that has some."""
        return {name: list(names) for name, names in self._columns.items()}

    def index_at(self, time: Time) -> int:
        """The index of the last set at or before this time on the timeline."""
        position = self._recording().position_at(as_text(time))
        if position is None:
            raise IndexError(f"there is no set at or before {time} in {self._description()}")
        return position

    @overload
    def __getitem__(self, index: SupportsIndex) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> list[Sample]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Sample | list[Sample]:
        if isinstance(index, slice):
            return self.__getitems__(range(self._length)[index])
        return self.__getitems__([index])[0]

    def __getitems__(self, indexes: Iterable[SupportsIndex]) -> list[Sample]:
        """Several samples, which share their decoding. PyTorch's DataLoader calls this for a batch."""
        positions = [self._position(index) for index in indexes]
        recording = self._recording()
        samples: list[Sample] = [{} for _ in positions]
        in_order = sorted(zip(positions, samples, strict=True), key=lambda request: request[0])
        for number, given in enumerate(self._settings.inputs):
            count = max(1, FRAMES_READ_TOGETHER // len(given.steps or [0]))
            for first in range(0, len(in_order), count):
                self._read_input(recording, number, given, in_order[first : first + count])
        for position, sample in in_order:
            sample["time_ns"] = recording.time_ns(position)
        return samples

    def __iter__(self) -> Iterator[Sample]:
        return (self[position] for position in range(self._length))

    def _position(self, index: SupportsIndex) -> int:
        position = operator.index(index)
        if not -self._length <= position < self._length:
            raise IndexError(f"there is no set {position} in {self._description()}, which has {self._length}")
        return position % self._length

    def _read_input(
        self, recording: _native.Recording, number: int, given: InputSettings, requests: list[tuple[int, Sample]]
    ) -> None:
        """Adds one input's keys to the sample for each position."""
        last = self._length - 1
        steps = given.steps or (0,)
        windows = [[min(max(position + step, 0), last) for step in steps] for position, _ in requests]
        answers = recording.read(number, windows, given.steps is not None)
        keys = [given.name, *self._column_keys[number]]

        for (position, sample), (arrays, frames) in zip(requests, answers, strict=True):
            present = [
                frame is not None and 0 <= position + step <= last for step, frame in zip(steps, frames, strict=True)
            ]
            numbers = [MISSING_FRAME if frame is None else frame for frame in frames]
            sample.update(zip(keys, arrays, strict=True))
            if given.steps is None:
                sample[f"{given.name}.present"] = present[0]
                sample[f"{given.name}.frame"] = numbers[0]
            else:
                sample[f"{given.name}.present"] = numpy.array(present, dtype=numpy.bool_)
                sample[f"{given.name}.frame"] = numpy.array(numbers, dtype=numpy.int64)
