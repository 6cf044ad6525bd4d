"""Timing that treats both sides of a ratio alike."""

import os
import statistics
import time
from pathlib import Path

import torch

EXAMPLES = Path(__file__).parent.parent / "examples"
QUICK = bool(os.environ.get("QUICK"))
"""Fewer and smaller cases, for daily use. Published figures come from the full run."""


def race(*contenders, rounds=5, seconds=0.4):
    """Each contender's median time for a call. They take turns, so that a slow spell hits them all."""
    times = [[] for _ in contenders]
    for contender in contenders:
        contender(), contender()
    for _ in range(rounds):
        for contender, taken in zip(contenders, times, strict=True):
            end = time.perf_counter() + seconds
            while (start := time.perf_counter()) < end:
                contender()
                taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]


def heading(title, *columns):
    processor = f"{torch.cpu.get_capabilities().get('cpu_name')}, {torch.backends.cpu.get_cpu_capability()}"
    print(f"\n{title}\n{processor}, torch {torch.__version__}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
