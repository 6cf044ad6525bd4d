"""What the driver and a worker say to each other."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from seatune.platform.checkpoints import Checkpoint
from seatune.searchers.search import Suggestion


class Order(NamedTuple):
    pack: list[Suggestion]
    cutoffs: Mapping[int, float]
    """For an epoch, the loss above which a trial stops."""
    final_epochs: Collection[int]
    """The epochs after which trials have ended by themselves."""
    best: float
    """Only a trial at least this good sends its files. Like the cutoffs, it is negated when maximising."""
    checkpoints: Mapping[int, Checkpoint] = {}
    """Of the pack's trials that were begun before."""


class Result(NamedTuple):
    trial: int
    status: str
    curve: list[float | None]
    seconds: float
    error: str | None = None
    files: Mapping[str, bytes] = {}
    out_of_memory: bool = False
    """On a GPU."""


@dataclass
class Report:
    worker: str
    results: list[Result] = field(default_factory=list)
    running: tuple[int, list[float | None]] | None = None
    """The trial that is part-way through, and its curve so far."""
    checkpoint: Checkpoint | None = None
    """Of that trial, now and then."""
    output: str = ""
    handle: Any = None
    node: str | None = None
    """The worker's actor and where it runs, in its first report."""
    error: str | None = None
    """Why it could not load the job, in its second."""
    out_of_memory: bool = False
