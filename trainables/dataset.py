"""What is predicted from what, and the rows to learn it from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Task:
    targets: Sequence[str]
    controls: Sequence[str] = ()
    """Inputs that are known ahead."""
    covariates: Sequence[str] = ()
    """Inputs that are known only up to now."""
    horizons: Sequence[int] = (1,)
    periods: dict[str, float] = field(default_factory=dict)
    """A full turn, for each column that wraps around."""

    @property
    def columns(self) -> list[str]:
        return [*self.targets, *self.controls, *self.covariates]


class Series(NamedTuple):
    """One unbroken recording: the rows from `start` up to `stop`."""

    name: str
    split: str
    start: int
    stop: int


@dataclass(frozen=True)
class Dataset:
    """All series end to end in one array, which Ray's object store shares without a copy."""

    task: Task
    values: NDArray[np.float64]
    """(rows, `task.columns`), in original units."""
    series: Sequence[Series]
    window: int
    """The window of a model that sets none."""
    longest_window: int
    """Validation targets are those that this window can reach, so that every trial is scored on the same."""

    def of(self, split: str) -> list[Series]:
        return [series for series in self.series if series.split == split]

    def origins(self, series: Sequence[Series], window: int) -> NDArray[np.int64]:
        """The rows that have a whole window behind them and every horizon ahead, within their own series."""
        spans = [np.arange(one.start + window - 1, one.stop - max(self.task.horizons)) for one in series]
        return np.concatenate([np.empty(0, np.int64), *spans])
