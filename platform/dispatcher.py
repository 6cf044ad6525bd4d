"""Answers each worker's report with its next pack, and deals with workers that fail."""

import time
from collections.abc import Callable
from typing import Any

import ray

from seatune.errors import SearchFailed
from seatune.platform.coordinator import Coordinator
from seatune.platform.crew import Crew, Seat
from seatune.platform.history import OUT_OF_TIME, Trial
from seatune.platform.messages import Report
from seatune.platform.monitor import Monitor

FAILED_STARTS_ALLOWED = 2
"""For each worker that fits."""


class Dispatcher:
    def __init__(self, coordinator: Coordinator, monitor: Monitor, crew: Crew, load: Callable[[Any], None]) -> None:
        """`load` sends the job to a new worker's actor."""
        self._coordinator, self._monitor, self._crew, self._load = coordinator, monitor, crew, load
        self.stopped: str | None = None
        self.error: Exception | None = None
        self._failed_starts = 0
        self._deadline: float | None = None

    def open_worker(self, name: str) -> dict[str, float] | None:
        request = self._crew.open(name, self._coordinator.total - len(self._coordinator.history.trials))
        return request._asdict() if request else None

    def guarded(self, act: Callable[..., None], *arguments: Any) -> None:
        """Tune would blame a worker for the driver's error, and carry on. After one, nothing more is recorded."""
        if self.error is None:
            try:
                act(*arguments)
            except Exception as error:
                self.error = error

    def answer(self, name: str, report: Report) -> None:
        """An actor takes calls in order, so what is sent here arrives before Tune asks for the next step."""
        crew, coordinator = self._crew, self._coordinator
        if (seat := crew.seats.get(name)) is None:  # dismissed, or given up and then restarted by Tune
            if report.handle is not None:
                ray.kill(report.handle)
            return
        self._monitor.log(report.output)
        if report.handle is not None:
            seat.actor, seat.node = report.handle, report.node
            self._load(seat.actor)
            return
        if report.error:
            self._cannot_load(name, report)
        if seat.broken or name not in crew.seats:
            return
        if not seat.ready:
            seat.ready, self._failed_starts = True, 0
            if self._deadline is None and coordinator.settings.time_limit:
                self._deadline = time.monotonic() + coordinator.settings.time_limit
        self._take_in(seat, report)
        pack = []
        if not seat.carrying and seat.request != crew.request:
            crew.dismiss(name)
        elif not seat.carrying and crew.busy < crew.most:
            pack, seat.since = coordinator.next_pack(max(crew.size, 1)), time.monotonic()
            seat.carrying.update(suggestion.number for suggestion in pack)
        finished = coordinator.commit()
        if seat.carrying:
            seat.actor.receive.remote(coordinator.order(pack))
        self._show(finished)

    def bury(self, name: str, error: BaseException | None) -> None:
        if (seat := self._crew.seats.pop(name, None)) is None:
            return
        if not seat.ready:
            self._failed_starts += 1
            others = any(other.ready for other in self._crew.seats.values())
            if not others and self._failed_starts > FAILED_STARTS_ALLOWED * max(self._crew.size, 1):
                raise SearchFailed("workers die as they start; `seatune cluster check` may say why")
        elif self._crew.lost_with_its_node(seat, error):
            self._monitor.note("a node was lost; its trials go to the others")
            self._coordinator.put_back(seat.carrying)
        else:
            self._coordinator.lose(seat.carrying, "its worker process died twice: a crash, or too little memory")
            self._show(self._coordinator.commit())

    def should_stop(self) -> bool:
        """Tune asks ten times a second, or more."""
        self.guarded(self._patrol)
        if self._deadline and time.monotonic() > self._deadline:
            self.stopped = self.stopped or OUT_OF_TIME
        if not (self._coordinator.done or self.stopped or self.error):
            return False
        for name, seat in list(self._crew.seats.items()):
            if seat.carrying or not seat.ready:  # Tune would wait for what it is doing to end
                self._crew.dismiss(name)
        return True

    def _show(self, finished: list[Trial]) -> None:
        self._monitor.show(finished, self._deadline, min(self._crew.busy / max(self._crew.size, 1), 1))

    def _take_in(self, seat: Seat, report: Report) -> None:
        for result in report.results:
            seat.carrying.remove(result.trial)
            seat.since = time.monotonic()
            if result.out_of_memory and self._made_room(seat):
                self._coordinator.put_back([result.trial])
            else:
                self._coordinator.finish(result, report.worker)
        if report.running:
            self._coordinator.note_curve(*report.running)
            self._monitor.running(*report.running)
            if report.checkpoint:
                self._coordinator.keep_checkpoint(report.running[0], report.checkpoint)

    def _made_room(self, seat: Seat) -> bool:
        """With a whole GPU there is no more to give."""
        if shared := 0 < seat.request.gpus < 1:
            self._crew.make_room(seat.request)
            self._monitor.note(f"a GPU ran out of memory; a trial now gets {self._crew.request.gpus:.2g} of one")
        return shared

    def _cannot_load(self, name: str, report: Report) -> None:
        seat = self._crew.seats[name]
        if report.out_of_memory and self._made_room(seat):
            self._crew.dismiss(name)
            return
        seat.broken = True
        if not any(other.actor and not other.broken for other in self._crew.seats.values()):
            raise SearchFailed(f"workers cannot start: {report.error}")
        self._monitor.note(f"workers on {report.worker.rpartition(':')[0]} cannot start: {report.error}")

    def _patrol(self) -> None:
        self._crew.watch()
        if not self._crew.size:
            self._monitor.note("no node can hold a trial; waiting for one to join")
        limit, now = self._coordinator.settings.trial_time_limit, time.monotonic()
        for name, seat in list(self._crew.seats.items()) if limit else ():
            if limit and seat.carrying and now - seat.since > limit:
                self._crew.dismiss(name)
                self._coordinator.lose(seat.carrying, f"it ran past search.trial_time_limit, {limit:g} s", chances=0)
                self._show(self._coordinator.commit())
