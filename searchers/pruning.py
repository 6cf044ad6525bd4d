"""Successive halving without waiting: at epochs 1, 3, 9, ... only the best third so far goes on."""

import math
from bisect import insort
from collections import deque
from collections.abc import Sequence

import numpy as np

REDUCTION = 3
FEWEST_PEERS = 3
CURVES_KEPT = 50


class Rungs:
    """The losses that trials had at each rung. Lower is better."""

    def __init__(self) -> None:
        self._losses: dict[int, list[float]] = {}

    def record(self, curve: Sequence[float], known: int = 0) -> None:
        """Takes in a trial's finite losses per epoch, of which the first `known` were recorded before."""
        rung = 1
        while rung <= len(curve):
            if rung > known:
                insort(self._losses.setdefault(rung, []), curve[rung - 1])
            rung *= REDUCTION

    def cutoffs(self) -> dict[int, float]:
        """For each rung that enough trials have reached, the loss above which a trial stops."""
        return {
            rung: losses[len(losses) // REDUCTION]
            for rung, losses in self._losses.items()
            if len(losses) >= FEWEST_PEERS
        }


class Outlook:
    """Estimates where a pruned trial would have ended, from how recent complete trials went on from its last epoch."""

    def __init__(self) -> None:
        self._curves: deque[Sequence[float]] = deque(maxlen=CURVES_KEPT)

    def record(self, curve: Sequence[float]) -> None:
        self._curves.append(curve)

    def estimate(self, curve: Sequence[float]) -> float | None:
        """It keeps its place among them, and never gets ahead of them all. None if none has gone past that epoch."""
        epoch, loss = len(curve) - 1, curve[-1]
        pairs = [
            (other[epoch], other[-1]) for other in self._curves if len(other) > len(curve) and other[epoch] < math.inf
        ]
        if not pairs:
            return None
        then, final = np.sort(pairs, axis=0).T.tolist()
        slope = (final[-1] - final[0]) / (then[-1] - then[0]) if then[-1] > then[0] and final[-1] > final[0] else 1
        estimate = float(np.interp(loss, then, final)) + max(loss - then[-1], 0) * slope
        return max(estimate, math.nextafter(final[0], math.inf))
