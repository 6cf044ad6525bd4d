"""A track as the ship itself sees it: metres ahead and to port of its last leg, whatever the waters."""

import torch
from torch import Tensor

from seatune.trainables.dataset import METRES_PER_DEGREE, Task
from seatune.trainables.features import UnevenFeatures, join
from seatune.trainables.samples import Cut

QUIET = 0.2
"""In m/s. Changes of velocity are read linearly up to about this, and logarithmically beyond."""


def metres(start: Tensor, end: Tensor) -> Tensor:
    """East and north, between nearby (longitude, latitude) pairs along the last axis."""
    east, north = (end - start).unbind(-1)
    east = east - 360 * (east / 360).round()
    return torch.stack([east * _parallel(start[..., 1] + north / 2), north], dim=-1) * METRES_PER_DEGREE


def moved(start: Tensor, by: Tensor) -> Tensor:
    """The inverse of `metres`."""
    east, north = (by / METRES_PER_DEGREE).unbind(-1)
    return start + torch.stack([east / _parallel(start[..., 1] + north / 2), north], dim=-1)


def _parallel(latitude: Tensor) -> Tensor:
    return (latitude * (torch.pi / 180)).cos().clamp(min=1e-6)


def _length(vector: Tensor) -> Tensor:
    return vector.square().sum(-1, keepdim=True).sqrt()


def _direction(vector: Tensor) -> Tensor:
    """East, for a ship that has not moved."""
    length = _length(vector)
    return torch.where(length > 0, vector / length.clamp(min=1e-30), vector.new_tensor([1.0, 0.0]))


def _seen_from(direction: Tensor, vector: Tensor) -> Tensor:
    (a, b), (x, y) = direction.unbind(-1), vector.unbind(-1)
    return torch.stack([a * x + b * y, a * y - b * x], dim=-1)


class TrackFeatures(UnevenFeatures):
    """A step is a pair of legs: the speed, and how it and the direction changed. A change is from dead reckoning.

    The position must be the first two targets. Other angles are read as courses, relative to the last leg.
    """

    baselines = ("persistence", "dead_reckoning", "linear")
    typical, resolution = slice(None), 1e-6

    def __init__(self, task: Task, cut: Cut) -> None:
        super().__init__(task, cut)
        self._circular = [i for i, name in enumerate(task.columns) if name in task.periods and i >= 2]
        self._plain = [i for i in self._plain if i >= 2]
        self.steps = max(cut.window - 2, 1)
        self.levels = len(self._plain) + 2 * len(self._circular) + 6 + self._outputs
        self.channels = self.levels + 4 + len(task.columns) - 2 + self._outputs * len(task.controls)

    @property
    def without_changes(self) -> list[int]:
        return list(range(self.channels))

    def forward(self, past: Tensor, plan: Tensor) -> Tensor:
        velocity, seconds = self._legs(past)
        if past.shape[0] == 2:
            velocity, seconds = join([velocity, velocity]), torch.cat([seconds, seconds])
        speed, turned = _length(velocity), _seen_from(_direction(velocity[:-1]), velocity[1:])
        manoeuvre = join([speed[1:] - speed[:-1], turned[..., 1:], speed[1:] - turned[..., :1]], dim=2)
        squashed = manoeuvre.sign() * (manoeuvre.abs() / QUIET + (1 + (manoeuvre / QUIET).square()).sqrt()).log()
        leads = self.leads(past, plan).expand(self.steps, -1, -1)
        levels = [squashed, speed[1:].log1p(), seconds[1:].log(), seconds[:-1].log(), leads.log()]
        changes = [join([manoeuvre, speed[1:]], dim=2) * leads[..., :1]]
        if len(self.periods) > 2:
            values = past[-self.steps :, :, :-1]
            levels += self._other_levels(values, _direction(velocity[-1]))
            planned = self._wrap(plan[..., :-1] - values[..., None, self.controls], self.controls).flatten(2)
            changes += [self._changes(past[..., :-1])[-self.steps :, :, 2:], planned]
        return join([*levels, *changes], dim=2)

    def change(self, past: Tensor, plan: Tensor, values: Tensor) -> Tensor:
        direction, reckoned = self._reckoning(past, plan)
        off = _seen_from(direction, metres(self.last(past)[..., :2], values[..., :2]) - reckoned)
        return join([off, super().change(past, plan, values)[..., 2:]], dim=2)

    def after(self, past: Tensor, plan: Tensor, change: Tensor) -> Tensor:
        direction, reckoned = self._reckoning(past, plan)
        off = _seen_from(direction * direction.new_tensor([1.0, -1.0]), change[..., :2])
        last = self.last(past)
        return join([moved(last[..., :2], reckoned + off), (last + change)[..., 2:]], dim=2)

    def change_to_zero(self, past: Tensor, plan: Tensor) -> Tensor:
        """Zero is where the ship last was."""
        staying = self.change(past, plan, self.last(past))[..., :2]
        return join([staying, super().change_to_zero(past, plan)[..., 2:]], dim=2)

    def squared_error(self, predicted: Tensor, truth: Tensor) -> Tensor:
        distance = metres(truth[..., :2], predicted[..., :2]).square().sum(-1, keepdim=True)
        return join([distance, super().squared_error(predicted, truth)[..., 2:]], dim=-1)

    def _legs(self, past: Tensor) -> tuple[Tensor, Tensor]:
        """The velocity and duration of each."""
        seconds = past[1:, :, -1:] - past[:-1, :, -1:]
        return metres(past[:-1, :, :2], past[1:, :, :2]) / seconds, seconds

    def _reckoning(self, past: Tensor, plan: Tensor) -> tuple[Tensor, Tensor]:
        """The last leg's direction, and the metres that its velocity covers in each lead time."""
        velocity = self._legs(past[-2:])[0][0, :, None]
        return _direction(velocity), velocity * self.leads(past, plan)[..., None]

    def _other_levels(self, values: Tensor, direction: Tensor) -> list[Tensor]:
        levels = self._levels(values)
        if self._circular:  # a course's sine is its part to the east
            courses = _seen_from(direction[:, None], torch.stack(levels[-2:], dim=-1))
            levels[-2:] = courses.unbind(-1)
        return levels
