"""A radial basis function network: Gaussian units at k-means centres, and output weights by least squares."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from seatune.trainables.kernel import KernelModel
from seatune.trainables.model import Examples, Settings, Shape, flat

CLUSTERED_PER_CENTRE = 20


class RBFSettings(Settings):
    centres: PositiveInt = 300
    spread: PositiveFloat = 2.0
    """The units' width, as a multiple of the inputs' root-mean-square distance from their mean."""
    ridge: PositiveFloat = 1e-3


class RBF(KernelModel):
    Settings = RBFSettings
    settings: RBFSettings
    space: ClassVar[dict[str, Any]] = {
        "centres": {"int": [20, 400], "log": True},
        "spread": {"float": [0.3, 20], "log": True},
        "ridge": {"float": [1e-8, 10], "log": True},
    }
    radius: Tensor

    def __init__(self, shape: Shape, settings: RBFSettings) -> None:
        super().__init__(shape, settings, min(settings.centres, shape.samples))
        self.register_buffer("radius", torch.ones((), dtype=torch.float64))

    @property
    def sharpness(self) -> Tensor:
        return 0.5 / (self.settings.spread * self.radius) ** 2

    def ridges(self, y: Tensor) -> list[tuple[float, Tensor]]:
        return [(self.settings.ridge, y)]

    def fit(self, examples: Examples) -> Iterator[None]:
        from scipy.cluster.vq import kmeans2  # a fifth of a second, which other models need not wait for

        count = len(self.centres)
        x = flat(examples[torch.randperm(len(examples))[: count * CLUSTERED_PER_CENTRE]][0]).double()
        with warnings.catch_warnings(action="ignore"):  # a centre that loses all its points stays where it is
            self.centres = torch.from_numpy(kmeans2(x.numpy(), x[:count].numpy().copy(), minit="matrix")[0])
        self.radius = x.var(0, correction=0).sum().sqrt().clamp(min=1e-6)
        self.fit_in_span(examples)
        yield
