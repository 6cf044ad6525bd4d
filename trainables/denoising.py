"""Wavelet denoising within each window, so that nothing after the origin reaches an input."""

import math

import numpy as np
import pywt
import torch
from torch import Tensor, nn

NORMAL_MEDIAN = 0.6745
"""Of the absolute value of a standard normal variable."""


class Denoiser(nn.Module):
    """Soft thresholding of a window's detail coefficients, each channel at a multiple of its own noise.

    For a fixed window both transforms are matrices, so it runs on any device and exports to ONNX.
    """

    analysis: Tensor
    synthesis: Tensor
    noise: Tensor

    def __init__(self, wavelet: str, strength: float, steps: int, channels: int) -> None:
        super().__init__()
        depth = max(pywt.dwt_max_level(steps, wavelet), 1)
        bands, smooth = list[np.ndarray](), np.eye(steps)
        for _ in range(depth):
            smooth, detail = pywt.dwt(smooth, wavelet, axis=0)
            bands.insert(0, detail)
        ends = np.cumsum([len(smooth), *map(len, bands)])
        synthesis = pywt.waverec(np.split(np.eye(ends[-1]), ends[:-1]), wavelet, axis=0)[:steps, len(smooth) :]
        self.register_buffer("analysis", torch.from_numpy(np.concatenate(bands)), persistent=False)
        self.register_buffer("synthesis", torch.from_numpy(synthesis.copy()), persistent=False)
        self.register_buffer("noise", torch.zeros(channels, dtype=torch.float64))
        self._finest, self._multiple = len(bands[-1]), strength * math.sqrt(2 * math.log(steps))

    def fit(self, windows: Tensor) -> None:
        """The finest details of training windows are taken to be noise."""
        finest = self.analysis[-self._finest :] @ windows.flatten(1)
        self.noise = finest.view(-1, windows.shape[2]).abs().median(0).values / NORMAL_MEDIAN

    def forward(self, x: Tensor) -> Tensor:
        details, limit = (self.analysis @ x.flatten(1)).unflatten(1, x.shape[1:]), self._multiple * self.noise
        return x - (self.synthesis @ details.clamp(-limit, limit).flatten(1)).view_as(x)
