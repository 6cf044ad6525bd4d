"""Streams on real Ray: replayed, live, killed and resumed, and tuned."""

import io
import json
import signal
import subprocess
import threading
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import seatune
from seatune.platform.data_spec import DataSpec
from seatune.platform.feeds import Tail
from seatune.platform.seakeeping import sea
from tests.helpers import SEATUNE, command, wait_until

SEA = sea([4, 6], 150)


def spec(frame=SEA, **stream):
    return {
        "data": {
            "files": [frame] * (frame is not None),
            "time": "t",
            "targets": ["roll"],
            "window": 20,
            "horizon": 4,
        },
        "model": {"name": "tcn", "filters": 8, "epochs": 3},
        "stream": {"segment": 100} | stream,
    }


def title(process):
    with suppress(psutil.NoSuchProcess):
        return " ".join(process.cmdline())
    return ""


def written(path, content):
    path.write_text(json.dumps(content))
    return path


@pytest.fixture(scope="module")
def run(cluster, tmp_path_factory):
    return seatune.stream(spec(), tmp_path_factory.mktemp("stream"), progress=False)


def test_the_records_agree(run):
    summary, forecasts = json.loads(command("show", run.path, "--json").stdout), run.forecasts
    assert (summary["status"], summary["stages"]["trained"], summary["samples"]["samples"]) == ("finished", 12, 1200)
    assert forecasts.origin.tolist() == SEA.t[19:].tolist()
    assert (forecasts.time - forecasts.origin == 1).all()
    np.testing.assert_array_equal(forecasts.measured[:-4], SEA.roll[23:])
    np.testing.assert_array_equal(forecasts.persistence, SEA.roll[19:])
    for name, column in ("model", "forecast"), ("linear", "linear"):
        error = forecasts[column] - forecasts.measured
        expected = (error**2).mean() ** 0.5, error.abs().mean(), forecasts[column].corr(forecasts.measured)
        assert tuple(summary["test"][name]["roll"].values()) == pytest.approx(expected)
    stages = pd.read_parquet(run.path / "stages.parquet")
    by_stage = ((forecasts.forecast - forecasts.measured) ** 2).groupby(forecasts.stage).mean() ** 0.5
    np.testing.assert_allclose(stages.rmse, by_stage)
    assert (stages.seconds > 0).all()
    assert (stages.validation_loss[1:] <= stages.previous_loss[1:]).all()
    assert forecasts.forecast[forecasts.stage == 0].equals(forecasts.linear[forecasts.stage == 0])
    assert not forecasts.forecast.equals(forecasts.linear)
    np.testing.assert_allclose(pd.read_csv(run.path / "forecasts.csv").forecast, forecasts.forecast, rtol=1e-8)
    assert summary["autocorrelation"]["roll"][20] == pytest.approx(SEA.roll.autocorr(20), abs=0.05)

    board = EventAccumulator(str(run.path / "tensorboard")).Reload()
    assert [event.value for event in board.Scalars("stage_rmse/roll/model")] == pytest.approx(stages.rmse.tolist())
    assert len(board.Scalars("forecast/roll")) > 1100


def test_nothing_after_a_moment_changes_its_forecast(run, tmp_path):
    altered = SEA.assign(roll=SEA.roll.where(SEA.index <= 650, -3 * SEA.roll))[:800]
    other = seatune.stream(spec(altered), tmp_path, progress=False).forecasts.set_index("origin").forecast
    before = run.forecasts.set_index("origin").forecast
    assert other[: SEA.t[650]].equals(before[: SEA.t[650]])
    assert other[SEA.t[651]] != before[SEA.t[651]]


