"""A laptop and a cluster of three nodes with four logical GPUs, which share a network and no disk."""

import json
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import seatune
from tests.helpers import SEATUNE, events, oscillator, wait_until
from tests.machines import Site, can_make_machines

pytestmark = pytest.mark.skipif(not can_make_machines(), reason="needs the right to make namespaces")
API = "--address", "http://127.0.0.1:8265"
GCS = "10.77.0.2:6379"
MIRROR = "s3://runs/ship?endpoint_override=10.77.0.1:9000&scheme=http&region=here"
TUNNEL = """
import asyncio, sys

async def copy(reader, writer):
    try:
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
    finally:
        writer.close()

async def serve(reader, writer):
    far = await asyncio.open_connection(sys.argv[2], 8265)
    await asyncio.gather(copy(reader, far[1]), copy(far[0], writer), return_exceptions=True)

async def main():
    server = await asyncio.start_server(serve, sys.argv[1], 8265)
    print(flush=True)
    await server.serve_forever()

asyncio.run(main())
"""
MODEL = """
import os, pathlib, socket, time, torch
from parts.sizes import UNITS

class Net(torch.nn.Module):
    def __init__(self, channels, outputs):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(channels, UNITS), torch.nn.Linear(UNITS, outputs))

    def forward(self, x):
        if self.training:
            witness = pathlib.Path(os.environ["WITNESS"])
            (witness / f"gpu {socket.gethostname()} {os.environ['CUDA_VISIBLE_DEVICES']} {os.getpid()}").touch()
            while not (witness / "go").exists():
                time.sleep(0.1)
        return self.layers(x[:, -1])
"""
OBJECTIVE = """
import os, pathlib, socket, subprocess, time
import numpy as np, ray, seatune
from parts.sizes import UNITS

WITNESS = pathlib.Path(os.environ["WITNESS"])

def note(name, *words):
    with (WITNESS / name).open("a") as file:
        print(*words, file=file)

def loss(params, trial):
    note("calls", trial.number)
    (trial.checkpoint_dir / "x").write_text(str(params["x"]))
    time.sleep(0.05)
    return abs(params["x"] * UNITS - 1)

def with_data(params, trial):
    assert "py_modules" in seatune.__file__ or "AT_HOME" in os.environ
    return loss(params, trial) + np.load("tables/large.npy", mmap_mode="r")[-1]

def long(params, trial):
    for epoch in range(trial.restore(), 6):
        assert epoch == 0 or (trial.checkpoint_dir / "epoch").read_text() == str(epoch - 1)
        note("epochs", epoch, socket.gethostname())
        while epoch in (2, 4) and not (WITNESS / f"pass {epoch}").exists():
            time.sleep(0.05)
        (trial.checkpoint_dir / "epoch").write_text(str(epoch))
        yield 10 - epoch

def hungry(params, trial):
    share = ray.get_runtime_context().get_assigned_resources()["GPU"]
    if share < {3: 0.5, 5: 2}.get(trial.number, 0):
        raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
    return params["x"]

def unruly(params, trial):
    note("seen", repr(os.environ.get("CUDA_VISIBLE_DEVICES")))
    if trial.number == 30:
        os.abort()
    if trial.number == 45:
        subprocess.run(["sleep", "987"])
    return params["x"]
"""


class Cluster(Site):
    def __init__(self):
        super().__init__()
        self.head = self.add_node("head", "--cpus", 0, "--gpus", 0)
        self.nodes = [self.add_worker(name) for name in ("one", "two")]
        # The API listens on the head's loopback, so a laptop reaches it as it would by ssh.
        for machine, *ends in (self.head, self.head.address, "127.0.0.1"), (self.laptop, "127.0.0.1", "10.77.0.2"):
            machine.start(sys.executable, "-c", TUNNEL, *ends, stdout=subprocess.PIPE).stdout.readline()

    def add_worker(self, name):
        return self.add_node(name, "--join", GCS, "--cpus", 2, "--gpus", 2)

    def jobs(self, *arguments, **options):
        return self.laptop.seatune("jobs", *arguments, *API, **options).stdout

    def submit(self, spec, name, *arguments):
        (self.local / "project" / f"{name}.yaml").write_text(json.dumps(spec))
        result = self.laptop.seatune("submit", f"{name}.yaml", *API, "--name", name, *arguments, cwd=self.project)
        assert result.stdout == f"{name}\n"
        return self.head.path(f"seatune-jobs/{name}/run")

    def fetched(self, name, wait=True):
        if wait:
            self.jobs("logs", "--follow", name)
        return seatune.load(self.local / self.jobs("fetch", name).strip())

    def workers(self):
        return [process for node in self.nodes for process in node.processes("ray::Worker")]

    def lines(self, name):
        return (self.witness / name).read_text().splitlines() if (self.witness / name).exists() else []


