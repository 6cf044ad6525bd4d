"""The two things a trial can be: a call of the user's function, or the training of a built-in model."""

import inspect
import random
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from seatune.errors import InputError
from seatune.references import borrowed
from seatune.searchers.search import Suggestion

if TYPE_CHECKING:
    from seatune.trainables.training import Trainer


class Attempt(Protocol):
    """One trial under way."""

    epochs: int | None
    """How many losses it will give, if that is known."""

    def losses(self) -> Generator[Any, None, None]: ...

    def files(self) -> dict[str, bytes]:
        """What to keep if this is the best trial."""

    def close(self) -> None: ...


class TrialContext:
    """An objective's optional second argument."""

    def __init__(self, number: int, search_seed: int) -> None:
        self.number, self._search_seed = number, search_seed

    @cached_property
    def seed(self) -> int:
        """Fixed by the search's seed and the trial's number."""
        return random.Random(f"{self._search_seed}/{self.number}").getrandbits(31)

    @cached_property
    def checkpoint_dir(self) -> Path:
        """An empty folder. The best trial's is kept in the run."""
        return Path(tempfile.mkdtemp(prefix="seatune-trial-"))


class FunctionAttempt:
    def __init__(self, function: Callable[..., Any], takes_trial: bool, seed: int, suggestion: Suggestion) -> None:
        self.epochs: int | None = None
        self._trial = TrialContext(suggestion.number, seed)
        self._function, self._arguments = function, (dict(suggestion.params), self._trial)[: 1 + takes_trial]

    def losses(self) -> Generator[Any, None, None]:
        outcome = self._function(*self._arguments)
        if isinstance(outcome, Iterator):
            yield from outcome
        else:
            self.epochs = 1
            yield outcome

    def files(self) -> dict[str, bytes]:
        folder = vars(self._trial).get("checkpoint_dir")
        paths = [path for path in folder.rglob("*") if path.is_file()] if folder else []
        return {str(path.relative_to(folder)): path.read_bytes() for path in paths}

    def close(self) -> None:
        if folder := vars(self._trial).get("checkpoint_dir"):
            shutil.rmtree(folder, ignore_errors=True)


class ModelAttempt:
    def __init__(self, trainer: "Trainer", fixed: dict[str, Any], suggestion: Suggestion) -> None:
        self.epochs: int | None = None
        self._trainer, self._params = trainer, suggestion.params | fixed

    def losses(self) -> Generator[Any, None, None]:
        self._training = self._trainer.start(self._params)
        self.epochs = self._training.epochs
        yield from self._training.losses()

    def files(self) -> dict[str, bytes]:
        from seatune.trainables.forecaster import MODEL_FILE

        return {MODEL_FILE: self._training.result().to_bytes()}

    def close(self) -> None:
        pass


def takes_trial(function: Callable[..., Any]) -> bool:
    """A second parameter with a default and another name is the function's own business."""
    signature = inspect.signature(function)
    second = list(signature.parameters.values())[1:2]
    wanted = any(
        p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) and (p.name == "trial" or p.default is p.empty)
        for p in second
    )
    try:
        signature.bind(*[None] * (1 + wanted))
    except TypeError:
        raise InputError(f"objective: the function must take (params) or (params, trial), not {signature}") from None
    return wanted


def check_objective(objective: str | Callable[..., Any]) -> None:
    """Finds in this process what would otherwise fail in every worker."""
    with borrowed(objective, "objective") as function:
        takes_trial(function)
