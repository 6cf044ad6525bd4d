"""One repeat of a comparison: one algorithm on one problem with one seed, and what is kept of it."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from seatune.platform.algorithms import make_search
from seatune.platform.history import History
from seatune.platform.minimize import run_here
from seatune.platform.problems import Problem
from seatune.platform.spec import SearchSpec
from seatune.platform.store import Store

CURVE_POINTS = 200


def run_repeat(problem: Problem, settings: SearchSpec, in_flight: int) -> dict[str, Any]:
    if problem.kind == "cec2017" and settings.schedule == "generational":
        return _by_generation(problem, settings)
    function, began = problem.function(settings.seed), time.time()
    history = run_here(function, problem.space, settings, Store(), in_flight)
    return outcome_of(history, problem, [trial.time - began for trial in history.trials.values()])


def outcome_of(history: History, problem: Problem, seconds: Sequence[float]) -> dict[str, Any]:
    """On a noisy table the best is the one that looked best, and it counts at its true value."""
    best, values, value = None, [], np.nan
    for trial in history.trials.values():
        if (best := history.better(best, trial)) is trial and trial.loss is not None:
            value = problem.true_value(trial.params) if problem.kind == "table" else trial.loss
        values.append(value)
    error = None if best else history.why_no_best()
    return _outcome(values, seconds, history.budget) | {"failed": history.counts["failed"], "error": error}


def _by_generation(problem: Problem, settings: SearchSpec) -> dict[str, Any]:
    """A generation in one call. The space is continuous, so there are no repeats to look for."""
    optimizer, began = make_search(settings, problem.space).optimizer, time.perf_counter()
    losses, ends, counts = [], [0.0], [0]
    while optimizer.finished < settings.trials:
        proposals = optimizer.ask(settings.trials - optimizer.finished)
        losses.append(np.array(problem.at_points(proposals.points)))
        optimizer.tell(proposals, losses[-1])
        ends.append(time.perf_counter() - began)
        counts.append(optimizer.finished)
    seconds = np.interp(np.arange(1, settings.trials + 1), counts, ends)
    return _outcome(np.fmin.accumulate(np.concatenate(losses)), seconds, settings.trials) | {"failed": 0, "error": None}


def _outcome(best_so_far: ArrayLike, seconds: ArrayLike, budget: int) -> dict[str, Any]:
    """All repeats are sampled at the same evaluations. One that used up its space stays level from there."""
    values, times = np.asarray(best_so_far, dtype=float), np.asarray(seconds)
    evaluations = np.unique(np.linspace(0, budget, CURVE_POINTS + 1).round().clip(1).astype(int))
    rows = np.minimum(evaluations, len(values)) - 1
    curve = [None if np.isnan(value) else value for value in values[rows].tolist()]
    return {
        "best": curve[-1],
        "evaluations": len(values),
        "seconds": float(times[-1]),
        "curve": {"evaluations": evaluations.tolist(), "seconds": times[rows].round(6).tolist(), "best": curve},
    }
