"""The adapter that makes any `Optimizer` a Ray Tune searcher."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from ray import cloudpickle
from ray.tune.result import DEFAULT_METRIC, TRAINING_ITERATION
from ray.tune.search import Searcher

from seatune.errors import InputError
from seatune.searchers import catalog
from seatune.searchers.optimizer import Optimizer
from seatune.searchers.search import Search, Suggestion
from seatune.searchers.tune_slots import Slots
from seatune.searchers.tune_space import TuneSpace


@dataclass
class _State:
    """All that `save` must keep."""

    space: TuneSpace
    search: Search
    numbers: dict[str, int] = field(default_factory=dict)  # of the trials that Tune has not finished
    reports: dict[str, dict[int, float]] = field(default_factory=dict)  # their losses, by iteration
    best_going_on: dict[int, float] = field(default_factory=dict)  # by iteration
    orphans: list[Suggestion] = field(default_factory=list)  # left unfinished by an earlier Tuner


class OptimizerSearch(Searcher):
    """A `search_alg` for `tune.Tuner`. Subclass it and set `algorithm` to use an optimizer of your own.

    Args:
        space: A Tune search space, if it is not given as the Tuner's `param_space`.
        metric, mode: Needed only if the Tuner has no `param_space`.
        points_to_evaluate: Whole or partial configs to try first.
        settings: For the optimizer: `seed`, `population`, `schedule`, and its own coefficients.
    """

    algorithm: ClassVar[type[Optimizer]]

    def __init__(
        self,
        space: Mapping[str, Any] | None = None,
        metric: str | None = None,
        mode: str | None = None,
        points_to_evaluate: Sequence[Mapping[str, Any]] | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(metric=metric, mode=mode)
        self._first, self._settings = list(points_to_evaluate or ()), settings
        self._own_space = space is not None
        self._state = None if space is None else self._begin(TuneSpace(space), None)
        self._limited = False
        self._slots: Slots | None = None

    def set_search_properties(self, metric: str | None, mode: str | None, config: dict, **spec: Any) -> bool:
        self._mode = mode or self._mode
        self._metric = metric or self._metric
        space = TuneSpace(config)
        if self._own_space and space.varying_keys:
            return False
        budget = spec.get("num_samples")
        budget = budget if budget and 0 < budget < sys.maxsize else None
        state = self._state
        space = state.space if state and self._own_space else space
        if state and state.search.suggested and state.search.space == space.space:  # going on under a new Tuner
            state.space, state.orphans, state.numbers = space, state.search.unanswered(), {}
            state.search.set_budget(budget and state.search.suggested - len(state.orphans) + budget)
        else:
            state = self._state = self._begin(space, budget)
        called_by_tune = "stop" in spec
        if called_by_tune and not self._limited and Slots.needed():
            self._slots = Slots(opening=state.search.optimizer.population)
        return True

    def set_max_concurrency(self, max_concurrent: int) -> bool:
        self._limited = True
        return False  # the limiter enforces it

    def suggest(self, trial_id: str) -> Any:
        state = self._state
        if state is None or self._mode not in ("min", "max"):
            raise InputError(
                f"{type(self).__name__} needs a space, a metric and a mode: give the Tuner a param_space and "
                "TuneConfig(metric=..., mode=...), or pass all three to the searcher"
            )
        if self._slots and not self._slots.admit(len(state.numbers)):
            return None
        suggestion = state.orphans.pop(0) if state.orphans else state.search.ask()
        if suggestion is None:
            return None if state.search.has_more else Searcher.FINISHED
        state.numbers[trial_id] = suggestion.number
        config = state.space.config(suggestion.params)
        return config if self._own_space else {key: config[key] for key in state.space.varying_keys}

    def on_trial_result(self, trial_id: str, result: dict) -> None:
        state, iteration = self._state, result.get(TRAINING_ITERATION)
        if state and trial_id in state.numbers and iteration is not None:
            loss = state.reports.setdefault(trial_id, {})[iteration] = self._loss(result)
            state.best_going_on[iteration] = min(state.best_going_on.get(iteration, math.inf), loss)

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        state = self._state
        if state is None or trial_id not in state.numbers:
            return
        result = {} if error or result is None else result
        loss, iteration, reports = (
            self._loss(result),
            result.get(TRAINING_ITERATION, 0),
            state.reports.pop(trial_id, {}),
        )
        # Tune does not say that a scheduler stopped a trial, but it withholds the result that caused the stop.
        stopped = reports.pop(iteration, None) is None
        pruned = stopped and state.best_going_on.get(iteration, math.inf) < loss
        state.search.tell(state.numbers.pop(trial_id), loss, list(reports.values()), pruned)

    def save(self, checkpoint_path: str) -> None:
        saved = self._state, self._own_space, self._metric, self._mode
        Path(checkpoint_path).write_bytes(cloudpickle.dumps(saved))

    def restore(self, checkpoint_path: str) -> None:
        saved = cloudpickle.loads(Path(checkpoint_path).read_bytes())
        self._state, self._own_space, self._metric, self._mode = saved

    def _begin(self, space: TuneSpace, budget: int | None) -> _State:
        first = [space.params(point) for point in self._first]
        return _State(space, Search(space.space, self.algorithm, budget=budget, first=first, **self._settings))

    def _loss(self, result: Mapping[str, Any]) -> float:
        try:
            value = float(result[self._metric or DEFAULT_METRIC])
        except (KeyError, TypeError, ValueError):
            return math.inf
        if not math.isfinite(value):
            return math.inf
        return -value if self._mode == "max" else value


class GuidedSearch(OptimizerSearch):
    algorithm = catalog.Guided


class ISAOSearch(OptimizerSearch):
    algorithm = catalog.ISAO


class SAOSearch(OptimizerSearch):
    algorithm = catalog.SAO


class SSASearch(OptimizerSearch):
    algorithm = catalog.SSA


class ISSASearch(OptimizerSearch):
    algorithm = catalog.ImprovedSSA


class PSOSearch(OptimizerSearch):
    algorithm = catalog.PSO


class GASearch(OptimizerSearch):
    algorithm = catalog.GA


class WOASearch(OptimizerSearch):
    algorithm = catalog.WOA


class RandomSearch(OptimizerSearch):
    algorithm = catalog.Random


class GridSearch(OptimizerSearch):
    algorithm = catalog.Grid
