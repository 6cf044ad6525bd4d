"""Support vector regression with an RBF kernel: least-squares, multi-output least-squares, and ε-insensitive.

The published MLS-SVR system (Xu et al. 2013) has a row for every sample and output. It separates exactly into two
LS-SVRs that share a kernel matrix: one on the outputs' mean, and a more regularised one on their deviations from it.
"""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from seatune.trainables.kernel import KernelModel, pieces, solve
from seatune.trainables.model import Examples, Settings, Shape, flat

LINEAR_SVR_VALUES = 8_000_000
"""liblinear holds all its samples, so it gets evenly spaced ones up to this many features in all."""


class LSSVRSettings(Settings):
    gamma: PositiveFloat = 10.0
    """The weight of training errors."""
    p: PositiveFloat = 0.01
    """The kernel is exp(-p |x - z|²)."""
    exact_up_to: PositiveInt = 3000
    centres: PositiveInt = 500
    """Past `exact_up_to` samples, only this many carry weights, so that time and memory grow linearly."""


class MLSSVRSettings(LSSVRSettings):
    coupling: PositiveFloat = Field(1.0, alias="lambda")
    """How strongly the outputs are drawn to a shared function."""


class SVRSettings(LSSVRSettings):
    epsilon: NonNegativeFloat = 0.01
    """Scaled errors up to this cost nothing."""
    centres: PositiveInt = 150


class LSSVR(KernelModel):
    Settings: ClassVar[type[LSSVRSettings]] = LSSVRSettings
    settings: LSSVRSettings
    space: ClassVar[dict[str, Any]] = {
        "gamma": {"float": [2.0**-5, 2.0**15], "log": True},
        "p": {"float": [2.0**-15, 2.0**3], "log": True},
    }
    free_run_space: ClassVar[dict[str, Any]] = {
        "gamma": {"float": [1, 2.0**18], "log": True},
        "p": {"float": [2.0**-13, 2.0**-5], "log": True},
    }

    def __init__(self, shape: Shape, settings: LSSVRSettings) -> None:
        exact = shape.samples <= settings.exact_up_to
        super().__init__(shape, settings, shape.samples if exact else min(settings.centres, shape.samples))

    @property
    def sharpness(self) -> float:
        return self.settings.p

    def ridges(self, y: Tensor) -> list[tuple[float, Tensor]]:
        return [(1 / self.settings.gamma, y)]

    def fit(self, examples: Examples) -> Iterator[None]:
        if len(self.centres) == len(examples):
            x, y = examples[:]
            self.centres = flat(x).double()
            self._fit_exact(self.kernel(self.centres), y.double())
        else:  # Nyström: the same objective, over the functions that some of the samples span
            self.centres = flat(examples[torch.randperm(len(examples))[: len(self.centres)]][0]).double()
            self._fit_low_rank(examples, self.whitening())
        yield

    def whitening(self) -> Tensor:
        """Mixtures of the bumps that each have a norm of 1, as the objective measures it."""
        spectrum, basis = torch.linalg.eigh(self.kernel(self.centres))
        kept = spectrum > 1e-12 * spectrum[-1]
        return basis[:, kept] * spectrum[kept].rsqrt()

    def _fit_exact(self, kernel: Tensor, y: Tensor) -> None:
        for _ in self.rounds():
            weights = self.sample_weights(kernel, y)[:, 0]
            self.weight, self.bias = torch.zeros_like(self.weight), torch.zeros_like(self.bias)
            for ridge, part in self.ridges(y):
                solved = solve(kernel, ridge / weights, torch.cat([y.new_ones(len(y), 1), part], dim=1))
                eta, nu = solved[:, :1], solved[:, 1:]
                offset = nu.sum(0) / eta.sum()
                self.weight += nu - eta * offset
                self.bias += offset

    def _fit_low_rank(self, examples: Examples, whitening: Tensor) -> None:
        self.fit_in_span(examples, whitening)


class MLSSVR(LSSVR):
    Settings = MLSSVRSettings
    settings: MLSSVRSettings
    space: ClassVar[dict[str, Any]] = LSSVR.space | {"lambda": {"float": [2.0**-10, 2.0**10], "log": True}}

    def ridges(self, y: Tensor) -> list[tuple[float, Tensor]]:
        m, gamma, mean = y.shape[1], self.settings.gamma, y.mean(1, keepdim=True)
        deviation_gain = m / self.settings.coupling
        return [(1 / (gamma * (m + deviation_gain)), mean), (1 / (gamma * deviation_gain), y - mean)][:m]


class SVR(LSSVR):
    """scikit-learn's, one for each output. `gamma` is its C. Its loss is its own, whatever the setting."""

    Settings = SVRSettings
    settings: SVRSettings
    space: ClassVar[dict[str, Any]] = {
        "gamma": {"float": [2.0**-5, 2.0**7], "log": True},  # beyond, its solvers take minutes
        "p": LSSVR.space["p"],
        "epsilon": {"float": [1e-3, 0.5], "log": True},
    }
    free_run_space: ClassVar[dict[str, Any]] = {"p": {"float": [2.0**-10, 2.0**-3], "log": True}}

    def _fit_exact(self, kernel: Tensor, y: Tensor) -> None:
        from sklearn import svm

        for output, column in enumerate(y.t()):
            solver = svm.SVR(kernel="precomputed", C=self.settings.gamma, epsilon=self.settings.epsilon)
            solver.fit(kernel.numpy(), column.numpy())
            self.weight[torch.from_numpy(solver.support_).long(), output] = torch.tensor(solver.dual_coef_[0])
            self.bias[output] = solver.intercept_[0]

    def _fit_low_rank(self, examples: Examples, whitening: Tensor) -> None:
        from sklearn import exceptions, svm

        every = -(-len(examples) * whitening.shape[1] // LINEAR_SVR_VALUES)
        parts = [(self.kernel(x) @ whitening, y) for x, y in pieces(examples, every)]
        features, y = map(torch.cat, zip(*parts, strict=True))
        mean = features.mean(0)
        features -= mean  # liblinear converges far sooner without their large common part
        for output, column in enumerate(y.t()):
            solver = svm.LinearSVR(
                C=self.settings.gamma * every, epsilon=self.settings.epsilon, tol=1e-2, max_iter=60, random_state=0
            )
            with warnings.catch_warnings(action="ignore", category=exceptions.ConvergenceWarning):
                coefficients = torch.from_numpy(solver.fit(features.numpy(), column.numpy()).coef_)
            self.weight[:, output] = whitening @ coefficients
            self.bias[output] = solver.intercept_[0] - mean @ coefficients
