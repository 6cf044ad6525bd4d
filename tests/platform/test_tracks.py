from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import seatune
from seatune.platform.data import read_dataset
from seatune.platform.data_spec import DataSpec
from seatune.platform.sections import validated
from seatune.trainables import score
from seatune.trainables.samples import Cut, Samples
from seatune.trainables.tracks import metres, moved
from tests.helpers import data_section, fleet, oscillator, track_section
from tests.models import trained


def read(*sources, **changes):
    return read_dataset(validated(DataSpec, track_section(*sources, **changes)), Path.cwd())


@pytest.fixture(scope="module")
def run(cluster, tmp_path_factory):
    spec = {
        "data": track_section(covariates=["SOG", "COG"], horizon=["3min", "10min"]),
        "model": {"name": "lssvr", "gamma": 100, "exact_up_to": 1, "centres": 150},
        "space": {"p": {"choice": [0.002, 0.005]}},
        "search": {"folds": 2, "workers": 1},
    }
    return seatune.search(spec, tmp_path_factory.mktemp("tracks"), progress=False)


def test_metres_agree_with_the_great_circle_and_cross_the_date_line():
    start, end = torch.tensor([[179.99, 60.0], [-179.98, 60.02]], dtype=torch.float64)
    (a, b), (c, d) = start.deg2rad(), end.deg2rad()
    arc = 2 * (((d - b) / 2).sin() ** 2 + b.cos() * d.cos() * ((c - a) / 2).sin() ** 2).sqrt().asin()
    assert float(metres(start, end).norm()) == pytest.approx(6_371_000 * float(arc), rel=1e-5)
    assert moved(start, metres(start, end)).tolist() == pytest.approx([180.02, 60.02])


def test_dirty_reports_give_the_clean_tracks_and_are_counted():
    clean = fleet()
    strays = clean.loc[[10, 300, 500, 700, 800]].assign(
        BaseDateTime=lambda rows: rows.BaseDateTime + pd.Timedelta("9s")
    )
    strays.loc[10, ["LON", "LAT"]], strays.loc[300, ["LON", "LAT"]] = (181, 91), (0, 0)
    strays.loc[500, "SOG"], strays.loc[700, "COG"], strays.loc[800, "COG"] = 102.3, 360, -49.6
    dirty = pd.concat([clean, strays, clean[40:43].assign(LAT=37.5)]).sort_values("BaseDateTime", kind="stable")
    dirty.loc[dirty.COG.between(204.8, 359.9999), "COG"] -= 409.6
    (data, facts), expected = (read(frame, covariates=["SOG", "COG"]) for frame in (dirty, clean))
    for ship in data.series:
        (twin,) = [series for series in expected[0].series if series.owner == ship.owner]
        np.testing.assert_allclose(data.values[ship.start : ship.stop], expected[0].values[twin.start : twin.stop])
    for note in (
        "2 rows have 360, AIS's code for unknown",
        "left out 4 rows with a missing value",
        "dropped 3 rows that repeat a time",
        "dropped 1 positions that imply over 50 m/s",
        "negative courses",
    ):
        assert note in " ".join(facts["notes"])


def test_tracks_are_cut_at_gaps_and_at_jumps_that_last():
    frame = fleet(1).drop(index=range(20, 30))
    frame.loc[60:, "LAT"] += 1
    data, facts = read(frame)
    assert [series.stop - series.start for series in data.of("train")] == [20, 30, 27]
    assert len(facts["notes"]) == 2
    assert len(read(frame, max_gap="1h")[0].of("train")) == 2


def test_splits_and_folds_keep_ships_apart_across_files():
    frame = fleet(12)
    early = frame.BaseDateTime < "2021-05-01 01:00"
    data, _ = read(frame[early], frame[~early])
    for dataset in data, *data.folds(3):
        owners = [{series.owner for series in dataset.of(split)} for split in ("train", "validation", "test")]
        assert all(owners[:2])
        assert sum(map(len, owners)) == len(set.union(*owners))
    assert [len(data.of(split)) for split in ("train", "validation", "test")] == [16, 4, 4]


