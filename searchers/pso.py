"""Particle swarm optimization (Kennedy and Eberhart 1995), with falling inertia and a speed limit.

`points` and `losses` hold each particle's best; where it is now stands in `_position`.
"""

from typing import Any

import numpy as np

from seatune.searchers.optimizer import Members, Optimizer
from seatune.searchers.space import Array, Space

SPEED_LIMIT = 0.4  # a fifth of the box


class PSO(Optimizer):
    def __init__(
        self,
        space: Space,
        *,
        inertia: tuple[float, float] = (0.9, 0.4),
        cognitive: float = 2.0,
        social: float = 2.0,
        **settings: Any,
    ) -> None:
        super().__init__(space, **settings)
        self.inertia, self.cognitive, self.social = inertia, cognitive, social
        self._position = np.full_like(self.points, np.nan)
        self._velocity = np.zeros_like(self.points)

    def move(self, members: Members) -> Array:
        x = self._current(members)
        r1, r2 = self.rng.random((2, *x.shape))
        w = self.inertia[0] + (self.inertia[1] - self.inertia[0]) * self.tau
        own, social = r1 * (self.points[members] - x), r2 * (self.best_point - x)
        velocity = w * self._velocity[members] + self.cognitive * own + self.social * social
        return x + velocity.clip(-SPEED_LIMIT, SPEED_LIMIT)

    def accept(self, members: Members, points: Array, losses: Array) -> None:
        velocity = (points - self._current(members)).clip(-SPEED_LIMIT, SPEED_LIMIT)
        self._velocity[members] = np.where(np.abs(points) < 1, velocity, 0)  # a wall stops a particle
        self._position[members] = points
        self.replace_if_better(members, points, losses)

    def _current(self, members: Members) -> Array:
        position = self._position[members]
        return np.where(np.isnan(position), self.points[members], position)
