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


def fleet(ships=9, reports=120, seed=0, place=(-76.0, 37.0)):
    """Simulated AIS reports at uneven times, of ships that each hold a turn for a while."""
    rng, frames = np.random.default_rng(seed), []
    for ship in range(ships):
        seconds = rng.integers(40, 100, reports)
        turns = np.repeat(rng.normal(0, 0.2, reports // 15 + 1), 15)[:reports]
        course, speed = rng.uniform(0, 360) + np.cumsum(turns * seconds), rng.uniform(3, 9)
        east, north = (speed * seconds * wave(np.radians(course)) / 111_195 for wave in (np.sin, np.cos))
        latitude = place[1] + np.cumsum(north)
        longitude = place[0] + np.cumsum(east / np.cos(np.radians(latitude - north / 2)))
        columns = {
            "MMSI": 200 + ship,
            "BaseDateTime": pd.Timestamp("2021-05-01") + pd.to_timedelta(np.cumsum(seconds), "s"),
            "LON": (longitude + 180) % 360 - 180,
            "LAT": latitude,
            "SOG": speed * 1.944,
            "COG": course % 360,
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def track_section(*sources, **changes):
    section = {"time": "BaseDateTime", "series": "MMSI", "position": ["LON", "LAT"]}
    return {"files": list(sources) or [fleet()], **section, **changes}
