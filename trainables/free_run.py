"""The free run: from one window and the controls alone, a model runs on its own output."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from seatune.errors import InputError
from seatune.trainables.dataset import Dataset, Series
from seatune.trainables.forecaster import Forecaster
from seatune.trainables.samples import as_tensor

STARTS_PER_ROLLOUT = 12
MOST_RUNS = 64
"""Of those that a search scores."""
DIVERGED = 10
"""A run has diverged once a target is this many training ranges from its start, or an angle takes such a step."""


def can_run_free(forecaster: Forecaster) -> bool:
    return not forecaster.task.uneven and forecaster.cut.stride in forecaster.cut.outputs


class Runs:
    """Free runs that go side by side: the row that each starts from, and the rows that it then covers."""

    def __init__(self, data: Dataset, origins: NDArray[np.int64], lengths: NDArray[np.int64]) -> None:
        self.origins, self.lengths = torch.as_tensor(origins), torch.as_tensor(lengths)
        self.rows = as_tensor(data.values)

    @classmethod
    def over(
        cls, data: Dataset, series: list[Series], behind: int, rollout: int | None, most: int | None = None
    ) -> "Runs":
        """One over each whole series, or many of `rollout` rows. A series too short for that gets one."""
        starts = [
            (origin, min(rollout or one.stop, one.stop - 1 - origin))
            for one in series
            if one.stop > one.start + behind
            for origin in range(
                one.start + behind - 1,
                max(one.stop - (rollout or one.stop), one.start + behind),
                max((rollout or 1) // STARTS_PER_ROLLOUT, 1),
            )
        ]
        origins, lengths = np.array(starts[:: -(-len(starts) // most) if most else 1]).T
        return cls(data, origins, lengths)

    def __len__(self) -> int:
        return len(self.origins)

    def covered(self) -> tuple[Tensor, Tensor]:
        """The run and the row of each forecast, in the order that `simulate` gives them."""
        runs = torch.repeat_interleave(self.lengths)
        return runs, torch.arange(1, len(runs) + 1) + (self.origins + self.lengths - self.lengths.cumsum(0))[runs]

    def simulate(self, forecaster: Forecaster, predictor: str = "model") -> Tensor:
        """(forecasts, targets), run after run; NaN once a run has diverged."""
        if forecaster.task.uneven:
            raise InputError("a free run needs evenly spaced rows, and this model was trained on uneven ones")
        if not can_run_free(forecaster):
            raise InputError("this model cannot run free: it never learnt one step; search with `metric: free_run`")
        # Runs of like length go together, so that one long series does not make all the others as long.
        kinds = self.lengths.double().log2().floor() * len(self) + torch.arange(len(self)) // 1024
        parts: dict[int, Tensor] = {}
        for kind in kinds.unique():
            (runs,) = torch.where(kinds == kind)
            paths = _paths(forecaster, predictor, self.rows, self.origins[runs], self.lengths[runs])
            parts |= {run: paths[: self.lengths[run], i] for i, run in enumerate(runs.tolist())}
        return torch.cat([parts[run] for run in range(len(self))])


@torch.no_grad()
def _paths(forecaster: Forecaster, predictor: str, rows: Tensor, origins: Tensor, lengths: Tensor) -> Tensor:
    """(rows ahead, runs, targets). Rows between the model's steps lie on the line from one step to the next."""
    (window, stride, outputs), features, device = forecaster.cut, forecaster.features, forecaster.reach.device
    steps = -(-int(lengths.max()) // stride)
    grid = origins + stride * torch.arange(1 - window, steps + 1)[:, None]
    last = origins + lengths
    states = rows[grid.minimum(last)]
    states[window:, :, features.controls.stop :] = states[window - 1, :, features.controls.stop :]
    states[window:, :, features.targets] = states[window - 1, :, features.targets]
    states = states.to(device)
    controls, leads, step = rows[:, features.controls], torch.tensor(forecaster.cut.leads), outputs.index(stride)
    for k in range(steps * (predictor != "persistence")):
        known = grid[k + window].minimum(last)[:, None]  # the controls are read no further than the predicted step
        plan = controls[(grid[k : k + window, :, None] + leads).minimum(known)].to(device)
        states[k + window, :, features.targets] = forecaster(states[k : k + window], plan, predictor)[:, step]

    path, reach = states[window - 1 :, :, features.targets].cpu(), forecaster.reach.cpu()
    strayed = torch.where(features.periods[features.targets].cpu() > 0, path.diff(dim=0), path[1:] - path[0])
    diverged = ~(strayed.abs() <= DIVERGED * reach).all(2)
    path[1:][diverged.cumsum(0) > 0] = torch.nan
    shares = torch.arange(1, stride + 1, dtype=path.dtype)[:, None, None] / stride
    return torch.lerp(path[:-1, None], path[1:, None], shares).flatten(0, 1)
