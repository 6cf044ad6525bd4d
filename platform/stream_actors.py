"""The two Ray actors of a stream. Neither holds anything that cannot be made again, so Ray may restart them."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray import cloudpickle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from seatune.clusters.resources import Request
from seatune.clusters.tasks import Surroundings
from seatune.platform.feeds import Feed, Portion

RESTARTS: dict[str, Any] = {"max_restarts": -1, "max_task_retries": 3}


class StreamSource:
    def __init__(self, make_feed: Callable[..., Feed], arguments: list[Any]) -> None:
        self._feed = make_feed(*ray.get(arguments))

    def read(self, position: int, count: int) -> Portion:
        return self._feed.read(position, count)


class StreamLearner:
    def __init__(self, surroundings: Surroundings, cpus: float, make_learner: bytes) -> None:
        surroundings.enter()
        os.nice(10)  # forecasts come first

        import torch

        from seatune.trainables.tune import assigned_device

        torch.set_num_threads(math.ceil(cpus))
        self._learner = cloudpickle.loads(make_learner)(assigned_device())

    def learn(self, lesson: Any) -> Any:
        return self._learner.learn(lesson)


class RemoteFeed:
    def __init__(self, actor: Any) -> None:
        self._actor = actor

    def read(self, position: int, count: int) -> Portion:
        return ray.get(self._actor.read.remote(position, count))


@contextmanager
def source_actor(make_feed: Callable[..., Feed], *arguments: Any) -> Iterator[RemoteFeed]:
    """On this node, where the files are."""
    held = [
        one if isinstance(one, ray.ObjectRef) else ray.put(one) for one in arguments
    ]  # for as long as it may restart
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    with _running(ray.remote(num_cpus=0, scheduling_strategy=here, **RESTARTS)(StreamSource), make_feed, held) as actor:
        yield RemoteFeed(actor)


def learner_actor(request: Request, make_learner: bytes) -> Any:
    kind = ray.remote(num_cpus=request.cpus, num_gpus=request.gpus, **RESTARTS)(StreamLearner)
    return _running(kind, Surroundings.here(), request.cpus, make_learner)


@contextmanager
def _running(kind: Any, *arguments: Any) -> Iterator[Any]:
    actor = kind.remote(*arguments)
    try:
        yield actor
    finally:
        ray.kill(actor)
