"""Salp swarm algorithm (Mirjalili et al. 2017): the front half of a chain leads, and the rest follow."""

import math
from typing import Any

import numpy as np

from seatune.searchers.optimizer import Members, Optimizer
from seatune.searchers.space import Array, Space


class SSA(Optimizer):
    def __init__(self, space: Space, **settings: Any) -> None:
        super().__init__(space, **settings)
        self.chain = np.arange(self.population)
        self.weights = np.ones(self.population)
        self._latest = self.points.copy()  # each salp's newest position, not yet clipped

    def next_generation(self) -> None:
        if not self.generation:
            self._latest = self.points.copy()

    def move(self, members: Members) -> Array:
        c1 = 2 * math.exp(-((4 * self.tau) ** 2))
        places = np.argsort(self.chain)[members]
        leaders = members[places < self.population // 2]
        # The published step, ±c1 (L + (U - L) c2), is uniform on [-c1, c1] in this box.
        self._latest[leaders] = self.best_point + self.weights[leaders, None] * c1 * self.uniform(len(leaders))
        for place in np.sort(places[places >= self.population // 2]).tolist():
            salp, ahead = self.chain[place], self.chain[place - 1]
            x = self.points[salp]
            self._latest[salp] = x + self.weights[salp] / 2 * (self._latest[ahead] - x)
        return self._latest[members]
