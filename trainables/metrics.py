"""Scores in original units, for the model and for both baselines."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from seatune.trainables.dataset import Dataset
from seatune.trainables.forecaster import PREDICTORS, Forecaster
from seatune.trainables.samples import Samples


def score(forecaster: Forecaster, data: Dataset, split: str) -> dict[str, Any]:
    """Each predictor's scores by target, and the same again under `series` and, if several, `horizons`."""
    samples, task = Samples.of(data, split, forecaster.window), data.task
    errors = {}
    for predictor in PREDICTORS:
        forecast, truth = forecaster.predict(samples, predictor)
        errors[predictor] = forecaster.features.error(forecast, truth)
    for column, name in enumerate(task.targets):
        if name in task.periods:  # a correlation needs the angle without its jumps
            truth[..., column] = torch.from_numpy(np.unwrap(truth[..., column], period=task.periods[name], axis=0))

    def table(part: Any) -> dict[str, Any]:
        scores = {
            predictor: {
                name: _measures(error[part][..., column], truth[part][..., column])
                for column, name in enumerate(task.targets)
            }
            for predictor, error in errors.items()
        }
        return {**scores, "samples": len(truth[part])}

    def mean_square(predictor: str) -> Tensor:
        return errors[predictor].square().mean(0)

    result = table(slice(None))
    result["loss"] = {name: _finite((mean_square(name) / mean_square("persistence")).mean()) for name in PREDICTORS}
    origins = samples.origins.numpy()
    spans = {series.name: np.searchsorted(origins, [series.start, series.stop]) for series in data.of(split)}
    result["series"] = {name: table(slice(first, end)) for name, (first, end) in spans.items() if end > first}
    if len(task.horizons) > 1:
        result["horizons"] = {str(steps): table((slice(None), i)) for i, steps in enumerate(task.horizons)}
    return result


def _measures(error: Tensor, truth: Tensor) -> dict[str, float | None]:
    actual, forecast = (values - values.mean() for values in (truth, truth + error))
    correlation = (actual * forecast).sum() / (actual.norm() * forecast.norm())
    return {
        "rmse": _finite(error.square().mean().sqrt()),
        "mae": _finite(error.abs().mean()),
        "cc": _finite(correlation.clamp(-1, 1)),
    }


def _finite(value: Tensor) -> float | None:
    """JSON has no NaN, so what is undefined, such as a constant's correlation, is None."""
    return float(value) if value.isfinite() else None
