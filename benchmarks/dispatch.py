"""An objective that does nothing: `seatune.search` against stock Tune with reused actors, one trial a core.

Both run on the same private Ray, and both times include starting the workers. seatune writes its synced
journal, TensorBoard files and report; stock Tune draws at random, with its default loggers.
"""

import tempfile
import time
from functools import partial

import ray
from ray import tune

import seatune
from benchmarks.common import QUICK, heading, row
from seatune.clusters.session import ray_session
from seatune.searchers import to_param_space

SPACE = {name: {"float": [0, 1]} for name in "abcd"}
SIZES = (200,) if QUICK else (200, 1000, 5000)


def stock(trials, folder):
    results = tune.Tuner(
        lambda config: {"loss": config["a"]},
        param_space=to_param_space(SPACE),
        tune_config=tune.TuneConfig(
            metric="loss",
            mode="min",
            num_samples=trials,
            reuse_actors=True,
            max_concurrent_trials=int(ray.cluster_resources()["CPU"]),
        ),
        run_config=tune.RunConfig(storage_path=folder, verbose=0),
    ).fit()
    return len(results) - len(results.errors)


def ours(algorithm, trials, folder):
    spec = {
        "objective": lambda params: params["a"],
        "space": SPACE,
        "search": {"algorithm": algorithm, "trials": trials},
    }
    return seatune.search(spec, folder, progress=False).summary()["trials"]["complete"]


def rate(contender, trials):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        assert contender(trials, folder) == trials
        return trials / (time.perf_counter() - start)


def main():
    contenders = stock, partial(ours, "guided"), partial(ours, "isao")
    with ray_session():
        for contender in contenders:
            rate(contender, 12)  # imports and caches
        rates = {trials: [rate(contender, trials) for contender in contenders] for trials in SIZES}
        longest = [] if QUICK else [rate(contender, 50_000) for contender in contenders[1:]]
    heading("Trials a second", "Trials", "Stock Tune", "seatune, guided", "seatune, ISAO")
    for trials, (theirs, *own) in rates.items():
        row(trials, f"{theirs:.0f}", *(f"{one:.0f} ({one / theirs:.1f}×)" for one in own))
    if longest:
        row(50_000, "not run", *(f"{one:.0f}" for one in longest))


if __name__ == "__main__":
    main()
