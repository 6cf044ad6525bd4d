import gzip
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatune import InputError
from seatune.platform.data_spec import ReadSpec
from seatune.platform.dates import times
from seatune.platform.sources import find_files, find_sources
from seatune.platform.spec import Spec
from seatune.platform.spec_files import read_spec
from seatune.platform.tables import read_table

CLEAN = "t,roll,note\n0,1.5,a\n1,-2.25,b\n2,0.125,c\n3,4,d\n"
ROLL = [1.5, -2.25, 0.125, 4]


def table(source, wanted=("roll",), notes=None, **options):
    (found,) = find_sources([source], Path.cwd(), "given")
    return read_table(found, wanted, ReadSpec(**options), [] if notes is None else notes)


def read(tmp_path, content, name="log.csv", wanted=("roll",), **options):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    found = table(path, wanted, **options)
    return pd.DataFrame({label: found.numbers(label) for label in wanted})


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
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("roll", "roll [°]").replace(",a", ",Kränkung über Süd").encode("latin-1"),
        ("船舶横摇试验数据\n" + CLEAN.replace(",a", ",左舷")).encode("gbk"),
        CLEAN.replace("roll", "roll [deg]").replace(",", " "),
        CLEAN.replace(",", "  ").replace(".", ","),
        CLEAN.replace("-", "−"),
        CLEAN.replace("1.5", '"1.5"').replace(",b", ',"two\nlines, and ""more"""'),
        CLEAN.replace(",b", ',5" gun'),
        CLEAN.replace("1.5", '"1,5"').replace("-2.25", '"-2,25"').replace("0.125", '"0,125"'),
        CLEAN.replace("0.125", "1.25D-01"),
        CLEAN.replace("b\n", "b\n,,\n# paused\nt,roll,note\n"),
        CLEAN + "Total,3.375,\n",
        CLEAN + "End of log\n",
        CLEAN + "4,1",
        CLEAN.replace("\n", ",\n").replace("note,", "note"),
        "t roll\n" + "".join(f"2023-03-01 10:0{i} {value}\n" for i, value in enumerate(ROLL)),
        '"t" "roll"\n' + "".join(f'"{i + 1}" {i} {value}\n' for i, value in enumerate(ROLL)),
        "note,roll\n" + "".join(f"{note},{value}\n" for note, value in zip(["a", "#2", "c", "d"], ROLL, strict=True)),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "roll\n1,5\n-2,25\n0,125\n4\n",
    ],
)
def test_ordinary_ways_to_save_a_table(content, tmp_path):
    assert read(tmp_path, content).roll.tolist() == ROLL


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    rows=st.lists(st.tuples(*[st.floats(-1e12, 1e12) | st.just(np.nan)] * 3), max_size=20),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    header=st.sampled_from(["", "x y z", "X Y Z", "x[m] y[m/s] z[°]"]),
    units=st.booleans(),
    title=st.sampled_from(["", "Zigzag 15/5\n", "Prüfstand\nsecond line\n\n"]),
    absent=st.sampled_from(["NaN", "NA", "null", "#N/A"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    packed=st.booleans(),
)
def test_random_tables_read_back_equal(
    rows, marks, header, units, title, absent, newline, encoding, packed, tmp_path_factory
):
    frame, (separator, decimal) = pd.DataFrame([(0.5, -1.25, 3e-7), *rows * 3], columns=["x", "y", "z"]), marks
    heading = [line.replace(" ", separator) + "\n" for line in (header, "m m/s deg" * units) if header and line]
    text = "".join(
        [title, *heading, frame.to_csv(sep=separator, decimal=decimal, na_rep=absent, header=False, index=False)]
    )
    content = text.replace("\n", newline).encode(encoding)
    saved = (gzip.compress(content, mtime=0), "log.dat.gz") if packed else (content, "log.dat")
    back = read(
        tmp_path_factory.mktemp("table"), *saved, wanted=["z", "x"], columns=None if header else ["x", "y", "z"]
    )
    np.testing.assert_array_equal(back, frame[["z", "x"]])


def test_a_long_table_reads_the_same_in_blocks_and_names_the_right_line(tmp_path, monkeypatch):
    monkeypatch.setattr("seatune.platform.text_table.BLOCK_BYTES", 70_000)
    lines = [f"{i};{i};a" for i in range(60_000)]
    lines[20_000], lines[30_000], lines[40_000] = '20000;1.234,5;"x\ny"', "\n;;\n30000;0,5;a", "t;roll;note\n40000;;a"
    expected = np.arange(60_000.0)
    expected[[20_000, 30_000, 40_000]] = 1234.5, 0.5, np.nan
    np.testing.assert_array_equal(read(tmp_path, "\n".join(["t;roll;note", *lines])).roll, expected)
    lines[50_000] = "50000;oops;a"
    with pytest.raises(InputError, match="line 50006: 'roll' holds 'oops'"):
        read(tmp_path, "\n".join(["t;roll;note", *lines]))


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,234.5", "12,000", "3"], {}, [1234.5, 12000, 3]),
        (["1.234,5", "12.000", "3"], {}, [1234.5, 12000, 3]),
        (["1 234,5", "-", "3"], {}, [1234.5, np.nan, 3]),
        (["1,234", "2,500", "3"], {"decimal": ","}, [1.234, 2.5, 3]),
        (["1,234", "2,500", "3"], {"decimal": "."}, [1234, 2500, 3]),
        (["-999", "fault", "3"], {"missing": [-999, "FAULT"]}, [np.nan, np.nan, 3]),
    ],
)
def test_numbers_as_people_write_them(cells, options, expected, tmp_path):
    text = "t;roll\n" + "".join(f"{i};{cell}\n" for i, cell in enumerate(cells))
    np.testing.assert_array_equal(read(tmp_path, text, **options).roll, expected)


