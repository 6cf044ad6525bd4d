"""Grid search: the finest whole grid that fits the budget, then finer ones while budget is left.

Each grid is visited in shuffled order, so that a search stopped early has still seen every dimension vary.
"""

import math
from typing import Any

import numpy as np

from seatune.searchers.optimizer import Members, Optimizer, Proposals
from seatune.searchers.space import Array, Codes, Space

LARGEST_FIRST_GRID = 100_000


class Grid(Optimizer):
    def __init__(self, space: Space, **settings: Any) -> None:
        super().__init__(space, **settings)
        self._levels = [1] * len(space)
        while (finer := self._finer()) and math.prod(finer) <= min(self.budget, LARGEST_FIRST_GRID):
            self._levels = finer
        self._planned: set[Codes] = set()
        self._waiting: list[Array] = []

    def move(self, members: Members) -> Array:
        return np.array([self._next_point() for _ in members])

    def _propose(self, count: int) -> Proposals:
        """Stays on the grid even before any trial has succeeded."""
        slots, points = super()._propose(count)
        return Proposals(slots, self.move(slots) if self.best_loss == np.inf else points)

    def _finer(self) -> list[int]:
        """One more level for the coarsest dimension that has more values; empty if none has."""
        sizes = [dimension.size or math.inf for dimension in self.space.dimensions]
        growing = [axis for axis, level in enumerate(self._levels) if level < sizes[axis]]
        if not growing:
            return []
        coarsest = min(growing, key=lambda axis: (self._levels[axis], sizes[axis]))
        return [level + (axis == coarsest) for axis, level in enumerate(self._levels)]

    def _next_point(self) -> Array:
        while not self._waiting:
            if self._planned:
                if not (finer := self._finer()):
                    return self.uniform(1)[0]
                self._levels = finer
            fresh = [codes for codes in self.space.grid(self._levels) if codes not in self._planned]
            self._planned.update(fresh)
            self._waiting = [self.space.point(fresh[index]) for index in self.rng.permutation(len(fresh))]
        return self._waiting.pop()
