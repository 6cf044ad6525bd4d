"""Stacked LSTM layers, read at their last step."""

from itertools import pairwise
from typing import Annotated, Any, ClassVar

from pydantic import Field, PositiveInt
from torch import Tensor, nn

from seatune.trainables.model import Shape
from seatune.trainables.network import Network, NetworkSettings


class LSTMSettings(NetworkSettings):
    units: PositiveInt | Annotated[list[PositiveInt], Field(min_length=1)] = 64
    """Of every layer, or a list with one for each."""
    layers: int = Field(1, ge=1, le=16)


class LSTM(Network):
    Settings = LSTMSettings
    space: ClassVar[dict[str, Any]] = {
        "units": {"int": [16, 128], "log": True},
        "layers": {"int": [1, 2]},
        "learning_rate": {"float": [5e-4, 2e-2], "log": True},
    }

    def __init__(self, shape: Shape, settings: LSTMSettings) -> None:
        super().__init__(shape, settings)
        units = settings.units if isinstance(settings.units, list) else [settings.units] * settings.layers
        self.layers = nn.ModuleList(nn.LSTM(*widths) for widths in pairwise([shape.channels, *units]))
        self.dropout = nn.Dropout(settings.dropout)
        self.head = nn.Linear(units[-1], shape.outputs)

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.head.weight.dtype)
        for layer in self.layers:
            x = self.dropout(layer(x)[0])
        return self.head(x[-1])
