"""The linear baseline: an autoregression on the window that predicts each target's change."""

import torch
from torch import Tensor, nn

from seatune.trainables.features import Features, join
from seatune.trainables.samples import Batch, Samples

MOST_SAMPLES = 100_000
MOST_INPUTS = 2000
"""The fit costs their cube, so of a wider window only the latest steps are read."""
RIDGES = torch.logspace(-12, 2, 29, dtype=torch.float64)


class Autoregression(nn.Module):
    weight: Tensor
    bias: Tensor

    def __init__(self, features: Features, outputs: tuple[int, int]) -> None:
        super().__init__()
        self._levels, self._shape = features.levels, outputs
        per_step = features.channels - features.levels
        self._steps = min(features.steps, max(MOST_INPUTS // per_step, 1))
        inputs = features.levels + self._steps * per_step
        self.register_buffer("weight", torch.zeros(inputs, outputs[0] * outputs[1], dtype=torch.float64))
        self.register_buffer("bias", torch.zeros(outputs[0] * outputs[1], dtype=torch.float64))

    def forward(self, channels: Tensor) -> Tensor:
        return torch.addmm(self.bias, self._inputs(channels), self.weight).unflatten(1, self._shape)

    def _inputs(self, channels: Tensor) -> Tensor:
        """The last levels and all changes: the same span as the window's values, far better conditioned."""
        changes = channels[-self._steps :, :, self._levels :].transpose(0, 1).flatten(1)
        return join([channels[-1, :, : self._levels], changes], dim=1)

    def rows(self, features: Features, batch: Batch) -> Tensor:
        """Each sample's inputs, and then its outputs."""
        return torch.cat([self._inputs(features(batch.past, batch.plan)), features.change(*batch).flatten(1)], dim=1)

    def fit(self, features: Features, samples: Samples) -> None:
        moments = Moments(self)
        for batch in samples.chunks(MOST_SAMPLES):
            moments.add(self.rows(features, batch))
        self.solve(moments)

    def solve(self, moments: "Moments", most_inputs: int = MOST_INPUTS) -> None:
        """Ridge regression on the levels and the latest changes. Generalised cross-validation picks each ridge."""
        inputs, count, mean = len(self.weight), float(moments.count), moments.mean
        covariance = moments.scatter / count
        deviation = covariance.diagonal()[:inputs].clamp(min=0).sqrt()
        factor = torch.where(deviation > 1e-10 * mean[:inputs].abs(), 1 / deviation, 0)[:, None]
        factor[self._levels : max(inputs - most_inputs, 0)] = 0
        spectrum, basis = torch.linalg.eigh(covariance[:inputs, :inputs] * factor * factor.t())
        spectrum = spectrum.clamp(min=0)
        projected = basis.t() @ (covariance[:inputs, inputs:] * factor)

        inverse = 1 / (spectrum + RIDGES.to(spectrum.device)[:, None])  # (ridges, inputs)
        explained = (inverse * (2 - spectrum * inverse)) @ projected.square()
        residual = (covariance.diagonal()[inputs:] - explained).clamp(min=0)
        freedom = (count - 1 - (spectrum * inverse).sum(1, keepdim=True)) / count
        chosen = torch.where(freedom > 0.05, residual / freedom.square(), torch.inf).argmin(0)
        self.weight = factor * (basis @ (projected * inverse[chosen].t()))
        self.bias = mean[inputs:] - mean[:inputs] @ self.weight


class Moments(nn.Module):
    """The mean and scatter of a regression's rows, which arrive in batches and may be forgotten."""

    count: Tensor
    mean: Tensor
    scatter: Tensor

    def __init__(self, regression: Autoregression) -> None:
        super().__init__()
        size = sum(regression.weight.shape)
        for name, shape in ("count", ()), ("mean", (size,)), ("scatter", (size, size)):
            self.register_buffer(name, regression.weight.new_zeros(shape))

    def add(self, rows: Tensor, kept: float = 1.0) -> None:
        """Earlier rows keep that share of their weight."""
        earlier, mean = self.count * kept, rows.mean(0)
        centred, shift = rows - mean, mean - self.mean
        self.count = earlier + len(rows)
        self.scatter.addmm_(centred.t(), centred, beta=kept).addr_(shift * (earlier * len(rows) / self.count), shift)
        self.mean += shift * (len(rows) / self.count)
