"""The linear baseline: an autoregression on the window that predicts each target's change."""

import torch
from torch import Tensor, nn

from seatune.trainables.features import Features
from seatune.trainables.samples import Samples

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
        return torch.cat([channels[-1, :, : self._levels], changes], dim=1)

    def fit(self, features: Features, samples: Samples) -> None:
        """Ridge regression. Generalised cross-validation on the training samples picks each output's ridge."""
        inputs, count = len(self.weight), 0
        size = inputs + len(self.bias)
        centre, total, gram = None, self.bias.new_zeros(size), self.bias.new_zeros(size, size)
        for past, plan, truth in samples.chunks(MOST_SAMPLES):
            change = features.change(past, plan, truth)
            rows = torch.cat([self._inputs(features(past, plan)), change.flatten(1)], dim=1)
            centre = rows.mean(0) if centre is None else centre  # near enough to the mean to keep the digits
            rows -= centre
            count += len(rows)
            total += rows.sum(0)
            gram.addmm_(rows.t(), rows)
        assert centre is not None
        shift = total / count
        mean, covariance = centre + shift, gram / count - torch.outer(shift, shift)

        deviation = covariance.diagonal()[:inputs].clamp(min=0).sqrt()
        factor = torch.where(deviation > 1e-10 * mean[:inputs].abs(), 1 / deviation, 0)[:, None]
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
