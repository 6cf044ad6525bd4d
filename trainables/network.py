"""The one training loop of all networks."""

import math
from collections.abc import Callable, Iterator
from typing import Literal

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from seatune.trainables.adam import Adam
from seatune.trainables.graphs import CapturedStep
from seatune.trainables.model import Examples, Model, Settings

WARM_UP = 0.03
"""The share of all steps over which a decaying learning rate first rises."""


class NetworkSettings(Settings):
    epochs: PositiveInt | None = None
    exposure: PositiveInt = 150_000
    """Without `epochs`, the network is shown this many samples, in no fewer than 10 epochs and no more than 100."""
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 3e-3
    decay: Literal["cosine", "none"] = "cosine"
    dropout: float = Field(0.0, ge=0, lt=1)
    keep: Literal["best", "last"] = "best"
    cuda_graphs: bool = False


class Network(Model):
    """A subclass ends in a linear layer named `head`."""

    settings: NetworkSettings
    head: nn.Linear
    uses_gpu = True
    reads = torch.float32

    @property
    def epochs(self) -> int:
        return self.settings.epochs or min(max(round(self.settings.exposure / self.shape.samples), 10), 100)

    @property
    def keeps_best_epoch(self) -> bool:
        return self.settings.keep == "best"

    def bytes_needed(self) -> int:
        """Weights, gradients, Adam's two averages and the best epoch's copy; a batch's windows in a few forms."""
        window, channels, _, samples = self.shape
        batch = min(self.settings.batch_size, samples) * window * channels
        return 5 * sum(parameter.nbytes for parameter in self.parameters()) + 32 * batch

    def make_optimizer(self) -> Adam:
        return Adam(self.parameters(), self.settings.learning_rate)

    def step(self, optimizer: Adam, x: Tensor, y: Tensor) -> None:
        if self.settings.loss == "distance":
            optimizer.descend(torch.linalg.vector_norm(self(x.float()) - y.float(), dim=1).mean())
        else:
            optimizer.descend(nn.functional.mse_loss(self(x.float()), y.float()))

    def start_as_base(self) -> None:
        """So that training begins from the base itself, not from the base plus noise."""
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def fit(self, examples: Examples, optimizer: Adam | None = None) -> Iterator[None]:
        """An `optimizer` that has taken steps goes on from where it was."""
        if self.settings.base != "none" and not (optimizer and optimizer.steps):
            self.start_as_base()
        return self.carry_on(examples, optimizer=optimizer)

    def carry_on(
        self, examples: Examples, out_of_time: Callable[[], bool] = bool, optimizer: Adam | None = None
    ) -> Iterator[None]:
        """Trains from the present weights. Running out of time ends it, in the middle of an epoch if need be."""
        adam, device = optimizer or self.make_optimizer(), next(self.parameters()).device
        batches = math.ceil(len(examples) / self.settings.batch_size)

        def plain_step(batch: Tensor) -> None:
            self.step(adam, *examples[batch])

        captures = self.settings.cuda_graphs and device.type == "cuda" and examples.held
        step: Callable[[Tensor], None] = CapturedStep(plain_step) if captures else plain_step
        for _ in range(adam.steps // batches, self.epochs):
            self.train()
            for batch in torch.randperm(len(examples)).to(device).split(self.settings.batch_size):
                adam.set_rate(self._learning_rate((adam.steps + 0.5) / (self.epochs * batches)))
                step(batch)
                adam.steps += 1
                if stopped := out_of_time():
                    break
            self.eval()
            yield
            if stopped:
                return

    def _learning_rate(self, progress: float) -> float:
        if self.settings.decay == "none":
            return self.settings.learning_rate
        return self.settings.learning_rate * min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)
