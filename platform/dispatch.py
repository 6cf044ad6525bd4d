"""Runs a search on Ray Tune.

Tune starts about 30 trials a second, and ends idle actors at each generation's end. So a Tune trial here is a
worker that lasts the whole search, and each of its reports is answered with its next pack.
"""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray import tune
from ray.cloudpickle import loads
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.search import Searcher

from seatune.clusters.resources import Demand
from seatune.clusters.surroundings import Surroundings
from seatune.platform.coordinator import Coordinator
from seatune.platform.crew import Crew
from seatune.platform.dispatcher import Dispatcher
from seatune.platform.history import INTERRUPTED
from seatune.platform.interrupts import catching_signals
from seatune.platform.monitor import Monitor
from seatune.platform.spec import Spec
from seatune.platform.worker import Worker
from seatune.trainables.dataset import Dataset


class _Relay(tune.Callback):
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    def on_trial_result(self, iteration: int, trials: list, trial: TuneTrial, result: dict, **info: Any) -> None:
        report = result.pop("report")  # Tune would write it into its snapshots
        self._dispatcher.guarded(self._dispatcher.answer, trial.trial_id, report)

    def on_trial_error(self, iteration: int, trials: list, trial: TuneTrial, **info: Any) -> None:
        error = Path(trial.pickled_error_file) if trial.pickled_error_file else None
        self._dispatcher.guarded(
            lambda: self._dispatcher.bury(trial.trial_id, loads(error.read_bytes()) if error else None)
        )

    on_trial_recover = on_trial_error  # after a node was drained


class _WorkerSearcher(Searcher):
    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self._dispatcher = dispatcher

    def suggest(self, trial_id: str) -> dict | None:
        return self._dispatcher.open_worker(trial_id)

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        pass

    def save(self, checkpoint_path: str) -> None:
        """The journal is the record; Tune's snapshots are never read."""


class _Stopper(tune.Stopper):
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    def __call__(self, trial_id: str, result: dict) -> bool:
        return False

    def stop_all(self) -> bool:
        return self._dispatcher.should_stop()

    def __reduce__(self) -> tuple[Any, ...]:
        return tune.stopper.NoopStopper, ()  # Tune pickles it into its snapshots


def dispatch(
    spec: Spec, data: Dataset | None, coordinator: Coordinator, monitor: Monitor, demand: Demand, most: int
) -> str | None:
    """Runs trials until the search is done, or returns why it stopped before."""
    shared: list[Any] = [ray.put(Surroundings.of(spec.code)), ray.put(spec.packed()), ray.put(data)]
    dispatcher = Dispatcher(coordinator, monitor, Crew(demand, most), lambda actor: actor.load.remote(*shared))
    with (
        _feed(spec, shared[-1]) as feed,
        tempfile.TemporaryDirectory(prefix="seatune-") as storage,
        _quiet_tune(most),
        catching_signals(lambda: setattr(dispatcher, "stopped", INTERRUPTED)),
    ):
        shared.append(feed)
        tune.run(
            Worker,
            name="seatune",
            search_alg=_WorkerSearcher(dispatcher),
            num_samples=-1,
            stop=_Stopper(dispatcher),
            callbacks=[_Relay(dispatcher)],
            storage_path=storage,
            raise_on_failed_trial=False,
            verbose=0,
        )
    shared.clear()  # Tune's objects refer to one another, and would keep the data until they are collected
    if dispatcher.error:
        raise dispatcher.error
    return None if coordinator.done else dispatcher.stopped or INTERRUPTED


def _feed(spec: Spec, data: Any) -> AbstractContextManager[Any]:
    """The streaming actor that the trials of a stream read their stages from."""
    if not spec.stream:
        return nullcontext()

    from seatune.platform.stream_actors import source_actor
    from seatune.platform.stream_search import tuning_rows

    return source_actor(tuning_rows, data)


@contextmanager
def _quiet_tune(workers: int) -> Iterator[None]:
    settings = {
        "TUNE_MAX_PENDING_TRIALS_PG": str(4 * workers),  # some may wait for a share of a GPU that is no longer given
        "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
        "TUNE_DISABLE_SIGINT_HANDLER": "1",
        "RAY_AIR_NEW_OUTPUT": "0",  # the newer reporter prints a banner on standard output even when silent
        "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
        "TUNE_RESULT_BUFFER_LENGTH": "1",
    }
    loggers = [logging.getLogger(name) for name in ("ray", "ray.tune", "ray.air")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        # With variables of its own, a worker could not be one of the processes that Ray has already started.
        plain: Any = patch("ray.tune.execution.class_cache.DEFAULT_ENV_VARS", {})
        with patch.dict(os.environ, settings), plain:
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
