"""Trains one configuration of a model on a dataset, and scores it after each epoch."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import torch
from torch import Tensor

from seatune.trainables.catalog import find_model
from seatune.trainables.dataset import Dataset
from seatune.trainables.features import Scaling, fit_scaling
from seatune.trainables.forecaster import Forecaster
from seatune.trainables.linear import MOST_SAMPLES
from seatune.trainables.samples import Samples, as_tensor

Metric = Literal["validation", "train_validation"]


class Trainer:
    """Makes the trainings of one model, and keeps what they share: the rows on the device, scaling, baselines."""

    def __init__(
        self, data: Dataset, name: str, *, metric: Metric = "validation", seed: int = 0, device: str = "cpu"
    ) -> None:
        self.data, self.name, self.metric, self.seed = data, name, metric, seed
        self._model = find_model(name)
        self._rows = as_tensor(data.values).to(device if self._model.uses_gpu else "cpu")
        self._prepared = lru_cache(maxsize=16)(self._prepare)

    def start(self, params: Mapping[str, Any]) -> "Training":
        """All trials have one seed, so they differ by their hyperparameters alone, and each can be repeated."""
        settings = self._model.Settings.model_validate({**params, "window": params.get("window") or self.data.window})
        shared, train, scored = self._prepared(settings.window, settings.base, settings.scaling)
        torch.manual_seed(self.seed)
        forecaster = Forecaster(self.data.task, self.name, settings, len(train)).to(self._rows.device)
        forecaster.load_state_dict(shared, strict=False)
        return Training(forecaster, train, scored)

    def _prepare(
        self, window: int, base: str, scaling: Scaling
    ) -> tuple[dict[str, Tensor], Samples, list[tuple[Samples, Tensor]]]:
        settings = self._model.Settings.model_validate({"window": window, "base": base, "scaling": scaling})
        train = Samples.of(self.data, "train", window, self._rows)
        blank = Forecaster(self.data.task, self.name, settings, len(train)).to(self._rows.device)
        blank.linear.fit(blank.features, train)
        channels = blank.features.of_rows(self._rows, self.data.of("train"))
        blank.input_offset, blank.input_scale = fit_scaling(channels, scaling)
        missed = (blank.example(batch)[1].unflatten(1, batch.truth.shape[1:]) for batch in train.chunks(MOST_SAMPLES))
        blank.output_offset, blank.output_scale = fit_scaling(missed, scaling if base == "none" else "rms")

        scored = [Samples.of(self.data, "validation", window, self._rows)]
        if self.metric == "train_validation":
            origins = self.data.origins(self.data.of("train"), self.data.longest_window)
            scored.append(Samples(self.data.task, self._rows, origins, window))
        shared = {key: value for key, value in blank.state_dict().items() if not key.startswith("model.")}
        return (shared, train, [(samples, mean_squared_error(blank, samples, "persistence")) for samples in scored])


@dataclass
class Training:
    """One model in training. To that model it is the scaled training examples."""

    forecaster: Forecaster
    train: Samples
    scored: list[tuple[Samples, Tensor]]
    """The samples that the loss averages over, each with persistence's squared error."""
    finished: bool = False

    def __len__(self) -> int:
        return len(self.train)

    def __getitem__(self, index: Tensor | slice) -> tuple[Tensor, Tensor]:
        return self.forecaster.example(self.train[index])

    def losses(self) -> Iterator[float]:
        """Trains an epoch at a time. Each loss is that of the weights that would be kept if it were the last."""
        model = self.forecaster.model
        kept_loss, kept_weights = math.inf, None
        for epoch, _ in enumerate(model.fit(self), 1):
            ratios = [mean_squared_error(self.forecaster, samples) / last for samples, last in self.scored]
            loss = float(torch.stack(ratios).mean())
            self.finished = epoch == model.epochs or not math.isfinite(loss)
            if model.keeps_best_epoch and loss < kept_loss:
                kept_loss, kept_weights = (loss, {key: value.clone() for key, value in model.state_dict().items()})
            if kept_weights and self.finished:
                model.load_state_dict(kept_weights)
            yield kept_loss if kept_weights else loss
            if self.finished:
                return


@torch.no_grad()
def mean_squared_error(forecaster: Forecaster, samples: Samples, predictor: str = "model") -> Tensor:
    """For each horizon and target, in original units."""
    sums = [
        forecaster.features.error(forecaster(past, plan, predictor), truth).square().sum(0)
        for past, plan, truth in samples.chunks()
    ]
    return torch.stack(sums).sum(0) / len(samples)