def test_a_horizon_in_seconds_takes_the_nearest_report():
    data, _ = read(horizon="10min")
    samples = Samples.of(data, "train", Cut.of(data.task, 4))
    past, plan, _ = samples[:]
    assert (plan[:, 0, -1] - past[-1, :, -1] - 600).abs().max() <= 150
    assert (plan[:, 0, -1] - past[-1, :, -1] - 600).abs().median() < 25
    assert (data.rows_ahead(samples.origins.numpy())[:, 0] < data.stops(samples.origins.numpy())).all()


def test_dead_reckoning_by_hand():
    data = seatune.load_data(track_section())
    scores = score(trained("mlp", data, epochs=2)[1], data, "test")
    ship = data.of("test")[0]
    lon, lat, seconds = data.values[ship.start : ship.stop].T
    legs = (np.diff(lon) * np.cos(np.radians(lat[1:] + lat[:-1]) / 2) + 1j * np.diff(lat)) * 111_195
    misses = (legs[:-1] * np.diff(seconds)[1:] / np.diff(seconds)[:-1] - legs[1:])[2:]
    position = scores["series"][ship.name]["dead_reckoning"]["position"]
    assert (position["mae"], position["mse"]) == pytest.approx((abs(misses).mean(), (abs(misses) ** 2).mean()), 1e-3)
    np.testing.assert_allclose(position["covariance"], np.cov(misses.real, misses.imag, bias=True), rtol=0.01)


def test_a_model_carries_over_to_other_waters_and_the_date_line(run):
    home, away = (run.evaluate(fleet(4, seed=1, place=place)) for place in ((-76, 37), (179.99, -58)))
    assert home["model"]["position"]["mae"] < 0.8 * home["dead_reckoning"]["position"]["mae"]
    assert away["model"]["position"]["mae"] == pytest.approx(home["model"]["position"]["mae"], rel=0.01)
    forecasts = run.predict(fleet(4, seed=1, place=(179.99, -58)))
    assert forecasts.LON.abs().between(179, 180).all()
    assert {True, False} == set(forecasts.LON > 0)
    assert "dead reckoning" in str(run)


def test_each_ship_is_forecast_beyond_its_last_report(run):
    frame = fleet(2, seed=2)
    last = run.predict(frame).groupby("series").tail(2)
    assert last.origin.unique().tolist() == frame.groupby("MMSI").BaseDateTime.max().tolist()
    assert (last.BaseDateTime - last.origin).dt.total_seconds().tolist() == [180, 600] * 2
    assert last.horizon.tolist() == ["180s", "600s"] * 2
    assert (last.position_radius > 0).all()
    with pytest.raises(seatune.InputError, match="evenly spaced"):
        run.evaluate(frame, free_run=True)


def test_any_uneven_log_has_the_lead_time_as_an_input():
    t = np.cumsum(np.random.default_rng(0).uniform(0.1, 2, 900))
    data = seatune.load_data({"files": pd.DataFrame({"t": t, "x": np.sin(t / 9)}), "time": "t", "targets": "x"})
    assert data.task.uneven
    assert score(trained("lssvr", data)[1], data, "test")["loss"]["linear"] < 0.03
    assert not seatune.load_data(data_section(oscillator())).task.uneven


@pytest.mark.parametrize(
    ("frame", "changes", "message"),
    [
        (fleet(), {"position": ["LAT", "LON"]}, r"\[longitude, latitude\]"),
        (fleet().assign(LAT=5e6), {}, "no place on Earth"),
        (fleet(), {"time": None}, "needs data.time"),
        (fleet(), {"horizon": [1, "5min"]}, "not both"),
        (fleet(), {"horizon": "9h"}, "no series of the train data has a row about 32400s after"),
    ],
)
def test_mistakes_are_named(frame, changes, message):
    with pytest.raises(seatune.InputError, match=message):
        seatune.load_data(track_section(frame, **changes))


def test_measured_reports(measured):
    courses = {"covariates": ["SOG", "COG"], "split_by": "time"}
    harbour, _ = read(measured / "ais/NYHarbor_2020_06_30_first_hour.csv", **courses)
    past, _, truth = Samples.of(harbour, "train", Cut.of(harbour.task, 2))[:]
    east, north = metres(past[-1, :, :2], truth[:, 0]).unbind(1)
    off = (torch.atan2(east, north).rad2deg() - past[-1, :, 3] + 180) % 360 - 180
    assert off[(past[-1, :, 2] > 8) & (past[-1, :, 3] > 205)].abs().median() < 10
