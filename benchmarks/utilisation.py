"""How busy many workers are kept, and how many reports a second the driver can answer.

Trials only sleep, so 32 logical workers fit on any machine. Time counts from when the last worker has begun until
the last trial is handed out, after which workers fall idle under any schedule.
"""

import random
import tempfile
import time

import seatune
from benchmarks.common import QUICK, heading, row
from seatune.clusters.session import private_ray

WORKERS = 8 if QUICK else 32


def busy(shortest, longest, trials, **settings):
    """The share of their time that workers spend in trials, and the trials a second."""

    def sleep(params, trial):
        time.sleep(random.Random(trial.seed).uniform(shortest, longest))
        return sum(params.values())

    spec = {"objective": sleep, "space": {name: {"float": [0, 1]} for name in "abcd"}}
    with tempfile.TemporaryDirectory() as folder:
        run = seatune.search(spec | {"search": settings | {"trials": trials}}, folder, progress=False)
        trials = list(run.history().trials.values())
    firsts = {trial.worker: trial.time - trial.seconds for trial in reversed(trials)}
    start, end = max(firsts.values()), max(trial.time - trial.seconds for trial in trials)
    worked = sum(max(min(trial.time, end) - max(trial.time - trial.seconds, start), 0) for trial in trials)
    return worked / WORKERS / (end - start), sum(start < trial.time <= end for trial in trials) / (end - start)


def main():
    heading(f"{WORKERS} workers", "Trials sleep", "Searcher", "Schedule", "Busy", "Trials a second")
    cases = [
        (1, 10, 14 * WORKERS, {"algorithm": "guided", "schedule": "steady"}),
        (1, 10, 10 * WORKERS, {"algorithm": "isao", "schedule": "generational", "population": WORKERS}),
        (0.06, 0.06, 200 * WORKERS, {"algorithm": "guided", "schedule": "steady"}),
    ]
    with private_ray(WORKERS):
        for shortest, longest, trials, settings in cases[2 * QUICK :]:
            share, rate = busy(shortest, longest, trials, **settings)
            length = f"{shortest}-{longest} s" if shortest < longest else f"{shortest} s"
            row(length, settings["algorithm"], settings["schedule"], f"{share:.1%}", f"{rate:.0f}")


if __name__ == "__main__":
    main()
