"""Snow ablation optimizer (Deng and Liu 2023). Equation numbers are those of the ISAO-BITCA paper.

Eq. 9 is printed with e^(+t/T); the SAO authors' program has e^(-t/T), as here.
"""

import math

import numpy as np

from seatune.searchers.optimizer import Members, Optimizer
from seatune.searchers.space import Array


class SAO(Optimizer):
    def move(self, members: Members) -> Array:
        count, x, g = len(members), self.points[members], self.best_point
        explorers = min(self.population // 2 + self.generation, self.population)  # eq. 11
        explores = (self.rng.permutation(self.population)[members] < explorers)[:, None]

        r = self.rng.random((count, 1))
        r = np.where(explores, r, 2 * r - 1)
        drift = self.noise(x.shape) * (r * (g - x) + (1 - r) * (self.points.mean(axis=0) - x))
        melt = (0.35 + 0.25 * math.expm1(self.tau) / math.expm1(1)) * math.exp(-self.tau)  # eq. 9
        elite = self._elite_pool()[self.rng.integers(4, size=count)]
        return np.where(explores, self.explore(x, elite, drift), melt * g + drift)  # eq. 5, eq. 10

    def noise(self, shape: tuple[int, ...]) -> Array:
        return self.rng.standard_normal(shape)

    def explore(self, x: Array, elite: Array, drift: Array) -> Array:
        return elite + drift

    def _elite_pool(self) -> Array:
        """Eq. 7 and 8."""
        ranked = self.points[np.argsort(self.losses, kind="stable")]
        leaders = ranked[: self.population // 2].mean(axis=0)
        return np.array([self.best_point, ranked[1], ranked[min(2, self.population - 1)], leaders])
