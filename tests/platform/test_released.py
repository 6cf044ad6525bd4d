"""Runs and models as version 0.1.0 stored them, made from simulated data. These files must never be regenerated."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import seatune
from seatune.platform.stored_data import open_dataset
from seatune.trainables import Forecaster, score

RELEASED = Path(__file__).parent / "released" / "format1"


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "format1")


def test_a_search_opens_scores_the_same_and_goes_on(stored, cluster):
    run = seatune.load(stored / "search")
    before, test = run.trials, run.summary()["test"]
    assert score(run.model, open_dataset(run.path / "data.parquet"), "test")["loss"] == pytest.approx(
        test["loss"], rel=1e-4
    )
    after = seatune.resume(run, trials=10, progress=False).trials
    assert (len(after), after.loss[:8].tolist()) == (10, before.loss.tolist())


@pytest.mark.parametrize(("name", "expected"), json.loads((RELEASED / "losses.json").read_text()).items())
def test_a_model_scores_the_same(name, expected):
    model = Forecaster.load(RELEASED / "models" / f"{name}.safetensors")
    data = open_dataset(RELEASED / ("tracks.parquet" if name == "track" else "search/data.parquet"))
    assert score(model, data, "validation")["loss"]["model"] == pytest.approx(expected, rel=1e-4)


def test_a_stream_goes_on(stored, cluster):
    before = seatune.load(stored / "stream").forecasts
    with (stored / "stream" / "forecasts.csv").open("a") as output:
        output.write("20.0,20.25,1,roll,0.1,2\n20.25,2")  # as a crash after the checkpoint leaves it
    after = seatune.resume(stored / "stream", progress=False)
    assert pd.read_csv(after.path / "forecasts.csv").origin.equals(after.forecasts.origin)
    assert (len(before), len(after.forecasts), after.summary()["stages"]["trained"]) == (76, 157, 4)
    assert after.forecasts[:76].equals(before)


def test_a_comparison_gives_the_same_statistics(stored):
    before = seatune.load(stored / "compare").summary()["results"]
    after = seatune.resume(stored / "compare", progress=False).summary()["results"]
    assert [row["mean"] for row in after] == pytest.approx([row["mean"] for row in before])
