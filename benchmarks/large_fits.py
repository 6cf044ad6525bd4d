"""Kernel fits at the papers' sizes, on one thread and simulated data: the time, and the process's peak memory."""

import resource
import time

import torch

import seatune
from benchmarks.common import heading, row
from seatune.trainables import Trainer
from tests.helpers import data_section, fleet, oscillator, track_section


def main():
    torch.set_num_threads(1)
    heading("A fit, with its scaling, baseline and validation", "Model", "Samples", "Seconds", "Peak MB")
    waves = data_section(oscillator(490), targets="x", controls=[], covariates=[], angles={}, window=30)
    cases = [("rbf", waves | {"horizon": list(range(1, 15))}, {"base": "none"})]
    for ships in 100, 400:
        tracks = track_section(fleet(ships + 1, 503), covariates=["SOG", "COG"], window=3, split=[0.99, 0.01])
        cases += [(name, tracks, {}) for name in ("mlssvr", "svr")[: 1 + (ships == 100)]]
    for name, section, settings in cases:
        data = seatune.load_data(section)
        object.__setattr__(data.task, "symmetric", False)  # mirror images would double the samples
        began = time.perf_counter()
        training = Trainer(data, name).start(settings)
        list(training.losses())
        seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        row(name, f"{len(training.examples):,}", f"{seconds:.2f}", peak)


if __name__ == "__main__":
    main()