def write_project(folder):
    (folder / "parts").mkdir(parents=True, exist_ok=True)
    files = {"net.py": MODEL, "mine.py": OBJECTIVE, "parts/sizes.py": "UNITS = 4", ".gitignore": "*", ".env": "KEY=1"}
    for name, text in files.items():
        (folder / name).write_text(text)
    oscillator().to_csv(folder / "log.csv", index=False)


@pytest.fixture(scope="module")
def running():
    cluster = Cluster.__new__(Cluster)
    try:
        cluster.__init__()
        cluster.project = cluster.local / "project"
        write_project(cluster.project)
        write_project(cluster.head.path("own"))
        yield cluster
    finally:
        cluster.close()


@pytest.fixture
def site(running):
    for file in running.witness.iterdir():
        file.unlink()
    yield running
    wait_until(lambda: not running.workers())


def objective(name, **search):
    return {"objective": f"mine.py:{name}", "space": {"x": {"float": [0, 1]}}, "search": {"workers": 2} | search}


def on_the_head(site, name, spec):
    """The arguments of a search that joins the cluster directly, from a folder that the workers do not have."""
    site.head.path(f"own/{name}.yaml").write_text(json.dumps(spec))
    return "search", f"own/{name}.yaml", "--address", GCS, "--out", name


def test_a_job_without_the_token_is_refused(site):
    for token in "", "wrong":
        result = site.laptop.seatune("submit", "any.yaml", *API, status=2, env={"RAY_AUTH_TOKEN": token})
        assert "it needs the cluster's token" in result.stderr
    post = "import requests; print(requests.post('http://127.0.0.1:8265/api/jobs/', json={'entrypoint': 'true'}))"
    assert site.laptop.run(sys.executable, "-c", post).stdout == "<Response [401]>\n"
    assert json.loads(site.jobs("list", "--json")) == []


@pytest.mark.slow
def test_check_names_each_node_and_what_is_wrong_with_it(site):
    found = json.loads(site.laptop.seatune("cluster", "check", *API, "--json", status=1).stdout)
    assert [(node["name"], node["cpus"], node["gpus"]) for node in found["nodes"]] == [
        ("head", 0, 0),
        ("one", 2, 2),
        ("two", 2, 2),
    ]
    assert found["nodes"][1]["versions"]["numpy"] == np.__version__
    assert [problem.split(",")[0] for problem in found["problems"]] == [
        "one (10.77.0.3) offers 2 GPUs",
        "two (10.77.0.4) offers 2 GPUs",
    ]


def test_a_submitted_search_fills_every_gpu_outlives_a_node_and_predicts_at_home(site):
    def gpus():
        return {tuple(file.name.split()[1:3]) for file in site.witness.glob("gpu *")}

    spec = {"data": {"files": "log.csv", "targets": "x"}, "model": {"name": "net.py:Net", "epochs": 2}}
    site.submit(spec | {"search": {"trials": 4}}, "ship")
    wait_until(lambda: gpus() == {(node, gpu) for node in ("one", "two") for gpu in "01"})
    assert json.loads(site.jobs("status", "ship", "--json"))["status"] == "running"
    assert len(events(site.fetched("ship", wait=False), "suggest")) == 4

    site.nodes.pop().pull_the_plug()
    site.nodes.append(site.add_worker("three"))
    wait_until(lambda: {("three", "0"), ("three", "1")} <= gpus())
    (site.witness / "go").touch()
    run = site.fetched("ship")
    assert (run.summary()["status"], sorted(run.trials.trial)) == ("finished", [0, 1, 2, 3])
    assert not run.summary()["failures"]
    assert "a node was lost" in site.jobs("logs", "ship")
    site.laptop.seatune("predict", run.path, site.project / "log.csv", "--out", "forecasts.csv")
    assert np.isfinite(pd.read_csv(site.local / "forecasts.csv").x).sum() == 591
    shipped = {file.name for file in site.nodes[0].path("ray").glob("session_2*/seatune-*/**/project/*")}
    assert shipped == {"net.py", "mine.py", "parts", "__pycache__"}


