"""A stream at work: samples in, forecasts out, lessons to the learner, and a checkpoint after every stage."""

import time
from typing import Any

import ray

from seatune.dashboards.progress import Standing, TerminalProgress
from seatune.errors import SearchFailed
from seatune.platform.feeds import Feed
from seatune.platform.folder import RunFolder, replacing, write_json
from seatune.platform.intake import Intake
from seatune.platform.stream_input import Live, Replayed
from seatune.platform.stream_records import Records
from seatune.platform.stream_run import PROGRESS
from seatune.platform.stream_setup import Setup
from seatune.platform.stream_state import STATE_FILE, online_state, read_state, restore, restore_online, saved, to_bytes
from seatune.references import describe
from seatune.trainables.forecaster import MODEL_FILE, Forecaster
from seatune.trainables.learner import Lesson
from seatune.trainables.online import Rows
from seatune.trainables.samples import Batch

FAILURES_IN_A_ROW = 3


class StreamLoop:
    SAVED = ("position", "stages")

    def __init__(self, folder: RunFolder, setup: Setup, timed: bool, dated: bool, start: Forecaster | None) -> None:
        self._folder, self.setup, self.online = folder, setup, setup.online(start)
        self._intake = Intake(setup.task, setup.step, self.online.forecaster.cut.span, timed)
        self.records = Records(folder, self.online, setup.step, dated)
        self.position, self.interrupted = 0, False
        self.stages = {"trained": 0, "swapped": 0, "skipped": 0, "failed": 0, "longest": 0.0}
        self._lessons: list[Lesson] = []
        """The one in training, and the latest that waits for it."""
        self._training: Any = None
        self._changed, self._failures = False, 0

    def state(self) -> bytes:
        state = {name: saved(part) for name, part in self._parts().items()}
        lessons = [[lesson.stage, *lesson.samples] for lesson in self._lessons]
        return to_bytes(state | {"online": online_state(self.online), "lessons": lessons})

    def restore(self) -> None:
        state = read_state(self._folder.path / STATE_FILE)
        for name, part in self._parts().items():
            restore(part, state[name])
        restore_online(self.online, state["online"])
        self._lessons = [Lesson(stage, Batch(*samples), {}, False) for stage, *samples in state["lessons"]]

    def run(self, source: Live | Replayed, feed: Feed, learner: Any, display: TerminalProgress) -> None:
        """Unless the source is paced, its feed waits for each training."""
        self._learner, self._display, self._paced, idle_since = learner, display, source.paced, time.monotonic()
        self._attend(wait=not self._paced)
        while not self.interrupted:
            closed = source.has_ended(time.monotonic() - idle_since)
            portion = feed.read(
                self.position, self.online.settings.segment - self.online.seen % self.online.settings.segment
            )
            moved, self.position = portion.position != self.position, portion.position
            self._attend(wait=False)
            self._forecast(self._intake.take(portion.rows))
            if self._changed:
                self.checkpoint()
                display.update(Standing(self._intake.counts["samples"], source.total, None, "samples"))
            if portion.ended or (closed and not moved):
                self._attend(wait=True)
                break
            idle_since = time.monotonic() if moved else idle_since

    def checkpoint(self, finished: bool = False) -> None:
        self.records.commit()
        with replacing(self._folder.path / STATE_FILE) as file:
            file.write(self.state())
        self._changed, latest = False, self.online.unsettled()
        if finished:
            self.records.publish(latest)
            with replacing(self._folder.path / MODEL_FILE) as file:
                file.write(self.online.forecaster.to_bytes())
        progress = {"samples": self._intake.counts, "stages": self.stages, **self.records.facts(latest)}
        write_json(self._folder.path / PROGRESS, progress | {"finished": finished and not self.interrupted})

    def _parts(self) -> dict[str, Any]:
        tallies = {"whole": self.records.whole, "of_stage": self.records.of_stage}
        return {"loop": self, "intake": self._intake, "records": self.records, **tallies}

    def _forecast(self, rows: Rows) -> None:
        while len(rows.times):
            room, began = self.online.room, time.perf_counter()
            forecasts = self.online.forecast(rows.part(slice(room)))
            self.records.emit(forecasts)
            if self._paced and len(forecasts.origins) == 1:
                self.records.note_latency(time.perf_counter() - began)
            rows, (settled, lesson) = rows.part(slice(room, None)), self.online.digest()
            if settled:
                self.records.settle(settled)
            if not self.online.seen % self.online.settings.segment:
                self.records.end_stage()
                self._changed = True
            if lesson:
                self.stages["skipped"] += len(self._lessons[1:])
                self._lessons[1:] = [lesson]
                self._attend(wait=not self._paced)

    def _attend(self, wait: bool) -> None:
        """Swaps in the model that is ready, and starts the next lesson."""
        while self._lessons:
            self._training = self._training or self._learner.learn.remote(self.online.updated(self._lessons[0]))
            if not ray.wait([self._training], timeout=0.1 * wait)[0]:
                if wait and not (self.interrupted and self._paced):
                    continue
                return
            training, self._training, self._changed = self._training, None, True
            stage = self._lessons.pop(0).stage
            try:
                outcome = ray.get(training)
            except ray.exceptions.RayError as error:
                self._fail(stage, error)
                continue
            self.online.adopt(outcome)
            self.records.trained(stage, outcome.facts)
            self._failures, self.stages["trained"] = 0, self.stages["trained"] + 1
            self.stages["swapped"] += outcome.facts["swapped"]
            self.stages["longest"] = max(self.stages["longest"], outcome.facts["seconds"])

    def _fail(self, stage: int, error: Exception) -> None:
        """A live stream goes on with the model that it has. A replay has no reason to."""
        self.stages["failed"], self._failures = self.stages["failed"] + 1, self._failures + 1
        with self._folder.output.open("a", encoding="utf-8") as log:
            log.write(f"stage {stage} failed\n{error}\n")
        reason = describe(getattr(error, "cause", None) or error)
        self._display.failure(f"stage {stage}", reason)
        if self._failures >= FAILURES_IN_A_ROW and not self._paced:
            raise SearchFailed(f"{self._failures} stages in a row failed to train: {reason}; see {self._folder.output}")
