"""The driver's view of its workers: how many the cluster holds now, what each carries, and why one was lost."""

import time
from dataclasses import dataclass, field
from typing import Any

import ray

from seatune.clusters.resources import Demand, Request
from seatune.clusters.session import nodes

LOOK_SECONDS = 1.0
"""Between looks for nodes that have joined or left."""


@dataclass
class Seat:
    request: Request
    actor: Any = None
    node: str | None = None
    ready: bool = False
    broken: bool = False
    """It could not load the job. It keeps its place, so that no other worker starts there."""
    carrying: set[int] = field(default_factory=set)
    since: float = 0.0
    """When its present trial began."""


class Crew:
    def __init__(self, demand: Demand, most: int) -> None:
        self.seats: dict[str, Seat] = {}
        """By Tune's trial id."""
        self._demand, self.most = demand, most
        self._look()

    @property
    def size(self) -> int:
        return min(self._slots, self.most)

    @property
    def busy(self) -> int:
        return sum(bool(seat.carrying) for seat in self.seats.values())

    def open(self, name: str, unfinished: int) -> Request | None:
        """Tune hangs if it is refused a trial while it has none, so one seat is kept open for a node to come."""
        current = [seat for seat in self.seats.values() if seat.request == self.request]
        wanted = min(self._slots, min(self.most, unfinished) + sum(seat.broken for seat in current))
        if len(current) >= max(wanted, 1):
            return None
        self.seats[name] = Seat(self.request)
        return self.request

    def watch(self) -> None:
        if time.monotonic() - self._looked > LOOK_SECONDS:
            self._look()

    def make_room(self, crowded: Request) -> None:
        """Workers with the old share of a GPU are dismissed as they fall idle."""
        self._demand = self._demand.roomier(crowded)
        self._look()

    def dismiss(self, name: str) -> Seat:
        seat = self.seats.pop(name)
        if seat.actor:
            ray.kill(seat.actor)
        return seat

    def lost_with_its_node(self, seat: Seat, error: BaseException | None) -> bool:
        """Ray may give up on an actor before it gives up on the node. A crash, its node reports at once."""
        self._look()
        unreachable = isinstance(error, ray.exceptions.ActorUnavailableError) or getattr(error, "preempted", False)
        return unreachable or seat.node not in self._nodes

    def _look(self) -> None:
        self._nodes, self._looked = nodes(), time.monotonic()
        self.request = self._demand.request(list(self._nodes.values()), self.most)
        self._slots = self.request.slots(list(self._nodes.values()))
