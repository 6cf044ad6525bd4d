"""What a trial is to its runner, and the trial that calls the user's function."""

import inspect
import random
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from seatune.errors import InputError
from seatune.platform.checkpoints import Checkpoint
from seatune.platform.folder import write_files
from seatune.references import borrowed
from seatune.searchers.search import Suggestion


class Attempt(Protocol):
    """One trial under way."""

    epochs: int | None
    """How many losses it will give, if that is known."""

    @property
    def continues(self) -> bool:
        """Whether its losses follow those of the checkpoint that it was given. Known once it has given one."""

    def losses(self) -> Generator[Any, None, None]: ...

    def files(self) -> dict[str, bytes]:
        """What to keep if this is the best trial."""

    def state(self) -> dict[str, bytes] | None:
        """Between epochs, the files of a checkpoint; None if it could not go on from one."""

    def close(self) -> None: ...


class TrialContext:
    """An objective's optional second argument."""

    def __init__(self, number: int, search_seed: int, earlier: Checkpoint | None) -> None:
        self.number, self._search_seed, self._earlier = number, search_seed, earlier
        self.restorable = False

    @cached_property
    def seed(self) -> int:
        """Fixed by the search's seed and the trial's number."""
        return random.Random(f"{self._search_seed}/{self.number}").getrandbits(31)

    @cached_property
    def checkpoint_dir(self) -> Path:
        """An empty folder. The best trial's is kept in the run."""
        return Path(tempfile.mkdtemp(prefix="seatune-trial-"))

    def restore(self) -> int:
        """Asks for checkpoints, and returns the number of losses that this trial has already yielded.

        If that is not 0, `checkpoint_dir` is now as it was at the last of them.
        """
        self.restorable = True
        if self._earlier is None:
            return 0
        write_files(self.checkpoint_dir, self._earlier.files)
        return len(self._earlier.curve)


class FunctionAttempt:
    def __init__(
        self,
        function: Callable[..., Any],
        takes_trial: bool,
        seed: int,
        suggestion: Suggestion,
        earlier: Checkpoint | None,
    ) -> None:
        self.epochs: int | None = None
        self._trial = TrialContext(suggestion.number, seed, earlier)
        self._function, self._arguments = function, (dict(suggestion.params), self._trial)[: 1 + takes_trial]

    @property
    def continues(self) -> bool:
        return self._trial.restorable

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

    def state(self) -> dict[str, bytes] | None:
        return self.files() if self._trial.restorable else None

    def close(self) -> None:
        if folder := vars(self._trial).get("checkpoint_dir"):
            shutil.rmtree(folder, ignore_errors=True)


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


def check_objective(objective: str | Callable[..., Any], here: bool) -> None:
    """Finds in this process what would otherwise fail in every worker. A cluster may have libraries that we lack."""
    try:
        with borrowed(objective, "objective") as function:
            takes_trial(function)
    except InputError as error:
        if here or not isinstance(error.__cause__, ModuleNotFoundError):
            raise
