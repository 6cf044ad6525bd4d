"""A cluster's jobs and nodes as text."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from seatune.dashboards.text import duration, printable, table

VERSIONS_SHOWN = ("python", "ray", "torch")


def render_jobs(jobs: Sequence[Mapping[str, Any]]) -> str:
    if not jobs:
        return "The cluster has no job of seatune's."
    rows = [
        [
            job["name"],
            job["status"],
            time.strftime("%Y-%m-%d %H:%M", time.localtime(job["submitted"])),
            duration(job["seconds"]),
        ]
        for job in jobs
    ]
    progress = [printable(job["progress"]) for job in jobs if job.get("progress")]
    return "\n".join([*table([["job", "status", "submitted", "ran for"], *rows]), *progress])


def render_check(found: Mapping[str, Any]) -> str:
    rows = [
        [
            *(node[key] for key in ("name", "address", "cpus", "gpus")),
            ", ".join(dict.fromkeys(node.get("cards", ()))) or None,
            f"{node.get('memory', 0) / 2**30:.0f} GB",
            *map(node.get("versions", {}).get, VERSIONS_SHOWN),
        ]
        for node in found["nodes"]
    ]
    verdict = [f"Problem: {problem}" for problem in found["problems"]] or [
        "Nothing was found that would stop a search."
    ]
    header = ["node", "address", "CPUs", "GPUs", "kind", "memory", *VERSIONS_SHOWN]
    return "\n".join([*table([header, *rows]), *map(printable, verdict)])
