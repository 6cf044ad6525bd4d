"""A worker: one long Tune trial that is handed pack after pack, and reports between epochs."""

import math
import os
import socket
import sys
import tempfile
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, redirect_stderr, redirect_stdout, suppress
from functools import partial
from typing import Any, NamedTuple

import ray
from ray import cloudpickle, tune

from seatune.platform.messages import Order, Report, Result
from seatune.platform.objectives import Attempt, FunctionAttempt, ModelAttempt, describe, import_function, takes_trial
from seatune.platform.spec import Spec
from seatune.searchers.search import Suggestion
from seatune.trainables.dataset import Dataset

REPORT_SECONDS = 0.1


class Job(NamedTuple):
    spec: bytes
    """Pickled apart, because an objective may need `import_path` to be unpickled."""
    import_path: list[str]
    directory: str


class Worker(tune.Trainable):
    def setup(self, config: dict) -> None:
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._report = Report(self._name, handle=ray.get_runtime_context().current_actor)
        # A real file, so that an objective can hand its standard output to another program.
        self._output = tempfile.TemporaryFile("a+", encoding="utf-8", errors="backslashreplace")  # noqa: SIM115
        self._order = Order([], {}, (), math.inf)
        self._best = math.inf
        self._pack: deque[Suggestion] = deque()
        self._trial: Iterator[None] | None = None
        self._busy_until = time.monotonic()

    def load(self, job: Job, data: Dataset | None) -> None:
        """`tune.with_parameters` would do this, but it pins the data in the object store until the driver exits."""
        sys.path += [entry for entry in job.import_path if entry not in sys.path]
        with suppress(OSError):  # another machine may not have it
            os.chdir(job.directory)
        with redirect_stdout(self._output), redirect_stderr(self._output):
            try:
                spec = cloudpickle.loads(job.spec)
                self._sign = -1 if spec.search.mode == "max" else 1
                self._begin = _attempts(spec, data)
            except (Exception, SystemExit) as failure:
                self._report.error = describe(failure)
                traceback.print_exc()
        self._busy_until = time.monotonic()

    def receive(self, order: Order) -> None:
        self._order, self._best = order, min(self._best, order.best)
        self._pack += order.pack

    def step(self) -> dict[str, Any]:
        began = time.monotonic()
        if self._trial or self._pack:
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
        while (self._trial or self._pack) and time.monotonic() < deadline:
            self._trial = self._trial or self._run(self._pack.popleft())
            try:
                next(self._trial)
            except StopIteration:
                self._trial = self._report.running = None

    def _run(self, suggestion: Suggestion) -> Iterator[None]:
        """Pauses between epochs, and leaves the result in the report."""
        curve: list[float | None] = []
        status, error, files, began = "complete", None, {}, time.perf_counter()
        try:
            with closing(self._begin(suggestion)) as attempt:
                with closing(attempt.losses()) as losses:
                    for value in losses:
                        curve.append(_finite_or_none(value))
                        if len(curve) == attempt.epochs:
                            continue
                        self._report.running = suggestion.number, curve
                        if self._is_behind(curve, attempt.epochs):
                            status = "pruned"
                            break
                        yield
                if not curve or curve[-1] is None:
                    status, error = ("failed", f"the loss is {value}" if curve else "the objective yielded no loss")
                elif status == "complete" and self._sign * curve[-1] <= self._best:
                    files, self._best = attempt.files(), self._sign * curve[-1]
        except (Exception, SystemExit) as failure:
            status, error = "failed", describe(failure)
            print(f"trial {suggestion.number} failed with {suggestion.params}\n{traceback.format_exc()}")
        self._report.results.append(Result(suggestion.number, status, curve, time.perf_counter() - began, error, files))

    def _is_behind(self, curve: list[float | None], epochs: int | None) -> bool:
        cutoff, ends = self._order.cutoffs.get(len(curve)), self._order.final_epochs
        # A generator does not say which loss is its last; go by where others have ended.
        may_be_last = epochs is None and (len(curve) in ends or len(curve) > max(ends, default=0))
        if cutoff is None or may_be_last:
            return False
        return curve[-1] is None or self._sign * curve[-1] > cutoff


def _finite_or_none(value: Any) -> float | None:
    if isinstance(value, str) or not hasattr(value, "__float__"):
        raise TypeError(f"the objective must return or yield a number, not {value!r:.80}")
    loss = float(value)
    return loss if math.isfinite(loss) else None


def _attempts(spec: Spec, data: Dataset | None) -> Callable[[Suggestion], Attempt]:
    if spec.model is None or data is None:
        function = spec.objective if callable(spec.objective) else import_function(str(spec.objective))
        return partial(FunctionAttempt, function, takes_trial(function), spec.search.seed)

    import torch

    from seatune.trainables.training import Trainer
    from seatune.trainables.tune import assigned_device

    torch.set_num_threads(math.ceil(spec.resources.cpus))
    trainer = Trainer(data, spec.model.name, metric=spec.search.metric, seed=spec.search.seed, device=assigned_device())
    return partial(ModelAttempt, trainer, spec.model.model_extra or {})
