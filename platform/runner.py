"""Runs one trial after another, an epoch at a time, and stops those that fall behind."""

import math
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from seatune.platform.messages import Order, Result
from seatune.platform.objectives import Attempt
from seatune.references import describe
from seatune.searchers.search import Suggestion


class TrialRunner:
    def __init__(self, begin: Callable[[Suggestion], Attempt], mode: str, log: Callable[[str], None]) -> None:
        """`log` takes the tracebacks of failures."""
        self._begin, self._sign, self._log = begin, -1 if mode == "max" else 1, log
        self._order = Order([], {}, (), math.inf)
        self._best = math.inf

    def update(self, order: Order) -> None:
        self._order, self._best = order, min(self._best, order.best)

    def run(self, suggestion: Suggestion) -> Iterator[list[float | None] | Result]:
        """Gives the curve so far between epochs, and last the result."""
        curve: list[float | None] = []
        status, error, files, began = "complete", None, {}, time.perf_counter()
        try:
            with closing(self._begin(suggestion)) as attempt:
                with closing(attempt.losses()) as losses:
                    for value in losses:
                        curve.append(_finite_or_none(value))
                        if len(curve) == attempt.epochs:
                            continue
                        if self._is_behind(curve, attempt.epochs):
                            status = "pruned"
                            break
                        yield curve
                if not curve or curve[-1] is None:
                    status, error = "failed", f"the loss is {value}" if curve else "the objective yielded no loss"
                elif status == "complete" and self._sign * curve[-1] <= self._best:
                    files, self._best = attempt.files(), self._sign * curve[-1]
        except (Exception, SystemExit) as failure:
            status, error = "failed", describe(failure)
            self._log(f"trial {suggestion.number} failed with {suggestion.params}\n{traceback.format_exc()}")
        yield Result(suggestion.number, status, curve, time.perf_counter() - began, error, files)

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
