"""Decides what runs next and records what came of it. The same code replays a journal and extends it."""

import math
import time
from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from seatune.errors import InputError
from seatune.platform.algorithms import make_search
from seatune.platform.checkpoints import Checkpoint
from seatune.platform.history import History, Trial
from seatune.platform.journal import Event, read_events
from seatune.platform.messages import Order, Result
from seatune.platform.spec import SearchSpec
from seatune.platform.store import Store
from seatune.searchers.pruning import Rungs
from seatune.searchers.search import Suggestion

PACK_SECONDS = 0.05
"""A pack holds about this much work: enough to outweigh the trip, too little to miss after a crash."""
EXACTLY_REPLAYED = 1000
CRASHES_ALLOWED = 1
"""A worker may die for reasons of its own, so a trial fails only if it is alone with a second death."""


class Coordinator:
    def __init__(self, settings: SearchSpec, space: Mapping[str, Any], store: Store) -> None:
        self.settings, self._store = settings, store
        self.search = make_search(settings, space)
        self.history = History(settings.mode, [{"event": "budget", "trials": settings.trials}])
        self._trial_seconds: float | None = None  # a running mean that follows recent trials
        self._rungs = Rungs()
        self._in_rungs: dict[int, int] = {}
        self._held: list[Trial] = []
        self._final_epochs: set[int] = set()
        self._crashes: Counter[int] = Counter()
        self._uncommitted: list[Trial] = []
        self._queue: deque[Suggestion] = deque()

    def replay(self, journal: Path) -> None:
        events = read_events(journal)
        # Only by working every proposal out again does a resumed search go on as it would have. That is promised
        # for the generational schedule, and otherwise worth a second.
        self.search.optimizer.replaying = self.settings.schedule == "steady" and len(events) > EXACTLY_REPLAYED
        try:
            for event in events:
                if event["event"] == "suggest":
                    suggestion = self.search.ask(event["params"])
                    if suggestion is None or suggestion.number != event["trial"]:
                        raise KeyError(event["trial"])
                self._apply(event)
        except (KeyError, TypeError, InputError):
            raise InputError(f"{journal} is damaged or belongs to another run; restore it from a copy") from None
        self.search.optimizer.replaying = False

    def start(self) -> None:
        """Trials that were left unfinished go first."""
        self.record("start", time=time.time())
        self._queue = deque(map(Suggestion._make, self.history.waiting.items()))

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
        self._store.add(event)
        self._apply(event)

    def suggest(self) -> Suggestion | None:
        if suggestion := self.search.ask():
            self.record("suggest", trial=suggestion.number, params=suggestion.params)
        return suggestion

    def next_pack(self, workers: int) -> list[Suggestion]:
        """`commit` before sending it."""
        if self._queue:
            return [self._queue.popleft()]
        # Trials in flight teach the optimizer nothing, so they stay few beside those it has learnt from.
        in_flight = max(self.settings.population, len(self.history.trials) // 5)
        share = min(in_flight, self.total - self.search.suggested) / workers
        size = min(PACK_SECONDS / (self._trial_seconds or PACK_SECONDS), share)
        return list(islice(iter(self.suggest, None), max(int(size), 1)))

    def order(self, pack: list[Suggestion]) -> Order:
        """The pack, with what a worker should know now."""
        best, cutoffs = self.history.best, self._rungs.cutoffs() if self.settings.prune else {}
        # A copy of a run may hold a checkpoint that is newer than its journal, and so of another trial.
        saved = {n: one for n, params in pack if (one := self._store.checkpoint(n)) and one.params == params}
        return Order(pack, cutoffs, self._final_epochs, self._signed(best.loss if best else None), saved)

    def keep_checkpoint(self, trial: int, checkpoint: Checkpoint) -> None:
        self._store.keep_checkpoint(trial, checkpoint)
        self._crashes.pop(trial, None)  # it is getting on

    def note_curve(self, trial: int, curve: Sequence[float | None]) -> None:
        """Lets a running trial's losses prune others, unless the schedule promises the same trials every time."""
        if self.settings.schedule == "steady":
            self._add_to_rungs(trial, curve)

    def finish(self, result: Result, worker: str | None) -> None:
        number, status, curve, seconds, error, files, _ = result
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
            self._store.keep(number, files)

    def put_back(self, trials: Iterable[int]) -> None:
        """They run again, each on its own."""
        self._queue += [Suggestion(number, self.history.waiting[number]) for number in sorted(trials)]

    def lose(self, trials: Iterable[int], reason: str, chances: int = CRASHES_ALLOWED) -> None:
        """Their worker died or hung. Only a trial that was alone with it can be blamed."""
        lost = list(trials)
        for number in lost:
            self._crashes[number] += len(lost) == 1
            if len(lost) == 1 and self._crashes[number] > chances:
                self.finish(Result(number, "failed", [], 0.0, reason), None)
            else:
                self.put_back([number])

    def commit(self) -> list[Trial]:
        """Syncs the journal. Returns the trials that have finished since the last time, now safe to show."""
        self._store.commit()
        finished, self._uncommitted = self._uncommitted, []
        return finished

    def _apply(self, event: Event) -> None:
        self.history.apply(event)
        if event["event"] == "budget":
            self.search.set_budget(event["trials"])
        elif event["event"] == "result":
            self._learn(self.history.trials[event["trial"]])

    def _learn(self, trial: Trial) -> None:
        earlier = [self._signed(loss) for loss in trial.curve[:-1]]
        self.search.tell(trial.trial, self._signed(trial.loss), earlier, trial.status == "pruned")
        if trial.status != "failed":
            usual = self._trial_seconds or trial.seconds
            self._trial_seconds = usual + (trial.seconds - usual) / min(self.history.results, 20)
            self._held.append(trial)
        if self.search.optimizer.between_generations:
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
