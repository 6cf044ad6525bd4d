"""The models by name. An entry here enrols one in the spec and in the contract tests."""

from collections.abc import Mapping
from typing import Any

from seatune.errors import InputError, nearest
from seatune.references import borrowed, described
from seatune.trainables.bitca import BITCA, TCNAM, BiTCN
from seatune.trainables.lstm import LSTM
from seatune.trainables.mlp import MLP
from seatune.trainables.model import Model
from seatune.trainables.own_module import adopt
from seatune.trainables.rbf import RBF
from seatune.trainables.svr import LSSVR, MLSSVR, SVR
from seatune.trainables.tcn import TCN
from seatune.trainables.transformer import Transformer

MODELS: dict[str, type[Model]] = {
    "bitca": BITCA,
    "bitcn": BiTCN,
    "tcn_am": TCNAM,
    "tcn": TCN,
    "lstm": LSTM,
    "transformer": Transformer,
    "mlp": MLP,
    "rbf": RBF,
    "mlssvr": MLSSVR,
    "lssvr": LSSVR,
    "svr": SVR,
}
_passed: dict[str, Any] = {}
"""Classes that were passed from Python, under the name that a saved model has for them."""


def find_model(name: Any) -> type[Model]:
    """By its short name, as `file.py:Class`, or from an `nn.Module` class itself."""
    if not isinstance(name, str):
        _passed[described(name)] = name
    elif name in MODELS:
        return MODELS[name]
    elif ":" not in name:
        raise InputError(f"unknown model {name!r}; {nearest(name, MODELS)}")
    with borrowed(passed_or_named(name), "model") as module:
        return adopt(module)


def passed_or_named(name: Any) -> Any:
    """The class itself, if it was passed in this process: workers know it by no name."""
    return _passed.get(name, name)


def check_settings(model: type[Model], settings: Mapping[str, Any]) -> None:
    if unknown := settings.keys() - (names := setting_names(model)):
        raise InputError(f"model: unknown key {min(unknown)!r}; {nearest(min(unknown), names)}")
    # A user's module may have arguments without a default, which only a trial supplies.
    if all(name in settings for name, field in model.Settings.model_fields.items() if field.is_required()):
        model.Settings.model_validate(settings)


def setting_names(model: type[Model]) -> set[str]:
    return {field.alias or name for name, field in model.Settings.model_fields.items()}
