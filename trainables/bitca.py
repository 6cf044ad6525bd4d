"""BITCA, from the ISAO-BITCA paper: a TCN in each direction, self-attention, an LSTM and a linear layer.

That paper's rivals each lack one part: Bi-TCN the attention, and TCN-AM the backward TCN.
"""

from functools import cache
from typing import Any, ClassVar, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import linear

from seatune.trainables.convolution import residual_stack
from seatune.trainables.model import Shape
from seatune.trainables.network import Network, NetworkSettings


class BiTCNSettings(NetworkSettings):
    kernel_size: PositiveInt = 3
    filters: PositiveInt = 64
    lstm_units: PositiveInt = 64
    blocks: int = Field(2, ge=1, le=16)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Of the products in training on a CPU. Weights, validation and prediction are always float32."""


class BITCASettings(BiTCNSettings):
    attention_dim: PositiveInt = 64


@cache
def processor_has_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


class BiTCN(Network):
    Settings = BiTCNSettings
    settings: BiTCNSettings
    space: ClassVar[dict[str, Any]] = {
        "kernel_size": {"int": [3, 6]},
        "filters": {"int": [32, 128], "log": True},
        "lstm_units": {"int": [32, 128], "log": True},
        "learning_rate": {"float": [5e-4, 1e-2], "log": True},
    }
    free_run_space: ClassVar[dict[str, Any]] = {
        "kernel_size": {"int": [2, 5]},
        "filters": {"int": [16, 48], "log": True},
        "lstm_units": {"int": [16, 48], "log": True},
        "learning_rate": {"float": [1e-3, 6e-3], "log": True},
    }
    directions: ClassVar[tuple[str, ...]] = ("forwards", "backwards")

    def __init__(self, shape: Shape, settings: BiTCNSettings) -> None:
        super().__init__(shape, settings)
        for direction in self.directions:
            stack = residual_stack(
                shape.channels,
                shape.window,
                filters=settings.filters,
                kernel_size=settings.kernel_size,
                dilations=[2**block for block in range(settings.blocks)],
                dropout=settings.dropout,
                reverse=direction == "backwards",
            )
            self.add_module(direction, stack)
        self.lstm = nn.LSTM(self._add_attention(len(self.directions) * settings.filters), settings.lstm_units)
        self.head = nn.Linear(settings.lstm_units, shape.outputs)

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self._product_type(x.device))
        h = torch.cat([getattr(self, direction)(x) for direction in self.directions], dim=2)  # eq. 25
        return self.head(self._last_hidden(h).to(self.head.weight.dtype))

    def _product_type(self, device: torch.device) -> torch.dtype:
        precision = self.settings.precision
        # Three digits are plenty for a correction to a base, and too few for the value itself.
        suits = self.settings.base != "none" and processor_has_bfloat16()
        halved = precision == "bfloat16" or (precision == "auto" and suits)
        return torch.bfloat16 if halved and self.training and device.type == "cpu" else self.head.weight.dtype

    def _add_attention(self, width: int) -> int:
        """Returns the width that the LSTM reads."""
        return width

    def _last_hidden(self, h: Tensor) -> Tensor:
        return self._run_lstm(h, list(self.lstm.parameters())) if _is_tuned(h) else self.lstm(h)[1][0][0]

    def _run_lstm(self, x: Tensor, weights: list[Any]) -> Tensor:
        state, weights = x.new_zeros(1, x.shape[1], self.lstm.hidden_size), [weight.to(x.dtype) for weight in weights]
        return torch.lstm(x, (state, state), weights, True, 1, 0.0, self.training, False, False)[1][0]


class BITCA(BiTCN):
    Settings = BITCASettings
    settings: BITCASettings
    space: ClassVar[dict[str, Any]] = BiTCN.space | {"attention_dim": {"int": [32, 128], "log": True}}
    free_run_space: ClassVar[dict[str, Any]] = BiTCN.free_run_space | {"attention_dim": {"int": [16, 48], "log": True}}

    def _add_attention(self, width: int) -> int:
        self.query, self.key, self.value = (nn.Linear(width, self.settings.attention_dim, bias=False) for _ in range(3))
        return self.settings.attention_dim

    def _attention(self, h: Tensor) -> Tensor:
        """The weights of eq. 26, (batch, time, time)."""
        dim, width = self.key.weight.shape
        query, key = self.query.weight * dim**-0.5, self.key.weight
        if width < 2 * dim:  # Q Kᵀ = H (Wqᵀ Wk) Hᵀ, which is one product instead of two
            q, k = h @ (query.t() @ key).to(h.dtype), h
        else:
            q, k = linear(h, query.to(h.dtype)), linear(h, key.to(h.dtype))
        return (q.transpose(0, 1) @ k.permute(1, 2, 0)).softmax(2)

    def _last_hidden(self, h: Tensor) -> Tensor:
        attention = self._attention(h)

        def attend(values: Tensor) -> Tensor:
            return (attention @ values.transpose(0, 1)).transpose(0, 1).contiguous()

        input_weight, *other_weights = self.lstm.parameters()
        (dim, width), gates = self.value.weight.shape, len(input_weight)
        if _is_tuned(h) and width * gates < dim * (width + gates):  # cheaper to fold Wv into the LSTM's input weights
            return self._run_lstm(attend(h), [input_weight @ self.value.weight, *other_weights])
        return super()._last_hidden(attend(linear(h, self.value.weight.to(h.dtype))))


class TCNAM(BITCA):
    directions = ("forwards",)


def _is_tuned(x: Tensor) -> bool:
    """cuDNN and ONNX want the LSTM's weights as they lie."""
    return x.device.type == "cpu" and not torch.compiler.is_exporting()
