"""Asks each node what it has. It imports only Ray, so that it runs where seatune's libraries are missing."""

import importlib.metadata
import json
import logging
import os
import platform
import shutil
import sys
import tempfile
from contextlib import suppress
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

PATIENCE = 90


def survey(libraries: list[str]) -> list[dict[str, Any]]:
    def look_around(has_gpus: bool) -> dict[str, Any]:  # nested, so that it travels as code
        versions, cards = {"python": platform.python_version()}, []
        for name in libraries:
            with suppress(importlib.metadata.PackageNotFoundError):
                versions[name] = importlib.metadata.version(name)
        if has_gpus and "torch" in versions:
            import torch

            cards = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
        free = shutil.disk_usage(os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()).free
        return {"versions": versions, "cards": cards, "free_disk": free}

    nodes = [node for node in ray.nodes() if node["Alive"]]
    task = ray.remote(num_cpus=0, max_retries=0, max_calls=1)(look_around)
    asked = [
        task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)).remote(
            bool(node["Resources"].get("GPU"))
        )
        for node in nodes
    ]
    ray.wait(asked, num_returns=len(asked), timeout=PATIENCE)
    found = []
    for node, answer in zip(nodes, asked, strict=True):
        facts = {"name": node["NodeManagerHostname"], "address": node["NodeManagerAddress"]}
        facts |= {key: node["Resources"].get(kind, 0) for key, kind in (("cpus", "CPU"), ("gpus", "GPU"))}
        try:
            found.append(facts | {"memory": node["Resources"].get("memory", 0)} | ray.get(answer, timeout=1))
        except ray.exceptions.RayError as error:
            found.append(facts | {"error": str(error).strip().rpartition("\n")[2]})
    return sorted(found, key=lambda node: node["address"])


if __name__ == "__main__":
    ray.init(logging_level=logging.ERROR, log_to_driver=False)
    print(sys.argv[1] + json.dumps(survey(sys.argv[2:])))
