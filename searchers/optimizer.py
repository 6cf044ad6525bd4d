"""The base of all optimizers: a population in [-1, 1]^D, driven by ask and tell on one of two schedules."""

from abc import ABC, abstractmethod
from collections import deque
from typing import ClassVar, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seatune.errors import InputError, nearest
from seatune.searchers.space import Array, Space

Members = NDArray[np.intp]
Schedule = Literal["steady", "generational"]
SCHEDULES = get_args(Schedule)
PRUNED = 1e200
"""Optimizers compare single numbers, so pruned trials are told as values above this, and final losses below it."""
NEWCOMER = -1
"""The slot of a steady proposal that is no member's move."""


class Proposals(NamedTuple):
    slots: Members
    points: Array


class Optimizer(ABC):
    """Minimises over [-1, 1]^D. A subclass supplies `move`, and may override the four hooks after it.

    On the steady schedule a member moves as soon as its result is in, and `ask` never waits. On the
    generational one `ask` returns nothing until the whole generation is told, and the order of results
    has no effect.

    >>> optimizer = PSO(space, budget=200, seed=0)                        # doctest: +SKIP
    >>> proposals = optimizer.ask(10)                                     # doctest: +SKIP
    >>> optimizer.tell(proposals, (proposals.points**2).sum(axis=1))      # doctest: +SKIP
    """

    usual_schedule: ClassVar[Schedule] = "generational"
    """The one that it was published with, and that a comparison uses."""
    takes_estimates: ClassVar[bool] = False
    """Whether a pruned trial is told as an estimate of its final loss, in place of a rank behind all complete ones."""
    may_repeat: ClassVar[bool] = False
    """Whether a configuration that it proposes again is trained again."""

    def __init__(
        self, space: Space, *, budget: int, population: int = 10, schedule: str = "steady", seed: int | None = None
    ) -> None:
        if population < 2:
            raise InputError(f"the population must be 2 or more; got {population}")
        if schedule not in SCHEDULES:
            raise InputError(f"unknown schedule {schedule!r}; {nearest(schedule, SCHEDULES)}")
        self.space, self.budget, self.population = space, budget, population
        self.generational = schedule == "generational"
        self.rng = np.random.default_rng(seed)
        self.points = self.uniform(population)
        self.losses = np.full(population, np.inf)
        self.best_point, self.best_loss = self.points[0].copy(), np.inf
        self.finished = 0
        self.generation = 0
        """How many times all members have moved."""
        self.replaying = False
        """While it is set, proposals give way to recorded ones, so a costly `move` may return any points."""
        self._started = False
        self._queue = Proposals(np.empty(0, np.intp), self.points[:0])
        self._settled = 0  # members that have had a first result
        self._moves = 0
        self._ready: deque[int] = deque()  # steady: members whose result is in
        self._turn = 0
        self._told: list[tuple[Members, Array, Array]] = []  # generational: results held back
        self._missing = 0

    @abstractmethod
    def move(self, members: Members) -> Array:
        """A new point for each of these members, in ascending order. It is clipped to the box afterwards."""

    def start(self) -> Array:
        """The first points to evaluate. If there are more than members, the best are kept."""
        return self.points.copy()

    def accept(self, members: Members, points: Array, losses: Array) -> None:
        """Takes in the results of moves, less those that failed. By default a move replaces its member."""
        self.points[members], self.losses[members] = points, losses

    def observe(self, points: Array, losses: Array) -> None:  # noqa: B027
        """Sees every result, of the start and of failures too, for optimizers that keep more than a population."""

    def next_generation(self) -> None:  # noqa: B027
        """Updates what changes once a generation. Called after each start result too."""

    @property
    def tau(self) -> float:
        """The papers' t/T: the share of the budget used, counting the generation being proposed."""
        return min((self.finished + self.generational * self.population) / self.budget, 1.0)

    @property
    def between_generations(self) -> bool:
        """False only while a generation waits for results, so always true on the steady schedule."""
        return not self._missing

    def uniform(self, count: int) -> Array:
        return self.rng.uniform(-1, 1, (count, len(self.space)))

    def replace_if_better(self, members: Members, points: Array, losses: Array) -> None:
        better = losses < self.losses[members]
        self.points[members[better]], self.losses[members[better]] = points[better], losses[better]

    def replace_worst(self, points: Array, losses: Array) -> None:
        """Keeps the best of the members and these points."""
        best = np.argsort(losses, kind="stable")[: self.population]
        worst = np.argsort(-self.losses, kind="stable")[: len(best)]
        self.replace_if_better(worst, points[best], losses[best])

    def ask(self, count: int = 1) -> Proposals:
        """Up to `count` points to evaluate."""
        if not len(self._queue.slots) and not self._missing:
            slots, points = self._propose(count)
            points[np.isnan(points)] = 0
            self._queue = Proposals(slots, points.clip(-1, 1))
            self._missing = len(slots) if self.generational else 0
        slots, points = self._queue
        self._queue = Proposals(slots[count:], points[count:])
        return Proposals(slots[:count], points[:count])

    def tell(self, proposals: Proposals, losses: ArrayLike) -> None:
        """Results for what `ask` gave, in any order. A loss that is not finite marks a failure."""
        slots, points = proposals
        values = np.where(np.isfinite(losses), losses, np.inf)
        self.finished += len(slots)
        if not self.generational:
            for row in range(len(slots)):
                self._absorb(slots[row : row + 1], points[row : row + 1], values[row : row + 1])
            return
        self._told.append((slots, points, values))
        self._missing -= len(slots)
        if not self._missing:
            slots, points, values = (np.concatenate(part) for part in zip(*self._told, strict=True))
            order = np.argsort(slots)
            self._told = []
            members = slots[order] if self.best_loss < np.inf else np.full(len(slots), NEWCOMER)
            self._absorb(members, points[order], values[order])

    def _propose(self, count: int) -> Proposals:
        if self.best_loss == np.inf:  # nothing to move towards yet
            size = self.population if self.generational else count
            points = self.uniform(size) if self._started else self.start()
            self._started = True
            slots = np.arange(len(points)) if self.generational else np.full(len(points), NEWCOMER)
            return Proposals(slots, points)
        if self.generational:
            members = np.arange(self.population)
        else:
            members = np.array(sorted(self._next_member() for _ in range(count)))
        return Proposals(members, self.move(members))

    def _next_member(self) -> int:
        if self._ready:
            return self._ready.popleft()
        self._turn += 1  # more workers than members: they take turns at a second proposal
        return self._turn % self._settled

    def _absorb(self, members: Members, points: Array, losses: Array) -> None:
        self.observe(points, losses)
        best = losses.argmin()
        if losses[best] < self.best_loss:
            self.best_point, self.best_loss = points[best].copy(), float(losses[best])
        if members[0] == NEWCOMER:
            self._settle(points, losses)
            self.next_generation()
            return
        succeeded = losses < np.inf
        self.accept(members[succeeded], points[succeeded], losses[succeeded])
        if not self.generational:
            self._ready.extend(members.tolist())
        self._moves += len(members)
        if self._moves % self.population == 0:
            self.generation += 1
            self.next_generation()

    def _settle(self, points: Array, losses: Array) -> None:
        vacant = np.arange(self._settled, min(self._settled + len(points), self.population))
        self.points[vacant], self.losses[vacant] = points[: len(vacant)], losses[: len(vacant)]
        self._settled += len(vacant)
        self._ready.extend(vacant.tolist())
        self.replace_worst(points[len(vacant) :], losses[len(vacant) :])
