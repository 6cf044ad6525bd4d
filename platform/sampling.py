"""How rows are spaced in time: their usual step, whether they are even, and where they run unbroken."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from seatune.errors import InputError
from seatune.platform.data_spec import DataSpec
from seatune.platform.dates import seconds
from seatune.platform.recordings import Recording
from seatune.platform.resampling import resampled

EVEN_GAP, UNEVEN_GAP = 1.5, 5
"""A step of this many usual ones is a gap."""
TRACK_GAP = 300.0
"""Seconds. AIS may report a ship at rest only every three minutes."""
STEP_TOLERANCE = 0.05
UNEVEN_SHARE = 0.25


class Sampling(NamedTuple):
    step: float
    uneven: bool
    max_gap: float

    @classmethod
    def of(cls, recordings: Sequence[Recording], spec: DataSpec) -> "Sampling":
        steps = np.concatenate([np.diff(recording.clock) for recording in recordings])
        step = float(f"{np.median(steps):.6g}") if len(steps) else 1.0
        step = seconds(given, "data.step") if (given := spec.resample or spec.step) else step
        scattered = (abs(steps / step - 1) >= EVEN_GAP - 1).sum() > max(UNEVEN_SHARE * len(steps), 3)
        scattered &= not spec.resample
        uneven = bool(spec.position) or (spec.spacing == "uneven" if spec.spacing else bool(scattered))
        if not uneven:
            return cls(step, False, EVEN_GAP * step)
        usual = max(UNEVEN_GAP * step, TRACK_GAP * bool(spec.position))
        return cls(step, True, seconds(spec.max_gap, "data.max_gap") if spec.max_gap else usual)

    @classmethod
    def resample(
        cls, recordings: Sequence[Recording], spec: DataSpec, step: float, notes: list[str]
    ) -> list[Recording]:
        periods, results = [spec.periods.get(name, 0.0) for name in spec.used], list[Recording]()
        for source, group in groupby(recordings, lambda recording: recording.source):
            own = list(group)
            usual = max(cls.of(own, spec.model_copy(update={"step": None, "resample": None})).max_gap, step)
            max_gap = seconds(spec.max_gap, "data.max_gap") if spec.max_gap else usual
            parts, held = zip(*(resampled(recording, step, max_gap, periods) for recording in own), strict=True)
            repeats = f", of which {sum(held):,} repeat the last value" * bool(sum(held))
            notes.append(f"{source}: resampled to {sum(len(part.clock) for part in parts):,} rows{repeats}")
            results += parts
        return results

    def checked(self, recordings: Sequence[Recording], notes: list[str]) -> list[Recording]:
        """Uneven rows need no placeholder for a row that is left out. Even ones must be even."""
        if self.uneven:
            recordings = [one if one.complete.all() else one.take(one.complete) for one in recordings]
        for source, group in groupby(recordings, lambda recording: recording.source):
            count, first = 0, None
            for recording in group:
                gaps = np.flatnonzero(self._are_gaps(np.diff(recording.clock)))
                if not self.uneven:
                    self._check_even(recording, gaps.tolist())
                count += len(gaps)
                first = recording.labels[gaps[0]] if first is None and len(gaps) else first
            if count:
                notes.append(f"{source}: cut at {count:,} gaps in time, the first after {first}")
        return list(recordings)

    def unbroken(self, recording: Recording, start: int = 0, stop: int | None = None) -> Iterator[tuple[int, int]]:
        """The runs of complete rows without a gap, among these rows."""
        clock, complete, jumps = (rows[start:stop] for rows in (recording.clock, recording.complete, recording.jumps))
        breaks = np.flatnonzero(self._are_gaps(np.diff(clock)) | (complete[1:] != complete[:-1]) | jumps[1:]) + 1
        breaks = breaks[breaks < len(clock) - recording.added]
        for first, end in pairwise([0, *breaks.tolist(), len(clock)]):
            if end > first and complete[first]:
                yield start + first, start + end

    def rows(self, length: int | str, key: str, timed: bool, exact: bool = True) -> int:
        """A number of rows as it is, or a duration in usual steps."""
        if isinstance(length, int):
            return length
        if not timed:
            raise InputError(
                f"{key}: {length!r} is no number of steps; a duration such as 30min needs data.time or step"
            )
        count = seconds(length, key) / self.step
        if round(count) < 1 or (exact and abs(count - round(count)) > 0.02 * min(count, 10)):
            raise InputError(f"{key}: {length} is not a whole number of time steps of {self.step:g} s")
        return round(count)

    def _are_gaps(self, steps: np.ndarray) -> np.ndarray:
        return steps > self.max_gap if self.uneven else steps >= self.max_gap

    def _check_even(self, recording: Recording, gaps: list[int]) -> None:
        """Models count rows, not seconds, so rows must be evenly spaced but for jitter and gaps."""
        steps = np.diff(recording.clock) / self.step
        short = np.flatnonzero(steps <= 2 - EVEN_GAP).tolist()
        if len(steps) >= 10 and abs(np.median(steps) - 1) > STEP_TOLERANCE:
            raise InputError(
                f"{recording.name} has a time step of {np.median(steps) * self.step:.6g} where {self.step:.6g} is "
                "expected; set data.resample, or pass --resample to predict or evaluate"
            )
        if short or len(gaps) > max(len(steps) * UNEVEN_SHARE, 3):
            raise InputError(
                f"{recording.name}: {len(short) + len(gaps):,} time steps are far from the usual {self.step:.6g}, the "
                f"first after {recording.labels[min(short[:1] + gaps[:1])]}; set data.resample or data.spacing: "
                "uneven, or give data.step in place of data.time if rows are evenly spaced"
            )
