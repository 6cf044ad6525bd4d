"""BITCA, from the ISAO-BITCA paper: a TCN in each direction, self-attention, an LSTM and a linear layer."""

from functools import cache
from typing import Any, ClassVar, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import linear

from seatune.trainables.convolution import residual_stack
from seatune.trainables.model import Shape
from seatune.trainables.network import Network, NetworkSettings


class BITCASettings(NetworkSettings):
    kernel_size: PositiveInt = 3
    filters: PositiveInt = 64
    attention_dim: PositiveInt = 64
    lstm_units: PositiveInt = 64
    blocks: int = Field(2, ge=1, le=16)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Of the products in training on a CPU. Weights, validation and prediction are always float32."""


@cache
def processor_has_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


class BITCA(Network):
    Settings = BITCASettings
    settings: BITCASettings
    space: ClassVar[dict[str, Any]] = {
        "kernel_size": {"int": [3, 6]},
        "filters": {"int": [32, 128], "log": True},
        "attention_dim": {"int": [32, 128], "log": True},
        "lstm_units": {"int": [32, 128], "log": True},
        "learning_rate": {"float": [5e-4, 1e-2], "log": True},
    }

    def __init__(self, shape: Shape, settings: BITCASettings) -> None:
        super().__init__(shape, settings)
        self.forwards, self.backwards = (
            residual_stack(
                shape.channels,
                shape.window,
                filters=settings.filters,
                kernel_size=settings.kernel_size,
                dilations=[2**block for block in range(settings.blocks)],
                dropout=settings.dropout,
                reverse=reverse,
            )
            for reverse in (False, True)
        )
        self.query, self.key, self.value = (
            nn.Linear(2 * settings.filters, settings.attention_dim, bias=False) for _ in range(3)
        )
        self.lstm = nn.LSTM(settings.attention_dim, settings.lstm_units)
        self.head = nn.Linear(settings.lstm_units, shape.outputs)

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self._product_type(x.device))
        h = torch.cat([self.forwards(x), self.backwards(x)], dim=2)  # eq. 25
        return self.head(self._last_hidden(h, self._attention(h)).to(self.head.weight.dtype))

    def _product_type(self, device: torch.device) -> torch.dtype:
        precision = self.settings.precision
        # Three digits are plenty for a correction to a base, and too few for the value itself.
        suits = self.settings.base != "none" and processor_has_bfloat16()
        halved = precision == "bfloat16" or (precision == "auto" and suits)
        return torch.bfloat16 if halved and self.training and device.type == "cpu" else self.head.weight.dtype

    def _attention(self, h: Tensor) -> Tensor:
        """The weights of eq. 26, (batch, time, time)."""
        dim, width = self.key.weight.shape
        query, key = self.query.weight * dim**-0.5, self.key.weight
        if width < 2 * dim:  # Q Kᵀ = H (Wqᵀ Wk) Hᵀ, which is one product instead of two
            q, k = h @ (query.t() @ key).to(h.dtype), h
        else:
            q, k = linear(h, query.to(h.dtype)), linear(h, key.to(h.dtype))
        return (q.transpose(0, 1) @ k.permute(1, 2, 0)).softmax(2)

    def _last_hidden(self, h: Tensor, attention: Tensor) -> Tensor:
        def attend(values: Tensor) -> Tensor:
            return (attention @ values.transpose(0, 1)).transpose(0, 1).contiguous()

        if h.device.type != "cpu":  # cuDNN wants the LSTM's weights as they lie, in one block
            return self.lstm(attend(self.value(h)))[1][0][0]
        input_weight, *other_weights = self.lstm.parameters()
        (dim, width), gates = self.value.weight.shape, len(input_weight)
        if width * gates < dim * (width + gates):  # cheaper to fold Wv into the LSTM's input weights
            weights = [input_weight @ self.value.weight, *other_weights]
        else:
            h, weights = linear(h, self.value.weight.to(h.dtype)), [input_weight, *other_weights]
        state = h.new_zeros(1, h.shape[1], self.lstm.hidden_size)
        weights = [weight.to(h.dtype) for weight in weights]
        return torch.lstm(attend(h), (state, state), weights, True, 1, 0.0, self.training, False, False)[1][0]
