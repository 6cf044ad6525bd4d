"""Turns a table into recordings: checked rows, in time order, for each value of `data.series`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatune.errors import InputError
from seatune.platform import ais
from seatune.platform.cells import Table
from seatune.platform.data_spec import DataSpec
from seatune.platform.dates import seconds, times

STACKED_ROWS = 2**13
"""At a time, so that they stay in the processor's cache."""


@dataclass
class Recording:
    """A file, or its rows with one value of `data.series`."""

    name: str
    source: str
    owner: str
    """That value, so that a ship is the same ship in every file."""
    values: NDArray[np.float64]
    labels: pd.Index
    """Each row's time as the file gives it, or its number if there is no time."""
    clock: NDArray[np.float64]
    """The same as numbers; seconds, for dates."""
    complete: NDArray[np.bool_]
    """Whether a row has all the values that are needed."""
    jumps: NDArray[np.bool_]
    """Whether a row does not follow from the one before, however near in time."""
    added: int = 0
    """The rows at its end that are there only to be forecast. They never follow a gap."""

    def take(self, rows: NDArray[np.bool_] | slice) -> "Recording":
        arrays = ("values", "labels", "clock", "complete", "jumps")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})


def source_columns(spec: DataSpec) -> list[str]:
    parts = [part for name in spec.used for part in (spec.derive[name].magnitude if name in spec.derive else [name])]
    return list(dict.fromkeys([*parts, *spec.time_columns, *filter(None, [spec.series])]))


def values_of(table: Table, spec: DataSpec) -> NDArray[np.float64]:
    def column(label: str) -> NDArray[np.float64]:
        if label not in spec.derive:
            return table.numbers(label)
        return np.sqrt(sum(table.numbers(part) ** 2 for part in spec.derive[label].magnitude))

    columns, values = [column(label) for label in spec.used], np.empty((len(table.frame), len(spec.used)))
    for start in range(0, len(values), STACKED_ROWS):
        rows = slice(start, start + STACKED_ROWS)
        np.stack([cells[rows] for cells in columns], axis=1, out=values[rows])
    return values


def recordings_of(table: Table, spec: DataSpec, notes: list[str], needed: Sequence[str]) -> list[Recording]:
    """Adds to `notes` whatever was not taken as it stood. A row without one of the `needed` values is incomplete."""
    frame, name = table.frame, table.name

    def note(what: str, rows: NDArray[np.intp]) -> None:
        if len(rows):
            notes.append(f"{name}: {what.format(f'{len(rows):,}')}, the first being {table.place(rows.min())}")

    values = values_of(table, spec)
    if spec.position:
        ais.decode(values, spec, table, note)
    step = seconds(spec.step or 1, "data.step")
    if spec.time:
        labels, clock = times(table, spec.time_columns, spec)
    else:
        labels, clock = pd.RangeIndex(len(frame)), np.arange(len(frame), dtype=float) * step
    codes, keys = pd.factorize(_keys(table, spec.series)) if spec.series else (np.zeros(len(frame), np.int8), None)
    placed, known = np.isfinite(clock) & (codes >= 0), np.isfinite(values)
    full = np.ones(len(known), bool) if known.all() else known.all(axis=1)
    if not (full & placed).any():
        empty = [label for label, cells in zip(spec.used, known.T, strict=True) if not cells.any()]
        raise InputError(f"{name} has no row with all of its values" + (f"; {empty[0]!r} is empty" if empty else ""))
    complete = placed.copy()
    complete[~full] &= known[~full][:, [spec.used.index(label) for label in needed]].all(axis=1)
    lacking = np.flatnonzero(~complete)
    note("left out {} rows with a missing value", lacking[placed[lacking] | known[lacking].any(axis=1)])
    note("{} rows lack a value, so no forecast reads them", np.flatnonzero(complete & ~full))

    rows = np.flatnonzero(complete if spec.position else placed)
    rows = rows[np.argsort(codes[rows], kind="stable")] if spec.series else rows

    def steps() -> NDArray[np.float64]:
        return np.where(np.diff(codes[rows]) == 0, np.diff(clock[rows]), np.nan)

    if len(early := rows[1:][steps() < 0]):
        note("sorted by time; {} rows were out of order", early)
        rows = rows[np.lexsort([clock[rows], codes[rows]])]
    if len(repeats := np.flatnonzero(steps() == 0) + 1):
        pairs = values[rows[repeats]], values[rows[repeats - 1]]
        differing = rows[repeats][~np.isclose(*pairs, rtol=0, atol=0, equal_nan=True).all(axis=1)]
        if len(differing) and not spec.position:
            raise InputError(
                f"{name}: {len(differing):,} rows repeat a time with other values, the first being "
                f"{table.place(differing[0])} ({labels[differing[0]]}); remove them, set data.series if it holds "
                "several recordings, or give data.step in place of data.time"
            )
        note("dropped {} rows that repeat a time", rows[repeats])
        rows = np.delete(rows, repeats)
    jumps = np.zeros(len(rows), bool)
    if spec.position:
        rows, jumps = ais.without_jumps(rows, values, clock, codes, spec.max_speed, note)

    whole = len(rows) == len(values) and bool((np.diff(rows) > 0).all())
    order = slice(None) if whole else rows
    everything = Recording(name, name, name, values[order], labels[order], clock[order], complete[order], jumps)
    if keys is None:
        return [everything]
    found = []
    for first, end in pairwise([0, *(np.flatnonzero(np.diff(codes[rows])) + 1).tolist(), len(rows)]):
        key, own = _plain(keys[codes[rows[first]]]), everything.take(slice(first, end))
        counted: dict[str, Any] = {} if spec.time else {"clock": step * np.arange(end - first)}
        found.append(replace(own, name=f"{name}:{key}", owner=key, **counted))
    return found


def _keys(table: Table, label: str) -> pd.Series:
    return table.frame[label] if pd.api.types.is_numeric_dtype(table.frame[label]) else table.text(label)


def _plain(key: object) -> str:
    """One empty cell makes a column of whole numbers a column of floats."""
    return str(int(key) if isinstance(key, float) and key.is_integer() else key)
