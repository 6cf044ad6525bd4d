"""torch's fused Adam, called directly: the first `torch.optim.Adam` of a process takes over a second to import."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

DEFAULTS: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}


class Adam:
    def __init__(self, parameters: Iterable[Tensor], rate: float) -> None:
        self._parameters = [parameter for parameter in parameters if parameter.requires_grad]
        device = self._parameters[0].device
        self._means = [torch.zeros_like(parameter) for parameter in self._parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in self._parameters]
        self._counts = [torch.zeros((), dtype=torch.float32, device=device) for _ in self._parameters]
        self._rate: Any = torch.tensor(rate, device=device) if device.type == "cuda" else rate
        self.steps = 0
        """Counted by the training loop, since a captured step runs no Python."""

    def set_rate(self, rate: float) -> None:
        """On a GPU it is a tensor, which a captured step reads."""
        self._rate = self._rate.fill_(rate) if torch.is_tensor(self._rate) else rate

    def descend(self, loss: Tensor) -> None:
        for parameter in self._parameters:
            parameter.grad = None
        loss.backward()
        reached = [i for i, parameter in enumerate(self._parameters) if parameter.grad is not None]
        parameters, means, squares, counts = ([part[i] for i in reached] for part in self._parts())
        gradients: list[Any] = [parameter.grad for parameter in parameters]
        with torch.no_grad():
            options = {"fused": True, "amsgrad": False, "maximize": False, "lr": self._rate, **DEFAULTS}
            adam(parameters, gradients, means, squares, [], counts, **options)

    def state(self) -> dict[str, Any]:
        return {"steps": self.steps, "tensors": [tensor.cpu() for part in self._parts()[1:] for tensor in part]}

    def restore(self, state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        for own, saved in zip((one for part in self._parts()[1:] for one in part), state["tensors"], strict=True):
            own.copy_(saved)

    def _parts(self) -> tuple[list[Tensor], ...]:
        return self._parameters, self._means, self._squares, self._counts
