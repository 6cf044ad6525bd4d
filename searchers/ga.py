"""A real-valued genetic algorithm: binary tournaments, blend crossover, normal mutation, the best survive."""

from typing import Any

import numpy as np

from seatune.searchers.optimizer import Members, Optimizer
from seatune.searchers.space import Array, Space


class GA(Optimizer):
    def __init__(self, space: Space, *, crossover: float = 0.9, mutation: float = 0.1, **settings: Any) -> None:
        """`crossover` is a probability; `mutation` is the noise's deviation as a share of each range."""
        super().__init__(space, **settings)
        self.crossover, self.mutation = crossover, mutation

    def move(self, members: Members) -> Array:
        first, second = self.rng.integers(self.population, size=(2, 2, len(members)))
        a, b = self.points[np.where(self.losses[first] <= self.losses[second], first, second)]
        crosses = self.rng.random((len(members), 1)) < self.crossover
        children = a + crosses * self.rng.uniform(-0.5, 1.5, a.shape) * (b - a)
        mutates = self.rng.random(a.shape) * len(self.space) < 1
        return children + mutates * self.rng.normal(0, 2 * self.mutation, a.shape)

    def accept(self, members: Members, points: Array, losses: Array) -> None:
        self.replace_worst(points, losses)
