"""Improved salp swarm, from the SSA-MLSSVR paper: a ranked chain, adaptive weights, and the worst salp redrawn.

Eq. 13-15 are rebuilt from the paper's prose, and the weights' range is the customary one.
Eq. 16 is printed with U - L + 1, which would put a third of the coordinates on the upper bound; the 1 is dropped.
"""

import numpy as np

from seatune.searchers.optimizer import Members
from seatune.searchers.space import Array
from seatune.searchers.ssa import SSA

LIGHTEST, HEAVIEST = 0.4, 0.9


class ImprovedSSA(SSA):
    def next_generation(self) -> None:
        super().next_generation()
        self.chain = np.argsort(self.losses, kind="stable")
        known = self.losses[self.losses < np.inf]
        if len(known):
            share = (self.losses - known.min()) / (known.mean() - known.min() or 1)
            self.weights = LIGHTEST + (HEAVIEST - LIGHTEST) * share.clip(0, 1)

    def move(self, members: Members) -> Array:
        points = super().move(members)
        worst = members == self.chain[-1]
        points[worst] = self.uniform(int(worst.sum()))
        return points
