"""Dilated causal convolutions as plain matrix products, and the residual stack built from them.

Tensors are (time, batch, channels), so a shift in time is a contiguous slice. Each tap of the kernel is one
product over just the steps that it reaches: nothing is padded, unfolded or flipped.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Steps(NamedTuple):
    """Which steps a tensor holds: `size` of them, `gap` apart, ending at the last of the window."""

    size: int
    gap: int


class Tap(NamedTuple):
    target: slice
    source: slice


def plan_taps(inputs: Steps, outputs: Steps, kernel_size: int, dilation: int, reverse: bool) -> list[Tap]:
    """Tap j reads j × dilation steps back, or ahead if `reverse`. Taps that reach nothing are left out."""
    taps, stride = [], outputs.gap // inputs.gap if outputs.size > 1 else 1
    for j in range(kernel_size):
        lag = j * dilation
        reached = min(outputs.size, ((inputs.size - 1) * inputs.gap - lag) // outputs.gap + 1)
        if reached <= 0:
            break
        if reverse:
            taps.append(Tap(slice(0, reached), slice(lag, None)))
        else:
            last = inputs.size - 1 - lag // inputs.gap
            source = slice(last - (reached - 1) * stride, last + 1, stride)
            taps.append(Tap(slice(outputs.size - reached, None), source))
    return taps


class _ConvolveReLU(torch.autograd.Function):
    """Autograd would give every slice a zero-filled gradient of its own; here they share one buffer."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, taps: list[Tap]) -> Tensor:
        sources = [x[tap.source].flatten(0, 1) for tap in taps]
        y = x.new_empty(len(sources[0]) // x.shape[1], x.shape[1], len(bias))
        torch.addmm(bias, sources[0], weight[0], out=y.flatten(0, 1))
        for j in range(1, len(taps)):
            y[taps[j].target].flatten(0, 1).addmm_(sources[j], weight[j])
        ctx.taps, ctx.shape = taps, x.shape
        ctx.save_for_backward(weight, y.relu_(), *sources)
        return y

    @staticmethod
    def backward(ctx: Any, grad_y: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        weight, y, *sources = ctx.saved_tensors
        grad = torch.ops.aten.threshold_backward(grad_y.contiguous(), y, 0)
        grad_weight = torch.empty_like(weight)
        grad_x = grad.new_zeros(ctx.shape) if ctx.needs_input_grad[0] else None
        for j, tap in enumerate(ctx.taps):
            rows = grad[tap.target].flatten(0, 1)
            torch.mm(sources[j].t(), rows, out=grad_weight[j])
            if grad_x is None:
                continue
            reached = grad_x[tap.source]
            if reached.is_contiguous():
                reached.flatten(0, 1).addmm_(rows, weight[j].t())
            else:
                reached += (rows @ weight[j].t()).view_as(reached)
        return grad_x, grad_weight, grad.flatten(0, 1).sum(0), None


class CausalConv(nn.Module):
    """A weight-normalised convolution and its ReLU."""

    def __init__(self, channels: int, filters: int, kernel_size: int, taps: list[Tap]) -> None:
        super().__init__()
        bound = (channels * kernel_size) ** -0.5  # as nn.Conv1d
        self.direction = nn.Parameter(torch.empty(kernel_size, channels, filters).uniform_(-bound, bound))
        self.length = nn.Parameter(self.direction.detach().norm(dim=(0, 1)))
        self.bias = nn.Parameter(torch.empty(filters).uniform_(-bound, bound))
        self.taps = taps

    def forward(self, x: Tensor) -> Tensor:
        weight = torch._weight_norm(self.direction, self.length.view(1, 1, -1), 2)[: len(self.taps)]
        if torch.compiler.is_exporting():  # a graph cannot add into slices
            first, *rest = (x[tap.source] @ matrix for tap, matrix in zip(self.taps, weight, strict=True))
            for tap, part in zip(self.taps[1:], rest, strict=True):
                before = tap.target.start
                first = first + nn.functional.pad(part, (0, 0, 0, 0, before, len(first) - len(part) - before))
            return (first + self.bias).relu()
        return _ConvolveReLU.apply(x, weight.to(x.dtype), self.bias.to(x.dtype), self.taps)


class ResidualBlock(nn.Module):
    def __init__(
        self,
        channels: int,
        filters: int,
        kernel_size: int,
        dilation: int,
        dropout: float,
        steps: Sequence[Steps],
        reverse: bool,
    ) -> None:
        """`steps` are those of the input, of the first convolution's output, and of the second's."""
        super().__init__()
        first, second = (plan_taps(a, b, kernel_size, dilation, reverse) for a, b in pairwise(steps))
        self.first = CausalConv(channels, filters, kernel_size, first)
        self.second = CausalConv(filters, filters, kernel_size, second)
        self.dropout = nn.Dropout(dropout)
        self.shortcut = nn.Linear(channels, filters) if channels != filters else None
        self.kept = None if steps[0] == steps[2] else plan_taps(steps[0], steps[2], 1, 1, False)[0].source

    def forward(self, x: Tensor) -> Tensor:
        y = self.dropout(self.second(self.dropout(self.first(x))))
        x = x if self.kept is None else x[self.kept]
        if self.shortcut is not None:
            x = nn.functional.linear(x, self.shortcut.weight.to(x.dtype), self.shortcut.bias.to(x.dtype))
        return (x + y).relu_()


def residual_stack(
    channels: int,
    window: int,
    *,
    filters: int,
    kernel_size: int,
    dilations: Sequence[int],
    dropout: float,
    reverse: bool = False,
    last_only: bool = False,
) -> nn.Sequential:
    """With `last_only`, each layer computes just the steps that can reach the window's last output."""
    steps = [Steps(1, window) if last_only else Steps(window, 1)]
    for dilation in reversed([dilation for dilation in dilations for _ in range(2)]):
        steps.insert(0, _inputs_of(steps[0], kernel_size, dilation, window))
    steps[0] = Steps(window, 1)
    return nn.Sequential(
        *(
            ResidualBlock(
                filters if i else channels, filters, kernel_size, dilation, dropout, steps[2 * i : 2 * i + 3], reverse
            )
            for i, dilation in enumerate(dilations)
        )
    )


def _inputs_of(outputs: Steps, kernel_size: int, dilation: int, window: int) -> Steps:
    if kernel_size == 1 or dilation >= window:
        return outputs
    gap = math.gcd(outputs.gap, dilation) if outputs.size > 1 else dilation
    reach = min((outputs.size - 1) * outputs.gap + (kernel_size - 1) * dilation, window - 1)
    return Steps(reach // gap + 1, gap)
