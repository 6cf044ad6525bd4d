"""The SS-ILER-TCN paper's tables on simulated seas, a changing sea, and measured motions. Means of three seeds.

Usage: python -m benchmarks.online_accuracy [ablation] [backbones] [seas] [change] [measured]
"""

import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import torch

import seatune
from benchmarks.common import EXAMPLES, heading, row
from seatune.clusters.session import ray_session
from seatune.platform.seakeeping import STEP, sea
from seatune.platform.spec_files import parse_yaml
from tests.streams import lockstep, setup

SEEDS, MOTIONS, HORIZONS, STAGES, SEGMENT = range(3), ("roll", "pitch", "heave"), [5, 10, 15], 8, 600
SPEC = parse_yaml((EXAMPLES / "sea_paper.yaml").read_text(), "sea_paper.yaml")
WINDOW = {"window": SPEC["data"]["window"]}
TRAINING = {key: SPEC["model"][key] for key in ("base", "scaling", "epochs", "learning_rate", "decay")} | WINDOW
METHODS = {
    "SS-ILER-TCN": (SPEC["model"] | WINDOW, SPEC["stream"]),
    "IL-TCN, no replay": (SPEC["model"] | WINDOW, SPEC["stream"] | {"replay": False}),
    "TCN from scratch": (SPEC["model"] | WINDOW, SPEC["stream"] | {"replay": False, "warm_start": False}),
    "SS-ILER-LSTM": (TRAINING | {"name": "lstm", "units": [256, 128]}, SPEC["stream"]),
    "SS-ILER-Transformer": (TRAINING | {"name": "transformer", "dim": 64, "heads": [2, 4]}, SPEC["stream"]),
    "default": (WINDOW, {}),
}


def stream(method, states, motion, seed):
    """Errors and truth over the last rows, as (rows, predictors, horizons); seconds and epochs for each stage."""
    torch.set_num_threads(1)
    values = sea(states, STAGES * SEGMENT * STEP / (1 if len(states) == 1 else 4), seed)[motion].to_numpy()
    (model, stage), facts = METHODS[method], []
    forecasts, _ = lockstep(
        setup(HORIZONS, model, seed, **stage), values, each_outcome=lambda one: facts.append(one.facts)
    )
    scored = forecasts.origins >= len(values) - (3 if len(states) == 1 else 2) * SEGMENT
    truth = forecasts.truth[scored, None, :, 0]
    return forecasts.values[scored, :, :, 0] - truth, truth, [(one["seconds"], one["epochs"]) for one in facts]


@cache
def measures(method, states, motion):
    """MAE, RMSE and correlation as (predictors, horizons), and a stage's seconds and epochs."""
    results = []
    for errors, truth, stages in (job.result() for job in started(method, states, motion)):
        actual, forecast = (values - values.mean(0) for values in (truth, truth + errors))
        correlation = (actual * forecast).sum(0) / np.sqrt((actual**2).sum(0) * (forecast**2).sum(0))
        results.append((abs(errors).mean(0), np.sqrt((errors**2).mean(0)), correlation, np.mean(stages, axis=0)))
    return [np.mean(values, axis=0) for values in zip(*results, strict=True)]


@cache
def started(method, states, motion):
    return [pool().submit(stream, method, states, motion, seed) for seed in SEEDS]


@cache
def pool():
    return ProcessPoolExecutor(2)


def each(cases):
    for case in cases:
        started(*case)
    return [(case, measures(*case)) for case in cases]


def methods(*names):
    heading(
        "Roll in sea state 5, 10 steps ahead, stages 6 to 8",
        "Method",
        "MAE",
        "RMSE",
        "Correlation",
        "Seconds",
        "Epochs",
    )
    for (name, _, _), (*scores, stage) in each([(name, (5,), "roll") for name in names]):
        row(name, *(f"{values[0, 1]:.3f}" for values in scores), f"{stage[0]:.1f}", f"{stage[1]:.0f}")
    for predictor, name in (2, "online linear"), (1, "persistence"):
        row(name, *(f"{values[predictor, 1]:.3f}" for values in scores), "", "")


def seas():
    heading(
        "Stages 6 to 8: RMSE (correlation)", "Sea state", "Motion", *(f"{steps} steps" for steps in HORIZONS), "Default"
    )
    cases = [((state,), motion) for state in (4, 5, 6) for motion in MOTIONS]
    worst = 0
    for (_, states, motion), (_, rmse, correlation, _) in each([("SS-ILER-TCN", *case) for case in cases]):
        _, own, own_correlation, _ = measures("default", states, motion)
        worst = max(worst, (own[0] / own[2]).max())
        cells = [f"{rmse[0, i]:.3f} ({correlation[0, i]:.3f})" for i in range(3)]
        row(states[0], motion, *cells, f"{own[0, 2]:.3f} ({own_correlation[0, 2]:.3f})")
    print(f"\nThe default's RMSE is at most {worst:.3f} of the online linear baseline's.")


def change():
    heading(
        "RMSE over the 1,200 samples after sea state 4 turns to 6",
        "Motion",
        "Steps",
        "SS-ILER-TCN",
        "Linear",
        "Default",
        "Ratio",
    )
    for (_, states, motion), (_, theirs, _, _) in each([("SS-ILER-TCN", (4, 4, 4, 6), motion) for motion in MOTIONS]):
        own = measures("default", states, motion)[1]
        for i, steps in enumerate(HORIZONS):
            row(
                motion,
                steps,
                *(f"{value:.3f}" for value in (theirs[0, i], own[2, i], own[0, i], own[0, i] / theirs[0, i])),
            )


def measured():
    heading(
        "Measured motions, 5 s ahead: RMSE of every forecast", "Record", "Motion", "Persistence", "Linear", "Default"
    )
    folder = Path(os.environ["SEATUNE_DATA"], "waves")
    records = {"HAKUSAN.txt.gz": (None, ["Rolling", "Pitching"]), "palmer.csv": ("time", ["roll", "pitch", "heave"])}
    with ray_session():
        for name, (time, motions) in records.items():
            data, scores = {"files": folder / name, "time": time, "targets": motions, "window": 30, "horizon": 5}, []
            for seed in SEEDS:
                with tempfile.TemporaryDirectory() as out:
                    spec = {"data": data, "stream": {"segment": 150}, "search": {"seed": seed}}
                    scores.append(seatune.stream(spec, out, progress=False).summary()["test"])
            for motion in motions:
                means = (
                    np.mean([one[name][motion]["rmse"] for one in scores])
                    for name in ("persistence", "linear", "model")
                )
                row(name.split(".")[0], motion, *(f"{mean:.4g}" for mean in means))


TABLES = {
    "ablation": lambda: methods("TCN from scratch", "IL-TCN, no replay", "SS-ILER-TCN", "default"),
    "backbones": lambda: methods("SS-ILER-LSTM", "SS-ILER-Transformer", "SS-ILER-TCN"),
    "seas": seas,
    "change": change,
    "measured": measured,
}

if __name__ == "__main__":
    for table in sys.argv[1:] or TABLES:
        TABLES[table]()
