"""What every optimizer must do, on both schedules."""

import math
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatune.searchers import ALGORITHMS, GA, PSO, Search, parse_space

MIXED = {
    "rate": {"float": [1e-5, 1e-1], "log": True},
    "layers": {"int": [1, 4]},
    "kind": {"choice": ["a", None, [1, 2]]},
    "share": {"float": [0.1, 0.5], "step": 0.1},
}
OPTIMUM = np.array([0.55, -0.4, 0.3, -0.6])
BOX = {f"x{i}": {"float": [-1, 1]} for i in range(4)}
SWARMS = [name for name in ALGORITHMS if name not in ("random", "grid")]

every_algorithm = pytest.mark.parametrize("name", ALGORITHMS)
both_schedules = pytest.mark.parametrize("schedule", ["steady", "generational"])


def sphere(params):
    return float(((np.array(list(params.values())) - OPTIMUM) ** 2).sum())


def make(name, space=BOX, budget=60, seed=0, **options):
    return Search(parse_space(space), ALGORITHMS[name], budget=budget, seed=seed, **options)


def drive(search, loss, workers=1, order=0):
    """Keeps `workers` trials in flight and finishes them in random order. Returns all that were suggested."""
    rng, flying, tried = random.Random(order), [], []
    while True:
        while len(flying) < workers and (suggestion := search.ask()):
            flying.append(suggestion)
            tried.append(suggestion.params)
        if not flying:
            assert not search.has_more, "stalled"
            return tried
        number, params = flying.pop(rng.randrange(len(flying)))
        search.tell(number, loss(params))


@every_algorithm
@both_schedules
@pytest.mark.parametrize("workers", [1, 7, 50])
def test_the_budget_counts_distinct_evaluations(name, schedule, workers):
    tried = drive(make(name, budget=37, population=10, schedule=schedule), sphere, workers)
    assert len({tuple(params.values()) for params in tried}) == len(tried) == 37


@every_algorithm
@both_schedules
def test_a_space_that_is_used_up_ends_the_search(name, schedule):
    space = {"a": {"choice": [True, False]}, "b": {"int": [1, 5]}}
    tried = drive(make(name, space, budget=50, schedule=schedule), lambda p: p["b"], workers=3)
    assert sorted((p["a"], p["b"]) for p in tried) == [(a, b) for a in (False, True) for b in range(1, 6)]


@every_algorithm
def test_a_skewed_and_conditional_space_is_used_up_exactly(name):
    space = {"kind": {"choice": ["a", "b"]}, "n": {"int": [1, 300], "log": True, "when": {"kind": "a"}}}
    tried = drive(make(name, space, budget=1000), lambda p: p.get("n", 0), workers=3)
    assert sorted(p.get("n", 0) for p in tried) == list(range(301))


@every_algorithm
@both_schedules
@pytest.mark.parametrize(("space", "count"), [({"x": {"float": [0, 1]}}, 30), ({"x": {"choice": [7]}}, 1), ({}, 1)])
def test_the_smallest_spaces(name, schedule, space, count):
    assert len(drive(make(name, space, 30, population=2, schedule=schedule), lambda p: p.get("x", 0))) == count


@every_algorithm
def test_mixed_values_have_python_types_and_reach_both_ends(name):
    rng = random.Random(0)
    tried = drive(make(name, MIXED, budget=300), lambda p: rng.random())
    assert {type(p["layers"]) for p in tried} == {int}
    assert {p["layers"] for p in tried} == {1, 2, 3, 4}
    assert {repr(p["kind"]) for p in tried} == {"'a'", "None", "[1, 2]"}
    assert {p["share"] for p in tried} == {0.1, 0.2, 0.3, 0.4, 0.5}
    assert all(type(p["rate"]) is float and 1e-5 <= p["rate"] <= 1e-1 for p in tried)


@pytest.mark.parametrize("name", SWARMS)
@both_schedules
@pytest.mark.parametrize("failing", [False, True])
def test_swarms_beat_random_search(name, schedule, failing):
    def loss(params):
        return math.nan if failing and params["x0"] < -0.2 else sphere(params)

    def typical(algorithm):
        runs = [drive(make(algorithm, budget=160, seed=seed, schedule=schedule), loss, 4) for seed in range(12)]
        return np.mean([math.log(min(map(sphere, tried))) for tried in runs])

    assert typical(name) < typical("random")


@every_algorithm
@both_schedules
@settings(max_examples=10, deadline=None, derandomize=True)
@given(losses=st.lists(st.none() | st.floats(), min_size=1, max_size=20), workers=st.integers(1, 12))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_losses_leave_it_inside_the_box_and_on_budget(name, schedule, losses, workers):
    rng = random.Random(0)
    tried = drive(make(name, budget=45, population=4, schedule=schedule), lambda p: rng.choice(losses), workers)
    assert len(tried) == 45
    assert all(-1 <= value <= 1 for params in tried for value in params.values())


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [(PSO, {"inertia": (1e308, 1e308), "cognitive": 1e308, "social": -1e308}), (GA, {"mutation": 1e307})],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_extreme_coefficients_stay_in_bounds(algorithm, options):
    tried = drive(Search(parse_space(BOX), algorithm, budget=10_000, seed=0, **options), sphere)
    assert len(tried) == 10_000
    assert np.abs([list(params.values()) for params in tried]).max() <= 1


@every_algorithm
def test_generational_trials_do_not_depend_on_the_workers(name):
    runs = [drive(make(name, schedule="generational"), sphere, workers, workers) for workers in (1, 3, 40)]
    assert runs[0] == runs[1] == runs[2]


@every_algorithm
def test_the_steady_schedule_never_waits(name):
    search = make(name, budget=100, population=4)
    for number, params in [search.ask() for _ in range(30)][::10]:
        search.tell(number, sphere(params))
    assert all(search.ask() for _ in range(70))


@every_algorithm
@both_schedules
def test_a_pickled_search_goes_on_identically(name, schedule):
    search = make(name, schedule=schedule)
    for _ in range(25):
        number, params = search.ask()
        search.tell(number, sphere(params))
    copy = pickle.loads(pickle.dumps(search))
    assert drive(copy, sphere) == drive(search, sphere)


def test_a_seed_gives_the_same_trials_in_another_process_whatever_the_global_generators_do():
    script = f"""
import random, numpy
from seatune.searchers import ALGORITHMS, Search, parse_space
for algorithm in ALGORITHMS.values():
    search = Search(parse_space({MIXED!r}), algorithm, budget=40, seed=3)
    while trial := search.ask():
        random.seed(), numpy.random.seed()
        search.tell(trial.number, trial.params["rate"])
        print(trial)
"""
    first, second = (subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2))
    assert first == second
    assert first.count("\n") == 40 * len(ALGORITHMS)


@every_algorithm
def test_pruned_and_failed_trials_rank_behind_complete_ones(name):
    search = make(name, population=4)
    for loss, pruned_after in (-5.0, 1), (-math.inf, None), (1e6, None), (-9.0, 3):
        search.tell(search.ask().number, loss, pruned_after)
    assert search.optimizer.best_loss == 1e6
    assert np.argsort(search.optimizer.losses).tolist() == [2, 3, 0, 1]
