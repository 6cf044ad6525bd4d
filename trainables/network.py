"""The one training loop of all networks."""

import math
from collections.abc import Iterator
from typing import Literal

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from seatune.trainables.model import Examples, Model, Settings

WARM_UP = 0.03
"""The share of all steps over which a decaying learning rate first rises."""


class NetworkSettings(Settings):
    epochs: PositiveInt | None = None
    """By default enough to show the network 150,000 samples, but no fewer than 10 and no more than 100."""
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 3e-3
    decay: Literal["cosine", "none"] = "cosine"
    dropout: float = Field(0.0, ge=0, lt=1)
    keep: Literal["best", "last"] = "best"


class Network(Model):
    """A subclass ends in a linear layer named `head`."""

    settings: NetworkSettings
    head: nn.Linear
    uses_gpu = True

    @property
    def epochs(self) -> int:
        return self.settings.epochs or min(max(round(150_000 / self.shape.samples), 10), 100)

    @property
    def keeps_best_epoch(self) -> bool:
        return self.settings.keep == "best"

    def make_optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.settings.learning_rate, fused=True)

    def step(self, optimizer: torch.optim.Optimizer, x: Tensor, y: Tensor) -> None:
        optimizer.zero_grad()
        nn.functional.mse_loss(self(x.float()), y.float()).backward()
        optimizer.step()

    def fit(self, examples: Examples) -> Iterator[None]:
        if self.settings.base != "none":  # start as the base itself, not as the base plus noise
            nn.init.zeros_(self.head.weight)
            nn.init.zeros_(self.head.bias)
        optimizer = self.make_optimizer()
        done, steps = 0, self.epochs * math.ceil(len(examples) / self.settings.batch_size)
        for _ in range(self.epochs):
            self.train()
            order = torch.randperm(len(examples)).to(self.head.weight.device)
            for batch in order.split(self.settings.batch_size):
                optimizer.param_groups[0]["lr"] = self._learning_rate((done + 0.5) / steps)
                self.step(optimizer, *examples[batch])
                done += 1
            self.eval()
            yield

    def _learning_rate(self, progress: float) -> float:
        if self.settings.decay == "none":
            return self.settings.learning_rate
        return self.settings.learning_rate * min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)
