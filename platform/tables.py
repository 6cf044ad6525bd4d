"""Reads the wanted columns of a Parquet file, a text table or a DataFrame."""

import csv
import glob
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset

from seatune.errors import InputError, nearest
from seatune.platform.layout import BLANKS, find_layout, plain_name, split_line

SAMPLED_LINES = 400


def find_files(pattern: str, folder: Path) -> list[Path]:
    """A pattern may hold wildcards, `~`, and environment variables written as `${NAME}`."""

    def variable(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(f"set the environment variable {match[1]}, which the path {match.string} needs")
        value = os.environ[match[1]]  # a leading folder is relative to the shell that set it, not to the spec
        return str(Path(value).expanduser().absolute()) if match.start() == 0 else value

    pattern = re.sub(r"\$\{(\w+)\}", variable, pattern)
    path = folder / Path(pattern).expanduser()
    if path.exists():
        return [path]
    found = sorted(glob.glob(str(Path(pattern).expanduser()), root_dir=folder, recursive=True))  # noqa: PTH207
    if not found:
        raise InputError(f"there is no data file {path}")
    return [folder / name for name in found]


def read_table(
    source: Path | pd.DataFrame,
    name: str,
    wanted: Sequence[str],
    *,
    columns: Sequence[str] | None = None,
    encoding: str | None = None,
    lenient: bool = False,
) -> pd.DataFrame:
    """The `wanted` columns under those names, with rows numbered from 0. `columns` name those of a bare table.

    If `lenient`, a line with too few or too many values is a row of empty cells.
    """
    if isinstance(source, pd.DataFrame):
        index_names = [level for level in source.index.names if level is not None and level not in source.columns]
        frame = source.reset_index(index_names) if index_names else source
        frame = frame.iloc[:, positions(name, list(frame.columns), wanted, columns)]
    else:
        try:
            if source.is_dir() or source.suffix.lower() in (".parquet", ".pq"):
                table = _read_parquet(source, name, wanted, columns)
            else:
                table = _read_text(source, name, wanted, columns, encoding, lenient)
        except (pa.ArrowException, OSError, UnicodeError, LookupError, csv.Error) as error:
            raise InputError(f"cannot read {name}: {error}") from None
        frame = table.to_pandas(ignore_metadata=True)
    return frame.set_axis(list(wanted), axis=1).reset_index(drop=True)


def _read_parquet(path: Path, name: str, wanted: Sequence[str], columns: Sequence[str] | None) -> pa.Table:
    dataset = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
    names = dataset.schema.names
    return dataset.to_table([names[i] for i in positions(name, names, wanted, columns)])


def _read_text(
    path: Path, name: str, wanted: Sequence[str], columns: Sequence[str] | None, encoding: str | None, lenient: bool
) -> pa.Table:
    with pa.input_stream(path) as stream:
        raw = stream.read()
    text = raw.decode(encoding) if encoding else str(charset_normalizer.from_bytes(raw).best() or "")
    lines = io.StringIO(text.removeprefix("\ufeff"), newline=None)
    head = [line for _, line in zip(range(SAMPLED_LINES), lines, strict=False)]
    layout = find_layout(head, [*wanted, *(columns or ())])
    if layout is None:
        raise InputError(f"{name} holds no table of numbers; seatune reads Parquet and text tables")
    header: list[Any] = layout.header or list(range(layout.width))
    if layout.header is None and columns is None:
        raise InputError(f"{name} does not name its {layout.width} columns; list them in data.columns")
    chosen = [str(position) for position in positions(name, header, wanted, columns)]

    body = _tidy("".join(head[layout.first_line :]) + lines.read(), layout.separator)
    if lenient:
        blank = '""' + layout.separator * (layout.width - 1)
        whole = (
            line if len(split_line(line, layout.separator)) == layout.width else blank
            for line in body.split("\n")
            if line
        )
        body = "\n".join(line if line.count('"') % 2 == 0 else blank for line in whole)
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body.encode()),
            pyarrow.csv.ReadOptions(column_names=[str(position) for position in range(layout.width)]),
            pyarrow.csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(include_columns=chosen, decimal_point=layout.decimal, strings_can_be_null=True),
        )
    except pa.ArrowInvalid:
        rows = csv.reader(io.StringIO(body), delimiter=layout.separator)
        ragged = next((row for row in rows if row and len(row) != layout.width), None)
        if ragged is None:
            raise
    raise InputError(
        f"{name}, line {layout.first_line + rows.line_num}: {len(ragged)} values where the table has "
        f"{layout.width} columns; mend or remove the line"
    )


def _tidy(body: str, separator: str) -> str:
    """Empties lines of blanks, and leaves one blank between the values of a blank-separated table."""
    end = body.find("\n", len(body.rstrip("\x1a\n\t ")))
    body = body[:end] if end >= 0 else body
    if separator == BLANKS:
        return re.sub(r"(?m)^ | $", "", re.sub(r"[^\S\n]+", BLANKS, body))
    return re.sub(r"\n +(?=\n)", "\n", body)


def positions(name: str, header: list[Any], wanted: Sequence[str], columns: Sequence[str] | None) -> list[int]:
    """Where each wanted column stands. Letter case and stray spaces count only if they tell columns apart."""
    if columns is not None and not set(map(plain_name, header)) & set(map(plain_name, [*columns, *wanted])):
        if len(columns) != len(header):
            raise InputError(f"{name} has {len(header)} columns, but data.columns names {len(columns)}")
        header = list(columns)
    places: list[int] = []
    for column in wanted:
        found = [i for i, label in enumerate(header) if str(label) == column]
        found = found or [i for i, label in enumerate(header) if plain_name(label) == plain_name(column)]
        if not found:
            raise InputError(f"{name} has no column {column!r}; {nearest(column, header)}")
        if len(found) > 1:
            raise InputError(f"{name} has {len(found)} columns named {column!r}; rename all but one")
        if found[0] in places:
            raise InputError(f"{name}: {column!r} and {wanted[places.index(found[0])]!r} are the same column")
        places.append(found[0])
    return places
