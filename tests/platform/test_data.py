from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from seatune import InputError, load_data, search
from seatune.platform.data import read_dataset, with_windows
from seatune.platform.data_spec import DataSpec
from seatune.platform.sections import validated
from seatune.platform.spec import Spec
from seatune.platform.spec_files import read_spec
from seatune.platform.stored_data import open_dataset, save_dataset
from seatune.trainables.samples import Cut, Samples
from tests.helpers import ROOT, data_section, oscillator


def read(*sources, longest=4, **changes):
    spec = validated(DataSpec, data_section(*sources, **changes))
    return with_windows(*read_dataset(spec, Path.cwd()), spec, 4, longest)


def spans(data):
    return [(series.split, series.stop - series.start) for series in data.series]


@pytest.mark.parametrize("example", ["kvlcc2.yaml", "kvlcc2_paper.yaml"])
def test_the_basin_files_give_the_papers_samples(example, measured):
    spec, folder = read_spec(ROOT / "examples" / example, {}, Spec)
    data, facts = with_windows(*read_dataset(spec.data, folder), spec.data, 10, 10)
    assert facts["samples"] == {"train": 11_573, "validation": 3_531, "test": 3_991}
    assert (facts["step"], facts["notes"]) == (0.05, [])
    assert data.values[0] == pytest.approx([-0.08697641, -0.056908612, -0.003125, 1.1792257, 0.0244141])


def test_other_measured_files(measured):
    palmer = load_data({"files": measured / "waves/palmer.csv", "time": "time", "targets": "heave", "horizon": "5s"})
    assert (len(palmer.series), palmer.task.horizons, palmer.values[0, 0]) == (4, [5], -1.67)
    assert len(load_data({"files": measured / "waves/HAKUSAN.txt.gz", "targets": "Rolling"}).values) == 1000


def test_no_window_crosses_a_split_a_gap_or_a_missing_value():
    frame = oscillator().assign(x=np.arange(600.0), push=np.arange(600.0)).drop(index=range(100, 103))
    frame.loc[200, "wind"] = np.nan
    data, facts = read(frame, horizon=[1, 6])
    for split, (first, last) in {"train": (0, 420), "validation": (421, 509), "test": (510, 599)}.items():
        past, plan, truth = Samples.of(data, split, Cut.of(data.task, 4))[:]
        assert (past[..., 0].diff(dim=0) == 1).all()
        assert (truth[:, 1, 0] - past[-1, :, 0] == 6).all()
        assert (plan[-1, :, :, 0] - past[-1, :, :1] == past.new_tensor([6, 2])).all()
        assert (past[..., 0].min(), truth[..., 0].max()) == (first, last)
    assert facts["notes"] == [
        "files DataFrame 1: left out 1 rows with a missing value, the first being row 198",
        "files DataFrame 1: cut at 1 gaps in time, the first after 49.5",
    ]


def test_every_window_is_scored_on_the_same_targets():
    data, _ = read(longest=30)
    truths = [
        Samples.of(data, "validation", Cut.of(data.task, *cut))[:].truth[:, 0] for cut in ((2, 1), (30, 1), (3, 9))
    ]
    assert all(map(truths[0].equal, truths))


def test_rows_out_of_order_are_sorted_and_counted():
    data, facts = read(oscillator().iloc[::-1])
    np.testing.assert_array_equal(data.values, read()[0].values)
    assert "599 rows were out of order" in facts["notes"][0]


def test_a_series_column_keeps_recordings_apart():
    ships = [oscillator(100, seed).assign(ship=f"s{seed}") for seed in range(5)]
    mixed = pd.concat(ships).sort_values("t", kind="stable")
    data, _ = read(mixed, series="ship", split_by="series")
    assert spans(data) == [("train", 100)] * 3 + [("validation", 100), ("test", 100)]
    np.testing.assert_array_equal(data.values[:, 0], pd.concat(ships).x)
    assert spans(read(mixed, series="ship", split=[0.8, 0.2])[0]) == [("train", 80)] * 5 + [("validation", 20)] * 5


def test_dates():
    times = pd.date_range("2023-03-01", periods=600, freq="10min")
    for column, options in (
        (times, {}),
        (times.astype(str), {}),
        (times.strftime("%d/%m/%Y %H:%M"), {"time_format": "%d/%m/%Y %H:%M"}),
    ):
        data, facts = read(oscillator().assign(t=column), horizon="30min", **options)
        assert (facts["step"], data.task.horizons) == (600, [3])


def changed(column, row, value):
    frame = oscillator().astype({column: object})
    frame.loc[row, column] = value
    return frame