@pytest.mark.slow
def test_a_comparison_and_a_stream_are_submitted_with_their_data(site):
    data = {"files": "log.csv", "targets": "x", "window": 4}
    problems = [{"spec": {"data": data, "model": "lssvr", "search": {"workers": 1}}}]
    problems.append({"objective": "mine.py:loss", "space": {"x": {"float": [0, 1]}}})
    site.submit({"compare": {"algorithms": ["pso"], "problems": problems, "trials": 2, "repeats": 1}}, "rivals")
    site.submit({"data": data, "model": {"name": "mlp", "epochs": 1}, "stream": {"segment": 200}}, "online")
    assert site.fetched("rivals").results.best.notna().tolist() == [True, True]
    assert site.fetched("online").summary()["stages"]["trained"] == 3


@pytest.mark.parametrize(("drivers", "workers"), [(1, 2), (4, 14)])
@pytest.mark.slow
def test_up_to_twenty_kills_at_random_moments_lose_nothing(site, drivers, workers):
    shutil.rmtree(site.head.path("chaos"), ignore_errors=True)
    rng, run = random.Random(0), site.head.path("chaos")
    finished, calls_then = [], Counter()

    def check_and_remember():
        nonlocal finished, calls_then
        now = events(run, "result")
        calls = Counter(map(int, site.lines("calls")))
        assert now[: len(finished)] == finished
        assert all(calls[event["trial"]] == calls_then[event["trial"]] for event in finished)
        finished, calls_then = now, calls

    again = "resume", "chaos", "--address", GCS
    driver = site.head.start(*SEATUNE, *on_the_head(site, "chaos", objective("loss", trials=10_000)), "--quiet")
    for number in rng.sample(
        [signal.SIGINT, signal.SIGTERM, *[signal.SIGKILL] * drivers, *[None] * workers], 2 + drivers + workers
    ):
        wait_until(lambda: len(events(run, "result")) > len(finished) + 5)
        time.sleep(rng.uniform(0, 0.2))
        if number is None:
            rng.choice(site.workers()).kill()
        else:
            (process,) = site.head.processes("chaos")
            process.send_signal(number)
            assert driver.wait() == 130 or number == signal.SIGKILL
            wait_until(lambda: not site.workers())
            with (run / "journal.jsonl").open("a") as journal:
                journal.write('{"event": "resu')
            driver = site.head.start(*SEATUNE, *again, "--quiet")
        check_and_remember()
    wait_until(lambda: len(events(run, "result")) > len(finished))
    site.head.processes("chaos")[0].terminate()
    driver.wait()
    budget = len(events(run, "suggest")) + 5
    summary = json.loads(site.head.seatune(*again, "--trials", budget, "--json").stdout)
    check_and_remember()
    assert summary["trials"] == {"complete": budget, "pruned": 0, "failed": 0}
    assert sorted(event["trial"] for event in finished) == list(range(budget))
    assert (run / f"best/{summary['best']['trial']}/x").read_text() == str(summary["best"]["params"]["x"])


@pytest.mark.slow
def test_a_long_trial_goes_on_from_its_checkpoint_after_its_worker_and_then_its_driver_die(site):
    site.head.start(*SEATUNE, *on_the_head(site, "long", objective("long", trials=1, checkpoint_every=0)), "--quiet")
    for epoch, victims in (2, site.workers), (4, lambda: site.head.processes("long.yaml")):
        wait_until(lambda epoch=epoch: any(line.startswith(f"{epoch} ") for line in site.lines("epochs")))
        (victim,) = victims()
        victim.kill()
        wait_until(lambda epoch=epoch: epoch == 2 or not site.workers())
        (site.witness / f"pass {epoch}").touch()
    site.head.seatune("resume", "long", "--address", GCS)
    assert [int(line.split()[0]) for line in site.lines("epochs")] == [0, 1, 2, 2, 3, 4, 4, 5]
    assert events(site.head.path("long"), "result")[0]["curve"] == [10, 9, 8, 7, 6, 5]
    assert not site.head.path("long/checkpoints").exists()


