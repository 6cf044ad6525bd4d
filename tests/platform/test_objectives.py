"""Searches of a user's own function, on real Ray."""

import math
import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import seatune
from tests.helpers import events, most_at_once

pytestmark = pytest.mark.usefixtures("cluster")
LINE = {"x": {"float": [0, 1]}}


def search(objective, out, space=LINE, **settings):
    spec = {"objective": objective, "space": space, "search": {"trials": 20, "workers": 2} | settings}
    return seatune.search(spec, out, progress=False)


def params_by_number(run):
    return run.trials.sort_values("trial")[["params.x", "status"]].to_numpy().tolist()


@pytest.mark.parametrize("schedule", ["steady", "generational"])
def test_short_trials_travel_in_packs_to_the_same_few_workers(schedule, tmp_path):
    run = search(lambda params: (params["x"] - 0.8) ** 2, tmp_path, trials=200, schedule=schedule)
    trials = run.trials
    assert sorted(trials.trial) == list(range(200))
    assert trials["params.x"].is_unique
    assert trials.worker.nunique() <= 2
    assert run.best.params["x"] == pytest.approx(0.8, abs=0.01)
    assert '"suggest"' * 4 in "".join(line.split(" ")[1].rstrip(",") for line in (tmp_path / "journal.jsonl").open())
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "trials.parquet"), trials, check_dtype=False)


def test_every_slot_is_used_with_no_setting(tmp_path):
    def objective(params):
        (tmp_path / f"worker-{os.getpid()}").touch()
        deadline = time.time() + 40
        while len(list(tmp_path.glob("worker-*"))) < 4 and time.time() < deadline:
            time.sleep(0.02)
        return 0

    assert search(objective, tmp_path / "run", workers=None, population=2).trials.worker.nunique() == 4


@pytest.mark.slow
def test_generational_trials_and_pruning_do_not_depend_on_workers_or_stops(tmp_path):
    def objective(params):
        for epoch in range(1, 11):
            time.sleep(0.004 * params["x"])
            yield abs(params["x"] - 0.3) + 1 / epoch

    settings = {"schedule": "generational", "population": 4, "trials": 28, "algorithm": "ga"}
    alone, together = (search(objective, tmp_path / str(n), workers=n, **settings) for n in (1, 3))
    assert params_by_number(alone) == params_by_number(together)
    assert alone.summary()["trials"]["pruned"] > 0
    search(objective, tmp_path / "extended", **settings | {"trials": 14})
    extended = seatune.resume(tmp_path / "extended", trials=28, objective=objective, progress=False)
    assert params_by_number(extended) == params_by_number(alone)


@pytest.mark.parametrize("mode", ["min", "max"])
def test_pruned_trials_stop_clean_up_and_never_win(mode, tmp_path):
    sign = 1 if mode == "min" else -1

    def objective(params, trial):
        try:
            for epoch in range(9):  # it worsens, so every pruned loss looks better than every final one
                (trial.checkpoint_dir / "weights").mkdir(exist_ok=True)
                (trial.checkpoint_dir / "weights" / "last").write_text(f"{params['x']} {epoch}")
                yield sign * (params["x"] + epoch)
        finally:
            (tmp_path / f"closed-{trial.seed}").write_text(str(trial.checkpoint_dir))

    # What a learning optimizer suggests, and so how much there is to prune, depends on the order of results.
    run = search(objective, tmp_path / "run", mode=mode, trials=40, algorithm="random")
    trials = run.trials
    assert set(trials.epochs[trials.status == "pruned"]) <= {1, 3}
    assert set(trials.epochs[trials.status == "complete"]) == {9}
    assert (trials.status == "pruned").sum() >= 10
    assert run.best.loss == sign * (trials["params.x"].min() + 8)
    assert (run.best.checkpoint_dir / "weights" / "last").read_text() == f"{run.best.params['x']} 8"
    assert len(list((tmp_path / "run" / "best").iterdir())) == 1
    folders = [Path(marker.read_text()) for marker in tmp_path.glob("closed-*")]
    assert len(folders) == 40
    assert not any(folder.exists() for folder in folders)


