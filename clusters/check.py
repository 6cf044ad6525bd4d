"""What each node of a cluster has, and what would stop a search there."""

import json
from collections.abc import Iterator
from importlib.metadata import requires
from typing import Any

from packaging.requirements import Requirement

from seatune.clusters.api import SIGNAL, JobsApi

LEAST_DISK = 2**30
MUST_AGREE = ("numpy", "pydantic", "torch")
"""Their objects travel from node to node."""


def check_cluster(address: str | None) -> dict[str, Any]:
    """Through the Jobs API for an http address, and otherwise as a search would join or start Ray."""
    needed = [one for one in map(Requirement, requires("seatune") or []) if not one.marker]
    names = [one.name for one in needed]
    if address and address.startswith(("http://", "https://")):
        with JobsApi(address).errand("seatune_probe", SIGNAL, *names) as answer:
            nodes = json.loads(answer)
    else:
        from seatune.clusters.probe import survey
        from seatune.clusters.session import ray_session

        with ray_session(address):
            nodes = survey(names)
    return {"nodes": nodes, "problems": list(problems(nodes, needed))}


def problems(nodes: list[dict[str, Any]], needed: list[Requirement]) -> Iterator[str]:
    if not any(node["cpus"] for node in nodes):
        yield "no node offers a CPU; start a worker node"
    for node in nodes:
        yield from (f"{node['name']} ({node['address']}) {problem}" for problem in _of_node(node, needed))
    for name in MUST_AGREE:
        versions = {".".join(v.split(".")[:2]) for node in nodes if (v := node.get("versions", {}).get(name))}
        if len(versions) > 1:
            yield f"the nodes have {name} {' and '.join(sorted(versions))}; install the same on all"


def _of_node(node: dict[str, Any], needed: list[Requirement]) -> Iterator[str]:
    if "error" in node:
        yield f"cannot run a task: {node['error']}"
        return
    versions = node["versions"]
    unmet = [
        one.name + str(one.specifier)
        for one in needed
        if one.name not in versions or not one.specifier.contains(versions[one.name], prereleases=True)
    ]
    if unmet:
        yield f"needs {' '.join(unmet)}"
    if node["gpus"] > len(node["cards"]):
        yield (
            f"offers {node['gpus']:g} GPUs, of which torch sees {len(node['cards'])}, so networks would train on "
            "its CPUs; install a CUDA build of torch, and the driver"
        )
    if node["free_disk"] < LEAST_DISK:
        yield f"has {node['free_disk'] / 2**20:.0f} MB free for Ray's files; free some, or set RAY_TMPDIR"
