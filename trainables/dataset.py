"""What is predicted from what, and the rows to learn it from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SPLITS = ("train", "validation", "test")
METRES_PER_DEGREE = 111_195.0
LEAD_TOLERANCE = 0.25
"""How far, as a share of a horizon in seconds, the row that stands for it may lie from it."""


@dataclass(frozen=True)
class Task:
    targets: Sequence[str]
    controls: Sequence[str] = ()
    """Inputs that are known ahead."""
    covariates: Sequence[str] = ()
    """Inputs that are known only up to now."""
    horizons: Sequence[Any] = (1,)
    """In rows, unless `in_seconds`."""
    periods: dict[str, float] = field(default_factory=dict)
    """A full turn, for each column that wraps around."""
    uneven: bool = False
    """Each row then ends in its time, after the `columns`."""
    in_seconds: bool = False
    position: Sequence[str] = ()
    """The targets that are a track's longitude and latitude."""
    symmetric: bool = False
    """Whether a track's mirror image is as good a track: no column tells port from starboard."""

    @property
    def columns(self) -> list[str]:
        return [*self.targets, *self.controls, *self.covariates]

    @property
    def horizon_names(self) -> list[str]:
        return [f"{horizon}s" if self.in_seconds else str(horizon) for horizon in self.horizons]


class Series(NamedTuple):
    """One unbroken recording: the rows from `start` up to `stop`."""

    name: str
    split: str
    start: int
    stop: int
    owner: str
    """The ship, or else the file. Folds keep each owner's series together."""


def span(window: int, stride: int) -> int:
    """The rows from a window's first step to its last."""
    return (window - 1) * stride + 1


@dataclass(frozen=True)
class Dataset:
    """All series end to end in one array, which Ray's object store shares without a copy."""

    task: Task
    values: NDArray[np.float64]
    """(rows, `task.columns`), in original units."""
    series: Sequence[Series]
    window: int
    """The window of a model that sets none."""
    longest_span: int
    """Validation targets are those with this many rows behind them, so that every trial is scored on the same."""

    def of(self, split: str) -> list[Series]:
        return [series for series in self.series if series.split == split]

    def origins(
        self, series: Sequence[Series], behind: int, ahead: int = 1, horizons: bool = True
    ) -> NDArray[np.int64]:
        """The rows with `behind` rows up to them, and `ahead` rows and every horizon after, within their series."""
        ahead = max(ahead, *self.task.horizons) if horizons and not self.task.in_seconds else ahead
        origins = np.concatenate([np.empty(0, int), *(np.arange(s.start + behind - 1, s.stop - ahead) for s in series)])
        if not self.task.in_seconds:
            return origins
        leads = self.values[self.rows_ahead(origins), -1] - self.values[origins, -1, None]
        return origins[(abs(leads / self.task.horizons - 1) <= LEAD_TOLERANCE).all(axis=1)]

    def rows_ahead(self, origins: NDArray[np.int64]) -> NDArray[np.int64]:
        """(origins, horizons). For a horizon in seconds, the nearest later row of the series. Origins must ascend."""
        if not self.task.in_seconds:
            return origins[:, None] + self.task.horizons
        found = np.empty((len(origins), len(self.task.horizons)), int)
        for one in self.series:
            own, clock = slice(*np.searchsorted(origins, [one.start, one.stop])), self.values[one.start : one.stop, -1]
            if own.stop > own.start:
                wanted = self.values[origins[own], -1, None] + self.task.horizons
                found[own] = one.start + np.searchsorted((clock[1:] + clock[:-1]) / 2, wanted)
        return np.maximum(found, origins[:, None] + 1)

    def stops(self, origins: NDArray[np.int64]) -> NDArray[np.int64]:
        """Where each origin's series stops."""
        stops = np.array([series.stop for series in self.series])
        return stops[np.searchsorted(stops, origins, side="right")]

    def folds(self, count: int) -> list["Dataset"]:
        """The training and validation rows, each held out once: by owner, or in stretches if there are too few."""
        pool = [series for series in self.series if series.split != "test"]
        sizes = Counter[str]()
        for series in pool:
            sizes[series.owner] += max(series.stop - series.start - self.longest_span, 0)
        if len(+sizes) >= count:
            fold_of = dict(zip(sizes, deal(list(sizes.values()), [1] * count), strict=True))
            cuts = [[(series, fold_of[series.owner] == fold) for series in pool] for fold in range(count)]
        else:
            cuts = [_hold_out_stretch(pool, fold / count, (fold + 1) / count) for fold in range(count)]
        return [replace(self, series=[s._replace(split=SPLITS[held_out]) for s, held_out in cut]) for cut in cuts]

    def with_mirror_images(self) -> "Dataset":
        """Each training track once more, reflected in the equator."""
        mirrored, task = self.values.copy(), self.task
        mirrored[:, task.columns.index(task.position[1])] *= -1
        for column, name in enumerate(task.columns):
            if name in task.periods and name not in task.position:
                mirrored[:, column] = task.periods[name] / 2 - mirrored[:, column]
        shift = len(mirrored)
        images = [one._replace(start=one.start + shift, stop=one.stop + shift) for one in self.of("train")]
        return replace(self, values=np.concatenate([self.values, mirrored]), series=[*self.series, *images])


def deal(sizes: Sequence[int], shares: Sequence[float]) -> list[int]:
    """A share for each size: the largest first, each to the share that is least filled."""
    dealt, totals = [0] * len(sizes), dict.fromkeys((i for i, share in enumerate(shares) if share), 0)
    for item in sorted(range(len(sizes)), key=lambda item: -sizes[item]):
        dealt[item] = min(totals, key=lambda i: totals[i] / shares[i])
        totals[dealt[item]] += sizes[item]
    return dealt


def _hold_out_stretch(pool: Sequence[Series], begin: float, end: float) -> list[tuple[Series, bool]]:
    """Pieces of the series, and whether each lies between these shares of all their rows."""
    total, before, pieces = sum(series.stop - series.start for series in pool), 0, []
    for series in pool:
        first, last = (min(max(round(share * total) - before, 0), series.stop - series.start) for share in (begin, end))
        bounds = series.start, series.start + first, series.start + last, series.stop
        pieces += [(series._replace(start=bounds[i], stop=bounds[i + 1]), i == 1) for i in range(3)]
        before += series.stop - series.start
    return [(piece, held_out) for piece, held_out in pieces if piece.stop > piece.start]
