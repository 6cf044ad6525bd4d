"""Fits the offset and scale of a model's inputs or outputs."""

from collections.abc import Iterable
from typing import Literal

import torch
from torch import Tensor

Scaling = Literal["standard", "minmax", "maxabs"]


def fit_scaling(
    chunks: Iterable[Tensor], scaling: Scaling | Literal["rms"], resolution: float = 0
) -> tuple[Tensor, Tensor]:
    """The offset and scale of values that arrive in chunks along the first axis."""
    parts = [(len(x), x.mean(0), x.var(0, correction=0), x.amin(0), x.amax(0)) for x in chunks]
    counts, *rest = zip(*parts, strict=True)
    means, variances, lows, highs = map(torch.stack, rest)
    shares = means.new_tensor(counts) / sum(counts)
    mean, low, high = torch.tensordot(shares, means, 1), lows.amin(0), highs.amax(0)
    variance = torch.tensordot(shares, variances + (means - mean).square(), 1)
    largest, zero = torch.maximum(low.abs(), high.abs()), torch.zeros_like(mean)
    offset, scale = {
        "standard": (mean, variance.sqrt()),
        "minmax": (low, high - low),
        "maxabs": (zero, largest),
        "rms": (zero, (variance + mean.square()).sqrt()),
    }[scaling]
    constant = scale <= (1e-10 * largest).clamp(min=resolution)  # what is left is rounding, which must not be magnified
    return offset, torch.where(constant, torch.where(largest > resolution, largest, 1), scale)
