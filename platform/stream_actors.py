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
from seatune.clusters.surroundings import Surroundings, keep_to_share
from seatune.platform.feeds import Feed, Portion

RESTARTS: dict[str, Any] = {"max_restarts": -1, "max_task_retries": 3}


class StreamSource:
    """Its feed is opened by a call, since Ray does not keep large arguments of a constructor for a restart."""

    def __init__(self) -> None:
        self._feed: Feed | None = None

    def open(self, make_feed: Callable[..., Feed], *arguments: Any) -> None:
        self._feed = self._feed or make_feed(*arguments)

    def read(self, position: int, count: int) -> Portion | None:
        return self._feed.read(position, count) if self._feed else None


class StreamLearner:
    def __init__(self, surroundings: Surroundings, cpus: float, make_learner: bytes) -> None:
        keep_to_share()
        surroundings.enter()
        os.nice(10)  # forecasts come first

        import torch

        from seatune.trainables.tune import assigned_device

        torch.set_num_threads(math.ceil(cpus))
        self._learner = cloudpickle.loads(make_learner)(assigned_device())

    def learn(self, lesson: Any) -> Any:
        return self._learner.learn(lesson)


class RemoteFeed:
    def __init__(self, actor: Any, recipe: list[Any]) -> None:
        self._actor, self._recipe = actor, recipe

    def read(self, position: int, count: int) -> Portion:
        while (portion := ray.get(self._actor.read.remote(position, count))) is None:
            ray.get(self._actor.open.remote(*self._recipe))
        return portion


@contextmanager
def source_actor(make_feed: Callable[..., Feed], *arguments: Any) -> Iterator[RemoteFeed]:
    """On this node, where the files are."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    options: dict[str, Any] = RESTARTS | {"num_cpus": 0, "scheduling_strategy": here}
    with _running(ray.remote(**options)(StreamSource)) as actor:
        yield RemoteFeed(actor, [make_feed, *arguments])


def learner_actor(request: Request, code: list[Any], make_learner: bytes) -> Any:
    kind = ray.remote(num_cpus=request.cpus, num_gpus=request.gpus, **RESTARTS)(StreamLearner)
    return _running(kind, Surroundings.of(code), request.cpus, make_learner)


@contextmanager
def _running(kind: Any, *arguments: Any) -> Iterator[Any]:
    actor = kind.remote(*arguments)
    try:
        yield actor
    finally:
        ray.kill(actor)
