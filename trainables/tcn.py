"""Temporal convolutional network (Bai et al. 2018), read at its last step."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, PositiveInt
from torch import Tensor, nn

from seatune.trainables.convolution import residual_stack
from seatune.trainables.model import Shape
from seatune.trainables.network import Network, NetworkSettings


class TCNSettings(NetworkSettings):
    kernel_size: int = Field(3, ge=2)
    filters: PositiveInt = 32
    dilations: Annotated[list[PositiveInt], Field(min_length=1)] | None = None
    """One for each residual block. By default, powers of the kernel size until the window is covered."""


class TCN(Network):
    Settings = TCNSettings
    space: ClassVar[dict[str, Any]] = {
        "kernel_size": {"int": [2, 6]},
        "filters": {"int": [16, 96], "log": True},
        "learning_rate": {"float": [3e-4, 1e-2], "log": True},
    }

    def __init__(self, shape: Shape, settings: TCNSettings) -> None:
        super().__init__(shape, settings)
        self.blocks = residual_stack(
            shape.channels,
            shape.window,
            filters=settings.filters,
            kernel_size=settings.kernel_size,
            dilations=settings.dilations or covering_dilations(settings.kernel_size, shape.window),
            dropout=settings.dropout,
            last_only=True,
        )
        self.head = nn.Linear(settings.filters, shape.outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.blocks(x.to(self.head.weight.dtype))[-1])


def covering_dilations(kernel_size: int, window: int) -> list[int]:
    dilations = [1]
    while 1 + 2 * (kernel_size - 1) * sum(dilations) < window:
        dilations.append(dilations[-1] * kernel_size)
    return dilations
