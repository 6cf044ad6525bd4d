"""Feeds a running search to the terminal, TensorBoard and the output log."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from seatune.dashboards import board
from seatune.dashboards.progress import Standing, TerminalProgress
from seatune.platform.coordinator import Coordinator
from seatune.platform.folder import RunFolder
from seatune.platform.history import Trial

PICTURE_SECONDS = 120
"""Between pictures of a new best model's predictions, while the search goes on."""


class Monitor:
    def __init__(
        self,
        coordinator: Coordinator,
        folder: RunFolder,
        progress: TerminalProgress,
        paint: Callable[[], bytes | None] | None,
    ) -> None:
        """`paint` draws the best model's predictions."""
        self._coordinator, self._folder, self._progress, self._paint = coordinator, folder, progress, paint
        self._board = board.Board(folder.tensorboard, coordinator.search.space.names)
        self._best: Trial | None = None
        self._noted: set[str] = set()
        self._began: float | None = None
        self._earlier, self._drawn = len(coordinator.history.trials), 0
        self._recent: deque[Trial] = deque(maxlen=coordinator.settings.population)
        self._paces = deque([(0.0, 0)], maxlen=10)
        self._busy, self._looked, self._use = 0.0, time.monotonic(), np.zeros(2)
        self._painter = ThreadPoolExecutor(1)
        self._painted: tuple[float, Trial | None] = time.monotonic(), None
        self._draw(coordinator.history.trials.values())

    def show(self, finished: list[Trial], deadline: float | None, busy: float) -> None:
        """`busy` is the share of the workers that have a trial now."""
        now = time.monotonic()
        self._use += (now - self._looked) * np.array([self._busy, 1])
        self._busy, self._looked = busy, now
        self._draw(finished)
        for trial in finished:
            if trial.error:
                self._progress.failure(f"trial {trial.trial}", trial.error)
        history, best = self._coordinator.history, self._best
        done, total, counts = len(history.trials), self._coordinator.total, history.counts
        left, loss = self._seconds_left(deadline), best.loss if best else None
        self._progress.update(Standing(done, total, left, "trials", counts["pruned"], counts["failed"], loss))
        if now - self._painted[0] > PICTURE_SECONDS:
            self.picture()

    def running(self, trial: int, curve: Sequence[float | None]) -> None:
        self._board.extend(trial, curve)

    def picture(self) -> None:
        """In a thread, so that no worker waits for it."""
        if self._paint and self._best is not self._painted[1]:
            self._painted, drawn = (time.monotonic(), self._best), self._drawn
            self._painter.submit(self._paint).add_done_callback(lambda png: self._hang(png, drawn))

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
        self._painter.shutdown()
        self._board.close()

    def _hang(self, png: "Future[bytes | None]", finished: int) -> None:
        if error := png.exception():  # such as a model that a better one replaced meanwhile
            logging.getLogger("seatune").info("no picture for TensorBoard: %s", error)
        elif content := png.result():
            self._board.picture(finished, content)

    def _draw(self, trials: Iterable[Trial]) -> None:
        history = self._coordinator.history
        for trial in trials:
            best = self._best = history.better(self._best, trial)
            self._drawn += 1
            self._recent.append(trial)
            values = {
                board.BEST: best.loss if best else None,
                board.LOSS: trial.loss if trial.status == "complete" else None,
            }
            due = self._drawn > 1.02 * self._paces[-1][1]  # at first for each trial, and then less and less often
            self._board.measure(trial.time, self._drawn, values | (self._pace(trial) if due else {}))
            self._board.add(trial.trial, trial.params, trial.status, trial.curve, trial.seconds, trial.time)
        self._board.flush()

    def _pace(self, trial: Trial) -> dict[str, float | None]:
        """The spread is that of the latest population's worth of trials: 1 if they were uniform, 0 if all alike."""
        space, elapsed = self._coordinator.search.space, self._coordinator.history.elapsed[trial.trial]
        points = [space.point(space.codes_at(np.zeros(len(space)), one.params)) for one in list(self._recent)[-50:]]
        (since, then), (busy, watched) = self._paces[0], self._use
        self._paces.append((elapsed, self._drawn))
        self._use = np.zeros(2)
        return {
            board.SPREAD: float(np.std(points, axis=0).mean() * 3**0.5) if len(points) > 1 and len(space) else None,
            board.RATE: (self._drawn - then) / (elapsed - since) if elapsed > since + 0.01 else None,
            board.USE: busy / watched if watched else None,
        }

    def _seconds_left(self, deadline: float | None) -> float | None:
        now, finished = time.monotonic(), len(self._coordinator.history.trials)
        self._began = self._began or now
        estimates = [max(deadline - now, 0)] if deadline else []
        if finished > self._earlier:
            estimates.append((now - self._began) / (finished - self._earlier) * (self._coordinator.total - finished))
        return min(estimates, default=None)
