"""A search space: named dimensions, some of which may apply only under conditions."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seatune.errors import InputError, nearest
from seatune.searchers.dimensions import Dimension

Array = NDArray[np.float64]
Codes = tuple[float | None, ...]
"""One configuration: a code for each dimension, None where it does not apply."""
Conditions = Mapping[Any, Mapping[Any, frozenset[float]]]
"""For a dimension's name: the codes that each of its parents must have."""


class Space:
    """Maps points of [-1, 1]^D to hyperparameters. Parents stand before the dimensions they switch on."""

    def __init__(self, dimensions: Mapping[Any, Dimension], conditions: Conditions | None = None) -> None:
        self.names = list(dimensions)
        self.dimensions = list(dimensions.values())
        self.conditions = [
            [(self.names.index(parent), codes) for parent, codes in (conditions or {}).get(name, {}).items()]
            for name in self.names
        ]

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Space) and vars(self) == vars(other)

    @property
    def most_configurations(self) -> float:
        """An upper bound, exact where there are no conditions."""
        return math.prod(dimension.size or math.inf for dimension in self.dimensions)

    def applies(self, index: int, earlier: Sequence[float | None]) -> bool:
        return all(earlier[parent] in codes for parent, codes in self.conditions[index])

    def codes_at(self, point: Array, given: Mapping[Any, Any] | None = None) -> Codes:
        """The configuration at a point, with any `given` values in place of the point's."""
        fixed = {self._index(name): self._code_of(name, value) for name, value in (given or {}).items()}
        codes: list[float | None] = []
        for index, coordinate in enumerate(point.tolist()):
            if self.conditions[index] and not self.applies(index, codes):
                codes.append(None)
            else:
                codes.append(fixed[index] if index in fixed else self.dimensions[index].code_at(coordinate))
        return tuple(codes)

    def point(self, codes: Codes) -> Array:
        pairs = zip(self.dimensions, codes, strict=True)
        return np.array([0.0 if code is None else dimension.coordinate(code) for dimension, code in pairs])

    def params(self, codes: Codes) -> dict[Any, Any]:
        return {
            name: dimension.value(code)
            for name, dimension, code in zip(self.names, self.dimensions, codes, strict=True)
            if code is not None
        }

    def grid(self, levels: Sequence[int]) -> Iterator[Codes]:
        """Each configuration once, with up to `levels[i]` values of dimension i."""
        axes = [dimension.spread(count) for dimension, count in zip(self.dimensions, levels, strict=True)]

        def extend(codes: Codes) -> Iterator[Codes]:
            if len(codes) == len(axes):
                yield codes
                return
            for code in axes[len(codes)] if self.applies(len(codes), codes) else [None]:
                yield from extend((*codes, code))

        return extend(())

    def _index(self, name: Any) -> int:
        if name not in self.names:
            raise InputError(f"{name!r} is not in the search space; {nearest(name, self.names)}")
        return self.names.index(name)

    def _code_of(self, name: Any, value: Any) -> float:
        code = self.dimensions[self._index(name)].code_of(value)
        if code is None:
            raise InputError(f"{name} = {value!r} is outside the search space")
        return code
