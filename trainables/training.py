"""Trains one configuration of a model on a dataset, and scores it after each epoch."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from statistics import fmean, geometric_mean
from typing import Any

import torch
from torch import Tensor

from seatune.references import described
from seatune.trainables.catalog import find_model
from seatune.trainables.dataset import Dataset
from seatune.trainables.defaults import Metric, usual_rollout, usual_settings
from seatune.trainables.forecaster import Forecaster
from seatune.trainables.free_run import MOST_RUNS, Runs
from seatune.trainables.losses import ForecastLoss, FreeRunLoss
from seatune.trainables.model import Examples, Held, Settings
from seatune.trainables.network import Network
from seatune.trainables.samples import Cut, Samples, as_tensor

PREPARED_BY = {"window", "stride", "base", "changes", "scaling", "denoise", "denoise_strength"}
HELD_VALUES = 2**22
"""Scaled examples up to this size are worked out once and held. Larger ones are cut a batch at a time."""
MIRRORED_ROWS = 200_000


class ScaledExamples:
    def __init__(self, forecaster: Forecaster, samples: Samples, dtype: torch.dtype) -> None:
        self.forecaster, self.samples, self._held = forecaster, samples, None
        if len(samples) * forecaster.features.steps * forecaster.features.channels <= HELD_VALUES:
            inputs, outputs = zip(*map(forecaster.example, samples.chunks()), strict=True)
            self._held = Held(torch.cat(inputs, dim=1).to(dtype), torch.cat(outputs).to(dtype))

    @property
    def held(self) -> bool:
        return self._held is not None

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: Tensor | slice) -> tuple[Tensor, Tensor]:
        return self._held[index] if self._held else self.forecaster.example(self.samples[index])


class Training:
    """One model in training."""

    def __init__(
        self, forecaster: Forecaster, examples: Examples, judges: Sequence[ForecastLoss | FreeRunLoss]
    ) -> None:
        """The loss is the mean of the judges'. The first is on validation data."""
        self.forecaster, self.examples, self.judges, self.finished = forecaster, examples, judges, False
        model = forecaster.model
        self.epochs: int = model.epochs
        self._optimizer = model.make_optimizer() if isinstance(model, Network) else None
        self._done, self._kept_loss, self._kept_weights = 0, math.inf, dict[str, Tensor]()

    def losses(self) -> Iterator[float]:
        """Trains an epoch at a time. Each loss is that of the weights that would be kept if it were the last."""
        model, settings = self.forecaster.model, self.forecaster.settings
        for _ in model.fit(self.examples, self._optimizer) if isinstance(model, Network) else model.fit(self.examples):
            loss, self._done = self._loss(), self._done + 1
            self.finished = self._done == self.epochs or not math.isfinite(loss)
            if model.keeps_best_epoch and loss < self._kept_loss:
                self._kept_loss = loss
                self._kept_weights = {key: value.clone() for key, value in model.state_dict().items()}
            loss = self._kept_loss if self._kept_weights else loss
            if not self.finished:
                yield loss
                continue
            if self._kept_weights:
                model.load_state_dict(self._kept_weights)
            if settings.guard and settings.base == "linear" and isinstance(self.judges[0], ForecastLoss):
                self.judges[0].guard(self.forecaster)
                loss = self._loss()
            yield loss
            return

    def result(self) -> Forecaster:
        return self.forecaster

    def state(self) -> dict[str, Any]:
        """Between epochs, all that a new training of the same configuration needs to go on as this one would."""
        if self._optimizer is None:
            return {}
        sets = self.forecaster.model.state_dict(), self._kept_weights
        return {
            "weights": [{key: value.cpu() for key, value in weights.items()} for weights in sets],
            "optimizer": self._optimizer.state(),
            "progress": [self._done, self._kept_loss, self.finished],
            "random": torch.get_rng_state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        if self._optimizer:
            weights, self._kept_weights = state["weights"]
            self.forecaster.model.load_state_dict(weights)
            self._optimizer.restore(state["optimizer"])
            self._done, self._kept_loss, self.finished = state["progress"]
            torch.set_rng_state(state["random"])

    def _loss(self) -> float:
        return fmean(judge(self.forecaster) for judge in self.judges)


class CrossValidation:
    """The same configuration on every fold. The loss is the mean of theirs."""

    def __init__(self, whole: "Trainer", folds: Sequence["Trainer"], params: Mapping[str, Any]) -> None:
        self._whole, self._params, self.finished = whole, params, False
        self._mean = geometric_mean if whole.metric == "free_run" else fmean
        self._trainings = [fold.start(params) for fold in folds]
        self._longest = max(training.epochs for training in self._trainings)
        self.epochs: int = self._longest if self._longest > 1 else len(folds)
        self._done, self._latest = 0, [math.nan] * len(folds)

    def losses(self) -> Iterator[float]:
        """Networks go side by side, an epoch at a time; other models a fold at a time. Either can be pruned early."""
        curves = [iter(()) if training.finished else training.losses() for training in self._trainings]
        for epoch in range(self._done, self.epochs):
            folds = range(len(curves)) if self._longest > 1 else range(epoch, epoch + 1)
            for fold in folds:
                self._latest[fold] = next(curves[fold], self._latest[fold])
            loss, self._done = self._mean(self._latest[: folds.stop]), epoch + 1
            self.finished = epoch == self.epochs - 1 or not math.isfinite(loss)
            yield loss
            if self.finished:
                return

    def result(self) -> Forecaster:
        """Trained on the training split, so that the validation scores are still of rows it was not fitted to."""
        training = self._whole.start_plain(self._params)
        list(training.losses())
        return training.forecaster

    def state(self) -> dict[str, Any]:
        folds = [training.state() for training in self._trainings]
        return {"folds": folds, "progress": [self._done, self._latest], "random": torch.get_rng_state()}

    def restore(self, state: dict[str, Any]) -> None:
        for training, own in zip(self._trainings, state["folds"], strict=True):
            training.restore(own)
        self._done, self._latest = state["progress"]
        torch.set_rng_state(state["random"])


class Trainer:
    """Makes the trainings of one model, and keeps what they share: the rows on the device, scaling, baselines."""

    def __init__(
        self,
        data: Dataset,
        name: Any,
        *,
        metric: Metric = "validation",
        rollout: int | None = None,
        folds: int | None = None,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        """`rollout` is the length in rows of the runs that `metric: free_run` scores."""
        self._name, self._model, self.metric, self._seed = described(name), find_model(name), metric, seed
        self._rollout = rollout or usual_rollout(data)
        self._usual = usual_settings(self._model, data, metric, self._rollout)
        self._folds = [
            Trainer(fold, name, metric=metric, rollout=self._rollout, seed=seed, device=device)
            for fold in (data.folds(folds) if folds else [])
        ]
        self._data = data.with_mirror_images() if data.task.symmetric and len(data.values) <= MIRRORED_ROWS else data
        self._rows = as_tensor(self._data.values).to(device if self._model.uses_gpu else "cpu")
        self._prepared = lru_cache(maxsize=4)(self._prepare)

    def start(self, params: Mapping[str, Any]) -> Training | CrossValidation:
        """All trials have one seed, so they differ by their hyperparameters alone, and each can be repeated."""
        return CrossValidation(self, self._folds, params) if self._folds else self.start_plain(params)

    def check(self, params: Mapping[str, Any]) -> None:
        """Builds the model without fitting anything."""
        settings = self._settings(params)
        with torch.random.fork_rng([]):
            Forecaster(self._data.task, settings, self._cut(settings)).attach(self._name, self._model, 1)

    def bytes_needed(self, params: Mapping[str, Any]) -> int:
        """The least that training takes. Nothing is allocated."""
        settings, samples = self._settings(params), sum(one.stop - one.start for one in self._data.of("train"))
        with torch.device("meta"):
            blank = Forecaster(self._data.task, settings.model_copy(update={"denoise": None}), self._cut(settings))
            return blank.attach(self._name, self._model, samples).model.bytes_needed()

    def start_plain(self, params: Mapping[str, Any]) -> Training:
        settings = self._settings(params)
        examples, judges = self._prepared(Settings(**settings.model_dump(include=PREPARED_BY)))
        torch.manual_seed(self._seed)
        forecaster = Forecaster(self._data.task, settings, examples.samples.cut).to(self._rows.device)
        forecaster.load_state_dict(examples.forecaster.state_dict())
        return Training(forecaster.attach(self._name, self._model, len(examples)), examples, judges)

    def _settings(self, params: Mapping[str, Any]) -> Settings:
        window = params.get("window") or self._usual["window"]
        return self._model.Settings.model_validate({**self._usual, **params, "window": window})

    def _cut(self, settings: Settings) -> Cut:
        assert settings.window
        return Cut.of(self._data.task, settings.window, settings.stride, self.metric == "free_run")

    def _prepare(self, settings: Settings) -> tuple[ScaledExamples, list[ForecastLoss | FreeRunLoss]]:
        data, cut = self._data, self._cut(settings)
        train, blank = Samples.of(data, "train", cut, self._rows), Forecaster(data.task, settings, cut)
        blank.to(self._rows.device).prepare(train)
        examples, behind = ScaledExamples(blank, train, self._model.reads), max(data.longest_span, cut.span)
        if self.metric == "free_run":
            runs = Runs.over(data, data.of("validation"), behind, self._rollout, MOST_RUNS)
            return examples, [FreeRunLoss(blank, runs)]
        splits = ("validation", "train")[: 1 + (self.metric == "train_validation")]
        scored = [Samples(data, data.origins(data.of(split), behind), cut, self._rows) for split in splits]
        return examples, [ForecastLoss(blank, samples) for samples in scored]
