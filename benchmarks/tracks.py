"""Mean distance on Virginia Beach's ships, each forecast by a search that never saw it.

Usage: python -m benchmarks.tracks [MODEL [HORIZON ...]]
"""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd

import seatune
from benchmarks.common import EXAMPLES, heading, row
from seatune.clusters.session import ray_session
from seatune.trainables.dataset import deal

FOLDS = 5
PREDICTORS = ("persistence", "dead_reckoning", "linear", "model")


def held_out_scores(reports, model, horizon):
    sizes = reports.MMSI.value_counts()
    folds = reports.MMSI.map(dict(zip(sizes.index, deal(sizes.tolist(), [1] * FOLDS), strict=True)))
    settings = {"data.split": [0.85, 0.15], "data.horizon": horizon, "model.name": model}
    for fold in range(FOLDS):
        with tempfile.TemporaryDirectory() as out:
            overrides = settings | {"data.files": reports[folds != fold]}
            run = seatune.search(EXAMPLES / "virginia_beach.yaml", out, overrides=overrides, progress=False)
            yield run.evaluate(reports[folds == fold])


def main():
    model, horizons = [*sys.argv, "mlp"][1], sys.argv[2:] or ["1", "5min", "15min"]
    reports = pd.read_csv(Path(os.environ["SEATUNE_DATA"], "ais", "virginia_beach.csv"))
    heading(f"{model}: mean metres, pooled over {FOLDS} folds of ships", "Horizon", "Forecasts", *PREDICTORS, "Gain")
    with ray_session():
        for horizon in horizons:
            folds = list(held_out_scores(reports, model, int(horizon) if horizon.isdigit() else horizon))
            count = sum(fold["samples"] for fold in folds)
            means = [sum(f[name]["position"]["mae"] * f["samples"] for f in folds) / count for name in PREDICTORS]
            row(horizon, f"{count:,}", *(f"{mean:.1f}" for mean in means), f"{1 - means[3] / means[1]:.1%}")


if __name__ == "__main__":
    main()
