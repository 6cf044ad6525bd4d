"""Lays forecasts out as a table, under the data's own names and times."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatune.dashboards.tables import as_csv
from seatune.platform.data import Part
from seatune.platform.folder import replacing
from seatune.trainables.dataset import Dataset

Rows = NDArray[np.int64]


class ForecastTable:
    def __init__(self, data: Dataset, pieces: Sequence[Part], time: str | None, signed_angles: Sequence[str]) -> None:
        self._data, self._time, self._signed = data, time, signed_angles
        self._names = np.array([piece.recording.name for piece in pieces], dtype=object)
        parts = [piece.recording.labels[piece.start : piece.stop] for piece in pieces]
        self.labels = parts[0].append(parts[1:])

    def names(self, rows: Rows) -> NDArray[Any]:
        return self._names[np.searchsorted([series.stop for series in self._data.series], rows, side="right")]

    def frame(self, origins: Rows, rows: Rows, horizons: NDArray[Any], forecasts: Any, margins: Any) -> pd.DataFrame:
        """A row for each forecast. `margins` are half an interval's width; for a position, one radius."""
        task = self._data.task
        values = dict(zip(task.targets, forecasts.reshape(len(rows), -1).T.copy(), strict=True))
        for column, name in enumerate(task.targets):
            if name in task.periods:
                _fold(values[name], self._data.values[:, column], origins, task.periods[name], name in self._signed)
        own = {self._time or _unused("row", task.targets): self.labels[rows]} | values
        before = {"series": self.names(origins), "origin": self.labels[origins], "horizon": horizons}
        if len(set(self._names)) == 1:
            del before["series"]
        after = {}
        if margins is not None:
            widths = list(margins.reshape(len(rows), -1).T)
            after = {"position_radius": widths.pop(0)} if task.position else {}
            for name, width in zip(task.targets[len(task.position) :], widths, strict=True):
                after |= {f"{name}_lower": values[name] - width, f"{name}_upper": values[name] + width}
        first, last = ({_unused(key, list(own)): cells for key, cells in part.items()} for part in (before, after))
        return pd.DataFrame(first | own | last)


def _unused(name: str, taken: Sequence[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _fold(forecasts: NDArray[Any], angles: NDArray[np.float64], origins: Rows, period: float, signed: bool) -> None:
    """Brings forecasts into the range that the data have used up to each origin: ±half a turn, or one turn from 0."""
    low, high = (extreme.accumulate(angles)[origins] for extreme in (np.fmin, np.fmax))
    around_zero = (low >= -period / 2) & (high <= period / 2) & ((low < 0) | signed)
    from_zero = ~around_zero & (low >= 0) & (high <= period)
    forecasts -= period * (around_zero * np.round(forecasts / period) + from_zero * np.floor(forecasts / period))


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """As Parquet or CSV, by the file's ending."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        if path.suffix.lower() == ".parquet":
            frame.to_parquet(file, index=False)
        else:
            file.write(as_csv(frame).encode())
