"""Prediction intervals: as wide as the validation errors were, for each horizon and target."""

import math

import torch
from torch import Tensor

from seatune.trainables.dataset import Dataset
from seatune.trainables.features import UnevenFeatures
from seatune.trainables.forecaster import Forecaster
from seatune.trainables.samples import Batch, Samples

CALIBRATED_SAMPLES = 20_000


@torch.no_grad()
def margins(forecaster: Forecaster, predictor: str, own_data: Dataset, samples: Samples, share: float) -> Tensor:
    """(samples, horizons, quantities): the distance from each forecast within which that share of the truth falls.

    It is the split-conformal quantile of the validation errors. A track's errors grow with the lead time.
    """
    horizons, errors = len(forecaster.task.horizons), []

    def growth(batch: Batch) -> Tensor:
        if forecaster.task.position:
            return UnevenFeatures.leads(batch.past, batch.plan)[..., None]
        return batch.truth.new_ones(len(batch.truth), 1, 1)

    for batch in Samples.of(own_data, "validation", forecaster.cut).chunks(CALIBRATED_SAMPLES):
        squared = forecaster.features.squared_error(forecaster(batch.past, batch.plan, predictor), batch.truth)
        errors.append(squared[:, :horizons].sqrt() / growth(batch))
    count = sum(map(len, errors))
    quantile = torch.cat(errors).kthvalue(min(math.ceil((count + 1) * share), count), dim=0).values
    return torch.cat([quantile * growth(batch) for batch in samples.chunks()])
