"""Runs one node of a cluster in the foreground: `ray start`, with authentication on and nothing sent out."""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.node import Node
from ray.exceptions import RayError
from ray.scripts.scripts import start

from seatune.clusters.api import find_token
from seatune.clusters.session import own_resources
from seatune.errors import InputError, import_extra

SETTINGS = {
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",  # or Ray would report that its reports are off
}
ANY_FREE_PORT = ("min-worker-port", "max-worker-port", "dashboard-agent-listen-port")
"""Their defaults are fixed, and would collide with another node's on the same machine."""


def run_node(
    join: str | None, *, host: str | None, port: int, jobs_port: int, cpus: int | None, gpus: int | None
) -> None:
    """The head, unless it is to `join` one. The head serves the Jobs API on loopback, unless `jobs_port` is 0."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"  # a job's `python` is this one
    os.environ.update(SETTINGS, PATH=path)
    if join and not find_token():
        raise InputError("a node needs the head's token: copy its ~/.ray/auth_token here, or set RAY_AUTH_TOKEN")
    ensure_token_if_auth_enabled(None, create_token_if_missing=True)
    options: dict[str, Any] = dict.fromkeys(ANY_FREE_PORT, 0)
    options |= {"node-ip-address": host, "num-cpus": own_resources()["CPU"] if cpus is None else cpus, "num-gpus": gpus}
    if join:
        options["address"] = join
    else:
        options |= {"port": port, "include-dashboard": bool(jobs_port)}
        if jobs_port:
            import_extra("ray.dashboard.optional_deps", "cluster")
            options |= {"dashboard-host": "127.0.0.1", "dashboard-port": jobs_port}
    arguments = [f"--{name}={value}" for name, value in options.items() if value is not None]
    start_api_server = Node.start_api_server

    def without_the_probe(node: Node, **settings: Any) -> None:
        """The server asks three clouds' metadata addresses where it runs, unless its home has a cluster's file."""
        if jobs_port:
            home = tempfile.mkdtemp(dir=node.get_session_dir_path())
            Path(home, "ray_bootstrap_config.yaml").write_text("{}")
            with patch.dict(os.environ, HOME=home, RAY_AUTH_TOKEN=find_token()):
                start_api_server(node, **settings)

    with patch.object(Node, "start_api_server", without_the_probe), patch.object(Node, "start_ray_client_server"):
        try:
            start([*arguments, *["--head"] * (not join), "--block", "--disable-usage-stats"], standalone_mode=False)
        except (RuntimeError, ValueError, RayError) as error:
            raise InputError(f"the node cannot start: {error}") from None
