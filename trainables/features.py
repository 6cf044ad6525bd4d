"""Turns windows in original units into a model's input channels, and its outputs back into original units."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from seatune.trainables.dataset import Task
from seatune.trainables.samples import Cut


def join(parts: Sequence[Tensor], dim: int = 0) -> Tensor:
    """`torch.cat` without the empty parts, on which onnxruntime crashes."""
    return torch.cat([part for part in parts if part.shape[dim]], dim)


def pick(values: Tensor, columns: Sequence[int]) -> Tensor:
    """Along the last axis. Indexing by a list exports as operations that crash onnxruntime."""
    return values.index_select(-1, torch.tensor(columns, device=values.device))


def wrap(difference: Tensor, periods: Tensor) -> Tensor:
    """The shortest way round, along the last axis. A period of 0 marks a column that is no angle."""
    return difference - periods * (difference / periods.clamp(min=1)).round()


class Features(nn.Module):
    """Three groups of channels: each column's level, its change since the step before, and planned control changes.

    An angle's level is its sine and cosine. An angle that is a target has no level: like a heading, it is the
    integral of its changes, and a model that saw it would fail in directions it was not trained on.
    """

    periods: Tensor
    baselines: tuple[str, ...] = ("persistence", "linear")
    typical = slice(-1, None)
    """The steps that scaling is fitted to."""
    resolution = 0.0
    """A channel that varies by less is constant."""

    def __init__(self, task: Task, cut: Cut) -> None:
        super().__init__()
        columns, targets = task.columns, len(task.targets)
        periods = torch.tensor([task.periods.get(name, 0.0) for name in columns], dtype=torch.float64)
        self.register_buffer("periods", periods, persistent=False)
        self.targets, self.controls = slice(targets), slice(targets, targets + len(task.controls))
        self.steps, self._outputs, self._wraps = cut.window, len(cut.outputs), bool(task.periods)
        self._plain = [i for i, name in enumerate(columns) if name not in task.periods]
        self._circular = [i for i, name in enumerate(columns) if name in task.periods and i >= targets]
        self.levels = len(self._plain) + 2 * len(self._circular)
        self.channels = self.levels + len(columns) + len(cut.leads) * len(task.controls)

    @property
    def without_changes(self) -> list[int]:
        """The channels that the papers' models read. A target without a level keeps its change."""
        kept = [self.levels + i for i in range(self.targets.stop) if i not in self._plain]
        return [*range(self.levels), *kept, *range(self.levels + len(self.periods), self.channels)]

    def forward(self, past: Tensor, plan: Tensor) -> Tensor:
        """(steps, batch, channels), in float64: changes between large, close values need the digits."""
        planned = self._wrap(plan - past[..., None, self.controls], self.controls)
        return join([*self._levels(past), self._changes(past), planned.flatten(2)], dim=2)

    def last(self, past: Tensor) -> Tensor:
        return past[-1, :, None, self.targets].expand(-1, self._outputs, -1)

    def change(self, past: Tensor, plan: Tensor, values: Tensor) -> Tensor:
        """What a model with `base: last` must answer to forecast these values."""
        return self.error(values, self.last(past))

    def after(self, past: Tensor, plan: Tensor, change: Tensor) -> Tensor:
        """The inverse of `change`. Angles continue from their last value, and may leave their usual range."""
        return self.last(past) + change

    def change_to_zero(self, past: Tensor, plan: Tensor) -> Tensor:
        """Where a model with `base: none` starts from. An angle has no level to predict, so it is always a change."""
        return -self.last(past) * (self.periods[self.targets] == 0)

    def error(self, predicted: Tensor, truth: Tensor) -> Tensor:
        return self._wrap(predicted - truth, self.targets)

    def squared_error(self, predicted: Tensor, truth: Tensor) -> Tensor:
        """For each quantity that the loss averages over."""
        return self.error(predicted, truth).square()

    def _levels(self, past: Tensor) -> list[Tensor]:
        levels = [pick(past, self._plain)] if self._plain else []
        if self._circular:
            radians = pick(past, self._circular) * (2 * torch.pi / pick(self.periods, self._circular))
            levels += [radians.sin(), radians.cos()]
        return levels

    def _changes(self, past: Tensor) -> Tensor:
        return self._wrap(past - join([past[:1], past[:-1]]), slice(None))

    def _wrap(self, difference: Tensor, columns: slice) -> Tensor:
        return wrap(difference, self.periods[columns]) if self._wraps else difference


class UnevenFeatures(Features):
    """Adds the time steps and lead times, and each change as it would add up if it went on for the first lead."""

    def __init__(self, task: Task, cut: Cut) -> None:
        super().__init__(task, cut)
        self.levels += 1 + self._outputs
        self.channels = self.levels + 2 * len(task.columns) + self._outputs * len(task.controls)

    @property
    def without_changes(self) -> list[int]:
        kept = super().without_changes
        return [channel for channel in kept if (channel - self.levels) // len(self.periods) != 1]

    def forward(self, past: Tensor, plan: Tensor) -> Tensor:
        values, clock = past[..., :-1], past[..., -1:]
        leads = self.leads(past, plan).expand(past.shape[0], -1, -1)
        steps = clock[1:] - clock[:-1]
        steps = join([steps[:1], steps]) if past.shape[0] > 1 else leads[..., :1]
        changes = self._changes(values)
        planned = self._wrap(plan[..., :-1] - values[..., None, self.controls], self.controls).flatten(2)
        extended = changes * leads[..., :1] / steps
        return join([*self._levels(values), steps.log(), leads.log(), changes, extended, planned], dim=2)

    @staticmethod
    def leads(past: Tensor, plan: Tensor) -> Tensor:
        """(batch, horizons)."""
        return plan[..., -1] - past[-1, :, -1:]
