"""What every model is: settings, a default search space, a fit, and a map from scaled windows to scaled outputs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from pydantic import BaseModel, ConfigDict, PositiveInt
from torch import Tensor, nn

from seatune.trainables.features import Scaling


class Settings(BaseModel):
    """Hyperparameters that all models have. Each may be fixed or searched."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    window: PositiveInt | None = None
    base: Literal["none", "last", "linear"] = "linear"
    scaling: Scaling = "standard"


class Shape(NamedTuple):
    window: int
    channels: int
    outputs: int
    samples: int


class Examples(Protocol):
    """Training samples, scaled."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: Tensor | slice) -> tuple[Tensor, Tensor]:
        """Inputs (window, batch, channels) and outputs (batch, outputs)."""


class Model(nn.Module, ABC):
    Settings: ClassVar[type[Settings]]
    space: ClassVar[Mapping[str, Any]]
    """The default search space, in the spec's syntax."""
    uses_gpu: ClassVar[bool] = False

    def __init__(self, shape: Shape, settings: Any) -> None:
        super().__init__()
        self.shape, self.settings = shape, settings

    @abstractmethod
    def forward(self, x: Tensor) -> Tensor:
        """(window, batch, channels) to (batch, outputs)."""

    @abstractmethod
    def fit(self, examples: Examples) -> Iterator[None]:
        """Pauses after each epoch, ready to predict."""

    @property
    def epochs(self) -> int:
        return 1

    @property
    def keeps_best_epoch(self) -> bool:
        return False
