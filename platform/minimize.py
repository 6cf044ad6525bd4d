"""A search in the caller's own process, without Ray or a run folder."""

import logging
import random
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seatune.errors import InputError, SearchFailed
from seatune.platform.algorithms import settle
from seatune.platform.coordinator import Coordinator
from seatune.platform.folder import RunFolder
from seatune.platform.history import History
from seatune.platform.messages import Result
from seatune.platform.objectives import FunctionAttempt, takes_trial
from seatune.platform.run import Best
from seatune.platform.runner import TrialRunner
from seatune.platform.sections import validated
from seatune.platform.spec import SearchSpec
from seatune.platform.store import Store
from seatune.searchers.search import Suggestion

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Found:
    best: Best
    trials: "pd.DataFrame"


def minimize(function: Callable[..., Any], space: Mapping[str, Any], **settings: Any) -> Found:
    """Finds the hyperparameters that give the function its lowest value, one trial after another.

    >>> minimize(lambda p: (p["x"] - 3) ** 2, {"x": {"int": [-9, 9]}}, trials=15, seed=0).best.params
    {'x': 3}

    Args:
        function: An objective, as in a spec: it returns the loss, or yields one for each epoch.
        space: In the spec's syntax. Here a choice may hold any object.
        settings: Any keys of a spec's `search`, such as `algorithm`, `trials`, `seed` and `mode`.
    """
    checked = settle(validated(SearchSpec, settings, "minimize"), space, Path.cwd())
    if not space or checked.workers or checked.trial_time_limit or checked.scores_a_model:
        raise InputError("minimize needs a space, and takes no workers, metric or trial_time_limit; see seatune.search")
    store = Store()
    history = run_here(function, space, checked, store)
    if history.best is None or history.best.loss is None:
        raise SearchFailed(history.why_no_best())
    best, kept = history.best, None
    if store.files:
        folder = RunFolder(tempfile.mkdtemp(prefix="seatune-"))
        folder.keep(best.trial, store.files)
        kept = folder.kept(best.trial)
    return Found(Best(best.trial, best.params, history.best.loss, best.seconds, kept), history.frame(space))


def run_here(
    function: Callable[..., Any], space: Mapping[str, Any], settings: SearchSpec, store: Store, in_flight: int = 1
) -> History:
    """With several `in_flight`, that many are suggested ahead and finish in random order, as on a cluster."""
    coordinator = Coordinator(settings, space, store)
    begin = partial(FunctionAttempt, function, takes_trial(function), settings.seed)
    runner = TrialRunner(begin, settings.mode, logging.getLogger("seatune").info)
    rng, history = random.Random(settings.seed), coordinator.history
    flying: list[Suggestion] = []
    coordinator.start()
    while not coordinator.done and history.seconds < (settings.time_limit or float("inf")):
        while len(flying) < in_flight and (suggestion := coordinator.suggest()):
            flying.append(suggestion)
        if flying:
            runner.update(coordinator.order([]))
            *_, result = runner.run(flying.pop(rng.randrange(len(flying))))
            assert isinstance(result, Result)
            coordinator.finish(result, None)
            coordinator.commit()
    return history
