"""Live progress on standard error: a bar in a terminal, plain lines anywhere else."""

import time
from types import TracebackType
from typing import NamedTuple, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

from seatune.dashboards.text import duration, number, printable

LINE_SECONDS = 5.0
FAILURES_SHOWN = 3


class Standing(NamedTuple):
    finished: int
    total: int
    seconds_left: float | None
    unit: str = "trials"
    pruned: int = 0
    failed: int = 0
    best: float | None = None

    def __str__(self) -> str:
        parts = [
            f"{self.finished}/{self.total} {self.unit}" if self.total else f"{self.finished} {self.unit}",
            f"best {number(self.best)}" * (self.best is not None),
            f"{self.pruned} pruned" * bool(self.pruned),
            f"{self.failed} failed" * bool(self.failed),
            f"about {duration(self.seconds_left)} left" if self.seconds_left else "",
        ]
        return ", ".join(filter(None, parts))


class TerminalProgress:
    def __init__(self, shown: bool = True) -> None:
        self._console = Console(
            stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False, soft_wrap=True
        )
        self._bar = Progress(
            SpinnerColumn(),
            BarColumn(20),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=4,
        )
        self._task = self._bar.add_task("starting workers", total=None)
        self._printed = (0, -LINE_SECONDS)
        self._failures: set[str] = set()

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def note(self, text: str) -> None:
        self._console.print(printable(text))

    def failure(self, what: str, reason: str) -> None:
        """Shows the first few different reasons at once, so that a doomed search can be stopped."""
        if reason not in self._failures and len(self._failures) < FAILURES_SHOWN:
            self._failures.add(reason)
            self.note(f"{what} failed: {reason}")

    def update(self, standing: Standing) -> None:
        if self._console.is_terminal:
            self._bar.update(
                self._task, completed=standing.finished, total=standing.total or None, description=str(standing)
            )
            return
        count, when = self._printed
        due = time.monotonic() - when >= LINE_SECONDS or standing.finished == standing.total
        if due and standing.finished != count:
            self._printed = standing.finished, time.monotonic()
            self.note(str(standing))