@pytest.mark.slow
def test_killing_either_actor_or_everything_changes_no_forecast(run, tmp_path):
    SEA.to_parquet(tmp_path / "sea.parquet")
    path, out = written(tmp_path / "spec.yaml", spec("sea.parquet")), tmp_path / "run"
    arguments = [*SEATUNE, "stream", path, "--out", out, "--quiet", "--output", "-"]
    # With so small a pipe, the stream cannot get far ahead of the forecasts that have been read.
    process = psutil.Popen(arguments, stdout=subprocess.PIPE, bufsize=0, pipesize=4096)
    try:
        for actor in "StreamLearner", "StreamSource", None:
            assert all(process.stdout.readline() for _ in range(270))
            if actor:
                (victim,) = [child for child in process.children(recursive=True) if actor in title(child)]
                victim.kill()
    finally:
        for one in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                one.kill()
        process.communicate()
    assert seatune.load(out).summary()["status"] == "stopped"
    (tmp_path / "sea.parquet").unlink()
    resumed = seatune.resume(out.rename(tmp_path / "moved"), progress=False)
    pd.testing.assert_frame_equal(resumed.forecasts, run.forecasts, check_exact=True)
    assert resumed.summary()["test"] == run.summary()["test"]
    assert resumed.stages.drop(columns="seconds").equals(run.stages.drop(columns="seconds"))


