"""The shipped contract on every built-in optimizer, and what takes more than one search to show."""

import subprocess
import sys

import numpy as np
import pytest

from seatune.searchers import ALGORITHMS, GA, PSO, Search, parse_space
from seatune.searchers.contract import BOX, MIXED, OptimizerContract, drive, sphere

for name, algorithm in ALGORITHMS.items():
    settings = {"algorithm": algorithm, "learns": name not in ("random", "grid")}
    globals()[f"Test{algorithm.__name__}"] = type(f"Test{algorithm.__name__}", (OptimizerContract,), settings)


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [(PSO, {"inertia": (1e308, 1e308), "cognitive": 1e308, "social": -1e308}), (GA, {"mutation": 1e307})],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_extreme_coefficients_stay_in_bounds(algorithm, options):
    tried = drive(Search(parse_space(BOX), algorithm, budget=10_000, seed=0, **options), sphere)
    assert len(tried) == 10_000
    assert np.abs([list(params.values()) for params in tried]).max() <= 1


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
