"""Guided ISAO, seatune's own: ISAO and a few other moves propose, and a Gaussian process chooses.

Its work for a suggestion is bounded. The surrogate sees only the best and the latest trials, and as trials pile
up one fit serves more suggestions.
"""

from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import scipy
from threadpoolctl import ThreadpoolController

from seatune.searchers.encoding import Encoding
from seatune.searchers.isao import ISAO
from seatune.searchers.optimizer import PRUNED, Members, Proposals
from seatune.searchers.shortlist import Shortlist
from seatune.searchers.space import Array, Space
from seatune.searchers.surrogate import GaussianProcess

OPENING, OPENING_REACH = 6, 0.7
"""The first trials spread over the inner part of each ordered range: its ends are seldom its best values."""
BEST_KEPT, LATEST_KEPT, PENDING_KEPT = 50, 50, 32
MOST_PICKS = 48
REFINEMENTS = 3
PATIENCE = 100
"""After this many results without progress it forgets them all, to look for another valley."""


class Guided(ISAO):
    usual_schedule = "steady"
    takes_estimates = True

    def __init__(self, space: Space, **settings: Any) -> None:
        super().__init__(space, **settings)
        self._encode = Encoding(space)
        self._pending: dict[bytes, Array] = {}
        self._tried: set[bytes] = set()
        self._asked = self._fitted_at = 0
        self._restart()

    def _restart(self) -> None:
        self._model = GaussianProcess(self._encode.owners, len(self.space))
        self._kept, self._kept_losses = self.points[:0], np.empty(0)
        self._unseen: list[tuple[Array, Array]] = []  # results that the surrogate has not been given yet
        self._shortlist: Shortlist | None = None
        self.points, self.losses = self.uniform(self.population), np.full(self.population, np.inf)
        self._bend = 0
        self._record, self._record_at = np.inf, self.finished
        self._opening_ends = self.finished and self.finished + OPENING

    def start(self) -> Array:
        """A Latin hypercube."""
        strata = self.rng.permuted(np.tile(np.arange(OPENING), (len(self.space), 1)), axis=1).T
        reach = np.where(self._encode.ordered, OPENING_REACH, 1)
        return self._encode(reach * (2 * (strata + self.rng.random(strata.shape)) / OPENING - 1))[0]

    def ask(self, count: int = 1) -> Proposals:
        proposals = super().ask(count)
        self._asked += len(proposals.points)
        self._pending |= {point.tobytes(): point for point in proposals.points}
        self._tried.update(point.tobytes() for point in proposals.points)
        return proposals

    def observe(self, points: Array, losses: Array) -> None:
        self._unseen.append((points, losses))
        if (best := float(losses.min())) + 1e-4 * abs(best) < self._record:
            self._record, self._record_at = best, self.finished
        for point in points:
            self._pending.pop(point.tobytes(), None)

    def accept(self, members: Members, points: Array, losses: Array) -> None:
        self.replace_worst(points, losses)

    def move(self, members: Members) -> Array:
        others_out = self._asked - self.finished + len(members) - 1  # with many out, 100 results are but one round
        if self.finished - self._record_at > PATIENCE + 4 * others_out:
            self._restart()
        if self.replaying or self._record == np.inf or self.finished < self._opening_ends:
            return self.uniform(len(members))
        picks: list[Array] = []
        for _ in members:
            stale = self.finished - self._fitted_at > self.finished // 150
            if self._shortlist is None or stale or self._shortlist.picks >= MOST_PICKS:
                with _thread_pools().limit(limits=1):  # on matrices this small, threads only wait for one another
                    self._shortlist = self._draw_up(picks)
            picks.append(self._shortlist.pick())
            self._tried.add(picks[-1].tobytes())
        return np.array(picks)

    def _draw_up(self, picked: list[Array]) -> Shortlist:
        if self._unseen:
            self._learn()
        features = self._encode(self._kept)[1]
        self._model.fit(features)
        fitted = self._model.predict(features, self._values)[0]
        values, incumbent = self._values, float(fitted.min())

        # A proposal that the search replaced is never told, so go by how many are really out.
        out = min(self._asked - self.finished, PENDING_KEPT)
        if pending := [*islice(reversed(self._pending.values()), out), *picked[-PENDING_KEPT:]]:
            waiting = self._encode(np.array(pending))[1]
            values = np.concatenate([values, self._model.predict(waiting, values)[0].clip(incumbent)])
            self._model.fit(np.concatenate([features, waiting]))

        shortlist = Shortlist(self._model, values, incumbent, self._tried)
        leaders = self._kept[np.argsort(fitted)[:5]]
        finest = float(np.clip(leaders.std(axis=0).mean() / 3, 1e-9, 0.003))
        swarm = super().move(np.sort(np.arange(60) % self.population)).clip(-1, 1)
        shortlist.add(
            *self._encode(np.concatenate([swarm, self._near(leaders, 140, 3 * finest, 0.6), self.uniform(60)]))
        )
        for _ in range(REFINEMENTS):
            shortlist.add(*self._encode(self._near(shortlist.leaders(5), 80, finest, 0.3)))
        return shortlist

    def _learn(self) -> None:
        points, losses = map(np.concatenate, zip(*self._unseen, strict=True))
        points, features = self._encode(np.concatenate([self._kept, points]))
        losses = np.concatenate([self._kept_losses, losses])
        self._tried.update(point.tobytes() for point in points[len(self._kept) :])
        keep = np.zeros(len(losses), bool)
        keep[np.argsort(losses, kind="stable")[:BEST_KEPT]] = True
        keep[np.flatnonzero(~keep)[-LATEST_KEPT:]] = True
        self._kept, self._kept_losses, features = points[keep], losses[keep], features[keep]
        self._unseen, self._fitted_at = [], self.finished

        # A smooth bowl is best modelled as it is, and losses that span decades by their logarithm. The data decide.
        self._model.fit(features)
        warps = {
            bend: _warp(self._kept_losses, 2.0**bend)
            for bend in range(max(self._bend - 1, -3), min(self._bend + 2, 11))
        }
        self._bend = min(warps, key=lambda b: self._model.misfit(warps[b][0]) - warps[b][1] + 0.03 * b * b)
        self._values = warps[self._bend][0]
        self._model.tune(features, self._values)

    def _near(self, centres: Array, count: int, finest: float, widest: float) -> Array:
        """Steps of all sizes in some dimensions, and jumps anywhere in one or two. The first centres get most."""
        rng, dimensions = self.rng, len(self.space)
        origins = centres[(rng.random(count) ** 2 * len(centres)).astype(int)]
        changes = rng.random(origins.shape) < rng.choice([0, 1 / dimensions, 0.5, 1], (count, 1))
        changes[np.arange(count), rng.integers(dimensions, size=count)] = True
        steps = rng.standard_normal(origins.shape) * np.exp(rng.uniform(np.log(finest), np.log(widest), (count, 1)))
        jumps = (changes.sum(axis=1, keepdims=True) <= 2) & (self._encode.discrete | (rng.random((count, 1)) < 0.3))
        return np.where(changes, np.where(jumps, self.uniform(count), origins + steps), origins).clip(-1, 1)


def _warp(losses: Array, knee: float) -> tuple[Array, float]:
    """Standardised log(1 + excess / scale), and the logarithm of how much that stretches the losses.

    The scale is `knee` times the lower quartile's excess over the best. Trials without a loss count as the worst.
    """
    complete = losses < PRUNED
    excess = losses[complete] - losses[complete].min(initial=PRUNED)
    largest = excess.max(initial=0) or 1
    scale = knee * max(np.quantile(excess / largest, 0.25) or 1, 1e-100) if len(excess) else 1
    values = np.zeros(len(losses))
    values[complete] = np.log1p(excess / largest / scale)
    values[~complete] = values.max() or 1
    spread = values.std() or 1
    return (values - values.mean()) / spread, -float(np.log((excess / largest + scale) * spread).sum())


@cache
def _thread_pools() -> ThreadpoolController:
    scipy.linalg.lapack  # noqa: B018  SciPy has a BLAS of its own, which must be loaded to be found
    return ThreadpoolController()
