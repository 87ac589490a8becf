"""Recordings as a source for Ray Data."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy
import ray.data
from ray.data.block import BlockAccessor, BlockMetadata

from ._dataset import count_all, settings_of_all
from ._episode import Episode, Sample
from ._keywords import SampleKeywords
from ._settings import Inputs

if TYPE_CHECKING:
    from typing import Unpack

# A block is handed over once it has this many bytes.
BLOCK_BYTES = 32 << 20


def read_sets(
    recordings: Iterable[Inputs], *, override_num_blocks: int | None = None, **keywords: Unpack[SampleKeywords]
) -> ray.data.Dataset:
    """A row for each set, with the keys of a sample, and `recording` and `index` to say which it is.

    The recordings and the keywords are those of `syncview.Dataset`. Every node needs the files under the same paths.
    """
    all_settings = settings_of_all(recordings, keywords)
    for settings in all_settings:
        if "device" in settings.keywords:
            raise ValueError("device: Ray's blocks are in host memory; move batches to the GPU where they are used")
        if any(given.name in ("recording", "index") for given in settings.inputs):
            raise ValueError("rows have the keys 'recording' and 'index' already; give that input another name")
    source = SyncviewDatasource(count_all(all_settings))
    rows: ray.data.Dataset = ray.data.read_datasource(source, override_num_blocks=override_num_blocks)
    return rows


class SyncviewDatasource(ray.data.Datasource):
    """Each task reads one unbroken run of one recording, so that little is decoded twice."""

    def __init__(self, episodes: list[Episode]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._episodes = episodes

    def estimate_inmemory_data_size(self) -> int | None:
        total = sum(map(len, self._episodes))
        return total * self._bytes_a_set

    @functools.cached_property
    def _bytes_a_set(self) -> int:
        """By the first set that there is."""
        for episode in self._episodes:
            if len(episode) > 0:
                with episode:
                    return bytes_of(episode[0])
        return 0

    def get_read_tasks(self, parallelism: int, *_: object, **__: object) -> list[ray.data.ReadTask]:
        total = sum(map(len, self._episodes))
        sets_a_task = max(1, math.ceil(total / parallelism))
        tasks = []
        for number, episode in enumerate(self._episodes):
            for first in range(0, len(episode), sets_a_task):
                positions = range(first, min(first + sets_a_task, len(episode)))
                metadata = BlockMetadata(
                    num_rows=len(positions),
                    size_bytes=len(positions) * self._bytes_a_set,
                    input_files=None,
                    exec_stats=None,
                )
                tasks.append(ray.data.ReadTask(functools.partial(read_blocks, number, episode, positions), metadata))
        return tasks


def bytes_of(sample: Sample) -> int:
    return sum(numpy.asarray(value).nbytes for value in sample.values())


def read_blocks(number: int, episode: Episode, positions: range) -> Iterator[Any]:
    rows: list[Sample] = []
    with episode:
        for position in positions:
            rows.append({**episode[position], "recording": number, "index": position})
            if len(rows) * bytes_of(rows[0]) >= BLOCK_BYTES or position == positions[-1]:
                columns = {key: numpy.stack([row[key] for row in rows]) for key in rows[0]}
                yield BlockAccessor.batch_to_block(columns)
                rows = []
