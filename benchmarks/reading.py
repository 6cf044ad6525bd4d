"""Loading large CSV files of simulated data, against a bare read and Parquet write. Each runs in a fresh process."""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from seatune.platform.data import load_data
from seatune.platform.data_spec import ReadSpec
from seatune.platform.inspection import convert
from seatune.platform.stored_data import save_dataset

NOAA = {"time": "BaseDateTime", "series": "MMSI", "position": ["LON", "LAT"], "covariates": ["SOG", "COG"]}


def write_log(path, rows):
    rng = np.random.default_rng(0)
    columns = {"t": np.arange(rows) / 20} | {name: rng.normal(size=rows).round(5) for name in "abcdefg"}
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def write_blanks(path, rows):
    values = np.column_stack([np.arange(rows) / 20, np.random.default_rng(0).normal(size=(rows, 7))])
    np.savetxt(path, values, "%12.5f", header="t a b c d e f g", comments="")


def write_noaa(path, rows, ships=8000):
    rng, ship, turn = np.random.default_rng(0), np.arange(rows) % ships, np.arange(rows) // ships
    start = rng.uniform([-125, 25], [-70, 48], (ships, 2))[ship]
    columns = {
        "MMSI": 367_000_000 + ship,
        "BaseDateTime": np.datetime64("2023-01-01T00:00:00") + (turn * 80 + rng.integers(0, 20, rows)),
        "LAT": (start[:, 1] + turn * 1e-3 + rng.normal(0, 1e-4, rows)).round(5),
        "LON": (start[:, 0] + turn * 1e-3).round(5),
        **{name: rng.uniform(0, high, rows).round(1) for name, high in (("SOG", 20), ("COG", 359), ("Heading", 359))},
        **{
            name: pa.array([f"{name[:3]} {i}" for i in range(ships)]).take(ship)
            for name in ("VesselName", "IMO", "CallSign")
        },
        "VesselType": 30 + ship % 60,
        **dict.fromkeys(("Status", "Length", "Width", "Draft", "Cargo"), ship % 90),
    }
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def bare(path):
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(path), path.with_suffix(".parquet"))


def bare_blanks(path):
    pd.read_csv(path, sep=r"\s+").to_parquet(path.with_suffix(".parquet"))


def for_search(path, section):
    save_dataset(load_data({"files": path, **section}), path.with_suffix(".parquet"))


def converted(path):
    convert([path], path.with_suffix(".parquet"), ReadSpec(), True)


def timed(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def apart(*call):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(timed, *call).result()


def main():
    print("\n| File | What | Seconds | Of the bare time | Peak GB |\n|---|---|---|---|---|")
    log = {"loaded for a search": (for_search, {"time": "t", "targets": list("abcdefg")}), "data convert": (converted,)}
    noaa = {
        "one ship type in six": (for_search, NOAA | {"where": {"VesselType": {"min": 70, "max": 79}}}),
        "an area": (for_search, NOAA | {"where": {"LON": {"min": -80, "max": -70}, "LAT": {"min": 35, "max": 42}}}),
    }
    with tempfile.TemporaryDirectory() as folder:
        for title, write, rows, cases in (
            ("8 columns", write_log, 10**6, log),
            ("8 columns", write_log, 10**7, log),
            ("8 columns between blanks", write_blanks, 10**6, {"bare": (bare_blanks,)} | log),
            ("NOAA's layout", write_noaa, 8 * 10**6, noaa),
        ):
            path, floor = Path(folder, "table.csv"), None
            apart(write, path, rows)
            for name, (function, *arguments) in ({"bare": (bare,)} | cases).items():
                seconds, peak = apart(function, path, *arguments)
                floor = floor or seconds
                print(
                    f"| {rows:,} rows, {title} | {name} | {seconds:.1f} | {seconds / floor:.2f} | {peak:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
