"""What every optimizer must do, as pytest tests. To run them on your own:

from seatune.searchers.contract import OptimizerContract

class TestMine(OptimizerContract):
    algorithm = Mine
"""

import math
import pickle
import random
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
import pytest

from seatune.searchers.optimizer import SCHEDULES, Optimizer
from seatune.searchers.random import Random
from seatune.searchers.search import Search, Suggestion
from seatune.searchers.syntax import parse_space

Params = dict[str, Any]
MIXED = {
    "rate": {"float": [1e-5, 1e-1], "log": True},
    "layers": {"int": [1, 4]},
    "kind": {"choice": ["a", None, [1, 2]]},
    "share": {"float": [0.1, 0.5], "step": 0.1},
}
BOX = {f"x{axis}": {"float": [-1, 1]} for axis in range(4)}
OPTIMUM = np.array([0.55, -0.4, 0.3, -0.6])  # off centre, where some swarms drift by themselves
ODD_LOSSES = (None, math.nan, math.inf, -math.inf, 0.0, 5e-324, 1e-300, 1.0, -1.0, 1e150, 1.7e308, -1.7e308)

both_schedules = pytest.mark.parametrize("schedule", SCHEDULES)


def sphere(params: Params) -> float:
    return float(np.square(np.array(list(params.values())) - OPTIMUM).sum())


def drive(search: Search, loss: Callable[[Params], float | None], workers: int = 1, order: int = 0) -> list[Params]:
    """Keeps `workers` trials in flight and finishes them in random order. Returns all that were suggested."""
    rng, flying, tried = random.Random(order), list[Suggestion](), []
    while True:
        while len(flying) < workers and (suggestion := search.ask()):
            flying.append(suggestion)
            tried.append(suggestion.params)
        if not flying:
            assert not search.has_more, "the search stalled"
            return tried
        number, params = flying.pop(rng.randrange(len(flying)))
        search.tell(number, loss(params))


class OptimizerContract:
    algorithm: ClassVar[type[Optimizer]]
    learns: ClassVar[bool] = True
    """Whether it should beat random search."""

    def search(self, space: Mapping[str, Any] = BOX, budget: int = 60, seed: int = 0, **settings: Any) -> Search:
        return Search(parse_space(space), self.algorithm, budget=budget, seed=seed, **settings)

    @both_schedules
    @pytest.mark.parametrize("workers", [1, 7, 50])
    def test_the_budget_counts_distinct_evaluations(self, schedule: str, workers: int) -> None:
        tried = drive(self.search(budget=37, population=10, schedule=schedule), sphere, workers)
        assert len({tuple(params.values()) for params in tried}) == len(tried) == 37

    @both_schedules
    def test_a_space_that_is_used_up_ends_the_search(self, schedule: str) -> None:
        space = {"a": {"choice": [True, False]}, "b": {"int": [1, 5]}}
        tried = drive(self.search(space, budget=50, schedule=schedule), lambda p: p["b"], workers=3)
        assert sorted((p["a"], p["b"]) for p in tried) == [(a, b) for a in (False, True) for b in range(1, 6)]

    def test_a_skewed_and_conditional_space_is_used_up_exactly(self) -> None:
        space = {"kind": {"choice": ["a", "b"]}, "n": {"int": [1, 300], "log": True, "when": {"kind": "a"}}}
        tried = drive(self.search(space, budget=1000), lambda p: p.get("n", 0), workers=3)
        assert sorted(p.get("n", 0) for p in tried) == list(range(301))

    @both_schedules
    def test_the_smallest_spaces(self, schedule: str) -> None:
        for space, count in ({"x": {"float": [0, 1]}}, 30), ({"x": {"choice": [7]}}, 1), (Params(), 1):
            search = self.search(space, 30, population=2, schedule=schedule)
            assert len(drive(search, lambda p: p.get("x", 0))) == count

    def test_mixed_values_have_python_types_and_reach_both_ends(self) -> None:
        rng = random.Random(0)
        tried = drive(self.search(MIXED, budget=300), lambda p: rng.random())
        assert {type(p["layers"]) for p in tried} == {int}
        assert {p["layers"] for p in tried} == {1, 2, 3, 4}
        assert {repr(p["kind"]) for p in tried} == {"'a'", "None", "[1, 2]"}
        assert {p["share"] for p in tried} == {0.1, 0.2, 0.3, 0.4, 0.5}
        assert all(type(p["rate"]) is float and 1e-5 <= p["rate"] <= 1e-1 for p in tried)

    @both_schedules
    @pytest.mark.parametrize("failing", [False, True])
    def test_it_beats_random_search(self, schedule: str, failing: bool) -> None:
        def loss(params: Params) -> float:
            return math.nan if failing and params["x0"] < -0.2 else sphere(params)

        def typical(algorithm: type[Optimizer]) -> float:
            searches = [Search(parse_space(BOX), algorithm, budget=160, seed=s, schedule=schedule) for s in range(12)]
            return float(np.mean([math.log(min(map(sphere, drive(search, loss, 4)))) for search in searches]))

        if not self.learns:
            pytest.skip("it does not learn from results")
        assert typical(self.algorithm) < typical(Random)

    @both_schedules
    @pytest.mark.filterwarnings("error::RuntimeWarning")
    def test_any_losses_leave_it_inside_the_box_and_on_budget(self, schedule: str) -> None:
        rng = random.Random(0)
        for _ in range(12):
            losses = rng.sample(ODD_LOSSES, rng.randint(1, 5))
            search = self.search(budget=45, population=4, schedule=schedule)
            tried = drive(search, lambda p: rng.choice(losses), rng.randint(1, 12))  # noqa: B023
            assert len(tried) == 45
            assert all(-1 <= value <= 1 for params in tried for value in params.values())

    def test_generational_trials_do_not_depend_on_the_workers(self) -> None:
        runs = [drive(self.search(schedule="generational"), sphere, workers, workers) for workers in (1, 3, 40)]
        assert runs[0] == runs[1] == runs[2]

    def test_the_steady_schedule_never_waits(self) -> None:
        search = self.search(budget=100, population=4)
        for number, params in list(filter(None, (search.ask() for _ in range(30))))[::10]:
            search.tell(number, sphere(params))
        assert all(search.ask() for _ in range(70))

    @both_schedules
    def test_a_seed_and_a_pickled_copy_give_the_same_trials(self, schedule: str) -> None:
        search, twin = self.search(schedule=schedule), self.search(schedule=schedule)
        for _ in range(25):
            suggestion = search.ask()
            assert suggestion
            assert twin.ask() == suggestion
            for one in search, twin:
                one.tell(suggestion.number, sphere(suggestion.params))
        copy = pickle.loads(pickle.dumps(search))
        assert drive(copy, sphere) == drive(search, sphere)

    def test_given_points_come_first(self) -> None:
        first: list[Params] = [{"rate": 0.003, "layers": 2, "kind": None, "share": 0.3}, {"layers": 4}]
        tried = drive(self.search(MIXED, budget=20, first=first), lambda p: p["rate"])
        assert (tried[0], tried[1]["layers"], len(tried)) == (first[0], 4, 20)

    def test_pruned_and_failed_trials_never_lead(self) -> None:
        search = self.search(population=4)
        for loss, epochs in (-5.0, 1), (-math.inf, 9), (1e6, 9), (-9.0, 3):
            suggestion = search.ask()
            assert suggestion
            search.tell(suggestion.number, loss, [0.0] * (epochs - 1), pruned=epochs < 9)
        assert search.optimizer.best_loss == 1e6
        assert np.argsort(search.optimizer.losses)[:4].tolist() == [2, 3, 0, 1]
