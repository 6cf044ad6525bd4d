"""A worker: one long Tune trial that is handed pack after pack, and reports between epochs."""

import math
import os
import socket
import tempfile
import time
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from typing import Any

import ray
from ray import cloudpickle, tune
from ray.tune.execution.class_cache import DEFAULT_ENV_VARS

from seatune.clusters.preload import import_all
from seatune.clusters.resources import Request
from seatune.clusters.surroundings import Surroundings, keep_to_share
from seatune.errors import InputError
from seatune.platform.checkpoints import Checkpoint
from seatune.platform.messages import Order, Report, Result
from seatune.platform.objectives import FunctionAttempt, takes_trial
from seatune.platform.runner import OUT_OF_MEMORY, Begin, Progress, TrialRunner
from seatune.platform.spec import Spec
from seatune.references import describe, load_reference
from seatune.searchers.search import Suggestion
from seatune.trainables.dataset import Dataset

REPORT_SECONDS = 0.1


class Worker(tune.Trainable):
    @classmethod
    def default_resource_request(cls, config: dict) -> tune.PlacementGroupFactory:
        request = Request(**config)
        return tune.PlacementGroupFactory([{"CPU": request.cpus, "GPU": request.gpus}])

    def setup(self, config: dict) -> None:
        keep_to_share()
        os.environ.update(DEFAULT_ENV_VARS)  # the driver holds them back
        context = ray.get_runtime_context()
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._report = Report(self._name, handle=context.current_actor, node=context.get_node_id())
        # A real file, so that an objective can hand its standard output to another program.
        self._output = tempfile.TemporaryFile("a+", encoding="utf-8", errors="backslashreplace")  # noqa: SIM115
        self._pack: deque[Suggestion] = deque()
        self._trial: Iterator[Progress] | None = None
        self._busy_until = time.monotonic()

    def load(self, surroundings: Surroundings, pickled_spec: bytes, data: Dataset | None, feed: Any) -> None:
        """`tune.with_parameters` would do this, but it pins the data in the object store until the driver exits."""
        surroundings.enter()
        with redirect_stdout(self._output), redirect_stderr(self._output):
            try:
                spec = cloudpickle.loads(pickled_spec)
                self._runner = TrialRunner(
                    _attempts(spec, data, feed), spec.search.mode, print, spec.search.checkpoint_every
                )
            except (Exception, SystemExit) as failure:
                self._report.error = str(failure) if isinstance(failure, InputError) else describe(failure)
                self._report.out_of_memory = bool(OUT_OF_MEMORY.search(self._report.error))
                traceback.print_exc()
        self._busy_until = time.monotonic()

    def receive(self, order: Order) -> None:
        self._runner.update(order)
        self._pack += order.pack

    def step(self) -> dict[str, Any]:
        began = time.monotonic()
        if self._pack:
            with redirect_stdout(self._output), redirect_stderr(self._output):
                self._work(began + REPORT_SECONDS)
            self._busy_until = time.monotonic()
        else:  # ask again for work, and less often the longer there has been none
            time.sleep(min((began - self._busy_until) / 10, 0.5))
        report, self._report = self._report, Report(self._name)
        self._output.seek(0)
        report.output = self._output.read()
        if report.output:
            self._output.truncate(0)
        return {"report": report}

    def _work(self, deadline: float) -> None:
        while self._pack and time.monotonic() < deadline:
            self._trial = self._trial or self._runner.run(self._pack[0])
            progress = next(self._trial)
            if isinstance(progress, Result):
                self._report.results.append(progress)
                self._pack.popleft()
                self._trial = self._report.running = self._report.checkpoint = None
            elif isinstance(progress, Checkpoint):
                self._report.running, self._report.checkpoint = (self._pack[0].number, progress.curve), progress
                return  # at once, since the next epoch may be the one that dies
            else:
                self._report.running = self._pack[0].number, progress


def _attempts(spec: Spec, data: Dataset | None, feed: Any) -> Begin:
    if spec.model is None or data is None:
        function = load_reference(spec.objective, "objective")
        return partial(FunctionAttempt, function, takes_trial(function), spec.search.seed)

    import_all(["seatune.platform.model_attempt"])
    import torch

    from seatune.platform.model_attempt import ModelAttempt
    from seatune.trainables.training import Trainer
    from seatune.trainables.tune import assigned_device

    torch.set_num_threads(math.ceil(spec.resources.cpus or 1))
    if spec.stream:
        from seatune.platform.stream_search import StreamAttempt

        return partial(StreamAttempt, spec, data, feed, assigned_device())
    scoring = spec.search.model_dump(include={"metric", "rollout", "folds", "seed"})
    trainer = Trainer(data, spec.model.name, device=assigned_device(), **scoring)
    return partial(ModelAttempt, trainer, spec.model.model_extra or {})
