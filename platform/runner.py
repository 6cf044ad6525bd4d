"""Runs one trial after another, an epoch at a time, and stops those that fall behind."""

import math
import re
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from seatune.platform.checkpoints import Checkpoint
from seatune.platform.history import sign_of
from seatune.platform.messages import Order, Result
from seatune.platform.objectives import Attempt
from seatune.references import describe
from seatune.searchers.search import Suggestion

Begin = Callable[[Suggestion, Checkpoint | None], Attempt]
Progress = list[float | None] | Checkpoint | Result
OUT_OF_MEMORY = re.compile(r"OutOfMemoryError|out of memory|_ALLOC_FAILED|RESOURCE_EXHAUSTED|ResourceExhaustedError")
"""As torch, CUDA's libraries, JAX and TensorFlow say it."""


class TrialRunner:
    def __init__(self, begin: Begin, mode: str, log: Callable[[str], None], saving: float = math.inf) -> None:
        """`log` takes the tracebacks of failures. A trial makes a checkpoint after each `saving` seconds."""
        self._begin, self._sign, self._log, self._saving = begin, sign_of(mode), log, saving
        self._order = Order([], {}, (), math.inf)
        self._best = math.inf
        self._checkpoints: dict[int, Checkpoint] = {}

    def update(self, order: Order) -> None:
        self._order, self._best = order, min(self._best, order.best)
        self._checkpoints |= order.checkpoints

    def run(self, suggestion: Suggestion) -> Iterator[Progress]:
        """Gives the curve so far between epochs, now and then a checkpoint, and last the result."""
        curve: list[float | None] = []
        status, error, files, earlier = "complete", None, {}, self._checkpoints.pop(suggestion.number, None)
        began, saved, value = time.perf_counter(), time.perf_counter(), math.nan
        try:
            with closing(self._begin(suggestion, earlier)) as attempt:
                with closing(attempt.losses()) as losses:
                    for value in losses:
                        if earlier and attempt.continues and not curve:
                            curve, began = list(earlier.curve), began - earlier.seconds
                        curve.append(_finite_or_none(value))
                        if len(curve) == attempt.epochs:
                            continue
                        if self._is_behind(curve, attempt.epochs):
                            status = "pruned"
                            break
                        if time.perf_counter() - saved >= self._saving and (state := attempt.state()) is not None:
                            yield Checkpoint(suggestion.params, list(curve), time.perf_counter() - began, state)
                            saved = time.perf_counter()
                        yield curve
                if earlier and attempt.continues and not curve:  # it was cut off after its last epoch
                    curve, began = earlier.curve, began - earlier.seconds
                if not curve or curve[-1] is None:
                    status = "failed"
                    error = f"the loss is {value}" if curve else "the objective yielded no loss"
                elif status == "complete" and self._sign * curve[-1] <= self._best:
                    files, self._best = attempt.files(), self._sign * curve[-1]
        except (Exception, SystemExit) as failure:
            status, error = "failed", describe(failure)
            self._log(f"trial {suggestion.number} failed with {suggestion.params}\n{traceback.format_exc()}")
        crowded = bool(error and OUT_OF_MEMORY.search(error))
        yield Result(suggestion.number, status, curve, time.perf_counter() - began, error, files, crowded)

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
