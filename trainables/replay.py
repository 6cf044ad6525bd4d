"""The replay pool: thinned samples of earlier stages, in original units, so that no change of scale can spoil them."""

from typing import Any, Literal

import torch
from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt
from torch import Tensor

from seatune.trainables.samples import Batch

BANDS = 6
ALIKE = 1.0
"""The largest root-mean-square difference of log power, over the bands, between seas that count as alike."""


class ReplaySettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    interval: PositiveInt = 2
    stages: NonNegativeInt = 4
    policy: Literal["alike", "fifo"] = "alike"
    """`fifo` replays the latest stages. `alike` replays those, of a longer memory, that resemble the present."""
    memory: PositiveInt = 16


def taken(batch: Batch, index: Tensor | slice) -> Batch:
    return Batch(batch.past[:, index], batch.plan[:, index], batch.truth[index])


def joined(batches: list[Batch]) -> Batch:
    pasts, plans, truths = zip(*batches, strict=True)
    return Batch(torch.cat(pasts, dim=1), torch.cat(plans, dim=1), torch.cat(truths))


def spectrum(changes: Tensor) -> Tensor:
    """Log power of (steps, batch, targets) in bands an octave wide: the sea's strength and its period at once."""
    power = torch.fft.rfft(changes * torch.hann_window(len(changes))[:, None, None], dim=0).abs().square().mean(1)
    bands = torch.stack([power[len(power) >> (i + 1) : max(len(power) >> i, 1)].sum(0) for i in range(BANDS)])
    return (bands + 0.05 * bands.sum(0) + 1e-300).log()  # the floor keeps bands of mere noise from counting


class ReplayPool:
    def __init__(self, settings: ReplaySettings) -> None:
        self._settings = settings
        self.stages: list[dict[str, Any]] = []
        """Oldest first: each one's `spectrum` and the parts of its batch."""

    def replayed(self, present: Tensor) -> list[Batch]:
        """In time order."""
        chosen = list(range(len(self.stages)))
        if self._settings.policy == "alike":
            distances = [float((stage["spectrum"] - present).square().mean().sqrt()) for stage in self.stages]
            nearest = sorted(chosen, key=distances.__getitem__)[: self._settings.stages]
            chosen = [i for i in chosen if i in nearest and distances[i] <= ALIKE]
        return [Batch(*(self.stages[i][part] for part in Batch._fields)) for i in chosen]

    def add(self, batch: Batch, present: Tensor) -> None:
        interval, stages, policy, memory = dict(self._settings).values()
        thinned = (part.clone() for part in taken(batch, slice(None, None, interval)))
        self.stages.append({"spectrum": present, **dict(zip(Batch._fields, thinned, strict=True))})
        held = max(memory, stages) if policy == "alike" and stages else stages
        del self.stages[: max(len(self.stages) - held, 0)]
