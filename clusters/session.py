"""Gives a job a Ray to run on: the caller's, a cluster's, or a private one that talks to nobody."""

import logging
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import psutil
import ray
from ray._private import ray_constants
from ray._private.node import Node
from ray._private.resource_and_label_spec import ResourceAndLabelSpec

from seatune.clusters.parcels import PACKAGE
from seatune.clusters.preload import VARIABLE, import_all
from seatune.clusters.resources import Demand, Request, allowed_cpus, count_slots
from seatune.errors import InputError

PRIVATE_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, this keeps a Linux node on loopback too
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_preload_python_modules": "seatune.clusters.preload",
}


def nodes() -> dict[str, dict[str, float]]:
    """The resources of each living node of the Ray in use or, before there is one, of the private one to come."""
    if ray.is_initialized():
        return {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    return {"": own_resources()}


def own_resources() -> dict[str, float]:
    found = ResourceAndLabelSpec().resolve(is_head=True, node_ip_address="127.0.0.1")
    return {"CPU": min(found.num_cpus or 1, allowed_cpus()), "GPU": found.num_gpus or 0}


def placement(demand: Demand, workers: int) -> tuple[Request, int]:
    """What each of up to so many workers asks for, and how many fit."""
    cluster = list(nodes().values())
    request = demand.request(cluster, workers)
    return request, count_slots(cluster, request)


@contextmanager
def ray_session(address: str | None = None, preload: Sequence[str] = ()) -> Iterator[None]:
    """Leaves a Ray that the caller initialised as it is, and otherwise disconnects at the end."""
    if ray.is_initialized():
        if address:
            raise InputError("Ray is already initialised in this process; leave out the address")
        yield
    elif address:
        with _joined(address):
            yield
    else:
        with private_ray(int(own_resources()["CPU"]), preload):
            yield


def connect(address: str, **options: Any) -> None:
    """`ray.init` without its chatter. It would print a worker's death on standard output, amid the results."""
    with patch("ray._private.worker.listen_error_messages"):
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if "://" in address:
        raise InputError(
            f"--address takes the head's HOST:PORT, or auto, on a node of the cluster; for {address}, "
            "use `seatune submit` with the head's http:// address"
        )
    try:
        try:
            connect(address, runtime_env={"py_modules": [str(PACKAGE)]})
        except (ConnectionError, ValueError, RuntimeError, ray.exceptions.AuthenticationError) as error:
            raise InputError(f"cannot join the Ray cluster at {address}: {error}") from None
        yield
    finally:
        ray.shutdown()


@contextmanager
def private_ray(cpus: int, preload: Sequence[str] = ()) -> Iterator[None]:
    """A one-node Ray that listens on loopback only and sends nothing out.

    The modules in `preload` are imported here while Ray's processes start, and by its workers as they start.
    """
    start_raylet = Node.start_raylet

    def start_and_import(*arguments: Any, **options: Any) -> None:
        start_raylet(*arguments, **options)
        import_all(preload)

    with ExitStack() as stack:
        stack.callback(ray.shutdown)
        with (
            patch.dict(os.environ, PRIVATE_SETTINGS | {VARIABLE: " ".join(preload)}),
            patch.object(Node, "start_raylet", start_and_import),
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),  # the same switch, read when Ray was imported
            # Even with the dashboard and usage statistics off, Ray starts its API server, whose one remaining act
            # is to ask three clouds' metadata addresses where it runs. No setting stops that.
            patch.object(Node, "start_api_server"),
            # The autoscaler, the log monitor and the agent's metrics would each take a core for a second.
            patch.object(Node, "start_monitor"),
            patch.object(Node, "start_log_monitor"),
            patch("ray._private.utils.get_dashboard_dependency_error", ImportError),
        ):
            connect("local", num_cpus=cpus, include_dashboard=False)
        stack.enter_context(_agents_sharing_our_fate())
        yield


@contextmanager
def _agents_sharing_our_fate() -> Iterator[None]:
    """After `kill -9`, Ray's two agents would spend a minute trying to report it. A shell waits to end them."""
    assert ray._private.worker._global_node
    (raylet,) = ray._private.worker._global_node.all_processes[ray_constants.PROCESS_TYPE_RAYLET]
    helpers = [child for child in psutil.Process(raylet.process.pid).children() if _is_agent(child)]
    command = ["sh", "-c", 'read -r _; kill -9 "$@"', "sh", *(str(helper.pid) for helper in helpers)]
    silent = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True
    ) as shell:
        try:
            yield
        finally:
            shell.kill()


def _is_agent(process: psutil.Process) -> bool:
    try:
        title = " ".join(process.cmdline()[:3])
    except psutil.Error:
        return False
    return "agent" in title.casefold()
