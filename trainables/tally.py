"""Scores of an endless stream of forecasts, from running sums."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seatune.trainables.dataset import Task
from seatune.trainables.metrics import finite

PREDICTORS = ("model", "persistence", "linear")


class Tally:
    SAVED = ("sums", "centre")

    def __init__(self, task: Task) -> None:
        self._task = task
        self.sums = np.zeros((8, len(PREDICTORS), len(task.horizons), len(task.targets)))
        self.centre = np.full(len(task.targets), np.nan)
        """The first truth. Sums of squares about zero would lose the digits of a signal with a large offset."""

    def add(self, errors: NDArray[np.float64], truth: NDArray[np.float64]) -> None:
        """(forecasts, predictors, horizons, targets) and (forecasts, horizons, targets); NaN where unknown."""
        known: Any = np.isfinite(errors).all(axis=1, keepdims=True)
        if known.any():
            if np.isnan(self.centre).any():
                self.centre = truth[known[:, 0].all(axis=2)][0]
            actual = truth[:, None] - self.centre
            forecast = actual + errors
            terms: Any = 1, abs(errors), errors**2, actual, actual**2, forecast, forecast**2, actual * forecast
            for total, term in zip(self.sums, terms, strict=True):
                total += np.where(known, term, 0).sum(0)

    @np.errstate(all="ignore")
    def scores(self) -> dict[str, Any] | None:
        """In the form of `metrics.score`."""
        if not self.sums[0].any():
            return None
        result = self._table(self.sums.sum(2))
        ratios = self.sums[2] / self.sums[2, 1]
        losses = (finite(ratio[self.sums[2, 1] > 0].sum() / (self.sums[2, 1] > 0).sum()) for ratio in ratios)
        result["loss"] = dict(zip(PREDICTORS, losses, strict=True))
        result["samples"] = int(self.sums[0].max())
        if len(names := self._task.horizon_names) > 1:
            result["horizons"] = {name: self._table(self.sums[:, :, i]) for i, name in enumerate(names)}
        return result

    def _table(self, sums: NDArray[np.float64]) -> dict[str, Any]:
        _, mae, mse, a, aa, f, ff, af = sums / sums[0]
        measures = {
            "rmse": mse**0.5,
            "mae": mae,
            "cc": ((af - a * f) / ((aa - a * a) * (ff - f * f)) ** 0.5).clip(-1, 1),
        }
        return {
            predictor: {
                target: {name: finite(values[i, j]) for name, values in measures.items()}
                for j, target in enumerate(self._task.targets)
            }
            for i, predictor in enumerate(PREDICTORS)
        } | {"samples": int(sums[0].max())}
