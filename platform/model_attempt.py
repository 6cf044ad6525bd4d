"""The trial that trains a model."""

from collections.abc import Generator
from typing import Any

import torch

from seatune.platform.checkpoints import Checkpoint
from seatune.platform.stream_state import STATE_FILE, from_bytes, to_bytes
from seatune.searchers.search import Suggestion
from seatune.trainables.forecaster import MODEL_FILE
from seatune.trainables.training import Trainer


class ModelAttempt:
    continues = True

    def __init__(
        self, trainer: Trainer, fixed: dict[str, Any], suggestion: Suggestion, earlier: Checkpoint | None
    ) -> None:
        self._training = trainer.start(suggestion.params | fixed)
        self.epochs: int | None = self._training.epochs
        if earlier:
            self._training.restore(from_bytes(earlier.files[STATE_FILE]))

    def losses(self) -> Generator[Any, None, None]:
        yield from self._training.losses()

    def files(self) -> dict[str, bytes]:
        return {MODEL_FILE: self._training.result().to_bytes()}

    def state(self) -> dict[str, bytes] | None:
        return None if self._training.finished else {STATE_FILE: to_bytes(self._training.state())}

    def close(self) -> None:
        del self._training
        torch.cuda.empty_cache()  # the GPU's other workers cannot use what this one has cached
