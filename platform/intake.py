"""Puts a stream's samples on an even step, and counts those that are malformed, late, missing or implausible."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seatune.trainables.dataset import Task
from seatune.trainables.online import Rows

PROBLEMS = ("malformed", "late", "missing", "implausible", "gaps")
NEW_RECORDING = np.inf
"""A row of this, in every column, marks the start of another file."""
WILD, WILD_AFTER = 20, 50
"""Once 50 samples are known, one that lies 20 times their range outside it is taken for a fault of the sensor."""
PERSISTENT = 10
"""So many wild or late samples in a row are no fault: the signal has a new level, or the clock was set back."""


class Intake:
    SAVED = ("counts", "last", "first", "held", "low", "high", "known", "unbroken", "wild", "late", "lost", "resent")

    def __init__(self, task: Task, step: float, span: int, timed: bool) -> None:
        self._step, self._timed, self._longest_hole = step, timed, max(3, span // 10)
        self._periods = np.array([task.periods.get(name, 0.0) for name in task.columns])
        self.counts = dict.fromkeys(("samples", *PROBLEMS), 0)
        self.first = self.last = self.held = np.empty(0)
        """Rows, which end in their time. One is `held` when its time has leapt, until the next bears that out."""
        self.low, self.high = np.full(len(self._periods), np.inf), np.full(len(self._periods), -np.inf)
        self.known = self.unbroken = self.wild = self.late = self.lost = 0
        self.resent = False
        """Whether the input has begun again from its first sample, as when a file is piped in once more."""

    def take(self, raw: NDArray[np.float64]) -> Rows:
        """`raw` has the task's columns and then the time, with NaN for whatever could not be read."""
        accepted: list[tuple[NDArray[np.float64], bool, int]] = []
        for row in raw.copy():
            if row[-1] == NEW_RECORDING:
                self.last = self.held = np.empty(0)
                continue
            if not self._timed:
                row[-1] = self.counts["samples"] * self._step
            self.counts["samples"] += 1
            if fault := self._fault(row):
                self.counts[fault] += 1
                self.lost += fault != "late"
            else:
                self._place(row, accepted)
        table = np.array([row for row, _, _ in accepted]).reshape(-1, len(self._periods) + 1)
        measured, unbroken = (np.array([one[i] for one in accepted], kind) for i, kind in ((1, bool), (2, np.int64)))
        return Rows(table[:, :-1], table[:, -1], measured, unbroken)

    def _fault(self, row: NDArray[np.float64]) -> str | None:
        if not np.isfinite(row).all():
            return "malformed"
        if len(self.last) and row[-1] < self.last[-1] + self._step / 2:
            self.resent |= bool((row == self.first).all())
            self.late += not self.resent
            if self.late < PERSISTENT:
                return "late"
            self.last, self.counts["gaps"] = np.empty(0), self.counts["gaps"] + 1
        self.late, self.resent = 0, False
        values, reach = row[:-1], WILD * (self.high - self.low)
        outside = (values < self.low - reach) | (values > self.high + reach)
        if self.known >= WILD_AFTER and (outside & (reach > 0) & (self._periods == 0)).any():
            self.wild += 1
            if self.wild < PERSISTENT:
                return "implausible"
            self.low, self.high, self.known, self.unbroken = values, values, 0, 0
        self.wild = 0
        return None

    def _place(self, row: NDArray[np.float64], accepted: list[Any]) -> None:
        if len(self.held):
            held, self.held = self.held, np.empty(0)
            if held[-1] < row[-1]:
                self._accept(held, accepted)
            else:
                self.counts["malformed"] += 1
                self.lost += 1
        if len(self.last) and self._hole(row) > self._longest_hole:
            self.held = row
        else:
            self._accept(row, accepted)

    def _hole(self, row: NDArray[np.float64]) -> int:
        return max(round(min((row[-1] - self.last[-1]) / self._step, 1e15)) - 1, 0)

    def _accept(self, row: NDArray[np.float64], accepted: list[Any]) -> None:
        hole = self._hole(row) if len(self.last) else 0
        self.counts["missing"] += max(hole - self.lost, 0)
        if hole > self._longest_hole or not len(self.last):
            self.unbroken, self.counts["gaps"] = 0, self.counts["gaps"] + bool(hole)
        elif hole and self.unbroken:
            change, periods = row - self.last, np.append(self._periods, 0)
            change -= periods * np.round(change / periods.clip(1))
            for filled in range(1, hole + 1):
                self.unbroken += 1
                accepted.append((self.last + change * filled / (hole + 1), False, self.unbroken))
        self.first, self.last, self.lost = self.first if len(self.first) else row, row, 0
        self.low, self.high = np.minimum(self.low, row[:-1]), np.maximum(self.high, row[:-1])
        self.known, self.unbroken = self.known + 1, self.unbroken + 1
        accepted.append((row, True, self.unbroken))
