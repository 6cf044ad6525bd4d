"""Turns windows in original units into a model's input channels."""

from collections.abc import Iterable, Iterator
from typing import Literal

import torch
from torch import Tensor, nn

from seatune.trainables.dataset import Series, Task
from seatune.trainables.samples import control_leads

Scaling = Literal["standard", "minmax", "maxabs"]


def wrap(difference: Tensor, periods: Tensor) -> Tensor:
    """The shortest way round, along the last axis. A period of 0 marks a column that is no angle."""
    return difference - periods * (difference / periods.clamp(min=1)).round()


class Features(nn.Module):
    """Three groups of channels: each column's level, its change since the step before, and planned control changes.

    An angle's level is its sine and cosine. An angle that is a target has no level: like a heading, it is the
    integral of its changes, and a model that saw it would fail in directions it was not trained on.
    """

    periods: Tensor

    def __init__(self, task: Task, window: int) -> None:
        super().__init__()
        columns, targets = task.columns, len(task.targets)
        periods = torch.tensor([task.periods.get(name, 0.0) for name in columns], dtype=torch.float64)
        self.register_buffer("periods", periods, persistent=False)
        self.leads = control_leads(task, window)
        self.targets, self.controls = slice(targets), slice(targets, targets + len(task.controls))
        self._plain = [i for i, name in enumerate(columns) if name not in task.periods]
        self._circular = [i for i, name in enumerate(columns) if name in task.periods and i >= targets]
        self.levels = len(self._plain) + 2 * len(self._circular)
        self.channels = self.levels + len(columns) + len(self.leads) * len(task.controls)
        # The papers' models read levels alone; a target without a level keeps its change.
        kept_changes = [self.levels + i for i in range(targets) if i not in self._plain]
        planned = range(self.levels + len(columns), self.channels)
        self.without_changes = [*range(self.levels), *kept_changes, *planned]

    def forward(self, past: Tensor, plan: Tensor) -> Tensor:
        """(window, batch, channels), in float64: changes between large, close values need the digits."""
        levels = [past[..., self._plain]]
        if self._circular:
            radians = past[..., self._circular] * (2 * torch.pi / self.periods[self._circular])
            levels += [radians.sin(), radians.cos()]
        changes = wrap(past.diff(dim=0, prepend=past[:1]), self.periods)
        planned = wrap(plan - past[..., None, self.controls], self.periods[self.controls])
        return torch.cat([*levels, changes, planned.flatten(2)], dim=2)

    def error(self, predicted: Tensor, truth: Tensor) -> Tensor:
        return wrap(predicted - truth, self.periods[self.targets])

    def of_rows(self, rows: Tensor, series: Iterable[Series]) -> Iterator[Tensor]:
        """(rows, channels) for whole series, a piece at a time."""
        leads = torch.tensor(self.leads, device=rows.device)
        for one in series:
            for steps in torch.arange(one.start, one.stop, device=rows.device).split(2**16):
                plan = rows[:, self.controls][(steps[:, None] + leads).clamp(max=one.stop - 1)]
                yield self(rows[steps, None], plan[:, None])[:, 0]


def fit_scaling(chunks: Iterable[Tensor], scaling: Scaling | Literal["rms"]) -> tuple[Tensor, Tensor]:
    """The offset and scale of values that arrive in chunks along the first axis."""
    parts = [(len(x), x.mean(0), x.var(0, correction=0), x.amin(0), x.amax(0)) for x in chunks]
    counts, *rest = zip(*parts, strict=True)
    means, variances, lows, highs = map(torch.stack, rest)
    shares = means.new_tensor(counts) / sum(counts)
    mean, low, high = torch.tensordot(shares, means, 1), lows.amin(0), highs.amax(0)
    variance = torch.tensordot(shares, variances + (means - mean).square(), 1)
    largest, zero = torch.maximum(low.abs(), high.abs()), torch.zeros_like(mean)
    offset, scale = {
        "standard": (mean, variance.sqrt()),
        "minmax": (low, high - low),
        "maxabs": (zero, largest),
        "rms": (zero, (variance + mean.square()).sqrt()),
    }[scaling]
    constant = scale <= 1e-10 * largest  # what is left is rounding, which must not be magnified
    return offset, torch.where(constant, torch.where(largest > 0, largest, 1), scale)