MOMENTS = pd.date_range("2023-03-12 22:00", periods=6, freq="45min", tz="UTC")


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y/%m/%d %H:%M",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%d %H:%M:%S,000",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%d-%b-%Y %H:%M:%S",
        "%B %d, %Y %H:%M",
        "%Y年%m月%d日 %H:%M",
        "%Y%m%d%H%M",
        "%d/%m/%Y;%H:%M",
        "%d/%m/%Y;%H.%M.%S",
        "%Y;%m;%d;%H;%M",
    ],
)
def test_spellings_of_dates(form, tmp_path):
    names = list("abcde")[: form.count(";") + 1]
    (tmp_path / "log.csv").write_text("\n".join([";".join([*names, "x"]), *MOMENTS.strftime(form + ";1.5")]))
    labels, clock = times(table(tmp_path / "log.csv", names), names, ReadSpec())
    assert (pd.to_datetime(labels, utc=True).tolist(), clock[-1]) == (MOMENTS.tolist(), 5 * 2700)


@pytest.mark.parametrize(
    ("cells", "step"),
    [
        (["2023-03-26 01:30+01:00", "2023-03-26 03:30+02:00"], 3600),
        (["2023-03-26 01:30 CET", "2023-03-26 03:30 CEST"], 3600),
        (["23:59:59.5", "00:00:00.0"], 0.5),
        ([1_700_000_000_000, 1_700_000_000_250], 0.25),
        ([44_997.5, 44_997.5 + 1 / 30], 1 / 30),
    ],
)
def test_zones_midnight_and_epochs(cells, step):
    assert np.diff(times(table(pd.DataFrame({"t": cells}), ["t"]), ["t"], ReadSpec())[1]) == pytest.approx([step])


