"""Searches of built-in models, and what can be done with their runs."""

import io
import json
import shutil
import threading

import numpy as np
import pandas as pd
import pytest
import ray
from ray import cloudpickle

import seatune
from seatune.dashboards.tables import as_csv
from seatune.platform.spec import Spec
from seatune.platform.spec_files import read_spec
from seatune.trainables import Trainer, trainable
from tests.helpers import ROOT, command, data_section, oscillator, wait_until

INTERVALS = ["x_lower", "x_upper", "heading_lower", "heading_upper"]


def spec(frame):
    return {
        "data": data_section(frame),
        "model": {"name": "tcn", "epochs": 4, "filters": 8},
        "space": {
            "window": {"int": [2, 6]},
            "base": {"choice": ["last", "linear"]},
            "learning_rate": {"float": [1e-3, 0.03]},
        },
        "search": {"trials": 10, "population": 2, "schedule": "generational", "workers": 1},
    }


@pytest.fixture(scope="module")
def run(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    seatune.search(spec(oscillator()), folder / "made", progress=False)
    return seatune.load((folder / "made").rename(folder / "moved"))


def test_the_summary(run):
    summary = json.loads(command("show", run.path, "--json").stdout)
    assert summary == run.summary()
    assert (summary["status"], sum(summary["trials"].values())) == ("finished", 10)
    assert summary["validation"]["loss"]["model"] == pytest.approx(summary["best"]["loss"], rel=1e-5)
    assert summary["best"]["loss"] == run.trials.loss[run.trials.status == "complete"].min()
    for predictor in "model", "persistence", "linear":
        assert summary["test"][predictor]["heading"].keys() == {"rmse", "mae", "cc"}
    assert summary["test"]["series"]["files DataFrame 1"]["model"] == summary["test"]["model"]
    assert "rolling origins, errors in original units" in command("show", run.path).stdout


def test_test_rows_have_no_say_in_the_search(run, tmp_path):
    frame = oscillator()
    frame.loc[510:, ["x", "push", "wind"]] *= 1000
    other = seatune.search(spec(frame), tmp_path, progress=False)
    assert other.trials.loss.tolist() == run.trials.loss.tolist()
    assert other.summary()["validation"] == run.summary()["validation"]
    assert other.model.to_bytes() == run.model.to_bytes()
    ratio = other.summary()["test"]["persistence"]["x"]["rmse"] / run.summary()["test"]["persistence"]["x"]["rmse"]
    assert ratio == pytest.approx(1000)


def test_predictions_agree_with_the_test_scores(run, tmp_path):
    held_out = oscillator()[510:]
    held_out[held_out.columns[::-1]].to_csv(tmp_path / "test.csv", index=False)
    test = run.summary()["test"]
    evaluated = json.loads(command("evaluate", run.path, tmp_path / "test.csv", "--json").stdout)
    assert evaluated.keys() == test.keys()
    assert evaluated["model"] == test["model"]

    assert command("predict", run.path, tmp_path / "test.csv", "--out", tmp_path / "out.parquet").returncode == 0
    linear = command("predict", run.path, tmp_path / "test.csv", "--model", "linear").stdout
    for name, forecasts in (
        ("model", pd.read_parquet(tmp_path / "out.parquet")),
        ("linear", pd.read_csv(io.StringIO(linear))),
    ):
        assert list(forecasts) == ["origin", "horizon", "t", "x", "heading", *INTERVALS]
        assert (forecasts.t - forecasts.origin == 0.5).all()
        errors = forecasts.set_index("t").x - held_out.set_index("t").x
        assert np.sqrt((errors**2).mean()) == pytest.approx(test[name]["x"]["rmse"])


def test_nothing_after_an_origin_but_the_controls_changes_its_forecast(run):
    frame, altered = oscillator(), oscillator()
    altered.loc[301:, ["x", "heading", "wind"]] *= -1000
    altered.loc[302:, "push"] = 50
    before, after = (run.predict(source).set_index("origin") for source in (frame, altered))
    pd.testing.assert_frame_equal(before.loc[:150], after.loc[:150], check_exact=True)
    assert before.x[150.5] != after.x[150.5]


def test_forecast_angles_keep_the_files_range(run):
    frame = oscillator()
    compass = run.predict(frame).heading
    signed = run.predict(frame.assign(heading=(frame.heading + 180) % 360 - 180)).heading
    assert compass.between(0, 360).all()
    assert signed.between(-180, 180).all()
    np.testing.assert_allclose(signed % 360, compass, atol=1e-5)


def test_unsuitable_data_are_refused(run, tmp_path):
    frame = oscillator()
    for source, message in (
        (frame.drop(columns="push"), "no column 'push'"),
        (frame.assign(t=frame.t * 2), "time step of 1 where 0.5"),
        (frame[:1], "too few rows"),
    ):
        with pytest.raises(seatune.InputError, match=message):
            run.predict(source)
    finer = pd.concat([frame, frame.assign(t=frame.t + 0.25, x=99)]).sort_values("t")
    pd.testing.assert_frame_equal(run.predict(finer, resample=True), run.predict(frame))
    frame.to_csv(tmp_path / "log.csv")
    assert "would overwrite" in command("predict", run.path, tmp_path / "log.csv", "--out", tmp_path / "log.csv").stderr


def test_names_stay_text_in_a_spreadsheet():
    assert as_csv(pd.DataFrame({"series": ["=1+1", "a"], "@x": [-1.5, 2]})).split() == [
        "series,'@x",
        "'=1+1,-1.5",
        "a,2.0",
    ]


@pytest.mark.parametrize("damage", ["delete", "empty", "halve"])
def test_a_damaged_file_is_rebuilt_or_named(run, damage, tmp_path):
    files = [path.relative_to(run.path) for path in run.path.rglob("*") if path.is_file()]
    files = [
        file for file in files if len(file.parts) != 3 or file.parts[1] == "trial_00000" or file.parts[0] == "best"
    ]
    for number, file in enumerate(files):
        copy = shutil.copytree(run.path, tmp_path / str(number))
        content = (copy / file).read_bytes()
        (copy / file).unlink()
        if damage != "delete":
            (copy / file).write_bytes(content[: len(content) // 2 if damage == "halve" else 0])
        if file.name in ("run.json", "journal.jsonl", "data.parquet", "model.safetensors"):
            with pytest.raises(seatune.InputError, match=file.name):
                seatune.resume(copy, progress=False)
            continue
        resumed = seatune.resume(copy, progress=False)
        pd.testing.assert_frame_equal(
            pd.read_parquet(copy / "trials.parquet"), pd.read_parquet(run.path / "trials.parquet")
        )
        assert resumed.summary()["test"] == run.summary()["test"]


def test_a_newer_format_is_refused(run, tmp_path):
    (tmp_path / "run.json").write_text('{"format": 2}')
    with pytest.raises(seatune.InputError, match="newer seatune"):
        seatune.load(tmp_path)


def test_fixing_every_hyperparameter_trains_exactly_that_model(run, tmp_path):
    fixed = spec(oscillator()) | {"search": {"trials": 1}, "space": {}}
    fixed["model"] |= run.best.params
    again = seatune.search(fixed, tmp_path, progress=False)
    pd.testing.assert_frame_equal(again.predict(oscillator()), run.predict(oscillator()))


@pytest.mark.slow
def test_a_large_dataset_is_stored_once_and_never_copied(cluster, tmp_path):
    rows = 6_500_000
    frame = pd.DataFrame({name: np.sin(np.arange(rows) / (9 + i)) for i, name in enumerate(["a", "b", "c", "d"])})
    section = {
        "files": frame,
        "targets": "a",
        "covariates": ["b", "c", "d"],
        "window": 2,
        "split": [0.998, 0.001, 0.001],
    }
    given = {
        "data": section,
        "model": {"name": "tcn", "filters": 1, "epochs": 1, "batch_size": 2**16},
        "search": {"trials": 3, "workers": 2},
    }
    data = seatune.load_data(section)
    assert data.values.nbytes > 200e6
    assert len(read_spec(given, {}, Spec)[0].packed()) < 1e6

    def stored():
        reply = ray._private.internal_api.get_memory_info_reply(
            ray._private.internal_api.get_state_from_address(ray.get_runtime_context().gcs_address)
        )
        return reply.store_stats.object_store_bytes_used

    before, seen, done = stored(), [], threading.Event()

    def watch():
        while not done.wait(0.3):
            seen.append(stored())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        seatune.search(given, tmp_path, progress=False)
    finally:
        done.set()
        watcher.join()
    assert (max(seen) - before) / data.values.nbytes == pytest.approx(1, abs=0.05)
    wait_until(lambda: stored() - before < 1e6, seconds=20)

    assert len(cloudpickle.dumps(trainable("tcn", data))) < 1e6
    shared = ray.get(ray.put(data))
    assert not shared.values.flags.owndata
    assert Trainer(shared, "tcn")._rows.data_ptr() == shared.values.ctypes.data


@pytest.mark.slow
def test_one_small_bitca_beats_the_paper_and_persistence_on_the_basin_data(measured, cluster, tmp_path):
    small = {
        "model.filters": 32,
        "model.attention_dim": 32,
        "model.lstm_units": 32,
        "model.kernel_size": 3,
        "search.trials": 1,
    }
    test = seatune.search(ROOT / "examples/kvlcc2.yaml", tmp_path, overrides=small, progress=False).summary()["test"]
    for target, limit in {"heading": 0.0123, "yaw_rate": 0.0056, "roll": 0.004, "speed": 0.0006}.items():
        assert test["model"][target]["rmse"] < min(limit, test["persistence"][target]["rmse"])


def test_it_forecasts_beyond_the_last_row_with_the_controls_as_planned_or_held(run):
    frame = oscillator()
    planned = frame[:302].copy()
    planned.loc[301, ["x", "heading", "wind"]] = np.nan
    whole, held = run.predict(frame).set_index("t"), run.predict(frame[:301]).set_index("t")
    pd.testing.assert_frame_equal(run.predict(planned).set_index("t"), whole.loc[:150.5], atol=1e-5)
    assert frame.push[301] == frame.push[300]
    pd.testing.assert_frame_equal(held, whole.loc[:150.5], atol=1e-5)
    assert run.predict(frame[:300]).x.iloc[-1] != pytest.approx(whole.x[150.0], abs=0.01)


@pytest.mark.parametrize(("model", "share"), [("model", 0.9), ("persistence", 0.5)])
def test_intervals_cover_their_share_of_new_data(run, model, share):
    fresh = oscillator(3000, seed=5)
    joined = run.predict(fresh, model=model, interval=share).merge(fresh, on="t", suffixes=("_forecast", ""))
    assert joined.x.between(joined.x_lower, joined.x_upper).mean() == pytest.approx(share, abs=0.12)
    assert "x_lower" not in run.predict(fresh, interval=None)


def test_the_free_run_needs_one_window_and_the_controls(run, tmp_path):
    frame, bare = oscillator(), oscillator()
    window = run.best.params["window"]
    bare.loc[window:, ["x", "heading", "wind"]] = np.nan
    bare.to_csv(tmp_path / "plan.csv", index=False)
    path = pd.read_csv(io.StringIO(command("predict", run.path, tmp_path / "plan.csv", "--free-run").stdout))
    pd.testing.assert_frame_equal(path, run.predict(frame, free_run=True), atol=1e-4)
    assert path.t.tolist() == frame.t[window:].tolist()
    scores = run.evaluate(frame, free_run=True)
    assert scores["model"]["x"]["rmse"] == pytest.approx(np.sqrt(np.mean((path.x - frame.x[window:].values) ** 2)))
    assert (scores["runs"], run.evaluate(frame, rollout="60s")["rows"]) == (1, 120)
    assert "one free run of up to" in str(run)
