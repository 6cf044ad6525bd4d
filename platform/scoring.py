"""What a run's summary says of a model on one split."""

from collections.abc import Mapping
from typing import Any

from seatune.trainables.dataset import Dataset
from seatune.trainables.forecaster import Forecaster
from seatune.trainables.free_run import MOST_RUNS, can_run_free
from seatune.trainables.metrics import score, score_free_run

GLIMPSE = 300
"""Steps of the free run that is shown for a model with controls that was not chosen by it."""


def scores_of(model: Forecaster, data: Dataset, split: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings` are the spec's resolved `search`."""
    scores, rollout = score(model, data, split), settings["rollout"]
    reported = split == "test" or not data.of("test")
    if can_run_free(model) and (settings["metric"] == "free_run" or (reported and (rollout or data.task.controls))):
        scores["free_run"] = score_free_run(model, data, split, rollout or GLIMPSE * model.cut.stride, MOST_RUNS)
    return scores
