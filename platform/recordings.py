"""Checks a table's values and times, and finds where its rows run unbroken."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatune.errors import InputError
from seatune.platform.layout import MISSING
from seatune.platform.spec import DataSpec

GAP = 1.5
"""A step this many times the usual one is a gap."""
STEP_TOLERANCE = 0.05


@dataclass
class Recording:
    """A file, or its rows with one value of `data.series`: in time order, and with no missing values."""

    name: str
    values: NDArray[np.float64]
    labels: pd.Index
    """Each row's time as the file gives it, or its number if there is no time."""
    clock: NDArray[np.float64]
    """The same as numbers; seconds, for dates."""
    complete: NDArray[np.bool_]

    def unbroken(self, step: float, start: int = 0, stop: int | None = None) -> Iterator[tuple[int, int]]:
        """The runs of complete rows without a gap, among these rows."""
        clock, complete = self.clock[start:stop], self.complete[start:stop]
        breaks = np.flatnonzero((np.diff(clock) >= GAP * step) | (complete[1:] != complete[:-1])) + 1
        for first, end in pairwise([0, *breaks.tolist(), len(clock)]):
            if end > first and complete[first]:
                yield start + first, start + end


def source_columns(spec: DataSpec) -> list[str]:
    parts = [part for name in spec.used for part in (spec.derive[name].magnitude if name in spec.derive else [name])]
    return list(dict.fromkeys([*parts, *filter(None, [spec.time, spec.series])]))


def recordings_of(frame: pd.DataFrame, name: str, spec: DataSpec, notes: list[str]) -> list[Recording]:
    """Adds to `notes` whatever was not taken as it stood."""

    def column(label: str) -> NDArray[np.float64]:
        if label not in spec.derive:
            return _numbers(frame[label], name)
        return np.sqrt(sum(_numbers(frame[part], name) ** 2 for part in spec.derive[label].magnitude))

    values = np.stack([column(label) for label in spec.used], axis=1)
    labels, clock = _times(frame[spec.time], name, spec.time_format) if spec.time else (frame.index, None)
    placed = np.ones(len(frame), bool) if clock is None else np.isfinite(clock)
    if spec.series:
        placed &= frame[spec.series].notna().to_numpy()
    complete = np.isfinite(values).all(axis=1) & placed
    if not complete.any():
        empty = [label for label, cells in zip(spec.used, values.T, strict=True) if np.isnan(cells).all()]
        raise InputError(f"{name} has no row with all of its values" + (f"; {empty[0]!r} is empty" if empty else ""))
    blank = ~placed & np.isnan(values).all(axis=1)
    if len(missing := np.flatnonzero(~complete & ~blank)):
        notes.append(
            f"{name}: left out {len(missing):,} rows with a missing value, the first being row {missing[0] + 1}"
        )

    kept = np.flatnonzero(placed)
    groups: dict[Any, Any] = {None: slice(None)}
    if spec.series:
        keys = frame[spec.series].iloc[kept]
        groups = keys.groupby(keys, sort=False, observed=True).indices
    found = []
    for key, positions in groups.items():
        title, rows = name if key is None else f"{name}:{key}", kept[positions]
        if clock is not None:
            rows = _in_time_order(rows, clock, labels, title, notes)
        ticks = np.arange(len(rows), dtype=float) if clock is None else clock[rows]
        whole = len(rows) == len(values) and bool((np.diff(rows) > 0).all())
        found.append(Recording(title, values if whole else values[rows], labels[rows], ticks, complete[rows]))
    return found


def usual_step(recordings: Sequence[Recording]) -> float:
    steps = np.concatenate([np.diff(recording.clock) for recording in recordings])
    return float(f"{np.median(steps):.6g}") if len(steps) else 1.0


def check_spacing(recording: Recording, step: float, notes: list[str]) -> None:
    """Models count rows, not seconds, so rows must be evenly spaced but for jitter and gaps."""
    steps = np.diff(recording.clock) / step
    gaps, short = np.flatnonzero(steps >= GAP), np.flatnonzero(steps <= 2 - GAP)
    if len(steps) >= 10 and abs(np.median(steps) - 1) > STEP_TOLERANCE:
        raise InputError(
            f"{recording.name} has a time step of {np.median(steps) * step:.6g} where {step:.6g} is expected; "
            "resample it to that step"
        )
    if len(short) or len(gaps) > max(len(steps) / 4, 3):
        first = min([*short[:1], *gaps[:1]])
        raise InputError(
            f"{recording.name}: {len(short) + len(gaps):,} time steps are far from the usual {step:.6g}, the first "
            f"after {recording.labels[first]}; resample it, or leave out data.time if rows are evenly spaced"
        )
    if len(gaps):
        notes.append(
            f"{recording.name}: cut at {len(gaps):,} gaps in time, the first after {recording.labels[gaps[0]]}"
        )


def _in_time_order(
    rows: NDArray[np.intp], clock: NDArray[np.float64], labels: pd.Index, name: str, notes: list[str]
) -> NDArray[np.intp]:
    early = rows[1:][np.diff(clock[rows]) < 0]
    if len(early):
        notes.append(
            f"{name}: sorted by time; {len(early):,} rows were out of order, the first being row {early[0] + 1}"
        )
        rows = rows[np.argsort(clock[rows], kind="stable")]
    if len(repeats := rows[1:][np.diff(clock[rows]) == 0]):
        raise InputError(
            f"{name}: {len(repeats):,} rows repeat a time, the first being row {repeats[0] + 1} "
            f"({labels[repeats[0]]}); remove them, set data.series if it holds several recordings, "
            "or leave out data.time"
        )
    return rows


def _text(column: pd.Series) -> pd.Series:
    text = column.astype("string").str.strip()
    return text.mask(text.str.casefold().isin(MISSING))


def _refuse_unread(text: pd.Series, read: pd.Series, name: str, expected: str) -> None:
    unread = text[text.notna() & read.isna()]
    if len(unread):
        # One stray word turns a whole column into text; name the word, not a number with a decimal comma.
        row = next(iter(unread[~unread.str.fullmatch(r"[-+\d,]+")].index), unread.index[0])
        raise InputError(f"{name}, row {row + 1}: {text.name!r} holds {text[row]!r:.40}, which is not {expected}")


def _numbers(column: pd.Series, name: str) -> NDArray[np.float64]:
    if not pd.api.types.is_numeric_dtype(column):
        text = _text(column)
        column = pd.to_numeric(text, errors="coerce")
        _refuse_unread(text, column, name, "a number; mend it or leave the cell empty")
    return column.to_numpy(np.float64, na_value=np.nan)


def _times(column: pd.Series, name: str, time_format: str | None) -> tuple[pd.Index, NDArray[np.float64]]:
    if pd.api.types.is_timedelta64_dtype(column):
        return pd.Index(column), column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if not pd.api.types.is_datetime64_any_dtype(column):
        numeric = pd.api.types.is_numeric_dtype(column)
        if not time_format and (numeric or pd.to_numeric(_text(column), errors="coerce").notna().mean() > 0.5):
            return pd.Index(column), _numbers(column, name)
        text = _text(column.convert_dtypes())
        try:
            column = pd.to_datetime(text, format=time_format or "ISO8601", errors="coerce", utc=True)
        except ValueError as error:
            raise InputError(f"data.time_format: {error}") from None
        form = f"a time of the form {time_format}" if time_format else "an ISO 8601 time; set data.time_format"
        _refuse_unread(text, column, name, form)
    return pd.Index(column), (column - column.min()).dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
