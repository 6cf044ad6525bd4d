"""Gives a job a Ray to run on: the caller's, a cluster's, or a private one that talks to nobody."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

import ray
from ray._private import ray_constants
from ray._private.node import Node
from ray._private.resource_and_label_spec import ResourceAndLabelSpec

from seatune.clusters.resources import Request, allowed_cpus, choose_request, count_slots
from seatune.errors import InputError

PRIVATE_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, this keeps a Linux node on loopback too
    "RAY_USAGE_STATS_ENABLED": "0",
}


def nodes() -> list[dict[str, float]]:
    """The resources of each node of the Ray in use or, before there is one, of the private one to come."""
    if ray.is_initialized():
        return [node["Resources"] for node in ray.nodes() if node["Alive"]]
    found = ResourceAndLabelSpec().resolve(is_head=True, node_ip_address="127.0.0.1")
    return [{"CPU": min(found.num_cpus or 1, allowed_cpus()), "GPU": found.num_gpus or 0}]


def placement(cpus: float, gpus: float | None, usual_gpus: float) -> tuple[Request, int]:
    """What each worker asks for, and how many fit."""
    cluster = nodes()
    request = choose_request(cluster, cpus, gpus, usual_gpus)
    return request, count_slots(cluster, request)


@contextmanager
def ray_session(address: str | None = None) -> Iterator[None]:
    """Leaves a Ray that the caller initialised as it is, and otherwise disconnects at the end."""
    if ray.is_initialized():
        if address:
            raise InputError("Ray is already initialised in this process; leave out the address")
        yield
        return
    try:
        if address:
            _join(address)
        else:
            private_ray(int(nodes()[0]["CPU"]))
        yield
    finally:
        ray.shutdown()


def _join(address: str) -> None:
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise InputError(f"cannot join the Ray cluster at {address}: {error}") from None


def private_ray(cpus: int) -> None:
    """Starts a one-node Ray that listens on loopback only and sends nothing out."""
    with (
        patch.dict(os.environ, PRIVATE_SETTINGS),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),  # the same switch, read when Ray was imported
        # Even with the dashboard and usage statistics off, Ray starts its API server, whose one remaining act
        # is to ask three clouds' metadata addresses where it runs. No setting stops that.
        patch.object(Node, "start_api_server"),
    ):
        ray.init("local", num_cpus=cpus, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)
