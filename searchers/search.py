"""An optimizer at work on a space: numbered trials, each configuration once, and a budget."""

import math
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from seatune.searchers.optimizer import PRUNED, Optimizer, Proposals
from seatune.searchers.pruning import Outlook
from seatune.searchers.space import Array, Codes, Space

NUDGES = np.geomspace(0.02, 2, 24).tolist()
"""How far to look from a repeated configuration, on each successive try."""


class Suggestion(NamedTuple):
    number: int
    params: dict[Any, Any]


def rank_value(loss: float | None, pruned_after: int | None = None) -> float:
    """Orders trials: complete ones by loss, then pruned ones by how far they went and by loss, then failures."""
    if loss is None or not math.isfinite(loss):
        return math.inf
    if pruned_after is None:
        return min(max(loss, -PRUNED), PRUNED)
    below_one_epoch = math.atan(math.asinh(loss)) / math.pi
    return PRUNED * (1 + 1 / (pruned_after + 1 - below_one_epoch))


class Search:
    """Minimises. `budget` counts distinct configurations; None means no limit."""

    def __init__(
        self,
        space: Space,
        algorithm: type[Optimizer],
        *,
        budget: int | None,
        first: Iterable[Mapping[Any, Any]] = (),
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        self.space, self.budget = space, budget
        self.optimizer = algorithm(space, budget=budget or 100, seed=seed, **settings)
        self.suggested = 0
        self.used_up = False
        self.pending: dict[int, tuple[Proposals, Codes]] = {}
        self._first = deque(first)
        for given in self._first:
            space.codes_at(np.zeros(len(space)), given)  # a bad one is refused before any trial runs
        self._seen: set[Codes] = set()
        self._spare: list[Codes] = []
        self._outlook, self._curves = Outlook(), dict[int, list[float]]()
        self._rng = self.optimizer.rng.spawn(1)[0]

    @property
    def has_more(self) -> bool:
        """Whether `ask` may yet give another trial, now or once pending ones are told."""
        return not self.used_up and (self.budget is None or self.suggested < self.budget)

    def set_budget(self, budget: int | None) -> None:
        self.budget = budget
        self.optimizer.budget = budget or self.optimizer.budget

    def ask(self, recorded: Mapping[Any, Any] | None = None) -> Suggestion | None:
        """The next trial, or None if there is none for now.

        Replaying a journal passes the `recorded` hyperparameters, which prevail over the optimizer's own:
        another version of NumPy may draw other numbers from the same seed.
        """
        if not self.has_more:
            return None
        if self.suggested >= self.optimizer.budget:
            self.optimizer.budget *= 2  # without a limit, keep the swarm from freezing at t/T = 1
        slots, points = self.optimizer.ask()
        if not len(slots):
            return None
        point = points[0]
        codes = self.space.codes_at(point)
        while self._first:
            if (given := self.space.codes_at(point, self._first.popleft())) not in self._seen:
                codes, point = given, self.space.point(given)
                break
        if codes in self._seen and not self.optimizer.may_repeat:
            if (fresh := self._unseen_near(point)) is None:
                self.used_up = True
                return None
            codes, point = fresh, self.space.point(fresh)
        if recorded is not None and recorded != self.space.params(codes):
            codes = self.space.codes_at(point, recorded)
            point = self.space.point(codes)
        self._seen.add(codes)
        self.used_up = len(self._seen) >= self.space.most_configurations
        self.pending[self.suggested] = Proposals(slots, point[None]), codes
        self.suggested += 1
        return Suggestion(self.suggested - 1, self.space.params(codes))

    def tell(self, number: int, loss: float | None, earlier: Sequence[float] = (), pruned: bool = False) -> None:
        """A trial's last loss, after its `earlier` epochs'. None or a loss that is not finite is a failure.

        Unknown and repeated numbers are ignored.
        """
        if number not in self.pending:
            return
        optimizer, value = self.optimizer, rank_value(loss, len(earlier) + 1 if pruned else None)
        if optimizer.takes_estimates and loss is not None and value < math.inf:
            if not pruned:
                self._curves[number] = [*earlier, value]
            elif (estimate := self._outlook.estimate([*earlier, loss])) is not None:
                value = rank_value(estimate)
        optimizer.tell(self.pending.pop(number)[0], [value])
        if optimizer.between_generations:  # so that the order of a generation's results has no effect
            for finished in sorted(self._curves):
                self._outlook.record(self._curves.pop(finished))

    def unanswered(self) -> list[Suggestion]:
        return [Suggestion(number, self.space.params(codes)) for number, (_, codes) in self.pending.items()]

    def _unseen_near(self, point: Array) -> Codes | None:
        for distance in NUDGES:
            nudged = (point + distance * self._rng.standard_normal(len(point))).clip(-1, 1)
            if (codes := self.space.codes_at(nudged)) not in self._seen:
                return codes
        while self._spare:
            if (codes := self._spare.pop()) not in self._seen:
                return codes
        # The space is nearly used up, so list what is left. One level more than trials seen cannot all be taken.
        levels = [dimension.size or len(self._seen) + 1 for dimension in self.space.dimensions]
        unseen = (codes for codes in self.space.grid(levels) if codes not in self._seen)
        self._spare = list(islice(unseen, len(self._seen)))
        return self._spare.pop() if self._spare else None
