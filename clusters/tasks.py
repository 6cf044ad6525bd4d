"""Spreads independent calls over the cluster."""

import math
import os
import pickle
import time
from collections.abc import Generator, Iterable
from itertools import islice
from typing import Any

import ray

from seatune.clusters.resources import Demand
from seatune.clusters.session import nodes, placement
from seatune.clusters.surroundings import Surroundings, keep_to_share

_entered: list[bool] = []


def _call(surroundings: Surroundings, call: bytes) -> Any:
    keep_to_share()
    if not _entered:
        _entered.append(True)
        surroundings.enter()
    return pickle.loads(call)()


def run_tasks(
    calls: Iterable[bytes], surroundings: Surroundings, demand: Demand
) -> Generator[tuple[int, Any], None, None]:
    """Each pickled call's index, with its answer or its exception, as they finish. Closing cancels the rest."""
    # Ray keeps workers alive between jobs' tasks, and with them whatever a task imported. A variable of its own
    # gives this job fresh ones.
    environment = {"env_vars": {"SEATUNE_JOB": os.urandom(8).hex()}}
    request = placement(demand, 1)[0]
    task = ray.remote(num_cpus=request.cpus, num_gpus=request.gpus, max_calls=0, runtime_env=environment)(_call)
    shared, waiting, flying = ray.put(surroundings), enumerate(calls), dict[Any, int]()
    slots, looked = 0, -math.inf
    try:
        while True:
            if time.monotonic() - looked > 1:  # nodes come and go
                slots, looked = max(request.slots(list(nodes().values())), 1), time.monotonic()
            flying |= {task.remote(shared, call): i for i, call in islice(waiting, max(2 * slots - len(flying), 0))}
            if not flying:
                return
            (ready,), _ = ray.wait(list(flying))
            try:
                answer = ray.get(ready)
            except ray.exceptions.RayError as error:
                answer = getattr(error, "cause", error)
            yield flying.pop(ready), answer
    finally:
        for reference in flying:
            ray.cancel(reference, force=True)
