"""Each model at its defaults, on a small and a ten times larger simulated log: one epoch or fit, and a prediction.

Each runs on one thread in a process of its own. The floor is the linear baseline, which every search also fits.
"""

import resource
import time
from multiprocessing import get_context

import torch
from threadpoolctl import threadpool_limits

import seatune
from benchmarks.common import QUICK, heading, row
from benchmarks.width import sensor_log
from seatune.trainables import Trainer
from seatune.trainables.catalog import MODELS
from seatune.trainables.network import Network
from seatune.trainables.samples import Samples

SIZES = (4000,) if QUICK else (4000, 40_000)


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def measure(name, rows):
    torch.set_num_threads(1)
    threadpool_limits(1)
    logs = {"train": sensor_log(rows, 0), "validation": sensor_log(rows // 5, 1), "test": sensor_log(rows, 2)}
    data = seatune.load_data(logs | {"time": "t", "targets": ["sway", "drift"], "controls": "push"})
    model = "mlp" if name == "linear" else name
    trainer, settings = Trainer(data, model), {"epochs": 1} if issubclass(MODELS[model], Network) else {}

    def fit():
        if name == "linear":
            return training.forecaster.prepare(training.examples.samples)
        return list(trainer.start(settings).losses())

    training = trainer.start(settings)
    list(training.losses())  # a worker runs many trials, so what the first one imports and compiles is left out
    samples, predictor = Samples.of(data, "test", training.forecaster.cut), "linear" if name == "linear" else "model"
    times = seconds(fit), seconds(lambda: training.forecaster.predict(samples, predictor))
    return *times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def main():
    sizes = " / ".join(f"{rows:,}" for rows in SIZES)
    heading(f"On {sizes} rows", "Model", "An epoch or a fit, s", "Predicting as many, s", "Peak memory, MB")
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name in "linear", *(("tcn", "lssvr") if QUICK else MODELS):
            columns = zip(*(pool.apply(measure, (name, rows)) for rows in SIZES), strict=True)
            row(f"`{name}`", *(" / ".join(f"{value:.3g}" for value in column) for column in columns))


if __name__ == "__main__":
    main()
