"""What the kernel models share: a weighted sum of Gaussian bumps, and its fit by least squares."""

from abc import abstractmethod
from collections.abc import Iterator

import torch
from scipy.linalg import blas, cho_factor, cho_solve
from torch import Tensor

from seatune.trainables.model import Examples, Model, Settings, Shape, flat

CHUNK = 2048
REWEIGHTINGS, REWEIGHTED_SAMPLES = 4, 12_000
"""`loss: distance` is least squares with each sample weighted by the inverse of its error in the fit before.

All fits but the last read only some of the samples.
"""


class KernelModel(Model):
    centres: Tensor
    weight: Tensor
    bias: Tensor

    def __init__(self, shape: Shape, settings: Settings, centres: int) -> None:
        super().__init__(shape, settings)
        self.register_buffer("centres", torch.zeros(centres, shape.window * shape.channels, dtype=torch.float64))
        self.register_buffer("weight", torch.zeros(centres, shape.outputs, dtype=torch.float64))
        self.register_buffer("bias", torch.zeros(shape.outputs, dtype=torch.float64))

    @property
    @abstractmethod
    def sharpness(self) -> float | Tensor:
        """The p of exp(-p |x - z|²)."""

    @abstractmethod
    def ridges(self, y: Tensor) -> list[tuple[float, Tensor]]:
        """Parts that add up to `y`, each with the ridge of its own regression."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.bias, self.kernel(flat(x).double()), self.weight)

    def kernel(self, x: Tensor) -> Tensor:
        p = self.sharpness
        exponent = torch.addmm(-p * self.centres.square().sum(1), 2 * p * x, self.centres.t())
        # The floor keeps subnormal numbers, which are a hundred times slower, out of the factorisation.
        return exponent.sub_(p * x.square().sum(1, keepdim=True)).clamp_(-60, 0).exp_()

    def bytes_needed(self) -> int:
        return super().bytes_needed() + 2 * 8 * len(self.centres) ** 2

    def rounds(self) -> range:
        return range(1 + REWEIGHTINGS * (self.settings.loss == "distance"))

    def sample_weights(self, kernel: Tensor, y: Tensor) -> Tensor:
        """(samples, 1), for the next fit. Outputs are scaled to about 1, so the floor is a small error."""
        if self.settings.loss == "squared":
            return y.new_ones(len(y), 1)
        return 1 / (torch.addmm(self.bias, kernel, self.weight) - y).norm(dim=1, keepdim=True).clamp(min=0.02)

    def fit_in_span(self, examples: Examples, basis: Tensor | None = None) -> None:
        """Ridge regression on the bumps, or on their mixtures in `basis`, in linear time and constant memory."""
        rank = len(self.centres) if basis is None else basis.shape[1]
        for fit in self.rounds():
            every = 1 if fit == self.rounds()[-1] else -(-len(examples) // REWEIGHTED_SAMPLES)
            gram = self.bias.new_zeros((rank + len(self.bias) + 1,) * 2).numpy().T
            for x, y in pieces(examples, every):
                kernel = self.kernel(x)
                rows = torch.cat([kernel if basis is None else kernel @ basis, y, y.new_ones(len(y), 1)], dim=1)
                rows *= (every * self.sample_weights(kernel, y)).sqrt()
                gram = blas.dsyrk(1.0, rows.numpy().T, beta=1.0, c=gram, overwrite_c=True)  # the upper half only
            moments = torch.from_numpy(gram).triu()
            mean = moments[:-1, -1] / moments[-1, -1]
            moments = (moments + moments.triu(1).t())[:rank, :-1] - torch.outer(moments[:rank, -1], mean)
            coefficients = self.bias.new_zeros(rank, len(self.bias))
            for ridge, part in self.ridges(moments[:, rank:]):
                coefficients += solve(moments[:, :rank], ridge, part)
            self.weight = coefficients if basis is None else basis @ coefficients
            self.bias = mean[rank:] - mean[:rank] @ coefficients


def pieces(examples: Examples, every: int = 1) -> Iterator[tuple[Tensor, Tensor]]:
    for start in range(0, len(examples), CHUNK * every):
        x, y = examples[start : start + CHUNK * every : every]
        yield flat(x).double(), y.double()


def solve(symmetric: Tensor, ridge: float | Tensor, right: Tensor) -> Tensor:
    matrix = symmetric.clone(memory_format=torch.contiguous_format)
    diagonal = matrix.diagonal()
    floor = 1e-14 * float(diagonal.abs().sum())  # below this, rounding outweighs the ridge
    diagonal += torch.as_tensor(ridge, dtype=torch.float64).clamp(min=floor)
    # SciPy factorises in place; the transpose is the same matrix in the order that LAPACK reads.
    factor = cho_factor(matrix.numpy().T, lower=True, overwrite_a=True, check_finite=False)
    return torch.from_numpy(cho_solve(factor, right.numpy(), check_finite=False))
