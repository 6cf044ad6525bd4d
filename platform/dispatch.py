"""Runs a search on Ray Tune.

Tune starts about 30 trials a second, and ends idle actors at each generation's end. So a Tune trial here is a
worker that lasts the whole search, and each of its reports is answered with its next pack.
"""

import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

import ray
from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.search import Searcher

from seatune.clusters.resources import Request
from seatune.clusters.tasks import Surroundings
from seatune.errors import SearchFailed
from seatune.platform.coordinator import Coordinator
from seatune.platform.history import INTERRUPTED, OUT_OF_TIME
from seatune.platform.interrupts import catching_signals
from seatune.platform.messages import Report
from seatune.platform.monitor import Monitor
from seatune.platform.spec import Spec
from seatune.platform.worker import Worker
from seatune.references import pickled
from seatune.trainables.dataset import Dataset

FAILED_STARTS_ALLOWED = 2


@dataclass
class _Seat:
    """The driver's view of one worker."""

    actor: Any = None
    ready: bool = False
    carrying: set[int] = field(default_factory=set)


class Dispatcher(tune.Callback):
    def __init__(self, coordinator: Coordinator, monitor: Monitor, workers: int, load: Callable[[Any], None]) -> None:
        """`load` sends the job to a new worker's actor."""
        self._coordinator, self._monitor, self._workers, self._load = coordinator, monitor, workers, load
        self.stopped: str | None = None
        self.error: Exception | None = None
        self._seats: dict[str, _Seat] = {}  # by Tune's trial id
        self._failed_starts = 0
        self._deadline: float | None = None

    def open_worker(self, trial_id: str) -> bool:
        unfinished = self._coordinator.total - len(self._coordinator.history.trials)
        # Tune hangs if it is refused a trial while it has none.
        if self._seats and len(self._seats) >= min(self._workers, unfinished):
            return False
        self._seats[trial_id] = _Seat()
        return True

    def on_trial_result(self, iteration: int, trials: list, trial: TuneTrial, result: dict, **info: Any) -> None:
        report = result.pop("report")  # Tune would write it into its snapshots
        if self.error is None:
            try:
                self._answer(self._seats[trial.trial_id], report)
            except Exception as error:  # Tune would blame the worker, and carry on
                self.error = error

    def on_trial_error(self, iteration: int, trials: list, trial: TuneTrial, **info: Any) -> None:
        seat = self._seats.pop(trial.trial_id, _Seat())
        if seat.ready:
            self._coordinator.lose(seat.carrying, "its worker process died twice: a crash, or too little memory")
            self._monitor.show(self._coordinator.commit(), self._deadline)
            return
        self._failed_starts += 1
        if self._failed_starts > FAILED_STARTS_ALLOWED:
            self.error = SearchFailed("workers die as they start; check that every node has seatune and enough memory")

    def should_stop(self) -> bool:
        if self._deadline and time.monotonic() > self._deadline:
            self.stopped = self.stopped or OUT_OF_TIME
        if not (self._coordinator.done or self.stopped or self.error):
            return False
        for seat in self._seats.values():
            if seat.actor and (seat.carrying or not seat.ready):  # Tune would wait for what it is doing to end
                ray.kill(seat.actor)
        return True

    def _answer(self, seat: _Seat, report: Report) -> None:
        """An actor takes calls in order, so what is sent here arrives before Tune asks for the next step."""
        coordinator = self._coordinator
        self._monitor.log(report.output)
        if report.handle is not None:
            seat.actor = report.handle
            self._load(seat.actor)
            return
        if report.error:
            raise SearchFailed(f"workers cannot start: {report.error}")
        if not seat.ready:
            seat.ready, self._failed_starts = True, 0
            if self._deadline is None and coordinator.settings.time_limit:
                self._deadline = time.monotonic() + coordinator.settings.time_limit

        for result in report.results:
            seat.carrying.remove(result.trial)
            coordinator.finish(result, report.worker)
        if report.running:
            coordinator.note_curve(*report.running)
        order = coordinator.order([] if seat.carrying else coordinator.next_pack(self._workers))
        seat.carrying.update(suggestion.number for suggestion in order.pack)
        finished = coordinator.commit()
        if seat.carrying:
            seat.actor.receive.remote(order)
        self._monitor.show(finished, self._deadline)


class _WorkerSearcher(Searcher):
    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self._dispatcher = dispatcher

    def suggest(self, trial_id: str) -> dict | None:
        return {} if self._dispatcher.open_worker(trial_id) else None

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
    spec: Spec, data: Dataset | None, coordinator: Coordinator, monitor: Monitor, request: Request, workers: int
) -> str | None:
    """Runs trials until the search is done, or returns why it stopped before."""
    shared: list[Any] = [Surroundings.here(), ray.put(pack_spec(spec)), ray.put(data)]
    dispatcher = Dispatcher(coordinator, monitor, workers, lambda actor: actor.load.remote(*shared))
    with (
        _feed(spec, shared[-1]) as feed,
        tempfile.TemporaryDirectory(prefix="seatune-") as storage,
        _quiet_tune(workers),
        catching_signals(lambda: setattr(dispatcher, "stopped", INTERRUPTED)),
    ):
        shared.append(feed)
        tune.run(
            Worker,
            name="seatune",
            search_alg=_WorkerSearcher(dispatcher),
            num_samples=-1,
            resources_per_trial={"cpu": request.cpus, "gpu": request.gpus},
            stop=_Stopper(dispatcher),
            callbacks=[dispatcher],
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


def pack_spec(spec: Spec) -> bytes:
    """Workers get the data through the object store, not the DataFrames that a spec may hold."""
    return pickled(spec.model_copy(update={"data": None}))


@contextmanager
def _quiet_tune(workers: int) -> Iterator[None]:
    settings = {
        "TUNE_MAX_PENDING_TRIALS_PG": str(workers),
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
        with patch.dict(os.environ, settings):
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
