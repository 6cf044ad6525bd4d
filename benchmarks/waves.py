"""The RBF paper's forecasts on HAKUSAN and Palmer: test RMSE by horizon, as the mean of three seeds."""

import tempfile

import numpy as np

import seatune
from benchmarks.common import EXAMPLES, heading, row
from seatune.clusters.session import ray_session

HORIZONS = [str(seconds) for seconds in range(1, 8)]
RECIPE = {"model.base": "none", "model.denoise": "db4", "model.scaling": "minmax"}


def summaries(name, overrides):
    for seed in range(3):
        with tempfile.TemporaryDirectory() as out:
            yield seatune.search(
                EXAMPLES / name, out, overrides=overrides | {"search.seed": seed}, progress=False
            ).summary()


def errors(summary, predictor, target):
    return [summary["test"]["horizons"][horizon][predictor][target]["rmse"] for horizon in HORIZONS]


def main():
    heading("Motions in waves", "Record", "Target", "Model", *(f"{horizon} s" for horizon in HORIZONS))
    worst = 0
    with ray_session():
        for name in "hakusan.yaml", "palmer.yaml":
            tuned, plain = list(summaries(name, {})), list(summaries(name, RECIPE))
            for target in tuned[0]["test"]["model"]:
                lines = {
                    "linear": [errors(one, "linear", target) for one in tuned],
                    "tuned": [errors(one, "model", target) for one in tuned],
                }
                worst = max(worst, np.divide(lines["tuned"], lines["linear"]).max())
                for member in (member for one in plain for member in one["models"]):
                    lines.setdefault(f"plain {member['model']}", []).append(errors(member, "model", target))
                for label, seeds in lines.items():
                    row(
                        name.removesuffix(".yaml"), target, label, *(f"{value:.3g}" for value in np.mean(seeds, axis=0))
                    )
    print(f"\nFor any seed and horizon, the tuned model's RMSE is at most {worst:.4f} of the linear baseline's.")


if __name__ == "__main__":
    main()
