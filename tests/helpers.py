import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parent.parent
SEATUNE = [sys.executable, "-m", "seatune"]


def command(*arguments, **options):
    return subprocess.run([*SEATUNE, *map(str, arguments)], capture_output=True, text=True, **options)


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def events(run, kind):
    path = Path(run, "journal.jsonl")
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [event for event in map(json.loads, lines) if event["event"] == kind]


def most_at_once(spans):
    return max(sum(start <= moment < end for start, end in spans) for moment, _ in spans)


def oscillator(rows=600, seed=0):
    """A simulated log: a nonlinear oscillator `x` driven by `push`, and a heading that turns with it and wraps."""
    rng = np.random.default_rng(seed)
    push = np.repeat(rng.uniform(-1, 1, rows // 5 + 1), 5)[:rows]
    x = np.zeros(rows)
    for i in range(2, rows):
        x[i] = 1.5 * x[i - 1] - 0.8 * x[i - 2] + push[i] * abs(push[i]) + 0.01 * rng.normal()
    heading = (350 + np.cumsum(3 + x)) % 360
    return pd.DataFrame(
        {"t": np.arange(rows) / 2, "x": x, "heading": heading, "push": push, "wind": rng.normal(size=rows)}
    )


def data_section(*sources, **changes):
    return {
        "files": list(sources) or [oscillator()],
        "time": "t",
        "targets": ["x", "heading"],
        "controls": ["push"],
        "covariates": ["wind"],
        "angles": {"heading": "degrees"},
        "window": 4,
    } | changes
