"""Whale optimization algorithm (Mirjalili and Lewis 2016).

A searching whale takes each coordinate of its target from another random member, as in the authors' program.
"""

import numpy as np

from seatune.searchers.optimizer import Members, Optimizer
from seatune.searchers.space import Array


class WOA(Optimizer):
    def move(self, members: Members) -> Array:
        x, g, each = self.points[members], self.best_point, (len(members), 1)
        elapsed = min(self.generation * self.population / self.budget, 1.0)  # k/T
        a = 2 - 2 * elapsed
        pull, reach = self.rng.uniform(-a, a, each), self.rng.uniform(0, 2, each)  # A, C
        s = self.rng.uniform(-1 - elapsed, 1, each)

        others = np.take_along_axis(self.points, self.rng.integers(self.population, size=x.shape), axis=0)
        prey = np.where(np.abs(pull) < 1, g, others)
        encircle = prey - pull * np.abs(reach * prey - x)
        spiral = g + np.abs(g - x) * (np.exp(s) * np.cos(2 * np.pi * s))
        return np.where(self.rng.random(each) < 0.5, encircle, spiral)
