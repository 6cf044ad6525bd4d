"""One hyperparameter's range, and how it maps onto a coordinate in [-1, 1].

A *code* names one value exactly and can be hashed: an index for discrete ranges, the number itself otherwise.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from statistics import NormalDist
from typing import Any

import numpy as np


class Dimension(ABC):
    size: int | None
    """The number of values, or None for a continuous range."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(self) == vars(other)

    @abstractmethod
    def code_at(self, coordinate: float) -> float: ...

    @abstractmethod
    def coordinate(self, code: float) -> float: ...

    @abstractmethod
    def value(self, code: float) -> Any: ...

    @abstractmethod
    def code_of(self, value: Any) -> float | None:
        """None if the value is not in the range."""

    @abstractmethod
    def all_codes(self) -> Sequence[float]:
        """Every code of a discrete range."""

    def spread(self, count: int) -> Sequence[float]:
        """Up to `count` evenly spaced codes, with both ends if there are two or more."""
        if self.size is not None and count >= self.size:
            return self.all_codes()
        coordinates = np.linspace(-1, 1, count).tolist() if count > 1 else [0.0]
        return list(dict.fromkeys(map(self.code_at, coordinates)))


class Choice(Dimension):
    size: int

    def __init__(self, values: Sequence[Any], meanings: Sequence[Any] | None = None) -> None:
        """`meanings` are what the values stand for, if they are mere indices."""
        self.values = list(values)
        self.size = len(self.values)
        meanings = self.values if meanings is None else list(meanings)
        self.numbers = meanings if all(isinstance(meaning, Real) for meaning in meanings) else None

    def code_at(self, coordinate: float) -> float:
        return min(int((coordinate + 1) / 2 * self.size), self.size - 1)

    def coordinate(self, code: float) -> float:
        return (2 * code + 1) / self.size - 1

    def value(self, code: float) -> Any:
        return self.values[int(code)]

    def code_of(self, value: Any) -> float | None:
        equal = [index for index, option in enumerate(self.values) if option == value]
        # True == 1 == 1.0, and a list may hold them all.
        return min(equal, key=lambda index: type(self.values[index]) is not type(value), default=None)

    def all_codes(self) -> Sequence[float]:
        return range(self.size)


class Number(Dimension):
    """From `low` to `high`, both included. With a `step`, only its multiples: ints if the step is an int."""

    def __init__(self, low: float, high: float, *, log: bool = False, step: float | None = None) -> None:
        self.log, self.step = log, step
        if step is None:
            self._first, self._last, margin = float(low), float(high), 0.0
            self.size = 1 if low == high else None
        else:
            exact_step = Decimal(str(step))
            self._first = math.ceil(round(Decimal(str(low)) / exact_step, 9))
            self._last = math.floor(round(Decimal(str(high)) / exact_step, 9))
            self.size = self._last - self._first + 1
            margin = 0.5  # so that the end values get a whole share of the axis
        self._unit = step or 1
        self._start = self._warp((self._first - margin) * self._unit)
        self._end = self._warp((self._last + margin) * self._unit)

    def _warp(self, value: float) -> float:
        return math.log(value) if self.log else value

    def _unwarp(self, position: float) -> float:
        return math.exp(position) if self.log else position

    def code_at(self, coordinate: float) -> float:
        if abs(coordinate) >= 1:
            return self._first if coordinate < 0 else self._last
        share = (coordinate + 1) / 2
        code = self._unwarp((1 - share) * self._start + share * self._end) / self._unit
        return min(max(code if self.step is None else round(code), self._first), self._last)

    def coordinate(self, code: float) -> float:
        if self._start == self._end:
            return 0.0
        return 2 * (self._warp(code * self._unit) - self._start) / (self._end - self._start) - 1

    def value(self, code: float) -> float:
        if isinstance(self.step, float):
            return float(Decimal(str(self.step)) * int(code))  # 3 × 0.1 is 0.3, not 0.30000000000000004
        return code * self._unit

    def code_of(self, value: Any) -> float | None:
        if not isinstance(value, Real) or not math.isfinite(value):
            return None
        code = float(value) if self.step is None else round(float(value) / self.step)
        inside = self._first <= code <= self._last and math.isclose(self.value(code), value)
        return code if inside else None

    def all_codes(self) -> Sequence[float]:
        return [self._first] if self.step is None else range(int(self._first), int(self._last) + 1)


class Normal(Number):
    """A normal distribution, cut at `REACH` deviations because optimizers work in a box."""

    REACH = 4

    def __init__(self, mean: float, deviation: float, *, step: float | None = None) -> None:
        self._distribution = NormalDist(mean, deviation)
        reach = max(self.REACH * deviation, (step or 0) / 2)
        super().__init__(mean - reach, mean + reach, step=step)

    def _warp(self, value: float) -> float:
        return self._distribution.cdf(value)

    def _unwarp(self, position: float) -> float:
        return self._distribution.inv_cdf(min(max(position, 1e-15), 1 - 1e-15))
