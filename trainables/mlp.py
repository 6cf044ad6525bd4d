"""A multilayer perceptron on the whole window: the papers' BP network."""

from itertools import pairwise
from typing import Any, ClassVar, Literal

from pydantic import Field, PositiveInt
from torch import Tensor, nn

from seatune.trainables.model import Shape, flat
from seatune.trainables.network import Network, NetworkSettings

ACTIVATIONS = {"silu": nn.SiLU, "relu": nn.ReLU, "tanh": nn.Tanh}


class MLPSettings(NetworkSettings):
    units: PositiveInt = 64
    layers: int = Field(2, ge=1, le=16)
    activation: Literal["silu", "relu", "tanh"] = "silu"


class MLP(Network):
    Settings = MLPSettings
    space: ClassVar[dict[str, Any]] = {
        "units": {"int": [16, 128], "log": True},
        "layers": {"int": [1, 3]},
        "learning_rate": {"float": [5e-4, 2e-2], "log": True},
    }

    def __init__(self, shape: Shape, settings: MLPSettings) -> None:
        super().__init__(shape, settings)
        self.hidden = nn.Sequential()
        for widths in pairwise([shape.window * shape.channels, *[settings.units] * settings.layers]):
            self.hidden.extend([nn.Linear(*widths), ACTIVATIONS[settings.activation](), nn.Dropout(settings.dropout)])
        self.head = nn.Linear(settings.units, shape.outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.hidden(flat(x.to(self.head.weight.dtype))))
