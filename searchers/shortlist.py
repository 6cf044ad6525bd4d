"""Candidates for the next trials, ranked by expected improvement under a surrogate."""

from typing import NamedTuple

import numpy as np
import scipy

from seatune.searchers.space import Array
from seatune.searchers.surrogate import GaussianProcess


class Candidates(NamedTuple):
    points: Array
    features: Array
    mean: Array
    variance: Array
    explained: Array


class Shortlist:
    """One fit of the surrogate can serve many picks: each lowers the promise of the candidates around it."""

    def __init__(self, model: GaussianProcess, values: Array, incumbent: float, tried: set[bytes]) -> None:
        """`values` are those at the model's fitted points. `tried` points are never picked."""
        self._model, self._values, self._incumbent, self._tried = model, values, incumbent, tried
        self._parts: list[Candidates] = []
        self._promise = np.empty(0)
        self._picked: list[Array] = []  # for each pick, the covariance that it explains
        self._last: int | None = None

    @property
    def picks(self) -> int:
        return len(self._picked) + (self._last is not None)

    def add(self, points: Array, features: Array) -> None:
        mean, variance, explained = self._model.predict(features, self._values)
        promise = self._log_improvement(mean, variance)
        promise[[point.tobytes() in self._tried for point in points]] = -np.inf
        self._parts.append(Candidates(points, features, mean, variance, explained))
        self._promise = np.concatenate([self._promise, promise])

    def leaders(self, count: int) -> Array:
        return np.concatenate([part.points for part in self._parts])[np.argsort(-self._promise)[:count]]

    def pick(self) -> Array:
        if self._last is None:
            self._all = Candidates(*map(np.concatenate, zip(*self._parts, strict=True)))
        else:
            self._assume(self._last)
        self._last = int(self._promise.argmax())
        return self._all.points[self._last]

    def _assume(self, index: int) -> None:
        """Takes a pick's result to be as predicted, but no better than the best so far."""
        points, features, mean, variance, explained = self._all
        covariance = self._model.kernel(features, features[index, None])[:, 0] - explained @ explained[index]
        if self._picked:
            earlier = np.array(self._picked)
            covariance -= earlier[:, index] @ earlier
        deviation = np.sqrt(max(variance[index], 0) + self._model.noise)
        self._picked.append(covariance / deviation)
        mean += self._picked[-1] * max(self._incumbent - mean[index], 0) / deviation
        variance -= np.square(self._picked[-1])
        open_ = (self._promise > -np.inf) & (points != points[index]).any(axis=1)
        self._promise = np.where(open_, self._log_improvement(mean, variance), -np.inf)

    def _log_improvement(self, mean: Array, variance: Array) -> Array:
        """In logarithms, so that hopeless candidates still have an order."""
        deviation = np.sqrt(variance.clip(1e-14))
        z = (self._incumbent - mean) / deviation
        near, far = z.clip(-5), z.clip(max=-5)
        exact = np.log(near * scipy.special.ndtr(near) + np.exp(-near * near / 2) / np.sqrt(2 * np.pi))
        return np.log(deviation) + np.where(
            z > -5, exact, -far * far / 2 - np.log(np.sqrt(2 * np.pi) * (far * far + 3))
        )
