"""Where a stream's samples come from: files that are replayed, or a live pipe or file."""

import time
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from seatune.errors import InputError
from seatune.platform.data_spec import DataSpec
from seatune.platform.dates import seconds
from seatune.platform.feeds import Feed, Replay, Tail, read_for_replay, spool_standard_input
from seatune.platform.folder import RunFolder
from seatune.platform.sources import find_sources
from seatune.platform.spec import Spec
from seatune.platform.stream_actors import source_actor

SPOOL = "input.csv"
STEP_SAMPLES = 11
"""Unless `data.step` gives it, the time step is the median of the first ones."""


class Replayed:
    def __init__(self, rows: np.ndarray, speed: float | None) -> None:
        self._rows, self._speed, self.paced, self.total = rows, speed, bool(speed), len(rows)

    def feed(self, step: float) -> AbstractContextManager[Feed]:
        return source_actor(Replay, self._rows, step / self._speed if self._speed else 0)

    def has_ended(self, idle: float) -> bool:
        """Its feed says so itself."""
        return False


class Live:
    paced, total = True, 0

    def __init__(self, spec: Spec, folder: RunFolder) -> None:
        assert spec.stream and spec.data
        piped = spec.stream.source == "stdin"
        self._section, self._path = spec.data, folder.path / SPOOL if piped else Path(spec.stream.source)
        self._patience = seconds(spec.stream.idle, "stream.idle") if spec.stream.idle else float("inf")
        self._spool = spool_standard_input(self._path) if piped else None

    def feed(self, step: float) -> AbstractContextManager[Feed]:
        section = self._section.model_copy(update=dict.fromkeys(("files", "train", "validation", "test"), ()))
        return source_actor(Tail, self._path, section)

    def has_ended(self, idle: float) -> bool:
        """After so many seconds without a line."""
        return idle > self._patience or bool(self._spool and not self._spool.is_alive())

    def first_rows(self) -> tuple[np.ndarray, bool]:
        """Waits for enough to know the time step and whether the times are dates."""
        section, tail = self._section, Tail(self._path, self._section, started=False)
        wanted, position, since = STEP_SAMPLES if section.time and not section.step else 1, 0, time.monotonic()
        rows, seen = np.empty((0, len(section.used) + 1)), 0
        while len(rows) < wanted:
            closed, portion = self.has_ended(time.monotonic() - since), tail.read(position, 100)
            rows, seen = (
                np.concatenate([rows, portion.rows[np.isfinite(portion.rows).all(axis=1)]]),
                seen + len(portion.rows),
            )
            if seen >= 200 and not len(rows):
                raise InputError(
                    "none of the stream's first 200 lines can be read; check data.columns and data.time_format"
                )
            if portion.position == position and closed:
                raise InputError(f"the stream ended after {len(rows)} readable samples")
            position, since = portion.position, since if portion.position == position else time.monotonic()
        return rows, tail.dated


def read_files(section: DataSpec, base: Path, notes: list[str]) -> tuple[np.ndarray, bool]:
    if not (sources := [*section.files, *section.train, *section.validation, *section.test]):
        raise InputError("give data.files to replay, or set stream.source to stdin or to a file to follow")
    return read_for_replay(find_sources(sources, base, "files"), section, notes)


def step_of(rows: np.ndarray, section: DataSpec) -> float:
    if section.step or not section.time:
        return seconds(section.step or 1, "data.step")
    steps = np.diff(rows[np.isfinite(rows[:, -1]), -1][:STEP_SAMPLES])
    if not len(steps) or np.median(steps) <= 0:
        raise InputError(
            f"the stream's first times, in {section.time!r}, do not rise; set data.step, or leave out data.time"
        )
    return float(f"{np.median(steps):.4g}")
