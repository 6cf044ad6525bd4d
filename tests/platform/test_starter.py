"""`init`, `data inspect` and `data convert`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from seatune import InputError
from seatune.platform.data import read_dataset
from seatune.platform.data_spec import ReadSpec
from seatune.platform.inspection import convert, inspect
from seatune.platform.spec import Spec
from seatune.platform.spec_files import read_spec
from seatune.platform.starter import write_starter
from tests.helpers import command, fleet, oscillator


def starter(path, folder, **given):
    problems = write_starter([str(path)], folder / "specs" / "spec.yaml", given, False)
    spec, base = read_spec(folder / "specs" / "spec.yaml", {}, Spec)
    return spec.data, problems or read_dataset(spec.data, base)[1]


def test_from_a_spreadsheets_export_to_forecasts_in_two_commands(tmp_path):
    frame = oscillator().rename(
        columns={"x": "Krängung [°]", "heading": " Heading", "push": "rudder", "wind": "=a: #b"}
    )
    frame["t"] = (pd.Timestamp("2023-03-01") + pd.to_timedelta(frame.t * 2, "min")).dt.strftime("%d.%m.%Y %H:%M")
    text = "Versuch 7\n\n" + frame.assign(note="ok").to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    (tmp_path / "my data.csv").write_text(text, encoding="cp1252")
    assert command("init", "my data.csv", cwd=tmp_path).stderr == "Wrote seatune.yaml. Next: seatune search\n"
    section = read_spec(tmp_path / "seatune.yaml", {}, Spec)[0].data
    assert (section.time, section.controls, section.angles) == ("t", ["rudder"], {"Heading": "degrees"})
    summary = json.loads(command("search", "--set", "search.trials=1", "--json", cwd=tmp_path).stdout)
    assert (summary["data"]["step"], list(summary["test"]["model"])) == (60, ["Krängung [°]", "Heading", "=a: #b"])
    assert "exists" in command("init", "my data.csv", cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("kvlcc2_hsva/HSVA_CPMC_KVLCC2_Z_10_10_P.dat", {"time": "column1"}),
        ("kvlcc2_marin/MARIN_FREE_KVLCC2_zz_20_m.dat", {"time": None, "step": pytest.approx(0.1353, abs=2e-4)}),
        ("waves/HAKUSAN.txt.gz", {"targets": ["YawRate", "Rolling", "Pitching"], "controls": ["Rudder"], "angles": {}}),
        ("waves/palmer.csv", {"time": "time", "angles": {"heading": "degrees"}}),
        ("ais/virginia_beach.csv", {"series": "MMSI", "position": ["LON", "LAT"]}),
        ("ais/NYHarbor_2020_06_30_first_hour.csv", {"time": "BaseDateTime", "covariates": ["SOG", "COG"]}),
        ("ais/noaa_gulf_nicki_candies.csv", {"time": "BaseDateTime", "targets": ["LON", "LAT"]}),
        ("other/beijing_pm25.csv", {"time": ["year", "month", "day", "hour"], "series": None}),
    ],
)
def test_measured_files(name, expected, measured, tmp_path):
    section, facts = starter(measured / name, tmp_path)
    assert {key: getattr(section, key) for key in expected} == expected
    assert facts["rows"] >= 1000


def test_an_ambiguous_date_is_left_for_the_user_to_settle(measured, tmp_path):
    path, spec = measured / "ais/dma_2023-03-01_one_ship.csv", tmp_path / "specs" / "spec.yaml"
    assert "line 2: '01/03/2023 00:01:46' may have the day or the month first" in starter(path, tmp_path)[1][0]
    spec.write_text(spec.read_text().replace('# time_format: "%d', 'time_format: "%d'))
    assert read_dataset(read_spec(spec, {}, Spec)[0].data, spec.parent)[0].task.position == ["longitude", "latitude"]


@pytest.mark.parametrize(
    ("names", "form"),
    [
        (["mmsi", "base_date_time", "longitude", "latitude", "sog", "cog"], "%Y-%m-%d %H:%M:%S"),
        (["MMSI", "# Timestamp", "Longitude", "Latitude", "SOG", "COG", "Type of mobile"], "%d/%m/%Y %H:%M:%S"),
    ],
)
def test_ais_layouts(names, form, tmp_path):
    frame = fleet().assign(kind="Class A").iloc[:, : len(names)].set_axis(names, axis=1)
    frame[[names[1], names[0], *names[2:]]].to_csv(tmp_path / "ais.csv", index=False, date_format=form)
    section, facts = starter(tmp_path / "ais.csv", tmp_path)
    assert (section.series, section.position, section.covariates, facts["notes"]) == (
        names[0],
        names[2:4],
        names[4:6],
        [],
    )


def test_interleaved_sensors_milliseconds_and_a_mark_for_no_value(tmp_path):
    frame = pd.concat([oscillator(seed=seed).assign(buoy=f"b{seed}") for seed in range(3)]).sort_values("t")
    frame = frame.assign(t=frame.t * 1000, wind=frame.wind.mask(frame.t == 9, -999)).rename(columns={"t": "time_ms"})
    frame.to_csv(tmp_path / "log.csv", index=False)
    section, facts = starter(tmp_path / "log.csv", tmp_path, targets="x")
    assert (section.series, section.missing, section.covariates, facts["step"]) == (
        "buoy",
        [-999],
        ["heading", "push", "wind"],
        0.5,
    )


def test_inspect_and_convert_agree(tmp_path):
    frame = oscillator(50).drop(index=[20, 21]).assign(ship="a")
    frame["t"] = pd.Timestamp("2023-03-13", tz="UTC") + pd.to_timedelta(frame.t * 2, "s")
    frame.loc[3, "x"] = np.nan
    frame.to_csv(tmp_path / "log.csv", sep=";", decimal=",", index=False, date_format="%d/%m/%Y %H:%M:%S", na_rep="n/a")
    facts = json.loads(command("data", "inspect", tmp_path / "log.csv", "--json").stdout)
    assert (facts["rows"], facts["time"]["step"], facts["time"]["gaps"]) == (48, 1, 1)
    assert [column["type"] for column in facts["columns"].values()] == ["time", *["number"] * 4, "text"]
    assert (facts["columns"]["x"]["missing"], facts["columns"]["x"]["mean"]) == (1, pytest.approx(frame.x.mean()))

    arguments = "data", "convert", tmp_path / "log.csv", "--out", tmp_path / "log.parquet"
    assert "Wrote 48 rows" in command(*arguments).stderr
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "log.parquet"), frame.reset_index(drop=True), check_dtype=False
    )
    assert next(inspect([tmp_path / "log.parquet"], ReadSpec()))["columns"] == facts["columns"]
    with pytest.raises(InputError, match="is an input"):
        convert([tmp_path / "log.parquet"], Path(tmp_path / "log.parquet"), ReadSpec(), True)


HOURS = pd.date_range("2019-01-01", periods=400, freq="h")


@pytest.mark.parametrize(
    ("header", "form", "time"),
    [
        ("Date;x", "%b %d, %Y %H:%M", "Date"),
        ("day;hr;x", "%Y-%m-%d;%H", ["day", "hr"]),
        ("#YY;MM;DD;hh;x\n#yr;mo;dy;hr;m/s", "%Y;%m;%d;%H", ["#YY", "MM", "DD", "hh"]),
        ('"TOA5";"St";"CR1000"\n"TIMESTAMP";"x"\n"TS";"Deg C"\n"";"Avg"', "%Y-%m-%d %H:%M:%S", "TIMESTAMP"),
    ],
)
def test_loggers_and_archives_newest_first(header, form, time, tmp_path):
    lines = HOURS.strftime(form + ";") + oscillator(400).x.astype(str)
    (tmp_path / "log.txt").write_text("\n".join([header, *lines[::-1]]))
    section, facts = starter(tmp_path / "log.txt", tmp_path)
    assert (section.time, section.targets, facts["step"]) == (time, ["x"], 3600)


def test_a_measurement_is_not_taken_for_the_time_and_a_broken_time_is_named(tmp_path):
    frame = oscillator().drop(columns="t").rename(columns={"x": "T", "wind": "travel_time"})
    frame.assign(date=[*pd.date_range("2020", periods=599).astype(str), "soon"]).to_csv(
        tmp_path / "log.csv", index=False
    )
    section, problems = starter(tmp_path / "log.csv", tmp_path)
    assert (section.time, section.targets) == (None, ["T", "heading", "push", "travel_time"])
    assert "line 601: 'date' holds 'soon'" in problems[0]
