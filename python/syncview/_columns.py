"""The keys of single columns: those whose integers are too large for their table's floats, and labels' texts."""

from __future__ import annotations

import warnings

from . import _native
from ._settings import Settings


def column_keys(settings: Settings, recording: _native.Recording) -> list[list[str]]:
    """For each input, the keys of what it gives after its first array. Warns of every column that is rounded."""
    names = [given.name for given in settings.inputs]
    taken = {name + suffix for name in names for suffix in ("", ".present", ".frame")}
    keys: list[list[str]] = [[] for _ in names]

    def add_key(number: int, column: str) -> str:
        key = f"{names[number]}.{column}"
        while key in taken:
            key += "_"
        taken.add(key)
        keys[number].append(key)
        return key

    for number, name in enumerate(names):
        for column, has_exact_array in recording.rounded_columns(number):
            message = f"column {column!r} of the input {name!r} has integers beyond 2**53, which float64 rounds"
            if has_exact_array:
                key = add_key(number, column)
                message += f"; samples have them exactly under {key!r}"
            else:
                message += ", and fits neither int64 nor uint64"
            # That level is the caller of `open`.
            warnings.warn(message, stacklevel=4)
        for column in recording.text_columns(number):
            add_key(number, column)
    return keys
