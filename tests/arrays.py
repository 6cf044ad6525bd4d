"""Fits seatune's models on plain arrays, to set them beside their textbook forms."""

import torch

from seatune.trainables import MLSSVR
from seatune.trainables.model import Shape


class Arrays:
    def __init__(self, x, y):
        self.x, self.y = torch.as_tensor(x, dtype=torch.float64), torch.as_tensor(y, dtype=torch.float64)

    def __len__(self):
        return len(self.x)

    def __getitem__(self, index):
        return self.x[index][None], self.y[index]


def fitted(kind, x, y, settings):
    model = kind(Shape(1, len(x[0]), len(y[0]), len(x)), kind.Settings(**settings))
    list(model.fit(Arrays(x, y)))
    return model


def fitted_mlssvr(x, y, settings):
    return fitted(MLSSVR, x, y, settings)
