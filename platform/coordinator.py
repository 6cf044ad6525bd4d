"""Decides what runs next and records what came of it. The same code replays a journal and extends it."""

import math
import time
from collections import Counter, deque
from collections.abc import Iterable, Sequence

from seatune.errors import InputError
from seatune.platform.folder import RunFolder
from seatune.platform.history import History, Trial
from seatune.platform.journal import Event, Journal, read_events
from seatune.platform.messages import Order, Result
from seatune.platform.spec import Spec
from seatune.searchers.catalog import ALGORITHMS
from seatune.searchers.pruning import Rungs
from seatune.searchers.search import Search, Suggestion
from seatune.searchers.syntax import parse_space

PACK_SECONDS = 0.05
"""A pack holds about this much work: enough to outweigh the trip, too little to miss after a crash."""
CRASHES_ALLOWED = 1
"""A worker may die for reasons of its own, so a trial fails only if it is alone with a second death."""


class Coordinator:
    def __init__(self, spec: Spec, folder: RunFolder) -> None:
        """The caller holds the folder's lock."""
        self.settings, self._folder = spec.search, folder
        self.history = History(spec.search.mode)
        self.trial_seconds: float | None = None
        """A running mean that follows recent trials."""
        self._rungs = Rungs()
        self._in_rungs: dict[int, int] = {}
        self._held: list[Trial] = []
        self._final_epochs: set[int] = set()
        self._crashes: Counter[int] = Counter()
        self._uncommitted: list[Trial] = []
        self._new_files = False

        events = list(read_events(folder.journal))
        try:
            self.search = Search(
                parse_space(spec.space or {}),
                ALGORITHMS[spec.search.algorithm],
                budget=events[0]["trials"],
                population=spec.search.population,
                schedule=spec.search.schedule,
                seed=spec.search.seed,
            )
            for event in events:
                if event["event"] == "suggest":
                    suggestion = self.search.ask(event["params"])
                    if suggestion is None or suggestion.number != event["trial"]:
                        raise KeyError(event["trial"])
                self._apply(event)
        except (KeyError, TypeError, InputError):
            raise InputError(f"{folder.journal} is damaged or belongs to another run; restore it from a copy") from None
        self._queue = deque(map(Suggestion._make, self.history.waiting.items()))
        self._journal = Journal(folder.journal)

    @property
    def total(self) -> int:
        """The number of trials that the search will end with."""
        return (
            self.search.suggested
            if self.search.used_up
            else int(min(self.history.budget, self.search.space.most_configurations))
        )

    @property
    def done(self) -> bool:
        return not self.history.waiting and not self.search.has_more

    def record(self, kind: str, **fields: object) -> None:
        event = {"event": kind, **fields}
        self._journal.add(event)
        self._apply(event)

    def retry_failed(self) -> None:
        self.record("retry")
        self._queue = deque(map(Suggestion._make, self.history.waiting.items()))

    def order(self, workers: int, idle: bool) -> Order:
        """What a worker should know now, and a new pack if it is idle. `commit` before sending it."""
        best = self.history.best
        return Order(
            self._next_pack(workers) if idle else [],
            self._rungs.cutoffs() if self.settings.prune else {},
            self._final_epochs,
            self._signed(best.loss if best else None),
        )

    def note_curve(self, trial: int, curve: Sequence[float | None]) -> None:
        """Lets a running trial's losses prune others, unless the schedule promises the same trials every time."""
        if self.settings.schedule == "steady":
            self._add_to_rungs(trial, curve)

    def finish(self, result: Result, worker: str | None) -> None:
        number, status, curve, seconds, error, files = result
        self.record(
            "result",
            trial=number,
            status=status,
            curve=curve,
            seconds=seconds,
            error=error,
            worker=worker,
            time=time.time(),
        )
        trial = self.history.trials[number]
        self._uncommitted.append(trial)
        if self.history.best is trial:
            self._folder.keep(number, files)  # before the journal names it the best
            self._new_files = True

    def lose(self, trials: Iterable[int], reason: str) -> None:
        """Their worker died. Each runs again on its own, so that one that kills its process fails alone."""
        lost = list(trials)
        for number in lost:
            self._crashes[number] += len(lost) == 1
            if self._crashes[number] > CRASHES_ALLOWED:
                self.finish(Result(number, "failed", [], 0.0, reason), None)
            else:
                self._queue.append(Suggestion(number, self.history.waiting[number]))

    def commit(self) -> list[Trial]:
        """Syncs the journal. Returns the trials that have finished since the last time, now safe to show."""
        self._journal.commit()
        if self._new_files and self.history.best:
            self._folder.discard_all_but(self.history.best.trial)
        finished, self._uncommitted, self._new_files = self._uncommitted, [], False
        return finished

    def close(self) -> None:
        self._journal.close()

    def _next_pack(self, workers: int) -> list[Suggestion]:
        if self._queue:
            return [self._queue.popleft()]
        # Trials in flight teach the optimizer nothing, so they stay few beside those it has learnt from.
        in_flight = min(
            max(self.settings.population, len(self.history.trials) // 10), self.total - self.search.suggested
        )
        size = min(PACK_SECONDS / (self.trial_seconds or PACK_SECONDS), in_flight / workers)
        pack: list[Suggestion] = []
        while len(pack) < max(int(size), 1) and (suggestion := self.search.ask()):
            self.record("suggest", trial=suggestion.number, params=suggestion.params)
            pack.append(suggestion)
        return pack

    def _apply(self, event: Event) -> None:
        self.history.apply(event)
        if event["event"] == "budget":
            self.search.set_budget(event["trials"])
        elif event["event"] == "result":
            self._learn(self.history.trials[event["trial"]])

    def _learn(self, trial: Trial) -> None:
        pruned_after = len(trial.curve) if trial.status == "pruned" else None
        self.search.tell(trial.trial, self._signed(trial.loss), pruned_after)
        if trial.status != "failed":
            usual = self.trial_seconds or trial.seconds
            self.trial_seconds = usual + (trial.seconds - usual) / min(self.history.results, 20)
            self._held.append(trial)
        if self.settings.schedule == "steady" or self.search.optimizer.between_generations:
            for held in self._held:
                self._add_to_rungs(held.trial, held.curve)
                del self._in_rungs[held.trial]
                if held.status == "complete":
                    self._final_epochs.add(len(held.curve))
            self._held = []

    def _add_to_rungs(self, trial: int, curve: Sequence[float | None]) -> None:
        known = self._in_rungs.get(trial, 0)
        self._rungs.record([self._signed(loss) for loss in curve], known)
        self._in_rungs[trial] = max(known, len(curve))

    def _signed(self, loss: float | None) -> float:
        return math.inf if loss is None else self.history.sign * loss
