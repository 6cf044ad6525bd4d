"""A Transformer encoder with learned positions, read at its last step."""

from typing import Annotated, Any, ClassVar

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from seatune.trainables.model import Shape
from seatune.trainables.network import Network, NetworkSettings


class TransformerSettings(NetworkSettings):
    dim: PositiveInt = 32
    feedforward: PositiveInt | None = None
    """By default twice `dim`."""
    heads: PositiveInt | Annotated[list[PositiveInt], Field(min_length=1)] = 2
    """Of every layer, or a list with one for each."""
    layers: int = Field(2, ge=1, le=16)


class EncoderLayer(nn.Module):
    def __init__(self, dim: int, heads: int, feedforward: int, dropout: float) -> None:
        super().__init__()
        self.heads, inner = heads, heads * -(-dim // heads)
        self.query, self.key_value, self.merge = nn.Linear(dim, inner), nn.Linear(dim, 2 * inner), nn.Linear(inner, dim)
        self.feedforward = nn.Sequential(nn.Linear(dim, feedforward), nn.ReLU(), nn.Linear(feedforward, dim))
        self.first_norm, self.second_norm, self.dropout = nn.LayerNorm(dim), nn.LayerNorm(dim), nn.Dropout(dropout)

    def forward(self, x: Tensor, wanted: Tensor) -> Tensor:
        """The outputs at the `wanted` steps of `x`. Both are (batch, steps, dim)."""
        parts = self.query(wanted), *self.key_value(x).chunk(2, dim=2)
        query, key, value = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in parts)
        attended = scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        y = self.first_norm(wanted + self.dropout(self.merge(attended)))
        return self.second_norm(y + self.dropout(self.feedforward(y)))


class Transformer(Network):
    Settings = TransformerSettings
    space: ClassVar[dict[str, Any]] = {
        "dim": {"int": [16, 64], "step": 8},
        "layers": {"int": [1, 2]},
        "learning_rate": {"float": [3e-4, 1e-2], "log": True},
    }

    def __init__(self, shape: Shape, settings: TransformerSettings) -> None:
        super().__init__(shape, settings)
        dim, feedforward = settings.dim, settings.feedforward or 2 * settings.dim
        heads = settings.heads if isinstance(settings.heads, list) else [settings.heads] * settings.layers
        self.embedding = nn.Linear(shape.channels, dim)
        self.positions = nn.Parameter(0.5 * torch.randn(shape.window, dim))
        self.layers = nn.ModuleList(EncoderLayer(dim, count, feedforward, settings.dropout) for count in heads)
        self.head = nn.Linear(dim, shape.outputs)

    def forward(self, x: Tensor) -> Tensor:
        x = self.embedding(x.to(self.head.weight.dtype).transpose(0, 1)) + self.positions
        for layer in self.layers:  # of the last layer's outputs, only the last is read
            x = layer(x, x[:, -1:] if layer is self.layers[-1] else x)
        return self.head(x[:, 0])
