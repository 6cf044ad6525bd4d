"""Where a stream's samples come from. A feed is read by position, so it holds no backlog and can be started anew.

Its rows have the task's columns and then the time, with NaN for whatever could not be read.
"""

import os
import sys
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatune.errors import InputError
from seatune.platform.cells import Table
from seatune.platform.data_spec import DataSpec
from seatune.platform.dates import times
from seatune.platform.intake import NEW_RECORDING
from seatune.platform.layout import BLANKS, NUMBER, split_line
from seatune.platform.names import check_units, plain_name, positions
from seatune.platform.recordings import source_columns, values_of
from seatune.platform.sources import Source
from seatune.platform.tables import read_table

WAIT_SECONDS, POLL_SECONDS = 0.1, 0.001
MOST_BYTES = 2**16
"""Read at once. A line that is longer is malformed."""


class Portion(NamedTuple):
    rows: NDArray[np.float64]
    position: int
    """Of the next."""
    ended: bool = False


class Feed(Protocol):
    def read(self, position: int, count: int) -> Portion:
        """Up to `count` rows. It waits a moment if there are none yet."""


def raw_rows(table: Table, spec: DataSpec) -> tuple[NDArray[np.float64], bool]:
    """The rows, and whether their times are dates."""
    labels, clock = times(table, spec.time_columns, spec) if spec.time else (None, np.zeros(len(table.frame)))
    if isinstance(labels, pd.DatetimeIndex):
        clock = (labels - pd.Timestamp(0, tz=labels.tz and "UTC")).total_seconds().to_numpy()
    rows = np.column_stack([values_of(table, spec), clock])
    return np.where(np.isfinite(rows), rows, np.nan), isinstance(labels, pd.DatetimeIndex)


def read_for_replay(sources: Iterable[Source], spec: DataSpec, notes: list[str]) -> tuple[NDArray[np.float64], bool]:
    """In the files' own order: a replay meets the faults that the live stream would have."""
    parts, dated, units = [], False, dict[str, str]()
    for source in sources:
        table = read_table(source, source_columns(spec), spec, notes, lenient=True)
        check_units(source.name, table.units, units)
        rows, dated = raw_rows(table, spec)
        if not np.isfinite(rows).all(axis=1).any():
            hint = "; set data.time_format" if np.isnan(rows[:, -1]).all() else ""
            raise InputError(f"{source.name} has no row whose values can all be read{hint}")
        parts += [np.full((1, rows.shape[1]), NEW_RECORDING), rows]
    return np.concatenate(parts[1:]), dated


class Replay:
    def __init__(self, rows: NDArray[np.float64], seconds_per_row: float = 0) -> None:
        self._rows, self._pace = rows, seconds_per_row
        self._zero: float | None = None

    def read(self, position: int, count: int) -> Portion:
        stop = min(position + count, len(self._rows))
        if self._pace:
            self._zero = self._zero or time.monotonic() - position * self._pace
            time.sleep(min(max(self._zero + position * self._pace - time.monotonic(), 0), WAIT_SECONDS))
            stop = max(min(stop, int((time.monotonic() - self._zero) / self._pace) + 1), position)
        return Portion(self._rows[position:stop], stop, stop == len(self._rows))


class Tail:
    """Follows a growing text file, by byte."""

    def __init__(self, path: Path, spec: DataSpec, started: bool = True) -> None:
        """Once the stream has `started`, nothing that comes can stop it."""
        self._path, self._spec, self.started, self.dated = path, spec, started, False
        self._header: list[str] = []

    def read(self, position: int, count: int) -> Portion:
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            content, position = self._from(position)
            lines = content.splitlines(keepends=True)[:count]
            if lines and not lines[-1].endswith((b"\n", b"\r")) and len(lines[-1]) < MOST_BYTES:
                lines.pop()  # it is still being written
            if lines or time.monotonic() > deadline:
                return Portion(self._rows(lines), position + sum(map(len, lines)))
            time.sleep(POLL_SECONDS)

    def _from(self, position: int) -> tuple[bytes, int]:
        """A file that has shrunk was replaced by a new one, which is read from its start."""
        try:
            with self._path.open("rb") as file:
                position = file.seek(position if position <= os.fstat(file.fileno()).st_size else 0)
                return file.read(MOST_BYTES), position
        except FileNotFoundError:
            return b"", position

    def _rows(self, lines: list[bytes]) -> NDArray[np.float64]:
        wanted, texts = source_columns(self._spec), [text for line in lines if (text := self._text(line))]
        if not texts or not (self._header or self._find_layout()):
            return np.empty((0, len(self._spec.used) + 1))
        split = [cells for text in texts if list(map(plain_name, cells := self._split(text))) != self._header]
        table = [[row[i] if len(row) == len(self._header) else None for i in self._positions] for row in split]
        return self._parsed(table, wanted)

    def _parsed(self, table: list[list[str | None]], names: list[str]) -> NDArray[np.float64]:
        frame = pd.DataFrame(table, columns=names, dtype="string")
        try:
            cells = Table("the stream", frame, "line", ".", self._spec.missing, lenient=True, partial=True)
            rows, dated = raw_rows(cells, self._spec)
        except (ValueError, OverflowError) as error:  # such as a date that no calendar has
            if isinstance(error, InputError) and not self.started:
                raise
            if len(table) > 1:
                return np.concatenate([self._parsed([row], names) for row in table])
            return np.full((1, len(self._spec.used) + 1), np.nan)
        self.dated |= dated and bool(np.isfinite(rows).all(axis=1).any())
        return rows

    def _find_layout(self) -> bool:
        """From the first lines, which name the columns unless `data.columns` does."""
        lines = [text for line in self._from(0)[0].splitlines()[:20] if (text := self._text(line))]
        wanted = source_columns(self._spec)
        self._separator = max(
            (*",;\t", BLANKS), key=lambda mark: sum(mark in line for line in lines) - (mark == BLANKS)
        )
        rows = list(map(self._split, lines))
        named = [row for row in rows if set(map(plain_name, row)) & set(map(plain_name, wanted))]
        if not named and not self._spec.columns:
            if not any(NUMBER.fullmatch(cell) for row in rows for cell in row):
                return False
            raise InputError(f"the stream has no header line that names {wanted[0]!r}; send one, or set data.columns")
        header = named[0] if named else self._spec.columns or []
        self._header, self._positions = list(map(plain_name, header)), positions("the stream", header, wanted, None)
        return True

    def _text(self, line: bytes) -> str:
        return line.decode(self._spec.encoding or "utf-8-sig", "replace").strip(" \r\n")

    def _split(self, text: str) -> list[str]:
        return [
            cell if self._separator == "," else cell.replace(",", ".") for cell in split_line(text, self._separator)
        ]


def spool_standard_input(path: Path) -> threading.Thread:
    """Copies it to a file as it comes, so that its writer is never held up and no crash loses what was read."""
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("stream.source is stdin, but nothing is piped in")
    descriptor, file = sys.stdin.fileno(), path.open("ab", buffering=0)

    def copy() -> None:
        with file:
            file.write(b"\n")  # an earlier input may have stopped in the middle of a line
            while content := os.read(descriptor, MOST_BYTES):
                file.write(content)
            file.write(b"\n")

    thread = threading.Thread(target=copy, daemon=True)
    thread.start()
    return thread