def test_other_containers(tmp_path):
    frame = read(tmp_path, gzip.compress(CLEAN.encode(), mtime=0), "log.csv.gz", ["t", "roll"])
    (tmp_path / "parts").mkdir()
    frame.set_index(frame.t / 2).drop(columns="t").to_parquet(tmp_path / "parts/log.parquet")
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
        pd.DataFrame([["About", "run 7"], ["depth", 3]]).to_excel(book, sheet_name="Notes", header=False, index=False)
        frame.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
    for name in "log.xlsx", "parts/log.parquet", "log.csv.gz":
        with zipfile.ZipFile(archive := tmp_path / f"{Path(name).name}.zip", "w", zipfile.ZIP_DEFLATED) as packed:
            packed.write(tmp_path / name, f"data/{Path(name).name}")
            packed.writestr("README.txt", "1 2 3")
        for source in tmp_path / name, archive, (tmp_path / name).as_uri():
            assert table(source).numbers("roll").tolist() == ROLL
    assert table(tmp_path / "parts", ["roll", "t"]).frame.to_numpy().T.tolist() == [ROLL, [0, 0.5, 1, 1.5]]
    assert table(frame.set_index("t"), ["t"]).frame.t.tolist() == [0, 1, 2, 3]

    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        frame.to_excel(book, sheet_name="A"), (-frame).to_excel(book, sheet_name="B")
    assert table(tmp_path / "two.xlsx", sheet="B").numbers("roll")[0] == -1.5
    with pytest.raises(InputError, match=r"sheets 'A', 'B'; set data\.sheet"):
        table(tmp_path / "two.xlsx")


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"rows": [1, 3]}, [1, 2]),
        ({"where": {"note": ["A", "d"]}}, [0, 3]),
        ({"where": {"t": [1, 3], "roll": {"min": 0}}}, [3]),
        ({"where": {"roll": {"min": 2, "max": -2}}}, [1, 3]),
    ],
)
def test_rows_are_chosen_and_counted(options, kept, tmp_path):
    notes = []
    assert read(tmp_path, CLEAN, wanted=["t"], notes=notes, **options).t.tolist() == kept
    assert f"left out {4 - len(kept)} rows" in notes[0]


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr("seatune.platform.limits.UNPACKED_BYTES", 2**20)
    rows = b"t,roll\n" + b"1,2.5\n" * 10**6
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("a.csv", rows)
    for content, name in (gzip.compress(rows, mtime=0), "a.csv.gz"), ((tmp_path / "bomb.zip").read_bytes(), "a.zip"):
        with pytest.raises(InputError, match="over 100 times its size"):
            read(tmp_path, content, name)
    with pytest.raises(InputError, match="a line of over"):
        read(tmp_path, b"1," * 10**6)
    monkeypatch.setattr("seatune.platform.limits.memory", lambda: 10**6)
    with pytest.raises(InputError, match=r"keep less of it with data\.where"):
        read(tmp_path, rows)


def test_a_run_records_no_password():
    spec, _ = read_spec({"data": {"files": "s3://key:secret@bucket/a.parquet?token=1", "targets": "x"}}, {}, Spec)
    assert spec.model_dump(mode="json")["data"]["files"] == ["s3://bucket/a.parquet"]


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
        (CLEAN.replace(",b", ',"b'), {}, "line 3: a quotation mark is never closed"),
        (CLEAN.replace("0.125", "12 kn"), {}, r"line 4: 'roll' holds '12 kn', which is not a number.*data\.missing"),
        ("t;roll\n0;1,234\n1;2,500\n", {}, r"line 2: 'roll' holds '1,234'.*data\.decimal"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {"name": "log.csv.gz"}, "cannot read log.csv.gz"),
        (CLEAN, {"name": "log.xlsx"}, "cannot read log.xlsx"),
        (CLEAN, {"name": "log.parquet"}, "cannot read log.parquet"),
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


@pytest.mark.parametrize("separator", [",", " ", "  \t "])
@pytest.mark.parametrize("commented", [False, True])
def test_deep_in_a_large_file_blanks_and_comments_count_as_near_its_top(separator, commented, tmp_path):
    padding = " " * (separator != ",")
    lines = [f"{padding * (i % 3)}{i}{separator}{i / 4}{padding * (i % 2)}" for i in range(30_000)]
    lines[20_000] = "#" * commented + lines[20_000].lstrip()
    found = read(tmp_path, "\r\n".join([f"t{separator}roll", *lines]))
    assert found.roll.tolist() == [i / 4 for i in range(30_000) if not (commented and i == 20_000)]
