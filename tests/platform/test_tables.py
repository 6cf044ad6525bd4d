import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatune import InputError
from seatune.platform.tables import find_files, read_table

CLEAN = "t,roll,note\n0,1.5,a\n1,-2.25,b\n2,0.125,c\n3,4,d\n"
ROLL = [1.5, -2.25, 0.125, 4]


def read(tmp_path, content, name="log.csv", wanted=("roll",), **options):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, name, wanted, **options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n") + "  \n",
        CLEAN.replace(",", "\t") + "\t\t\t\t\n",
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("roll", " Roll "),
        CLEAN.replace("note\n", "note\ns,deg,-\n"),
        "Basin run 12\nExported,today,now\n" + CLEAN,
        "# " + CLEAN.replace(",", " "),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
    ],
)
def test_ordinary_ways_to_save_a_table(content, tmp_path):
    assert read(tmp_path, content).roll.tolist() == ROLL


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    rows=st.lists(st.tuples(*[st.floats(-1e12, 1e12)] * 3), min_size=1, max_size=30),
    separator=st.sampled_from([",", ";", "\t", " ", "|"]),
    header=st.booleans(),
    title=st.sampled_from(["", "Zigzag 15/5\n", "a b c\nsecond line\n"]),
)
def test_random_tables_read_back_equal(rows, separator, header, title, tmp_path_factory):
    frame = pd.DataFrame(rows * 3, columns=["x", "y", "z"])
    text = title + frame.to_csv(sep=separator, header=header, index=False)
    back = read(tmp_path_factory.mktemp("table"), text, wanted=["z", "x"], columns=None if header else ["x", "y", "z"])
    np.testing.assert_array_equal(back, frame[["z", "x"]])


def test_other_containers(tmp_path):
    frame = read(tmp_path, gzip.compress(CLEAN.encode()), "log.csv.gz", ["t", "roll"])
    frame.set_index(frame.t / 2).drop(columns="t").to_parquet(tmp_path / "log.parquet")
    assert read_table(tmp_path / "log.parquet", "log", ["roll", "t"]).to_numpy().T.tolist() == [ROLL, [0, 0.5, 1, 1.5]]
    assert read_table(frame.set_index("t"), "frame", ["t"]).t.tolist() == [0, 1, 2, 3]


def test_a_header_prevails_over_the_specs_column_order(tmp_path):
    assert read(tmp_path, CLEAN, columns=["roll", "t", "note"]).roll.tolist() == ROLL


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "holds no table"),
        ("t,roll\n", {}, "holds no table"),
        (bytes(range(256)) * 9, {}, "log.csv"),
        (CLEAN.replace("roll", "rol"), {}, "no column 'roll'; did you mean 'rol'"),
        (CLEAN.replace("note", "roll"), {}, "2 columns named 'roll'"),
        ("1 2\n3 4\n", {}, "list them in data.columns"),
        ("1 2\n3 4\n", {"columns": ["roll"]}, "has 2 columns, but data.columns names 1"),
        ("t roll x\n0 1 2\n1 3\n2 1 2\n3 1 2\n4 1 2\n", {}, "line 3: 2 values where the table has 3"),
        (CLEAN, {"encoding": "nonsense"}, "unknown encoding"),
    ],
)
def test_mistakes_are_named(content, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, **options)


def test_patterns(tmp_path, monkeypatch):
    folder = tmp_path / "logs [old]"
    folder.mkdir()
    for name in "b.csv", "a.csv":
        (folder / name).touch()
    assert find_files("*.csv", folder) == [folder / "a.csv", folder / "b.csv"]
    with pytest.raises(InputError, match="set the environment variable SHIP_LOGS"):
        find_files("${SHIP_LOGS}/a.csv", tmp_path)
    monkeypatch.setenv("SHIP_LOGS", str(folder))
    assert find_files("${SHIP_LOGS}/a.csv", tmp_path) == [folder / "a.csv"]
