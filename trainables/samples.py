"""Cuts windows from a dataset's rows, a batch at a time, so that they are never all in memory."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from seatune.trainables.dataset import Dataset, Task, span

CHUNK_VALUES = 2**15
"""Values in a chunk of windows: few enough for a network's activations to stay in the processor's cache."""


class Cut(NamedTuple):
    """Where a model's inputs and outputs lie, in rows from the origin."""

    window: int
    stride: int
    outputs: tuple[int, ...]
    """The task's horizons and then, if a free run needs it and it is not among them, the stride."""

    @classmethod
    def of(cls, task: Task, window: int, stride: int = 1, runs_free: bool = False) -> "Cut":
        steps = not task.uneven and bool(runs_free or task.controls or stride > 1)
        return cls(window, stride, tuple(dict.fromkeys([*task.horizons, *[stride] * steps])))

    @property
    def span(self) -> int:
        return span(self.window, self.stride)

    @property
    def lags(self) -> range:
        return range(1 - self.span, 1, self.stride)

    @property
    def leads(self) -> range:
        """Shifts whose windows together cover the controls from the origin to the furthest output."""
        return range(int(max(self.outputs)), 0, -self.window * self.stride)


class Batch(NamedTuple):
    past: Tensor
    """(window, batch, columns), up to each origin."""
    plan: Tensor
    """(window, batch, leads, controls): the same window of controls, moved ahead by each lead.

    For uneven rows, (batch, horizons, controls and time) at each row that is forecast.
    """
    truth: Tensor
    """(batch, outputs, targets)."""


def as_tensor(values: NDArray[np.float64]) -> Tensor:
    with warnings.catch_warnings(action="ignore"):  # arrays from the object store are read-only; none is written
        return torch.from_numpy(values)


class Samples:
    def __init__(self, data: Dataset, origins: NDArray[np.int64], cut: Cut, rows: Tensor | None = None) -> None:
        """`rows` are the dataset's values, if they are already on a device."""
        self.task, self.cut = data.task, cut
        self.rows = as_tensor(data.values) if rows is None else rows
        self.origins = self._tensor(origins)
        self._lags, self._outputs = self._tensor(cut.lags), self._tensor(cut.outputs)
        self._leads = self._tensor(() if data.task.uneven else cut.leads)
        self._ahead = self._tensor(data.rows_ahead(origins)) if data.task.in_seconds else None
        # A stride can reach past the horizons, and so past the series' end. There, its last row stands in.
        self._last = self._tensor(data.stops(origins) - 1) if max(cut.outputs) > max(data.task.horizons) else None

    @classmethod
    def of(cls, data: Dataset, split: str, cut: Cut, rows: Tensor | None = None) -> "Samples":
        behind = max(data.longest_span, cut.span) if split == "validation" else cut.span
        ahead = cut.stride if split == "train" and cut.stride in cut.outputs else 1
        return cls(data, data.origins(data.of(split), behind, ahead), cut, rows)

    def __len__(self) -> int:
        return len(self.origins)

    def __getitem__(self, index: Tensor | slice) -> Batch:
        origins = self.origins[index]
        steps = origins + self._lags[:, None]
        past = self.rows.index_select(0, steps.flatten()).unflatten(0, steps.shape)
        targets, controls = len(self.task.targets), len(self.task.controls)
        ahead = origins[:, None] + self._outputs if self._ahead is None else self._ahead[index]
        if self.task.uneven:
            later = self.rows[ahead]
            return Batch(past, later[..., [*range(targets, targets + controls), -1]], later[..., :targets])
        planned = steps[..., None] + self._leads
        if self._last is not None:
            ahead, planned = (rows.minimum(self._last[index, None]) for rows in (ahead, planned))
        return Batch(past, self.rows[:, targets : targets + controls][planned], self.rows[:, :targets][ahead])

    def chunks(self, at_most: int | None = None) -> Iterator[Batch]:
        """All samples in order, or `at_most` evenly spaced ones."""
        every = -(-len(self) // at_most) if at_most else 1
        values = CHUNK_VALUES * (1 if self.rows.device.type == "cpu" else 32)
        size = every * max(values // (self.cut.window * self.rows.shape[1]), 64)
        for start in range(0, len(self), size):
            yield self[start : start + size : every]

    def _tensor(self, rows: object) -> Tensor:
        return torch.as_tensor(rows, device=self.rows.device)
