"""The cost of one suggestion and its result, one trial at a time, on one thread."""

import time

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.common import heading, row
from seatune.searchers import ALGORITHMS, Search, parse_space
from seatune.searchers.catalog import RIVALS

SEEDS = range(3)
SPACE = {f"x{axis}": {"float": [-1, 1]} for axis in range(6)} | {"n": {"int": [1, 8]}, "kind": {"choice": list("abc")}}


def loss(params):
    z = np.array([params[f"x{axis}"] for axis in range(6)]) - 0.4
    return float(z @ z + 0.1 * np.sin(9 * z).sum() + 0.05 * abs(params["n"] - 6) + "bac".index(params["kind"]) / 3)


def cost(algorithm, marks, seed):
    """The mean time over the fifth of all trials that leads up to each mark."""
    search, times = Search(parse_space(SPACE), algorithm, budget=marks[-1], seed=seed), []
    while search.has_more:
        start = time.perf_counter()
        number, params = search.ask()
        search.tell(number, loss(params))
        times.append(time.perf_counter() - start)
    return [np.mean(times[mark * 4 // 5 : mark]) for mark in marks]


def main():
    torch.set_num_threads(1)
    heading("Milliseconds a suggestion, in 8 dimensions", "Algorithm", "At 100 trials", "At 500", "At 5,000")
    for name, marks in {"guided": (100, 500, 5000), "isao": (100, 500, 5000), "tpe": (100, 500), "gp": (100,)}.items():
        with threadpool_limits(1):
            means = np.mean([cost((ALGORITHMS | RIVALS)[name], marks, seed) for seed in SEEDS], axis=0)
        row(name, *(f"{mean * 1e3:.2f}" for mean in means), *["not run"] * (3 - len(marks)))


if __name__ == "__main__":
    main()
