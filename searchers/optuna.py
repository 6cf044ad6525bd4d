"""Optuna's samplers at their defaults, as rivals to measure against. They need the `optuna` extra."""

import math
from typing import Any, ClassVar

import numpy as np

from seatune.errors import import_extra
from seatune.searchers.dimensions import Choice, Dimension, Number
from seatune.searchers.optimizer import PRUNED, Members, Optimizer
from seatune.searchers.space import Array, Codes, Space


class OptunaSampler(Optimizer):
    sampler: ClassVar[str]
    needs: ClassVar[str] = "optuna"
    usual_schedule = "steady"
    may_repeat = True  # as in Optuna itself; a stand-in for a repeat would be a trial that it did not choose

    def __init__(self, space: Space, **settings: Any) -> None:
        super().__init__(space, **settings)
        optuna = import_extra("optuna", "optuna")
        import_extra(self.needs, "optuna")
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._study = optuna.create_study(sampler=getattr(optuna.samplers, self.sampler)(seed=settings.get("seed")))
        self._distributions = [_distribution(optuna.distributions, dimension) for dimension in space.dimensions]
        self._asked: list[tuple[Array, Any]] = []

    def start(self) -> Array:
        return self.move(np.arange(self.population if self.generational else 1))

    def move(self, members: Members) -> Array:
        for _ in members:
            trial, codes = self._study.ask(), list[float | None]()
            for axis, distribution in enumerate(self._distributions):
                codes.append(trial._suggest(str(axis), distribution) if self.space.applies(axis, codes) else None)
            self._asked.append((self.space.point(tuple(codes)), trial))
        return np.array([point for point, _ in self._asked[-len(members) :]])

    def observe(self, points: Array, losses: Array) -> None:
        trials = import_extra("optuna", "optuna").trial
        for point, loss in zip(points, losses.tolist(), strict=True):
            state = trials.TrialState["COMPLETE" if loss <= PRUNED else "PRUNED" if math.isfinite(loss) else "FAIL"]
            value = loss if loss <= PRUNED else None
            place = next((i for i, (asked, _) in enumerate(self._asked) if np.allclose(asked, point)), None)
            if place is not None:
                self._study.tell(self._asked.pop(place)[1], value, state=state)
            else:  # a given or random starting point
                self._study.add_trial(
                    trials.create_trial(state=state, value=value, **self._as_trial(self.space.codes_at(point)))
                )

    def _as_trial(self, codes: Codes) -> dict[str, Any]:
        used = [axis for axis, code in enumerate(codes) if code is not None]
        return {
            "params": {str(axis): codes[axis] for axis in used},
            "distributions": {str(axis): self._distributions[axis] for axis in used},
        }


def _distribution(distributions: Any, dimension: Dimension) -> Any:
    """Over the dimension's codes."""
    if isinstance(dimension, Choice):
        return distributions.CategoricalDistribution(list(range(dimension.size)))
    assert isinstance(dimension, Number)
    kind = distributions.FloatDistribution if dimension.step is None else distributions.IntDistribution
    return kind(dimension.code_at(-1), dimension.code_at(1), log=dimension.log)


class OptunaTPE(OptunaSampler):
    sampler = "TPESampler"


class OptunaGP(OptunaSampler):
    sampler = "GPSampler"


class OptunaCMAES(OptunaSampler):
    sampler, needs = "CmaEsSampler", "cmaes"
