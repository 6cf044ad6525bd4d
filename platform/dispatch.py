"""Runs a search on Ray Tune.

Tune starts about 30 trials a second, and ends idle actors at each generation's end. So a Tune trial here is a
worker that lasts the whole search, and each of its reports is answered with its next pack.
"""

import logging
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray import cloudpickle, tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.search import Searcher

from seatune.clusters.resources import Request
from seatune.errors import InputError, SearchFailed
from seatune.platform.coordinator import Coordinator
from seatune.platform.messages import Report
from seatune.platform.monitor import Monitor
from seatune.platform.objectives import describe
from seatune.platform.spec import Spec
from seatune.platform.worker import Job, Worker
from seatune.trainables.dataset import Dataset

INTERRUPTED, OUT_OF_TIME = "interrupted", "time limit"
FAILED_STARTS_ALLOWED = 2


class Dispatcher(tune.Callback):
    def __init__(self, coordinator: Coordinator, monitor: Monitor, workers: int) -> None:
        self._coordinator, self._monitor, self._workers = coordinator, monitor, workers
        self.stopped: str | None = None
        self.error: Exception | None = None
        self._carrying: dict[str, set[int]] = {}  # by Tune's trial id, for each worker that is starting or alive
        self._handles: dict[str, Any] = {}
        self._failed_starts = 0
        self._deadline: float | None = None

    def open_worker(self, trial_id: str) -> bool:
        unfinished = self._coordinator.total - len(self._coordinator.history.trials)
        # Tune hangs if it is refused a trial while it has none.
        if self._carrying and len(self._carrying) >= min(self._workers, unfinished):
            return False
        self._carrying[trial_id] = set()
        return True

    def on_trial_result(self, iteration: int, trials: list, trial: TuneTrial, result: dict, **info: Any) -> None:
        report = result.pop("report")  # Tune would write it into its snapshots
        if self.error is None:
            try:
                self._answer(trial.trial_id, report)
            except Exception as error:  # Tune would blame the worker, and carry on
                self.error = error

    def on_trial_error(self, iteration: int, trials: list, trial: TuneTrial, **info: Any) -> None:
        lost = self._carrying.pop(trial.trial_id, set())
        if self._handles.pop(trial.trial_id, None):
            self._coordinator.lose(lost, "its worker process died twice: a crash, or too little memory")
            self._monitor.show(self._coordinator.commit(), self._deadline)
            return
        self._failed_starts += 1
        if self._failed_starts > FAILED_STARTS_ALLOWED and not self._handles:
            details = str(trial.get_error()).strip()
            self._monitor.log(details)
            self.error = SearchFailed(f"workers cannot start: {details.splitlines()[-1]}")

    def should_stop(self) -> bool:
        if self._coordinator.done:
            self.stopped = None
            return True
        if self._deadline and time.monotonic() > self._deadline:
            self.stopped = self.stopped or OUT_OF_TIME
        if self.stopped or self.error:
            for handle in self._handles.values():  # Tune would wait for their epochs to end
                ray.kill(handle)
        return bool(self.stopped or self.error)

    def _answer(self, trial_id: str, report: Report) -> None:
        coordinator, carrying = self._coordinator, self._carrying[trial_id]
        if report.handle is not None:
            self._handles[trial_id], self._failed_starts = report.handle, 0
            if self._deadline is None and coordinator.settings.time_limit:
                self._deadline = time.monotonic() + coordinator.settings.time_limit
        for result in report.results:
            carrying.remove(result.trial)
            coordinator.finish(result, report.worker)
        if report.running:
            coordinator.note_curve(*report.running)
        order = coordinator.order(self._workers, idle=not carrying)
        carrying.update(suggestion.number for suggestion in order.pack)
        finished = coordinator.commit()
        if carrying:  # an actor takes calls in order, so this arrives before Tune asks for the next step
            self._handles[trial_id].receive.remote(order)
        self._monitor.log(report.output)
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
    dispatcher = Dispatcher(coordinator, monitor, workers)
    job = Job(pack_spec(spec), [str(Path(entry).absolute()) for entry in sys.path], str(Path.cwd()))
    with tempfile.TemporaryDirectory(prefix="seatune-") as storage, _quiet_tune(workers), _catching_signals(dispatcher):
        tune.run(
            tune.with_parameters(Worker, job=job, data=data),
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
    if dispatcher.error:
        raise dispatcher.error
    return None if coordinator.done else dispatcher.stopped or INTERRUPTED


def pack_spec(spec: Spec) -> bytes:
    """Workers get the data through the object store, not the DataFrames that a spec may hold."""
    try:
        return cloudpickle.dumps(spec.model_copy(update={"data": None}))
    except Exception as error:
        raise InputError(f"objective: it cannot be sent to workers ({describe(error)}); put it in a file") from error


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


@contextmanager
def _catching_signals(dispatcher: Dispatcher) -> Iterator[None]:
    def interrupt(number: int, frame: object) -> None:
        dispatcher.stopped = INTERRUPTED

    numbers = [signal.SIGINT, signal.SIGTERM] if threading.current_thread() is threading.main_thread() else []
    earlier = [signal.signal(number, interrupt) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, earlier, strict=True):
            signal.signal(number, handler)
