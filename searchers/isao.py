"""Improved snow ablation optimizer, from the ISAO-BITCA paper: SAO with four changes.

The paper does not say whether the spiral's coin is tossed per member or per coordinate. Only the second
comes near its CEC2017 results.
"""

import math

import numpy as np

from seatune.searchers.optimizer import Members
from seatune.searchers.sao import SAO
from seatune.searchers.space import Array

BETA = 1.5
SIGMA = (  # eq. 16
    math.gamma(1 + BETA) * math.sin(math.pi * BETA / 2) / (math.gamma((1 + BETA) / 2) * BETA * 2 ** ((BETA - 1) / 2))
) ** (1 / BETA)


class ISAO(SAO):
    def start(self) -> Array:
        """Dynamic opposite learning, eq. 13. In this box L + U is 0."""
        x = self.points
        a, b = self.rng.random((2, *x.shape))
        return np.concatenate([x, x + a * (-b * x - x)])

    def noise(self, shape: tuple[int, ...]) -> Array:
        """A Lévy step, eq. 15."""
        u, v = self.rng.standard_normal((2, *shape))
        return SIGMA * u / np.abs(v) ** (1 / BETA)

    def explore(self, x: Array, elite: Array, drift: Array) -> Array:
        """Eq. 18 and 19."""
        s = self.rng.uniform(-1, 1, (len(x), 1))
        spiral = np.abs(self.best_point - x) * (np.exp(s) * np.cos(2 * np.pi * s))
        return elite + np.where(self.rng.random(x.shape) < 0.5, spiral, drift)

    def accept(self, members: Members, points: Array, losses: Array) -> None:
        """Greedy selection, eq. 14."""
        self.replace_if_better(members, points, losses)