@pytest.mark.slow
def test_a_trial_that_crashes_or_hangs_in_a_pack_fails_alone_and_sees_no_gpu(site):
    spec = objective("unruly", trials=60, trial_time_limit=4, algorithm="random") | {"resources": {"gpus": 0}}
    summary = json.loads(site.head.seatune(*on_the_head(site, "unruly", spec), "--json").stdout)
    assert summary["trials"] == {"complete": 58, "pruned": 0, "failed": 2}
    errors = {event["trial"]: event["error"] for event in events(site.head.path("unruly"), "result")}
    assert errors[30].startswith("its worker process died")
    assert errors[45] == "it ran past search.trial_time_limit, 4 s"
    assert set(site.lines("seen")) == {"''"}
    wait_until(lambda: not [process for node in site.nodes for process in node.processes("sleep 987")])


@pytest.mark.slow
def test_a_gpu_out_of_memory_is_shared_by_fewer_and_no_verdict_unless_it_is_whole(site):
    spec = objective("hungry", trials=8) | {"resources": {"gpus": 0.25}}
    result = site.head.seatune(*on_the_head(site, "hungry", spec), "--json")
    assert json.loads(result.stdout)["trials"] == {"complete": 7, "pruned": 0, "failed": 1}
    assert re.findall(r"a trial now gets (\S+) of one", result.stderr) == ["0.5", "1"]


@pytest.mark.slow
def test_a_full_disk_stops_the_search_with_a_reason_and_loses_nothing(site):
    site.head.shell("mkdir small; mount -t tmpfs -o size=100k small small")
    *search, _ = on_the_head(site, "full", objective("loss", trials=40))
    result = site.head.seatune(*search, "small/run", "--quiet", status=2)
    assert "No space left on device" in result.stderr
    assert result.stderr.count("\n") == 1
    before = events(site.head.path("small/run"), "result")
    site.head.shell("mount -o remount,size=50m small")
    site.head.seatune("resume", "small/run", "--address", GCS)
    after = events(site.head.path("small/run"), "result")
    assert 0 < len(before) < 40
    assert after[: len(before)] == before
    assert sorted(event["trial"] for event in after) == list(range(40))
    assert all(site.lines("calls").count(str(event["trial"])) == 1 for event in before)


@pytest.mark.skipif(not shutil.which("minio"), reason="needs MinIO")
@pytest.mark.slow
def test_a_job_with_large_data_stops_and_resumes_and_its_mirror_outlives_the_head(site):
    (site.local / "store" / "runs").mkdir(parents=True)
    keys = {"MINIO_ROOT_USER": "seatune", "MINIO_ROOT_PASSWORD": "only-for-tests"}
    quiet = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    server = site.laptop.start("minio", "server", "--quiet", "--address", "10.77.0.1:9000", "store", env=keys | quiet)
    (site.project / "tables").mkdir()
    np.save(site.project / "tables" / "large.npy", np.arange(14_000_000.0)[::-1])  # 107 MiB
    run = site.submit(objective("with_data", trials=5000), "kept", "--mirror", MIRROR)
    wait_until(lambda: len(events(run, "result")) > 5)
    site.jobs("stop", "kept")
    assert json.loads(site.jobs("status", "kept", "--json"))["status"] == "stopped"
    mirrored = events(run, "result")
    site.jobs("resume", "kept")
    wait_until(lambda: len(events(run, "result")) > len(mirrored))
    budget = len(events(run, "suggest")) + 150
    for machine in site.head, *site.nodes:
        machine.pull_the_plug()
    site.nodes.clear()

    assert server.poll() is None
    again = "resume", MIRROR, "--trials", budget, "--out", "home", "--json"
    summary = json.loads(site.laptop.seatune(*again, cwd=site.project, env={"AT_HOME": "1"}).stdout)
    assert (summary["status"], summary["trials"]["complete"]) == ("finished", budget)
    assert events(site.project / "home", "result")[: len(mirrored)] == mirrored
    other = site.laptop.seatune("search", "kept.yaml", "--mirror", MIRROR, cwd=site.project, status=2)
    assert "holds another run" in other.stderr
