"""The models by name. An entry here enrols one in the spec and in the contract tests."""

from seatune.errors import InputError, nearest
from seatune.trainables.bitca import BITCA
from seatune.trainables.mlssvr import MLSSVR
from seatune.trainables.model import Model
from seatune.trainables.tcn import TCN

MODELS: dict[str, type[Model]] = {"bitca": BITCA, "tcn": TCN, "mlssvr": MLSSVR}


def find_model(name: str) -> type[Model]:
    if name not in MODELS:
        raise InputError(f"unknown model {name!r}; {nearest(name, MODELS)}")
    return MODELS[name]
