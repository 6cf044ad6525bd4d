"""What a trial asks for, and how many such trials a cluster can hold."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from seatune.errors import InputError

Nodes = Sequence[Mapping[str, float]]
NETWORKS_PER_GPU = 4
"""These networks are too small to keep a GPU busy alone."""


class Request(NamedTuple):
    cpus: float
    gpus: float

    def slots(self, nodes: Nodes) -> int:
        wanted = {kind: amount for kind, amount in (("CPU", self.cpus), ("GPU", self.gpus)) if amount}
        return sum(min(int(node.get(kind, 0) / amount + 1e-6) for kind, amount in wanted.items()) for node in nodes)


class Demand(NamedTuple):
    """The spec's `resources`, and what to do where they are silent."""

    cpus: float | None
    gpus: float | None
    sharing: int
    """The most trials on one GPU; 0 for trials that have no use for one."""

    def request(self, nodes: Nodes, workers: int) -> Request:
        """Ray fills one GPU before it begins the next, so a share is made large enough for `workers` to cover all."""
        cards = [node for node in nodes if node.get("GPU") and node.get("CPU")]
        if self.gpus is not None or not (self.sharing and cards):
            return Request(self.cpus or 1, self.gpus or 0)
        cpus_per_gpu = min(node["CPU"] / node["GPU"] for node in cards)
        sharing = min(self.sharing, math.ceil(workers / sum(node["GPU"] for node in cards)))
        if self.cpus:
            sharing = min(sharing, max(int(cpus_per_gpu / self.cpus), 1))
        return Request(self.cpus or _rounded(min(cpus_per_gpu / sharing, 1)), _rounded(1 / sharing))

    def roomier(self, crowded: Request) -> "Demand":
        """With at most half as many to a GPU as ran out of memory."""
        sharing = max(int(1 / crowded.gpus + 1e-6) // 2, 1)
        if self.gpus is None:
            return self._replace(sharing=min(self.sharing, sharing))
        return self._replace(gpus=max(self.gpus, _rounded(1 / sharing)))


def _rounded(amount: float) -> float:
    """Down to Ray's resolution, so that three thirds fit in one."""
    return math.floor(amount * 10_000 + 1e-6) / 10_000


def allowed_cpus() -> int:
    """Ray counts a machine's processors, even those that an affinity mask or Slurm withholds."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(count, int(os.environ.get("SLURM_CPUS_PER_TASK") or count))


def count_slots(nodes: Nodes, request: Request) -> int:
    """Tune would wait for ever for resources that no node has, so those are refused."""
    if not (slots := request.slots(nodes)):
        cpus, gpus = (max((node.get(kind, 0) for node in nodes), default=0) for kind in ("CPU", "GPU"))
        raise InputError(
            f"resources: a trial asks for {request.cpus:g} CPUs and {request.gpus:g} GPUs, which no node can give "
            f"(the most on a node are {cpus:g} CPUs and {gpus:g} GPUs); lower resources.cpus or resources.gpus"
        )
    return slots
