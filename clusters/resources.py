"""What a trial asks for, and how many such trials a cluster can hold."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from seatune.errors import InputError


class Request(NamedTuple):
    cpus: float
    gpus: float

    def fitting(self, node: Mapping[str, float]) -> int:
        wanted = {"CPU": self.cpus, "GPU": self.gpus}
        return min(int(node.get(kind, 0) / amount + 1e-6) for kind, amount in wanted.items() if amount)


def allowed_cpus() -> int:
    """Ray counts a machine's processors, even those that an affinity mask or Slurm withholds."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(count, int(os.environ.get("SLURM_CPUS_PER_TASK") or count))


def choose_request(nodes: Sequence[Mapping[str, float]], cpus: float, gpus: float | None, usual_gpus: float) -> Request:
    """A trial gets its `usual_gpus` if the cluster has any and the spec does not say otherwise."""
    if gpus is None:
        gpus = usual_gpus if any(node.get("GPU") for node in nodes) else 0
    return Request(cpus, gpus)


def count_slots(nodes: Sequence[Mapping[str, float]], request: Request) -> int:
    """Tune would wait for ever for resources that no node has, so those are refused."""
    slots = sum(map(request.fitting, nodes))
    if not slots:
        cpus, gpus = (max((node.get(kind, 0) for node in nodes), default=0) for kind in ("CPU", "GPU"))
        raise InputError(
            f"resources: a trial asks for {request.cpus:g} CPUs and {request.gpus:g} GPUs, which no node can give "
            f"(the most on a node are {cpus:g} CPUs and {gpus:g} GPUs); lower resources.cpus or resources.gpus"
        )
    return slots
