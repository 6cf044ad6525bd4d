"""What every model is: settings, a default search space, a fit, and a map from scaled windows to scaled outputs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self

import torch
from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, field_validator, model_validator
from torch import Tensor, nn

from seatune.errors import nearest
from seatune.trainables.scaling import Scaling


class Settings(BaseModel):
    """Hyperparameters that all models have. Each may be fixed or searched."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    window: PositiveInt | None = None
    stride: PositiveInt = 1
    base: Literal["none", "last", "linear", "kernel"] = "linear"
    changes: bool = True
    """Whether a model with a base reads each column's change beside its level."""
    guard: bool = True
    """Whether a correction to the linear baseline is dropped where validation does not clearly favour it."""
    scaling: Scaling | Literal["following"] = "standard"
    loss: Literal["squared", "distance"] = "squared"
    """What the fit minimises. The length of a sample's error is less swayed by sudden manoeuvres than its square."""
    denoise: str | None = None
    denoise_strength: PositiveFloat = 1.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.scaling == "following" and self.base == "none":
            raise ValueError("scaling: following hides the level from the model, so it needs base: last or linear")
        return self

    @field_validator("denoise")
    @classmethod
    def _known_wavelet(cls, name: str | None) -> str | None:
        if name in (None, "none"):
            return None

        import pywt

        if name not in (known := pywt.wavelist(kind="discrete")):
            raise ValueError(f"unknown wavelet {name!r}; {nearest(name, known)}")
        return name


class Shape(NamedTuple):
    window: int
    channels: int
    outputs: int
    samples: int


class Examples(Protocol):
    """Training samples, scaled."""

    @property
    def held(self) -> bool:
        """Whether they all lie ready on the device."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: Tensor | slice) -> tuple[Tensor, Tensor]:
        """Inputs (window, batch, channels) and outputs (batch, outputs)."""


@dataclass
class Held:
    """Examples that are all in memory."""

    inputs: Tensor
    outputs: Tensor
    held = True

    def __len__(self) -> int:
        return len(self.outputs)

    def __getitem__(self, index: Tensor | slice) -> tuple[Tensor, Tensor]:
        inputs = self.inputs[:, index] if isinstance(index, slice) else self.inputs.index_select(1, index)
        return inputs, self.outputs[index]


class Model(nn.Module, ABC):
    Settings: ClassVar[type[Settings]]
    space: ClassVar[Mapping[str, Any]]
    """The default search space, in the spec's syntax."""
    free_run_space: ClassVar[Mapping[str, Any]] = {}
    """Ranges that take the place of those under `metric: free_run`."""
    uses_gpu: ClassVar[bool] = False
    reads: ClassVar[torch.dtype] = torch.float64

    def __init__(self, shape: Shape, settings: Any) -> None:
        super().__init__()
        self.shape, self.settings = shape, settings

    @abstractmethod
    def forward(self, x: Tensor) -> Tensor:
        """(window, batch, channels) to (batch, outputs)."""

    @abstractmethod
    def fit(self, examples: Examples) -> Iterator[None]:
        """Pauses after each epoch, ready to predict."""

    def bytes_needed(self) -> int:
        """The least that a fit takes."""
        return sum(buffer.nbytes for buffer in self.buffers())

    @property
    def epochs(self) -> int:
        return 1

    @property
    def keeps_best_epoch(self) -> bool:
        return False


def flat(x: Tensor) -> Tensor:
    """(window, batch, channels) to a row for each sample."""
    return x.transpose(0, 1).flatten(1)
