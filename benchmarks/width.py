"""Each command on a small and a ten times larger input of simulated data, beside a floor, with its peak memory.

A floor is a process that does only what no program could leave out. Memory is the command's own, without Ray's workers.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import seatune
from benchmarks.common import QUICK, heading, row

RAY = "from seatune.clusters.session import ray_session\nwith ray_session(): pass"
FLOORS = {
    "Python": "pass",
    "parsing the journal": "import json; [json.loads(line) for line in open('many/journal.jsonl')]",
    "starting Ray": RAY,
    "torch and Ray": f"import torch\n{RAY}",
    "pandas, reading": "import pandas; pandas.read_parquet('test.parquet')",
    "torch, reading": "import torch, pandas; pandas.read_parquet('test.parquet')",
    "torch, reading, writing": "import torch, pandas; pandas.read_parquet('test.parquet').to_parquet('floor.parquet')",
}


def sensor_log(rows, seed):
    rng = np.random.default_rng(seed)
    push = np.repeat(rng.uniform(-1, 1, rows // 8 + 1), 8)[:rows]
    sway = lfilter([1], [1, -1.6, 0.8], push**3 + 0.02 * rng.normal(size=rows))
    return pd.DataFrame(
        {"t": np.arange(rows) / 10, "sway": sway, "drift": lfilter([0.1], [1, -0.95], sway), "push": push}
    )


def timed(*arguments):
    """Seconds and megabytes. Through a small process, since a child starts with its parent's peak."""
    measure = (
        "import os, subprocess, sys, time; began = time.time(); "
        "_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0); "
        "assert not status; print(time.time() - began, used.ru_maxrss / 1024)"
    )
    return list(
        map(float, subprocess.check_output([sys.executable, "-c", measure, sys.executable, *arguments]).split())
    )


def measure(label, size, floor, command, tries=1):
    seconds, memory = min(timed("-m", "seatune", *command.split()) for _ in range(tries))
    least = min(timed("-c", FLOORS[floor])[0] for _ in range(tries))
    row(label, size, f"{seconds:.2f} s", f"{memory:.0f} MB", f"{least:.2f} s, {floor}")


def first_trial(label, floor, spec):
    began = time.time()
    seconds, memory = timed("-m", "seatune", "search", spec, "--set", "search.trials=1", "--out", "one", "--quiet")
    events = map(json.loads, Path("one/journal.jsonl").read_text().splitlines())
    first = next(event["time"] - event["seconds"] for event in events if event["event"] == "result") - began
    least = timed("-c", FLOORS[floor])[0]
    row(label, f"1 trial, begun after {first:.1f} s", f"{seconds:.2f} s", f"{memory:.0f} MB", f"{least:.2f} s, {floor}")
    shutil.rmtree("one")


def write_inputs(scale):
    for seed, (name, rows) in enumerate({"train": 400, "validation": 200, "test": 100_000 * scale}.items()):
        sensor_log(rows, seed).to_parquet(f"{name}.parquet")
    sensor_log(2000 * scale, 3).to_parquet("short.parquet")
    Path("nothing.py").write_text("def loss(params): return params['a']")
    columns = {"time": "t", "targets": ["sway", "drift"]}
    splits = {name: f"{name}.parquet" for name in ("train", "validation", "test")}
    problems = [{"cec2017": [1, 5], "dimension": 10}]
    specs = {
        "own": {"objective": "nothing.py:loss", "space": {name: {"float": [0, 1]} for name in "abcd"}},
        "model": {
            "data": splits | columns | {"controls": "push"},
            "model": {"name": "lssvr", "exact_up_to": 1, "centres": 40},
        },
        "compare": {
            "compare": {"algorithms": ["isao", "pso", "ga"], "problems": problems, "trials": 5000, "repeats": 5 * scale}
        },
        "stream": {"data": columns | {"files": "short.parquet"}, "model": "tcn", "stream": {}},
    }
    for name, spec in specs.items():
        Path(f"{name}.yaml").write_text(json.dumps(spec))


def at_scale(scale):
    write_inputs(scale)
    if scale == 1:
        measure("`--help`", "", "Python", "--help", tries=5)
        first_trial("`search` of an objective", "starting Ray", "own.yaml")
        first_trial("`search` of a model", "torch and Ray", "model.yaml")
    trials, rows = f"{1000 * scale:,} trials", f"{100_000 * scale:,} rows"
    both = f"{500 * scale:,} trials, {100_000 * scale:,} test rows"
    measure(
        "`search`", trials, "starting Ray", f"search own.yaml --set search.trials={1000 * scale} --out many --quiet"
    )
    measure("`show`", trials, "parsing the journal", "show many", tries=5)
    measure("`resume`, for one more", trials, "starting Ray", f"resume many --trials {1000 * scale + 1} --quiet")
    measure("`search`", both, "torch and Ray", f"search model.yaml --set search.trials={500 * scale} --out run --quiet")
    measure("`report`", both, "torch, reading", "report run")
    row("its file", "", "", f"{Path('run/report.html').stat().st_size / 1e6:.1f} MB", "")
    measure("`predict`", rows, "torch, reading, writing", "predict run test.parquet --out out.parquet")
    measure("`evaluate`", rows, "torch, reading", "evaluate run test.parquet")
    measure("`init`", rows, "pandas, reading", "init test.parquet")
    measure("`data inspect`", rows, "pandas, reading", "data inspect test.parquet")
    short = f"{2000 * scale:,} rows"
    measure(
        "`predict --free-run`", short, "torch, reading, writing", "predict run short.parquet --free-run --out free.csv"
    )
    measure("`compare`", f"{150_000 * scale:,} evaluations", "starting Ray", "compare compare.yaml --quiet")
    measure("`stream`", short, "torch and Ray", "stream stream.yaml --quiet")
    python_calls(scale)


def python_calls(scale):
    """In this process, whose imports are done. The floor of `minimize` is Optuna's TPE, through the same call."""
    run, frame, space = seatune.load("run"), pd.read_parquet("test.parquet"), {"a": {"float": [0, 1]}}
    minimize = partial(seatune.minimize, lambda params: (params["a"] - 0.3) ** 2, space, trials=100 * scale)
    rows = f"{len(frame):,} rows"
    for label, size, call, floor, least in (
        ("`run.predict`", rows, partial(run.predict, frame), "`linear`", partial(run.predict, frame, model="linear")),
        ("`minimize`", f"{100 * scale:,} trials", minimize, "Optuna's TPE", partial(minimize, algorithm="tpe")),
    ):
        own, theirs = (min(timeit.repeat(one, number=1, repeat=2)) for one in (call, least))
        row(label, size, f"{own:.2f} s", "", f"{theirs:.2f} s, {floor}")


def main():
    heading("Commands", "Command", "Input", "Time", "Peak memory", "Floor")
    for scale in (1,) if QUICK else (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            at_scale(scale)
            os.chdir("/")


if __name__ == "__main__":
    main()