def test_failures_of_every_kind_leave_a_finite_best(tmp_path):
    def objective(params):
        print("tried", params["x"])
        subprocess.run(["echo", "from a program"], stdout=sys.stdout, check=True)
        if params["x"] == 0:
            raise KeyError("lost")
        if params["x"] == 1:
            raise SystemExit(3)
        return {2: math.nan, 3: -math.inf, 4: None, 5: {"loss": 1}, 6: iter(())}.get(params["x"], params["x"])

    run = search(objective, tmp_path, {"x": {"int": [0, 9]}}, trials=50)
    summary = run.summary()
    assert (summary["status"], summary["reason"]) == ("finished", "every configuration was tried")
    assert summary["trials"] == {"complete": 3, "pruned": 0, "failed": 7}
    assert {"KeyError: 'lost'", "SystemExit: 3", "the loss is nan", "the objective yielded no loss"} <= set(
        summary["failures"]
    )
    assert run.best.loss == 7
    log = (tmp_path / "output.log").read_text()
    assert log.count("tried") == log.count("from a program") == 10
    assert 'raise KeyError("lost")' in log


def test_a_trial_that_kills_its_process_fails_alone(tmp_path):
    def objective(params, trial):
        return os._exit(1) if trial.number == 16 else params["x"]

    run = search(objective, tmp_path, trials=40)
    assert run.summary()["trials"] == {"complete": 39, "pruned": 0, "failed": 1}
    assert run.trials.set_index("trial").error[16].startswith("its worker process died")


def test_failed_trials_are_retried_on_request_within_the_worker_limit(tmp_path):
    def broken(params):
        raise ValueError("a typo")

    def mended(params):
        time.sleep(0.1)
        return params["x"]

    with pytest.raises(seatune.SearchFailed, match="all 5 trials failed, 5 of them with: ValueError: a typo"):
        search(broken, tmp_path, trials=5, workers=1)
    failed = seatune.load(tmp_path)
    assert failed.summary()["status"] == "failed"
    before = failed.trials["params.x"].tolist()
    with pytest.raises(seatune.InputError, match="pass it again"):
        seatune.resume(tmp_path, retry_failed=True)
    run = seatune.resume(tmp_path, retry_failed=True, objective=mended, progress=False)
    assert run.trials.loss.tolist() == before
    assert most_at_once([(end["time"] - end["seconds"], end["time"]) for end in events(tmp_path, "result")[5:]]) == 1


@pytest.mark.slow
def test_trials_cut_off_by_the_time_limit_run_on_resuming(tmp_path):
    def objective(params, trial):
        time.sleep(600 if trial.number >= 3 and not (tmp_path / "quick").exists() else 0.1)
        return params["x"]

    run = search(objective, tmp_path / "run", trials=8, time_limit=3)
    assert (run.summary()["status"], run.summary()["reason"], len(run.trials)) == ("stopped", "time limit", 3)
    cut_off = events(run, "suggest")[3:]
    (tmp_path / "quick").touch()
    trials = seatune.resume(run, objective=objective, progress=False).trials.set_index("trial")
    assert len(trials) == 8
    assert cut_off
    assert all(trials["params.x"][event["trial"]] == event["params"]["x"] for event in cut_off)


def test_a_finished_search_takes_more_trials(tmp_path):
    def objective(params):
        with (tmp_path / "calls").open("a") as calls:
            print(params["x"], file=calls)
        return params["x"]

    first = search(objective, tmp_path / "run").trials
    with pytest.raises(seatune.InputError, match="20 are already begun"):
        seatune.resume(tmp_path / "run", trials=10)
    run = seatune.resume(tmp_path / "run", trials=40, objective=objective, progress=False)
    pd.testing.assert_frame_equal(run.trials[:20], first)
    calls = (tmp_path / "calls").read_text().split()
    assert len(calls) == len(set(calls)) == len(run.trials) == 40


def test_an_objective_that_loads_only_in_the_driver_ends_the_search(tmp_path):
    source = f"import os\nassert os.getpid() == {os.getpid()}, 'no licence here'\ndef f(params): return 0"
    (tmp_path / "picky.py").write_text(source)
    with pytest.raises(seatune.SearchFailed, match=r"workers cannot start.*no licence here"):
        search(f"{tmp_path / 'picky.py'}:f", tmp_path / "run")


def test_resources_that_the_cluster_lacks_are_refused(tmp_path):
    with pytest.raises(seatune.InputError, match="no node can give"):
        seatune.search({"objective": len, "space": LINE, "resources": {"gpus": 64}}, tmp_path / "run")
    assert not (tmp_path / "run").exists()
