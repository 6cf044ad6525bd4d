"""An MLS-SVR fit on one thread, kernel matrix included: seatune against the full system solved by LU."""

from functools import partial

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.common import heading, race, row
from tests import textbook
from tests.arrays import fitted_mlssvr

GAMMA, COUPLING, P = 100.0, 4.0, 0.1


def main():
    torch.set_num_threads(1)
    heading("An MLS-SVR fit", "Samples", "Outputs", "Full system", "seatune", "Ratio", "Largest difference")
    rng = np.random.default_rng(0)
    for samples, outputs in (1000, 2), (1000, 4), (200, 2), (3000, 2):
        x, new = rng.normal(size=(samples, 10)), rng.normal(size=(100, 10))
        y = np.sin(x @ rng.normal(size=(10, outputs)) / 3)
        full = partial(textbook.mlssvr_fit, x, y, GAMMA, COUPLING, P)
        ours = partial(fitted_mlssvr, x, y, {"gamma": GAMMA, "lambda": COUPLING, "p": P})
        with threadpool_limits(1):
            theirs, own = race(full, ours, rounds=5)
        difference = textbook.mlssvr_predict(new, x, *full(), COUPLING, P) - ours()(torch.as_tensor(new)[None]).numpy()
        times = f"{theirs * 1e3:.1f} ms", f"{own * 1e3:.1f} ms", f"{theirs / own:.1f}×"
        row(samples, outputs, *times, f"{np.abs(difference).max():.0e}")


if __name__ == "__main__":
    main()
