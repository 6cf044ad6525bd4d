"""Makes a user's own `nn.Module` a network like the built-in ones."""

import inspect
from typing import Any, ClassVar

import torch
from pydantic import ConfigDict, create_model
from torch import Tensor, nn

from seatune.errors import InputError
from seatune.references import describe
from seatune.trainables.model import Shape
from seatune.trainables.network import Network, NetworkSettings

SIZES = ("window", "channels", "outputs")
SIMPLE_TYPES = (int, float, bool, str)


class OwnModule(Network):
    """The module maps (batch, window, channels) to (batch, outputs)."""

    module_class: ClassVar[type[nn.Module]]
    keywords: ClassVar[list[str]]

    def __init__(self, shape: Shape, settings: NetworkSettings) -> None:
        super().__init__(shape, settings)
        values = dict(settings) | {size: getattr(shape, size) for size in SIZES}
        try:
            self.module = self.module_class(**{name: values[name] for name in self.keywords})
        except Exception as error:
            raise InputError(f"model: {self.module_class.__name__} cannot be built: {describe(error)}") from error
        self._probe(0)  # gives lazy layers their sizes, and refuses a wrong shape before any training

    def forward(self, x: Tensor) -> Tensor:
        return self.module(x.float().transpose(0, 1).contiguous())

    def start_as_base(self) -> None:
        """Which layer is its last is the module's own business."""

    def fingerprint(self) -> list[float]:
        """Tells whether the class still computes what it did when it was trained."""
        return self._probe(1).flatten().tolist()

    @torch.no_grad()
    def _probe(self, seed: int) -> Tensor:
        name, wanted = self.module_class.__name__, (3, self.shape.outputs)
        if (first := next(self.parameters(), None)) is None:
            raise InputError(f"model: {name} has no parameters to train")
        x = torch.randn(self.shape.window, 3, self.shape.channels, generator=torch.Generator().manual_seed(seed))
        given = f"(batch 3, window {self.shape.window}, channels {self.shape.channels})"
        try:
            y = self.eval()(x.to(first.device))
        except Exception as error:
            raise InputError(f"model: {name} fails on an input of {given}: {describe(error)}") from error
        if (got := tuple(y.shape) if isinstance(y, Tensor) else type(y).__name__) != wanted:
            raise InputError(f"model: {name} must map {given} to (batch 3, outputs {wanted[1]}); it gave {got}")
        return y


def adopt(module: Any) -> type[OwnModule]:
    """Its constructor's keywords, but for `SIZES`, become hyperparameters."""
    if not (isinstance(module, type) and issubclass(module, nn.Module)):
        raise InputError(f"model: {getattr(module, '__name__', module)} must be a subclass of torch.nn.Module")
    named = [
        p for p in inspect.signature(module).parameters.values() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    ]
    fields: dict[str, Any] = {
        p.name: (p.annotation if p.annotation in SIMPLE_TYPES else Any, ... if p.default is p.empty else p.default)
        for p in named
        if p.name not in SIZES
    }
    if taken := [name for name in fields if name in NetworkSettings.model_fields and name != "dropout"]:
        raise InputError(
            f"model: {taken[0]!r} is one of seatune's own settings; rename that argument of {module.__name__}"
        )

    class Base(NetworkSettings):
        model_config = ConfigDict(protected_namespaces=())

    members = {
        "Settings": create_model("Settings", __base__=Base, **fields),
        "space": getattr(module, "space", {"learning_rate": {"float": [3e-4, 1e-2], "log": True}}),
        "module_class": module,
        "keywords": [p.name for p in named],
    }
    return type(module.__name__, (OwnModule,), members)
