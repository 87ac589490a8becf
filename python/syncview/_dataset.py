"""Many recordings, as one sequence of samples."""

from __future__ import annotations

import bisect
import itertools
import logging
import operator
import os
import threading
import warnings
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from . import _lerobot
from ._episode import Episode, Sample
from ._keywords import Path, SampleKeywords
from ._settings import Inputs, Settings, settings_of

if TYPE_CHECKING:
    from typing import Unpack

# Counting a recording's sets mostly waits for its files, but each takes a decoder's memory meanwhile.
MAX_COUNTING_THREADS = 8


def settings_of_all(recordings: Iterable[Inputs] | Path, keywords: SampleKeywords) -> list[Settings]:
    if isinstance(recordings, str | os.PathLike | dict):
        raise TypeError(
            "give a list of recordings, each of which is a dict of inputs, "
            f"or the folder of a LeRobot dataset, which has {_lerobot.INFO_PATH}"
        )
    return [
        settings_of(inputs, keywords, SampleKeywords.__optional_keys__, label=f"recording {number}")
        for number, inputs in enumerate(recordings)
    ]


def counted(settings: Settings) -> Episode:
    """An episode that knows its length and holds nothing open."""
    with Episode(settings) as episode:
        return episode


class FirstOnly(logging.Filter):
    """Lets one message through."""

    def __init__(self) -> None:
        super().__init__()
        self._counter = itertools.count()

    def filter(self, record: logging.LogRecord) -> bool:
        return next(self._counter) == 0


def count_all(all_settings: list[Settings]) -> list[Episode]:
    # All recordings have the same alignment, so what is doubtful about it is said of only one.
    alignment_log = logging.getLogger("syncview.session.origins")
    first_only = FirstOnly()
    alignment_log.addFilter(first_only)
    pool = ThreadPoolExecutor(min(MAX_COUNTING_THREADS, os.cpu_count() or 1))
    try:
        episodes = list(pool.map(counted, all_settings))
    finally:
        # After an error or Ctrl-C, those that have not begun are not waited for.
        pool.shutdown(cancel_futures=True)
        alignment_log.removeFilter(first_only)
    warn_if_unlike(all_settings, episodes)
    return episodes


def warn_if_unlike(all_settings: list[Settings], episodes: list[Episode]) -> None:
    """Columns in another order would otherwise be mixed in silence."""
    descriptions = [
        {given.name: episode.columns.get(given.name, []) for given in settings.inputs}
        for settings, episode in zip(all_settings, episodes, strict=True)
    ]
    for number, description in enumerate(descriptions):
        if description != descriptions[0]:
            warnings.warn(
                f"recording {number} has the inputs and columns {description}, but recording 0 has {descriptions[0]}; "
                "name the inputs alike, and put the columns in one order with columns=",
                stacklevel=4,
            )
            return


class Dataset:
    """The sets of all these recordings, numbered in order. PyTorch's DataLoader takes it as it is.

    Each recording is what `syncview.open` takes, and the keywords are the same. Steps never reach into another
    recording. Each process keeps up to `max_open` recordings open.

    The folder of a LeRobot dataset stands for its episodes, whose inputs are named as its features are. `episodes` and
    `features` choose among those.
    """

    def __init__(
        self,
        recordings: Iterable[Inputs] | Path,
        *,
        episodes: Iterable[int] | None = None,
        features: Iterable[str] | None = None,
        max_open: int = 16,
        **keywords: Unpack[SampleKeywords],
    ) -> None:
        self._is_lerobot = False
        if isinstance(recordings, str | os.PathLike) and _lerobot.is_dataset(recordings):
            self._is_lerobot = True
            recordings = _lerobot.recordings_of(recordings, episodes, features)
        elif episodes is not None or features is not None:
            raise TypeError(f"episodes and features are for a LeRobot dataset: a folder that has {_lerobot.INFO_PATH}")
        if max_open < 1:
            raise ValueError(f"max_open must be at least 1, not {max_open}")
        self._max_open = max_open
        self._episodes = count_all(settings_of_all(recordings, keywords))
        # The index of each recording's first set, and at the end the total.
        self._starts = [0, *itertools.accumulate(map(len, self._episodes))]
        # The numbers of the open recordings, from the one that has been unused the longest.
        self._open: OrderedDict[int, None] = OrderedDict()
        self._locks: dict[int, threading.Lock] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_open": OrderedDict(), "_locks": {}}

    def __repr__(self) -> str:
        return f"<syncview.Dataset: {len(self)} sets in {len(self._episodes)} recordings>"

    def __len__(self) -> int:
        return self._starts[-1]

    @property
    def lengths(self) -> list[int]:
        """The number of sets in each recording."""
        return [len(episode) for episode in self._episodes]

    def locate(self, index: SupportsIndex) -> tuple[int, int]:
        """The number of the recording that holds a set, and the set's index there."""
        position = operator.index(index)
        if not -len(self) <= position < len(self):
            raise IndexError(
                f"there is no set {position} in the dataset, which has {len(self)} in {len(self._episodes)} recordings"
            )
        position %= len(self)
        number = bisect.bisect_right(self._starts, position) - 1
        return number, position - self._starts[number]

    @overload
    def __getitem__(self, index: SupportsIndex) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> list[Sample]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Sample | list[Sample]:
        if isinstance(index, slice):
            return self.__getitems__(range(len(self))[index])
        return self.__getitems__([index])[0]

    def __getitems__(self, indexes: Iterable[SupportsIndex]) -> list[Sample]:
        """Several samples, for which each recording is opened once. PyTorch's DataLoader calls this for a batch."""
        places = [self.locate(index) for index in indexes]
        positions_by_recording: dict[int, list[int]] = {}
        for number, position in places:
            positions_by_recording.setdefault(number, []).append(position)

        samples_by_recording = {}
        for number, positions in positions_by_recording.items():
            self._make_room_for(number)
            samples_by_recording[number] = iter(self._episodes[number].__getitems__(positions))
        samples = [next(samples_by_recording[number]) for number, _ in places]
        return list(map(_lerobot.with_texts_in_place, samples)) if self._is_lerobot else samples

    def __iter__(self) -> Iterator[Sample]:
        return (self[position] for position in range(len(self)))

    def _make_room_for(self, number: int) -> None:
        # Each process has its own lock, since one that was held at a fork stays held in the child.
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            self._open[number] = None
            self._open.move_to_end(number)
            while len(self._open) > self._max_open:
                oldest, _ = self._open.popitem(last=False)
                self._episodes[oldest].close()
