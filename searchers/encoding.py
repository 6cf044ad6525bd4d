"""Many points at once, as a surrogate model should see them."""

import numpy as np

from seatune.searchers.dimensions import Choice, Dimension
from seatune.searchers.space import Array, Space

FINEST = 512
"""A range with more values than this is treated as continuous."""


class Encoding:
    """Ranges and choices among numbers are ordered. Other choices are only ever equal or different."""

    def __init__(self, space: Space) -> None:
        self._space = space
        parents = {parent for condition in space.conditions for parent, _ in condition}
        self._levels: dict[int, tuple[Array, Array, Array]] = {}  # codes, their coordinates, their features
        owners = []
        for axis, dimension in enumerate(space.dimensions):
            if dimension.size is not None and (dimension.size <= FINEST or axis in parents):
                codes = np.array(dimension.all_codes(), dtype=float)
                centres = np.array([dimension.coordinate(code) for code in codes.tolist()])
                self._levels[axis] = codes, centres, _features(dimension, centres)
            owners += [axis] * (self._levels[axis][2].shape[1] if axis in self._levels else 1)
        self.owners = np.array(owners, dtype=np.intp)
        """The dimension that each feature belongs to."""
        self.ordered = np.array([not isinstance(one, Choice) or bool(one.numbers) for one in space.dimensions])
        self.discrete = np.array([axis in self._levels for axis in range(len(space))], dtype=bool)

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The points, moved to the values that they stand for, and their features. What does not apply is 0."""
        points, features, codes = points.copy(), np.empty((len(points), len(self.owners))), {}
        for axis, condition in enumerate(self._space.conditions):
            columns = slice(*np.searchsorted(self.owners, [axis, axis + 1]))
            if axis in self._levels:
                all_codes, centres, table = self._levels[axis]
                level = np.searchsorted((centres[1:] + centres[:-1]) / 2, points[:, axis])
                codes[axis], points[:, axis], features[:, columns] = all_codes[level], centres[level], table[level]
            else:
                features[:, columns] = points[:, axis, None]
            for parent, wanted in condition:
                unused = ~np.isin(codes[parent], list(wanted))
                points[unused, axis] = features[unused, columns] = 0
                if axis in codes:
                    codes[axis][unused] = np.nan
        return points, features


def _features(dimension: Dimension, centres: Array) -> Array:
    if not isinstance(dimension, Choice) or not 3 <= dimension.size <= FINEST:
        return centres[:, None]
    if dimension.numbers is None:
        return np.eye(dimension.size) * 0.5**0.5  # any two are 1 apart: half a range
    return centres[np.argsort(np.argsort(dimension.numbers)), None]