def test_a_live_pipe_is_answered_line_by_line_while_a_stage_trains(tmp_path):
    slow = spec(None, source="stdin", segment=30, time_limit=600)
    slow["model"]["epochs"] = 10**6
    frame = SEA[:200].assign(t=pd.Timestamp("2024-01-01") + pd.to_timedelta(SEA.t, "s"))
    header, *lines = frame.to_csv(index=False, sep=";", decimal=",").splitlines(keepends=True)
    arguments = [*SEATUNE, "stream", written(tmp_path / "spec.yaml", slow), "--out", tmp_path / "run"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(arguments, text=True, bufsize=1, **pipes) as process:
        try:
            process.stdin.write("".join([header, *lines[:19]]))
            answers = [process.stdout.readline()]
            for line in lines[19:]:
                process.stdin.write("garbage\n" * (line is lines[50]) + line)
                answers.append(process.stdout.readline())
        finally:
            process.send_signal(signal.SIGINT)
        assert "seatune resume" in process.stderr.read()
    forecasts, summary = pd.read_csv(io.StringIO("".join(answers))), seatune.load(tmp_path / "run").summary()
    assert pd.to_datetime(forecasts.origin).dt.tz_localize(None).tolist() == frame.t[19:].tolist()
    assert (process.returncode, summary["status"], summary["samples"]["malformed"]) == (130, "stopped", 1)
    assert (summary["stages"]["trained"], summary["stages"]["skipped"]) == (0, 4)
    assert summary["latency_ms"]["p99"] > 0


@pytest.mark.slow
def test_a_growing_file_is_followed_and_training_keeps_its_time_limit(cluster, tmp_path):
    text, log = SEA[:250].to_csv(index=False), tmp_path / "log.csv"
    log.write_text(text[:3001])  # in the middle of a line

    def grow():
        wait_until((tmp_path / "out.csv").exists)
        time.sleep(0.3)
        with log.open("a") as file:
            file.write(text[3001:])

    writer = threading.Thread(target=grow)
    writer.start()
    given = spec(None, source=log, idle="4s", output=tmp_path / "out.csv", time_limit=0.5)
    run = seatune.stream(given, tmp_path / "run", overrides={"model.epochs": 10**6}, progress=False)
    writer.join()
    assert pd.read_csv(tmp_path / "out.csv").origin.tolist() == SEA.t[19:250].tolist()
    assert run.summary()["stages"]["trained"] == 2
    assert run.stages.epochs.max() < 10**6


@pytest.mark.slow
def test_a_replay_meets_faults_as_a_live_stream_would(cluster, tmp_path):
    header, *lines = SEA[:500].to_csv(index=False).splitlines()
    lines[450], lines[400], lines[300] = "112.5,9999,0,0,4", "100.0,oops,0,0,4", '75.0,"1'
    lines[200], lines[201] = lines[201], lines[200]
    (tmp_path / "log.csv").write_text("\n".join([header, *lines[:150], *lines[152:]]))
    run = seatune.stream(spec(tmp_path / "log.csv", speed=200), tmp_path / "run", progress=False)
    counts = {"samples": 498, "malformed": 2, "late": 1, "missing": 3, "implausible": 1, "gaps": 0}
    assert run.summary()["samples"] == counts
    assert len(run.forecasts) == 481 - 6
    assert run.forecasts.forecast.abs().max() < 10
    assert "2 malformed, 1 late, 3 missing, 1 implausible" in str(run)


@pytest.mark.slow
def test_a_search_tunes_the_learner_and_a_stream_starts_from_it(cluster, tmp_path):
    space = {"window": {"choice": [2, 20]}, "replay.stages": {"int": [0, 2]}, "segment": {"choice": [50, 100]}}
    given = spec() | {"space": space, "search": {"trials": 8, "workers": 1, "algorithm": "random"}}
    search = seatune.search(given, tmp_path / "search", progress=False)
    trials, summary = search.trials, search.summary()
    assert set(trials.epochs[trials.status == "complete"]) == {9}
    assert (trials.status == "pruned").any()
    assert search.best.params["window"] == 20
    assert summary["validation"]["loss"]["model"] == search.best.loss
    assert summary["test"]["samples"] > 150
    assert summary["test"]["loss"]["model"] < 0.1
    assert len(search.predict(SEA)) == 1181

    later = spec(sea([6], 40, seed=1), start_from=search.path)
    del later["model"], later["stream"]["segment"]
    run = seatune.stream(later, tmp_path / "stream", progress=False)
    assert run.spec["stream"]["segment"] == search.best.params["segment"]
    assert run.stages.rmse[0] < run.stages.persistence_rmse[0] / 4
    with pytest.raises(seatune.InputError, match=r"its model has horizons \[4\], and this stream has \[2\]"):
        seatune.stream(later, tmp_path / "other", overrides={"data.horizon": 2})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"data.controls": "pitch"}, "under data.covariates"),
        ({"model": "mlssvr"}, "training a network"),
        ({"stream.segmnt": 5}, "did you mean 'segment'"),
        ({"stream.replay.stages": -1}, "stream.replay.stages"),
        ({"stream.source": "absent.csv"}, "there is no file"),
        ({"stream.source": "stdin", "stream.speed": 2}, "has its own pace"),
        ({"stream.output": __file__}, "must be a new file"),
        ({"data.files": []}, "give data.files to replay"),
        ({"data.targets": "rol"}, "did you mean 'roll'"),
        ({"data.window": 10**6}, "would hold over"),
    ],
)
def test_mistakes_are_named_before_a_run_is_made(overrides, message, tmp_path):
    with pytest.raises(seatune.InputError, match=message):
        seatune.stream(spec(), tmp_path / "run", overrides=overrides)
    assert not (tmp_path / "run").exists()


def test_no_line_stops_a_live_feed(tmp_path):
    junk = [
        b"9999-99-99 99:99,1",
        b"01/02/2024 00:00,1",
        b"May 99999,1",
        b"\xff\x00\xfe",
        b'"',
        b"x" * 70_000,
        b"1e999,nan",
        b",,,",
    ]
    lines = [b"t,roll", b"2024-01-01T00:00:00,1", *junk, b"t,roll", b"2024-01-01T00:00:01,2", b""]
    (tmp_path / "log.csv").write_bytes(b"\r\n".join(lines))
    for count in 1, 100:
        tail, rows, position = Tail(tmp_path / "log.csv", DataSpec(time="t", targets="roll")), [], 0
        while (portion := tail.read(position, count)).position > position:
            rows, position = [*rows, *portion.rows], portion.position
        assert [row.tolist() for row in rows if np.isfinite(row).all()] == [[1, 1704067200], [2, 1704067201]]