@pytest.mark.parametrize(
    ("sources", "changes", "message"),
    [
        ([oscillator(20)], {}, r"too few rows: the validation data need 5 unbroken rows.*about 34 rows in all.*has 3"),
        ([oscillator(0)], {}, "has no row"),
        ([oscillator().assign(t="01/03/23")], {}, "set data.time_format"),
        ([oscillator().assign(wind=np.nan)], {}, "'wind' is empty"),
        ([changed("x", 7, "error")], {}, "row 8: 'x' holds 'error', which is not a number"),
        ([changed("t", 7, 3.0)], {}, "1 rows repeat a time with other values, the first being row 8"),
        ([changed("t", 7, 3.1)], {}, "far from the usual 0.5"),
        ([oscillator().assign(t="01/03/2023 10:00")], {}, "row 1: .*data.time_format to '%d/%m/%Y %H:%M' or '%m/%d/%Y"),
        ([oscillator(), oscillator(99, 1).assign(t=range(99))], {}, "time step of 1 where 0.5 is expected"),
        ([oscillator().assign(x=1.0)], {}, "'x' never changes"),
        ([], {"files": [], "train": [oscillator()], "validation": [oscillator()]}, "holds the same data as train"),
        ([], {"horizon": "1.2s"}, "not a whole number of time steps"),
        ([], {"horizon": "soon"}, "no number of steps"),
        ([], {"split_by": "series"}, "needs more recordings"),
        (["absent.csv"], {}, "there is no data file"),
    ],
)
def test_mistakes_are_named(sources, changes, message):
    with pytest.raises(InputError, match=message):
        read(*sources, **changes)


def test_the_stored_copy_is_the_same_dataset(tmp_path):
    data, _ = read(horizon=[1, 2], longest=9)
    save_dataset(data, tmp_path / "data.parquet")
    again = open_dataset(tmp_path / "data.parquet")
    np.testing.assert_array_equal(again.values, data.values)
    assert (again.task, again.series, again.window, again.longest_span) == (data.task, data.series, 4, 9)


def test_gaps_repeats_and_disorder_in_parquet_are_counted_and_nothing_is_filled_in(tmp_path):
    clean = oscillator().drop(index=range(100, 103))
    pd.concat([clean[300:], clean[:300], clean[5:7]]).to_parquet(tmp_path / "log.parquet")
    data, facts = read(tmp_path / "log.parquet")
    np.testing.assert_array_equal(data.values, clean[["x", "heading", "push", "wind"]])
    assert facts["notes"] == [
        "log.parquet: sorted by time; 2 rows were out of order, the first being row 298",
        "log.parquet: dropped 2 rows that repeat a time, the first being row 598",
        "log.parquet: cut at 1 gaps in time, the first after 49.5",
    ]


def test_a_step_gives_rows_without_times_a_duration():
    data, facts = read(time=None, step="500ms", horizon="2s")
    assert (facts["step"], data.task.horizons) == (0.5, [4])


def test_resampling_interpolates_the_short_way_round_and_never_across_a_gap():
    t = np.cumsum(np.random.default_rng(0).uniform(0.05, 0.25, 4000))
    frame = pd.DataFrame({"t": t - t[0], "x": t - t[0], "heading": (t - t[0]) * 50 % 360, "push": 0.0, "wind": 0.0})
    data, facts = read(frame[~frame.t.between(100.3, 120.3)], resample="1s")
    grid = [*range(101), *range(121, int(frame.t.max()) + 1)]
    np.testing.assert_allclose(data.values[:, 0], grid, atol=1e-9)
    np.testing.assert_allclose((data.values[:, 1] - np.multiply(grid, 50) + 180) % 360, 180)
    assert facts["notes"] == [
        f"files DataFrame 1: resampled to {len(grid)} rows",
        "files DataFrame 1: cut at 1 gaps in time, the first after 100.0",
    ]


def test_resampling_to_a_finer_step_gives_away_no_later_value():
    data, facts = read(oscillator().assign(x=np.arange(600) / 2), resample=0.1)
    assert (data.values[:, 0] <= np.arange(len(data.values)) / 10 + 1e-9).all()
    assert "2,396 repeat the last value" in facts["notes"][0]


def test_a_column_must_keep_its_unit_from_file_to_file(cluster, tmp_path):
    def log(unit, seed):
        return oscillator(seed=seed).rename(columns={"x": f"x [{unit}]"})

    with pytest.raises(InputError, match="'x' in rad, and the earlier data have it in deg"):
        load_data(data_section(log("deg", 0), log("rad", 1)))
    spec = {"data": data_section(log("deg", 0), log("°", 1), log("raw", 2)), "model": "lssvr", "search": {"trials": 1}}
    run = search(spec, tmp_path, progress=False)
    assert run.evaluate(log("Degrees", 3)) == run.evaluate(oscillator(seed=3))
    with pytest.raises(InputError, match="'x' in rad"):
        run.predict(log("rad", 3))
