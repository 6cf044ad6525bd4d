"""Successive halving without waiting: at epochs 1, 3, 9, ... only the best third so far goes on."""

from bisect import insort
from collections.abc import Sequence

REDUCTION = 3
FEWEST_PEERS = 3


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
