"""Feeds a running search to the terminal, TensorBoard and the output log."""

import time
from collections.abc import Iterable

from seatune.dashboards.board import Board
from seatune.dashboards.progress import Standing, TerminalProgress
from seatune.platform.coordinator import Coordinator
from seatune.platform.folder import RunFolder
from seatune.platform.history import Trial


class Monitor:
    def __init__(self, coordinator: Coordinator, folder: RunFolder, progress: TerminalProgress) -> None:
        self._coordinator, self._folder, self._progress = coordinator, folder, progress
        self._board = Board(folder.tensorboard, coordinator.search.space.names)
        self._best: Trial | None = None
        self._noted: set[str] = set()
        self._began: float | None = None
        self._earlier = len(coordinator.history.trials)
        self._draw(coordinator.history.trials.values())

    def show(self, finished: list[Trial], deadline: float | None, workers: int) -> None:
        self._draw(finished)
        for trial in finished:
            if trial.error:
                self._progress.failure(f"trial {trial.trial}", trial.error)
        history, best = self._coordinator.history, self._best
        done, total, counts = len(history.trials), self._coordinator.total, history.counts
        left, loss = self._seconds_left(deadline), best.loss if best else None
        self._progress.update(Standing(done, total, left, "trials", counts["pruned"], counts["failed"], loss))

    def note(self, text: str) -> None:
        """Each once."""
        if text not in self._noted:
            self._noted.add(text)
            self._progress.note(text)

    def log(self, text: str) -> None:
        if text:
            with self._folder.output.open("a", encoding="utf-8", errors="backslashreplace") as file:
                file.write(text)

    def close(self) -> None:
        self._board.close()

    def _draw(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            best = self._best = self._coordinator.history.better(self._best, trial)
            self._board.add(
                trial.trial,
                trial.params,
                trial.status,
                trial.curve,
                trial.seconds,
                trial.time,
                best.loss if best else None,
            )
        self._board.flush()

    def _seconds_left(self, deadline: float | None) -> float | None:
        now, finished = time.monotonic(), len(self._coordinator.history.trials)
        self._began = self._began or now
        estimates = [max(deadline - now, 0)] if deadline else []
        if finished > self._earlier:
            estimates.append((now - self._began) / (finished - self._earlier) * (self._coordinator.total - finished))
        return min(estimates, default=None)
