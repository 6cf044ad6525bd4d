"""The loss of a trial: its squared error as a share of persistence's, so that it means the same for every trial."""

import math

import torch
from torch import Tensor

from seatune.trainables.forecaster import Forecaster
from seatune.trainables.free_run import Runs
from seatune.trainables.samples import Samples

DIVERGED_LOSS = 100.0
"""Finite, since a network that diverges after one epoch may settle after the next."""
GUARD_BLOCKS, GUARD_DEVIATIONS = 10, 5.0
"""A search makes this test for hundreds of outputs and trials, so it is passed by chance only once in 3,000."""


class ForecastLoss:
    """The mean over horizons and targets."""

    def __init__(self, forecaster: Forecaster, samples: Samples) -> None:
        self._samples = samples
        self._persistence = self._block_sums(forecaster, "persistence").sum(0)

    def __call__(self, forecaster: Forecaster) -> float:
        return float(mean_ratio(self._block_sums(forecaster, "model").sum(0), self._persistence))

    def guard(self, forecaster: Forecaster) -> None:
        """Trusts the model only where it beats the linear baseline steadily, from one stretch of time to the next."""
        linear, model = (self._block_sums(forecaster, predictor) for predictor in ("linear", "model"))
        gains = ((linear - model) / (linear + model)).nan_to_num()  # relative, so that calm and rough stretches agree
        steady = gains.mean(0) > GUARD_DEVIATIONS * gains.std(0) / math.sqrt(GUARD_BLOCKS)
        clear = steady & (model.sum(0) < linear.sum(0))
        if forecaster.task.position:  # its one distance stands for two outputs
            clear = torch.cat([clear[:, :1], clear], dim=1)
        forecaster.trusted[: len(clear)] = clear.double()

    @torch.no_grad()
    def _block_sums(self, forecaster: Forecaster, predictor: str) -> Tensor:
        sums, done = None, 0
        for past, plan, truth in self._samples.chunks():
            squared = forecaster.features.squared_error(forecaster(past, plan, predictor), truth)
            squared = squared[:, : len(forecaster.task.horizons)]
            sums = squared.new_zeros(GUARD_BLOCKS, *squared.shape[1:]) if sums is None else sums
            blocks = torch.arange(done, done := done + len(squared), device=sums.device) * GUARD_BLOCKS
            sums.index_add_(0, blocks // len(self._samples), squared)
        assert sums is not None
        return sums


class FreeRunLoss:
    def __init__(self, forecaster: Forecaster, runs: Runs) -> None:
        self._runs, self._truth = runs, runs.rows[runs.covered()[1], forecaster.features.targets]
        self._persistence = self._squared(forecaster, "persistence")

    def __call__(self, forecaster: Forecaster) -> float:
        loss = float(geometric_ratio(self._squared(forecaster, "model"), self._persistence))
        return loss if loss < DIVERGED_LOSS else DIVERGED_LOSS

    def _squared(self, forecaster: Forecaster, predictor: str) -> Tensor:
        device = forecaster.reach.device
        forecast = self._runs.simulate(forecaster, predictor)
        return forecaster.features.squared_error(forecast.to(device), self._truth.to(device)).sum(0)


def mean_ratio(squared: Tensor, persistence: Tensor) -> Tensor:
    """A target that never moves has no ratio, and is left out."""
    return (squared / persistence)[persistence > 0].mean()


def geometric_ratio(squared: Tensor, persistence: Tensor) -> Tensor:
    """Over a free run the targets' ratios lie decades apart, and their plain mean would heed only the worst."""
    return (squared / persistence)[persistence > 0].clamp(min=1e-12).log().mean().exp()
