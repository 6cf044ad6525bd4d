"""Scores in original units, for the model and for the baselines."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seatune.trainables.dataset import Dataset
from seatune.trainables.forecaster import Forecaster
from seatune.trainables.free_run import Runs
from seatune.trainables.losses import geometric_ratio, mean_ratio
from seatune.trainables.samples import Samples
from seatune.trainables.tracks import metres

POSITION = "position"


def score(forecaster: Forecaster, data: Dataset, split: str) -> dict[str, Any]:
    """Each predictor's scores by target, and the same again under `series` and, if several, `horizons`."""
    samples, forecasts = Samples.of(data, split, forecaster.cut), {}
    for predictor in forecaster.predictors:
        forecasts[predictor], truth = forecaster.predict(samples, predictor)
    table = _Table(forecaster, forecasts, truth)
    result = table.with_series(data, split, samples.origins)
    result["loss"] = {name: finite(mean_ratio(table.squared(name), table.squared("persistence"))) for name in forecasts}
    if len(data.task.horizons) > 1:
        result["horizons"] = {name: table.of((slice(None), i)) for i, name in enumerate(data.task.horizon_names)}
    return result


def score_free_run(
    forecaster: Forecaster, data: Dataset, split: str, rollout: int | None = None, most: int | None = None
) -> dict[str, Any]:
    """In the form of `score`, over whole series or runs of `rollout` rows. A predictor that diverged has no scores."""
    behind = max(data.longest_span, forecaster.cut.span) if split == "validation" else forecaster.cut.span
    runs = Runs.over(data, data.of(split), behind, rollout, most)
    forecasts = {predictor: runs.simulate(forecaster, predictor) for predictor in forecaster.predictors}
    run_of, rows = runs.covered()
    table = _Table(forecaster, forecasts, runs.rows[rows, forecaster.features.targets])
    persistence = table.squared("persistence")
    return table.with_series(data, split, runs.origins[run_of]) | {
        "loss": {name: finite(geometric_ratio(table.squared(name), persistence)) for name in forecasts},
        "runs": len(runs),
        "rows": int(runs.lengths.max()),
        "diverged": {name: len(run_of[values.isnan().any(1)].unique()) for name, values in forecasts.items()},
    }


class _Table:
    def __init__(self, forecaster: Forecaster, forecasts: Mapping[str, Tensor], truth: Tensor) -> None:
        self._task, self._features, self._forecasts, self._truth = (
            forecaster.task,
            forecaster.features,
            forecasts,
            truth,
        )
        self._errors = {name: self._features.error(forecast, truth) for name, forecast in forecasts.items()}
        self._unwrapped = truth.clone()  # a correlation needs an angle without its jumps
        for column, name in enumerate(self._task.targets):
            if period := self._task.periods.get(name):
                self._unwrapped[..., column] = torch.from_numpy(np.unwrap(truth[..., column], period=period, axis=0))

    def squared(self, predictor: str) -> Tensor:
        return self._features.squared_error(self._forecasts[predictor], self._truth).mean(0)

    def with_series(self, data: Dataset, split: str, origins: Tensor) -> dict[str, Any]:
        spans = {one.name: np.searchsorted(origins.numpy(), [one.start, one.stop]) for one in data.of(split)}
        series = {name: self.of(slice(first, end)) for name, (first, end) in spans.items() if end > first}
        return self.of(slice(None)) | {"series": series}

    def of(self, part: Any) -> dict[str, Any]:
        scores: dict[str, Any] = {}
        for predictor, error in self._errors.items():
            scores[predictor] = _measures(self._task.targets, error[part].numpy(), self._unwrapped[part].numpy())
            if self._task.position:
                off = metres(self._truth[part][..., :2], self._forecasts[predictor][part][..., :2])
                scores[predictor][POSITION] = _in_metres(off.numpy().reshape(-1, 2))
        return scores | {"samples": len(self._truth[part])}


@np.errstate(all="ignore")
def _measures(targets: Any, error: Any, truth: Any) -> dict[str, dict[str, Any]]:
    error, truth = error.reshape(-1, len(targets)), truth.reshape(-1, len(targets))
    actual, forecast = (values - values.mean(0) for values in (truth, truth + error))
    correlation = (actual * forecast).sum(0) / np.sqrt((actual**2).sum(0) * (forecast**2).sum(0))
    measures = {"rmse": np.sqrt((error**2).mean(0)), "mae": abs(error).mean(0), "cc": correlation.clip(-1, 1)}
    return {name: {key: finite(values[i]) for key, values in measures.items()} for i, name in enumerate(targets)}


def _in_metres(off: Any) -> dict[str, Any]:
    """`mae` is the mean distance, and `covariance` that of the errors to the east and north."""
    distance, centred = np.hypot(*off.T), off - off.mean(0)
    return {
        "rmse": finite(np.sqrt(np.mean(distance**2))),
        "mae": finite(distance.mean()),
        "median": finite(np.median(distance)),
        "mse": finite(np.mean(distance**2)),
        "covariance": [list(map(finite, row)) for row in centred.T @ centred / len(off)],
    }


def finite(value: Any) -> float | None:
    """JSON has no NaN, so what is undefined, such as a constant's correlation, is None."""
    return float(value) if np.isfinite(float(value)) else None
