"""Multi-output least-squares support vector regression (Xu et al. 2013) with an RBF kernel.

The published system has a row for every sample and output. It separates exactly into two ordinary LS-SVRs
that share a kernel matrix: one on the outputs' mean, and a more regularised one on their deviations from it.
"""

from collections.abc import Iterator
from typing import Any, ClassVar

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.linalg import cho_factor, cho_solve
from torch import Tensor

from seatune.trainables.model import Examples, Model, Settings, Shape

CHUNK = 2048


class MLSSVRSettings(Settings):
    gamma: PositiveFloat = 10.0
    """The weight of training errors."""
    coupling: PositiveFloat = Field(1.0, alias="lambda")
    """How strongly the outputs are drawn to a shared function."""
    p: PositiveFloat = 0.01
    """The kernel is exp(-p |x - z|²)."""
    exact_up_to: PositiveInt = 3000
    centres: PositiveInt = 700
    """Past `exact_up_to` samples, only this many carry weights, so that time and memory grow linearly."""


class MLSSVR(Model):
    Settings = MLSSVRSettings
    settings: MLSSVRSettings
    space: ClassVar[dict[str, Any]] = {
        "gamma": {"float": [2.0**-5, 2.0**15], "log": True},
        "lambda": {"float": [2.0**-10, 2.0**10], "log": True},
        "p": {"float": [2.0**-15, 2.0**3], "log": True},
    }
    centres: Tensor
    weight: Tensor
    bias: Tensor

    def __init__(self, shape: Shape, settings: MLSSVRSettings) -> None:
        super().__init__(shape, settings)
        count = shape.samples if shape.samples <= settings.exact_up_to else min(settings.centres, shape.samples)
        self.register_buffer("centres", torch.zeros(count, shape.window * shape.channels, dtype=torch.float64))
        self.register_buffer("weight", torch.zeros(count, shape.outputs, dtype=torch.float64))
        self.register_buffer("bias", torch.zeros(shape.outputs, dtype=torch.float64))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.bias, self._kernel(_flat(x)), self.weight)

    def fit(self, examples: Examples) -> Iterator[None]:
        m, gamma = self.shape.outputs, self.settings.gamma
        deviation_gain = m / self.settings.coupling
        ridges = 1 / (gamma * (m + deviation_gain)), 1 / (gamma * deviation_gain)
        exact = len(self.centres) == len(examples)
        self.weight, self.bias = (self._solve_exact if exact else self._solve_low_rank)(examples, ridges)
        yield

    def _kernel(self, x: Tensor) -> Tensor:
        p = self.settings.p
        exponent = torch.addmm(self.centres.square().sum(1), x, self.centres.t(), beta=-p, alpha=2 * p)
        # The floor keeps subnormal numbers, which are a hundred times slower, out of the factorisation.
        return exponent.sub_(p * x.square().sum(1, keepdim=True)).clamp_(-60, 0).exp_()

    def _solve_exact(self, examples: Examples, ridges: tuple[float, float]) -> tuple[Tensor, Tensor]:
        x, y = examples[:]
        self.centres = _flat(x)
        kernel, ones = self._kernel(self.centres), y.new_ones(len(y), 1)
        weight, bias = torch.zeros_like(self.weight), torch.zeros_like(self.bias)
        for ridge, part in zip(ridges, _mean_and_deviations(y), strict=False):
            solved = _solve(kernel, ridge, torch.cat([ones, part], dim=1))
            eta, nu = solved[:, :1], solved[:, 1:]
            offset = nu.sum(0) / eta.sum()
            weight += nu - eta * offset
            bias += offset
        return weight, bias

    def _solve_low_rank(self, examples: Examples, ridges: tuple[float, float]) -> tuple[Tensor, Tensor]:
        """Nyström: the same objective, over the functions that the centres span."""
        count = len(self.centres)
        self.centres = _flat(examples[torch.randperm(len(examples))[:count]][0])
        spectrum, basis = torch.linalg.eigh(self._kernel(self.centres))
        kept = spectrum > 1e-12 * spectrum[-1]
        whiten = basis[:, kept] * spectrum[kept].rsqrt()

        rank = whiten.shape[1]
        total, moments = (whiten.new_zeros(rank + len(self.bias)), whiten.new_zeros(rank, rank + len(self.bias)))
        for start in range(0, len(examples), CHUNK):
            x, y = examples[start : start + CHUNK]
            rows = torch.cat([self._kernel(_flat(x)) @ whiten, y], dim=1)
            total += rows.sum(0)
            moments.addmm_(rows[:, :rank].t(), rows)
        mean = total / len(examples)
        moments -= torch.outer(total[:rank], mean)
        coefficients = whiten.new_zeros(rank, len(self.bias))
        for ridge, part in zip(ridges, _mean_and_deviations(moments[:, rank:]), strict=False):
            coefficients += _solve(moments[:, :rank], ridge, part)
        return whiten @ coefficients, mean[rank:] - mean[:rank] @ coefficients


def _flat(x: Tensor) -> Tensor:
    return x.transpose(0, 1).flatten(1).double()


def _mean_and_deviations(y: Tensor) -> list[Tensor]:
    mean = y.mean(1, keepdim=True)
    return [mean, y - mean] if y.shape[1] > 1 else [mean]


def _solve(symmetric: Tensor, ridge: float, right: Tensor) -> Tensor:
    matrix = symmetric.clone(memory_format=torch.contiguous_format)
    diagonal = matrix.diagonal()
    diagonal += max(ridge, 1e-14 * float(diagonal.sum()))  # below this, rounding outweighs the ridge
    # SciPy factorises in place; the transpose is the same matrix in the order that LAPACK reads.
    factor = cho_factor(matrix.numpy().T, lower=True, overwrite_a=True, check_finite=False)
    return torch.from_numpy(cho_solve(factor, right.numpy(), check_finite=False))
