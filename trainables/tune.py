"""The adapter that makes any built-in model a Ray Tune trainable."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ray
import torch
from ray import tune

from seatune.references import anchored, described
from seatune.trainables.catalog import check_settings, find_model
from seatune.trainables.dataset import Dataset
from seatune.trainables.defaults import Metric
from seatune.trainables.forecaster import MODEL_FILE
from seatune.trainables.training import Trainer


def assigned_device() -> str:
    """A trial that Ray gave no GPU can still see them all, so ask Ray before asking torch."""
    return "cuda:0" if ray.get_gpu_ids() and torch.cuda.is_available() else "cpu"


def trainable(
    name: Any,
    data: Dataset,
    *,
    metric: Metric = "validation",
    rollout: int | None = None,
    folds: int | None = None,
    seed: int = 0,
    **fixed: Any,
) -> Callable[[dict[str, Any]], None]:
    """A trainable for `tune.Tuner`. It reports `loss` after each epoch, the last time with a checkpoint.

    The checkpoint holds `model.safetensors`, which `Forecaster.load` opens. The data go into the object store
    once. `fixed` hyperparameters prevail over the trial's config.
    """
    name = anchored(name, Path.cwd())
    check_settings(find_model(name), fixed)

    def train(config: dict[str, Any], data: Dataset) -> None:
        trainer = Trainer(data, name, metric=metric, rollout=rollout, folds=folds, seed=seed, device=assigned_device())
        training = trainer.start(config | fixed)
        for loss in training.losses():
            if not training.finished:
                tune.report({"loss": loss})
                continue
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, MODEL_FILE).write_bytes(training.result().to_bytes())
                tune.report({"loss": loss}, checkpoint=tune.Checkpoint.from_directory(folder))

    train.__name__ = described(name).rsplit(":")[-1]
    return tune.with_parameters(train, data=data)
