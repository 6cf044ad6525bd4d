"""A search's event files, as a real TensorBoard serves them."""

import json
import subprocess
import threading
import time
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import seatune
from tests.helpers import SEATUNE, data_section, wait_until


@pytest.fixture
def served():
    servers = []

    def serve(*runs):
        servers.append(subprocess.Popen([*SEATUNE, "board", *runs, "--port", "0"], stdout=subprocess.PIPE, text=True))
        url = servers[-1].stdout.readline()
        assert url.startswith("http://127.0.0.1:")
        assert "best_loss" in url
        return url.partition("?")[0]

    yield serve
    for server in servers:
        server.terminate()
        assert server.wait() == 0


def scalars(folder, tag):
    board = EventAccumulator(str(folder)).Reload()
    return [event.value for event in board.Scalars(tag)] if tag in board.Tags()["scalars"] else []


def test_tensorboard_shows_every_hyperparameter_and_curve(cluster, served, tmp_path):
    def objective(params):
        yield from (params["units"] + 2, params["units"])

    space = {
        "units": {"choice": np.array([16, 32])},
        "layers": {"choice": [[8, 8], None]},
        "bias": {"choice": [True], "when": {"units": 32}},
    }
    seatune.search({"objective": objective, "space": space, "search": {"workers": 1}}, tmp_path, progress=False)

    url, opener = served(tmp_path), build_opener(ProxyHandler({}))

    def get(path, body=None):
        with opener.open(
            Request(f"{url}data/{path}", body and json.dumps(body).encode(), {"Content-Type": "text/plain"})
        ) as response:
            return json.load(response)

    query = {"allowedStatuses": ["STATUS_UNKNOWN", "STATUS_SUCCESS"], "sliceSize": 99}
    wait_until(lambda: len(get("plugin/scalars/tags")) == 5)
    groups = get("plugin/hparams/session_groups", query)["sessionGroups"]
    columns = {column["name"] for column in get("plugin/hparams/experiment?request=%7B%7D")["hparamInfos"]}
    assert columns == {"units", "layers", "bias", "trial/status"}
    rows = [(group["hparams"]["units"], group["hparams"]["layers"], group["hparams"].get("bias")) for group in groups]
    assert sorted(rows) == [(16, "[8, 8]", None), (16, "null", None), (32, "[8, 8]", True), (32, "null", True)]
    for group in groups:
        metrics = {metric["name"]["tag"]: metric["value"] for metric in group["metricValues"]}
        assert metrics["loss"] == group["hparams"]["units"]
    best = [value for _, _, value in get("plugin/scalars/scalars?run=.&tag=search/best_loss")]
    assert (len(best), best[-1]) == (4, 16)


def test_of_many_trials_the_best_are_listed_and_all_are_in_hparams(cluster, served, tmp_path):
    spec = {"objective": lambda params: params["x"], "space": {"x": {"float": [0, 1]}}}
    run = seatune.search(spec | {"search": {"trials": 450, "algorithm": "random", "workers": 1}}, tmp_path)
    url, opener = served(tmp_path), build_opener(ProxyHandler({}))
    query = json.dumps({"allowedStatuses": ["STATUS_UNKNOWN"], "sliceSize": 1}).encode()
    groups = Request(f"{url}data/plugin/hparams/session_groups", query, {"Content-Type": "text/plain"})
    wait_until(lambda: json.load(opener.open(groups)).get("totalSize") == 450)
    listed = json.load(opener.open(f"{url}data/runs"))
    assert {".", f"trial_{run.best.trial:05d}", "trial_00449"} <= set(listed)
    assert len(listed) < 40
    folder = tmp_path / "tensorboard"
    assert np.mean(scalars(folder, "search/population_spread")[10:]) == pytest.approx(1, abs=0.2)
    assert min(scalars(folder, "search/trials_per_second")) > 0
    assert 0 < max(scalars(folder, "search/worker_use")) <= 1


def test_a_curve_grows_while_its_trial_runs_and_the_report_can_be_written(cluster, tmp_path):
    def objective(params):
        for loss in 3, 2:
            time.sleep(0.11)  # a worker reports ten times a second
            yield loss
        while not (tmp_path / "go").exists():
            time.sleep(0.02)
        yield 1

    run, trial = tmp_path / "run", tmp_path / "run" / "tensorboard" / "trial_00000"
    search = threading.Thread(target=seatune.search, args=({"objective": objective, "space": {"x": 1}}, run))
    search.start()
    try:
        wait_until(lambda: trial.exists() and scalars(trial, "loss") == [3, 2])
        assert "search running" in seatune.report(run).read_text()
    finally:
        (tmp_path / "go").touch()
        search.join()
    assert scalars(trial, "loss") == [3, 2, 1]


def test_a_models_predictions_and_a_comparisons_convergence(cluster, tmp_path):
    seatune.search({"data": data_section(), "model": "lssvr", "search": {"trials": 1}}, tmp_path / "a")
    (image,) = EventAccumulator(str(tmp_path / "a" / "tensorboard")).Reload().Images("search/predictions")
    assert image.encoded_image_string.startswith(b"\x89PNG")
    problem = {"cec2017": 1, "dimension": 10}
    spec = {"compare": {"algorithms": [{"name": "pso", "label": "../p"}], "problems": problem, "repeats": 3}}
    run = seatune.compare(spec, tmp_path / "b")
    curve = scalars(run.path / "tensorboard" / "_p", "convergence/F1 (10-D)")
    assert (len(curve), curve[-1]) == (80, pytest.approx(run.results.best.median()))
