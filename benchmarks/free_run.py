"""Searches KVLCC2 simulators with three seeds, and scores their free runs on manoeuvres that had no say.

Usage: python -m benchmarks.free_run [KEY=VALUE ...], with keys of examples/kvlcc2_free_run.yaml to override.
"""

import math
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import seatune
from benchmarks.common import EXAMPLES, heading, row
from seatune.platform.spec_files import parse_yaml

COLUMNS = ("Seconds", "Loss", "Heading, 60 s", "Heading", "Yaw rate", "Speed", "10/10 yaw rate")


def measure(overrides):
    folder, began = Path(os.environ["SEATUNE_DATA"], "kvlcc2_hsva"), time.perf_counter()
    with tempfile.TemporaryDirectory() as out:
        run = seatune.search(EXAMPLES / "kvlcc2_free_run.yaml", out, overrides=overrides, progress=False)
        seconds = time.perf_counter() - began
        minute = run.evaluate(folder / "*_30_05.dat", rollout="60s")["model"]
        whole = run.evaluate(folder / "*_30_05.dat", free_run=True)["model"]
        unseen = run.evaluate(folder / "*_10_10_*.dat", free_run=True)["model"]
        scores = minute["heading"], whole["heading"], whole["yaw_rate"], whole["speed"], unseen["yaw_rate"]
        print(run.best.params, run.summary()["trials"], file=sys.stderr)
        return [seconds, run.best.loss, *(score["rmse"] or math.inf for score in scores)]


def main():
    overrides = {key: parse_yaml(value, key) for key, value in (setting.split("=") for setting in sys.argv[1:])}
    heading(f"Free runs on the 30/5 and 10/10 zigzags, RMSE; {overrides}", "Seed", *COLUMNS)
    results = []
    for seed in range(3):
        results.append(measure(overrides | {"search.seed": seed}))
        row(seed, *(f"{value:.3g}" for value in results[-1]))
    row("median", *(f"{statistics.median(values):.3g}" for values in zip(*results, strict=True)))


if __name__ == "__main__":
    main()
