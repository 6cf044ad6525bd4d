"""The settings and the space that suit a kind of task, where a spec is silent."""

from typing import Any, Literal

from seatune.trainables.dataset import Dataset
from seatune.trainables.model import Model
from seatune.trainables.network import Network

Metric = Literal["validation", "train_validation", "free_run"]
STEPS_PER_ROLLOUT = 120
LONGEST_USUAL_ROLLOUT = 2000


def usual_rollout(data: Dataset) -> int:
    """In rows: a third of the longest validation series."""
    longest = max((series.stop - series.start for series in data.of("validation")), default=0)
    return min(max(longest // 3, 1), LONGEST_USUAL_ROLLOUT)


def usual_stride(metric: Metric, rollout: int) -> int:
    """At a fine step each change is mostly noise, and the errors of thousands of steps add up."""
    return max(round(rollout / STEPS_PER_ROLLOUT), 1) if metric == "free_run" else 1


def usual_settings(model: type[Model], data: Dataset, metric: Metric, rollout: int) -> dict[str, Any]:
    settings: dict[str, Any] = {"window": data.window, "stride": usual_stride(metric, rollout)}
    if metric == "free_run":
        # A linear base drifts, and a model that reads changes learns to continue them instead of what causes them.
        base = "kernel" if issubclass(model, Network) else "last"
        settings |= {"base": base, "changes": False, "batch_size": 256}
    elif data.task.position:
        # A few sudden manoeuvres make most of the squared error, and least squares learns little else.
        settings |= {"base": "last", "loss": "distance", "exposure": 1_000_000, "batch_size": 256}
    return {name: value for name, value in settings.items() if name in model.Settings.model_fields}


def usual_space(model: type[Model], metric: Metric, rollout: int | None) -> dict[str, Any]:
    if metric != "free_run":
        return dict(model.space)
    stride = (rollout or 1) / STEPS_PER_ROLLOUT
    strides = {"int": [max(round(stride * 0.7), 1), max(round(stride * 2.2), 1)], "log": True}
    return {**model.space, **model.free_run_space, "stride": strides, "window": {"int": [4, 16]}}


def usual_online_settings(window: int, given: dict[str, Any]) -> dict[str, Any]:
    """Scaling follows the signal, unless the model predicts the value itself, as the SS-ILER-TCN paper's does."""
    scaling = "maxabs" if given.get("base") == "none" else "following"
    return {"window": window, "scaling": scaling, "epochs": 15, "batch_size": 64, "learning_rate": 2e-3} | given
