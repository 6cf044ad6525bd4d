"""An optimizer's own cost for each evaluation, against mealpy's, on a sphere that costs next to nothing.

mealpy pins an old NumPy, so it runs from an environment of its own, whose Python is the argument.
"""

import subprocess
import sys
import time

import numpy as np

from benchmarks.common import heading, row
from seatune.searchers import ALGORITHMS, parse_space

DIMENSIONS, POPULATION, GENERATIONS, SEEDS = 30, 50, 500, range(3)
MEALPY = {"pso": "PSO.OriginalPSO", "ga": "GA.BaseGA", "woa": "WOA.OriginalWOA", "ssa": "SSO.OriginalSSO"}
SCRIPT = f"""
import sys, time, mealpy
calls = 0
def sphere(x):
    global calls
    calls += 1
    z = x - 30
    return z @ z
family, name = sys.argv[1].split(".")
model = getattr(getattr(mealpy, family), name)(epoch={GENERATIONS}, pop_size={POPULATION})
bounds = mealpy.FloatVar(lb=[-100.0] * {DIMENSIONS}, ub=[100.0] * {DIMENSIONS})
start = time.perf_counter()
model.solve(dict(obj_func=sphere, bounds=bounds, minmax="min", log_to=None), seed=int(sys.argv[2]))
print((time.perf_counter() - start) / calls)
"""


def ours(name, seed):
    """The sphere is called once for each point here too."""
    space = parse_space({f"x{axis}": {"float": [-100, 100]} for axis in range(DIMENSIONS)})
    start, budget = time.perf_counter(), POPULATION * GENERATIONS
    optimizer = ALGORITHMS[name](space, budget=budget, population=POPULATION, schedule="generational", seed=seed)
    while optimizer.finished < budget:
        proposals = optimizer.ask(POPULATION)
        optimizer.tell(proposals, [(z := x - 30) @ z for x in proposals.points * 100])
    return (time.perf_counter() - start) / budget


def main(python):
    heading("Microseconds an evaluation", "Algorithm", "mealpy", "seatune", "Ratio")
    for name, theirs in MEALPY.items():
        rival = np.median([float(subprocess.check_output([python, "-c", SCRIPT, theirs, str(seed)])) for seed in SEEDS])
        own = np.median([ours(name, seed) for seed in SEEDS])
        row(name, f"{rival * 1e6:.1f}", f"{own * 1e6:.1f}", f"{rival / own:.1f}×")


if __name__ == "__main__":
    main(sys.argv[1])
