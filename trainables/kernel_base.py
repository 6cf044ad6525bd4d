"""`base: kernel`: a smooth kernel regression of each change, which leaves a network only the rest to learn.

Between the few manoeuvres that it was trained on, a network alone is free to do anything, and a free run adds that up.
"""

import torch
from torch import Tensor

from seatune.trainables.model import Held, Shape, flat
from seatune.trainables.svr import LSSVR

CENTRES, GAMMA, SHARPNESS = 500, 100, 0.25
"""The last is p times the number of inputs, so that the kernel is as smooth whatever the window."""


class KernelBase(LSSVR):
    left: Tensor
    """The size of what it leaves of each output."""

    def __init__(self, steps: int, channels: int, outputs: int) -> None:
        settings = LSSVR.Settings(gamma=GAMMA, p=SHARPNESS / (steps * channels), centres=CENTRES)
        super().__init__(Shape(steps, channels, outputs, CENTRES), settings)
        self.register_buffer("left", torch.ones_like(self.bias))

    def learn(self, x: Tensor, y: Tensor) -> None:
        device = x.device
        x, y = x.cpu(), y.cpu()
        self.cpu().centres = flat(x[:, torch.linspace(0, len(y) - 1, CENTRES).long()])
        self.fit_in_span(Held(x, y), self.whitening())
        self.left = (y - self(x)).square().mean(0).sqrt().clamp(min=1e-6)
        self.to(device)
