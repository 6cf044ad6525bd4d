"""Spreads independent calls over the cluster."""

import os
import pickle
import sys
from collections.abc import Generator, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import ray

from seatune.clusters.resources import Request


class Surroundings(NamedTuple):
    """What users' code expects to find as it was in the driver."""

    import_path: list[str]
    directory: str

    @classmethod
    def here(cls) -> "Surroundings":
        return cls([str(Path(entry).absolute()) for entry in sys.path], str(Path.cwd()))

    def enter(self) -> None:
        sys.path += [entry for entry in self.import_path if entry not in sys.path]
        with suppress(OSError):  # another machine may not have it
            os.chdir(self.directory)


def _call(surroundings: Surroundings, call: bytes) -> Any:
    surroundings.enter()
    return pickle.loads(call)()


def run_tasks(calls: Iterable[bytes], request: Request, slots: int) -> Generator[tuple[int, Any], None, None]:
    """Each pickled call's index, with its answer or its exception, as they finish. Closing cancels the rest."""
    # Ray keeps workers alive between jobs' tasks, and with them whatever a task imported. A variable of its own
    # gives this job fresh ones.
    environment = {"env_vars": {"SEATUNE_JOB": os.urandom(8).hex()}}
    task = ray.remote(num_cpus=request.cpus, num_gpus=request.gpus, max_calls=0, runtime_env=environment)(_call)
    surroundings, waiting, flying = Surroundings.here(), enumerate(calls), dict[Any, int]()
    try:
        while True:
            flying |= {task.remote(surroundings, call): i for i, call in islice(waiting, 2 * slots - len(flying))}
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
