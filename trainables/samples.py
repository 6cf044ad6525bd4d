"""Cuts windows from a dataset's rows, a batch at a time, so that they are never all in memory."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from seatune.trainables.dataset import Dataset, Task

CHUNK_VALUES = 2**15
"""Values in a chunk of windows: few enough for a network's activations to stay in the processor's cache."""


class Batch(NamedTuple):
    past: Tensor
    """(window, batch, columns), up to each origin."""
    plan: Tensor
    """(window, batch, leads, controls): the same window of controls, moved ahead by each lead."""
    truth: Tensor
    """(batch, horizons, targets)."""


def control_leads(task: Task, window: int) -> range:
    """Shifts whose windows together cover the controls from the origin to the furthest horizon."""
    return range(max(task.horizons), 0, -window)


def as_tensor(values: NDArray[np.float64]) -> Tensor:
    with warnings.catch_warnings(action="ignore"):  # arrays from the object store are read-only; none is written
        return torch.from_numpy(values)


class Samples:
    def __init__(self, task: Task, rows: Tensor, origins: NDArray[np.int64], window: int) -> None:
        self.task, self.rows, self.window = task, rows, window
        self.origins = torch.as_tensor(origins, device=rows.device)
        self._lags = torch.arange(1 - window, 1, device=rows.device)[:, None]
        self._leads = torch.tensor(control_leads(task, window), device=rows.device)
        self._horizons = torch.tensor(task.horizons, device=rows.device)

    @classmethod
    def of(cls, data: Dataset, split: str, window: int, rows: Tensor | None = None) -> "Samples":
        """`rows` are the dataset's values, if they are already on a device."""
        origins = data.origins(data.of(split), data.longest_window if split == "validation" else window)
        return cls(data.task, as_tensor(data.values) if rows is None else rows, origins, window)

    def __len__(self) -> int:
        return len(self.origins)

    def __getitem__(self, index: Tensor | slice) -> Batch:
        origins = self.origins[index]
        steps = origins + self._lags
        targets, controls = len(self.task.targets), len(self.task.controls)
        return Batch(
            past=self.rows.index_select(0, steps.flatten()).unflatten(0, steps.shape),
            plan=self.rows[:, targets : targets + controls][steps[..., None] + self._leads],
            truth=self.rows[:, :targets][origins[:, None] + self._horizons],
        )

    def chunks(self, at_most: int | None = None) -> Iterator[Batch]:
        """All samples in order, or `at_most` evenly spaced ones."""
        every = -(-len(self) // at_most) if at_most else 1
        values = CHUNK_VALUES * (1 if self.rows.device.type == "cpu" else 32)
        span = every * max(values // (self.window * self.rows.shape[1]), 64)
        for start in range(0, len(self), span):
            yield self[start : start + span : every]
