"""The command line in processes of its own, each with the private Ray that it starts."""

import json
import random
import signal
import subprocess
import sys
import time
from collections import Counter

import psutil
import pytest

import seatune
from tests.helpers import ROOT, SEATUNE, command, events, oscillator, wait_until

OBJECTIVE = """
import time
from neighbour import TARGET

def loss(params, trial):
    with open("calls", "a") as calls:
        print(trial.number, file=calls)
    (trial.checkpoint_dir / "x").write_text(str(params["x"]))
    for _ in range(2):
        time.sleep(0.04)
        yield (params["x"] - TARGET) ** 2

def broken(params):
    return 1 / 0
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(OBJECTIVE)
    (tmp_path / "neighbour.py").write_text("TARGET = 0.7")
    (tmp_path / "own.yaml").write_text(
        "objective: mine.py:loss\nspace: {x: {float: [0, 1]}}\nsearch: {trials: 150, algorithm: pso, workers: 2}"
    )
    (tmp_path / "model.yaml").write_text("data: {files: log.csv, targets: x}\nmodel: tcn")
    oscillator().to_csv(tmp_path / "log.csv")
    oscillator(30).to_csv(tmp_path / "short.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def start():
    started = []

    def start(*arguments):
        started.append(
            subprocess.Popen([*SEATUNE, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def gone(processes):
    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, processes))


def test_kills_and_signals_lose_nothing_and_repeat_nothing(project, start):
    rng, run = random.Random(0), project / "run"
    finished, calls_then = [], Counter()

    def calls():
        return Counter(map(int, (project / "calls").read_text().split())) if (project / "calls").exists() else Counter()

    def check_and_remember():
        nonlocal finished, calls_then
        now = events(run, "result")
        assert now[: len(finished)] == finished
        assert all(calls()[event["trial"]] == calls_then[event["trial"]] for event in finished)
        finished, calls_then = now, calls()

    process = start("search", "own.yaml", "--out", "run")
    wait_until((run / "run.json").exists)
    process.kill()
    process.wait()
    for number in signal.SIGKILL, signal.SIGINT:
        process = start("resume", "run")
        wait_until(lambda: len(events(run, "result")) > len(finished) + 3)
        assert seatune.load(run).summary()["status"] == "running"
        time.sleep(rng.uniform(0, 0.3))
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        process.wait()
        wait_until(lambda children=children: gone(children), 30)
        if number != signal.SIGKILL:
            assert process.returncode == 130
            assert (
                process.stderr.read().splitlines()[-1] == f"seatune: interrupted; continue with: seatune resume {run}"
            )
        assert seatune.load(run).summary()["status"] == "stopped"
        check_and_remember()
        with (run / "journal.jsonl").open("a") as journal:
            journal.write('{"event": "resu')

    result = command("resume", "run", "--json")
    check_and_remember()
    summary, best = json.loads(result.stdout), seatune.load(run).best
    assert (summary["status"], summary["algorithm"]) == ("finished", "pso")
    assert sorted(event["trial"] for event in finished) == list(range(150))
    assert (best.checkpoint_dir / "x").read_text() == str(best.params["x"])
    assert "150/150 trials" in result.stderr
    assert len(list((run / "tensorboard").glob("trial_*"))) == 150


def test_two_processes_cannot_write_one_run(project, start):
    start("search", "own.yaml", "--out", "run", "--set", "search.trials=100000")
    wait_until((project / "run" / "run.json").exists)
    assert "another process is writing" in command("resume", "run").stderr
    assert "already holds a run" in command("search", "own.yaml", "--out", "run").stderr


def test_a_search_that_died_before_it_became_a_run_can_start_again(project):
    (project / "run").mkdir()
    for name in ".creating", "journal.jsonl":
        (project / "run" / name).touch()
    assert command("search", "own.yaml", "--out", "run", "--set", "search.trials=1").returncode == 0


def test_when_all_trials_fail_it_says_why(project):
    result = command("search", "own.yaml", "--set", "objective=mine.py:broken", "--set", "search.trials=4", "--quiet")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("seatune: all 4 trials failed, 4 of them with: ZeroDivisionError: division by zero")
    assert (project / "runs" / "own-1" / "output.log").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("search absent.yaml", "there is no spec file absent.yaml"),
        ("search own.yaml --set search.trails=3", "did you mean 'trials'"),
        ("search own.yaml --set trials", "KEY=VALUE"),
        ("search own.yaml --set objective=mine.py:los", "did you mean 'loss'"),
        ("search own.yaml --set objective=absent:f", "No module named 'absent'"),
        ("search own.yaml --set resources.cpus=100000", "no node can give"),
        ("search own.yaml --set resources.gpus=100", "no node can give"),
        ("search own.yaml --out .", "is not empty"),
        ("search own.yaml --out log.csv/run", "log.csv"),
        ("search model.yaml --set data.files=absent.csv", "there is no data file"),
        ("search model.yaml --set data.targets=headng", "no column 'headng'; did you mean 'heading'"),
        ("search model.yaml --set data.files=short.csv", "need 11 unbroken rows"),
        ("show .", "is not a run"),
        ("resume absent", "is not a run"),
        ("serch", "No such command"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2_before_ray_starts(project, arguments, message, monkeypatch):
    monkeypatch.setenv("RAY_TMPDIR", str(project / "ray"))
    before = set(project.iterdir())
    result = command(*arguments.split())
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert set(project.iterdir()) - before <= {project / "__pycache__"}


def test_show_needs_no_heavy_library():
    script = "import sys, seatune.platform.cli; print({'torch', 'ray', 'pandas', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_demo_says_that_it_is_simulated(project):
    (project / "demo.yaml").write_text((ROOT / "examples/demo.yaml").read_text())
    assert command("data", "simulate", "--out", "data/simulated", "--seconds", 30).returncode == 0
    assert "--force" in command("data", "simulate", "--out", "data/simulated").stderr
    result = command("search", "demo.yaml", "--set", "search.trials=2", "--set", "model.epochs=2")
    assert "Demo on SIMULATED" in "".join(result.stdout.splitlines()[:2])  # a baseline's win comes first
    assert f"Results:     {project / 'runs' / 'demo-1'}" in result.stdout
