"""The one reader: the wanted columns and rows of Parquet, a text table, a workbook or a DataFrame."""

import csv
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset

from seatune.errors import InputError, nearest
from seatune.platform.cells import Table
from seatune.platform.data_spec import Bounds, ReadSpec
from seatune.platform.limits import check_table, check_unpacked
from seatune.platform.names import all_names, bare_name, plain_name, positions, unit_of
from seatune.platform.sources import PARQUET, WORKBOOKS, Source
from seatune.platform.text_table import TextTable

UNREADABLE = (pa.ArrowException, OSError, LookupError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error)


def read_table(
    source: Source, wanted: Sequence[str] | None, spec: ReadSpec, notes: list[str], lenient: bool = False
) -> Table:
    """The `wanted` columns under those names, or all. If `lenient`, a broken line is a row of empty cells."""
    reading = _Reading(source, wanted, spec, notes, lenient)
    try:
        return reading.table()
    except UnicodeError as error:
        raise InputError(f"cannot read {source.name}: {error}; set data.encoding") from None
    except UNREADABLE as error:
        hint = "; set data.encoding" if "UTF8" in str(error) else ""
        raise InputError(f"cannot read {source.name}: {error}{hint}") from None


class _Reading:
    def __init__(
        self, source: Source, wanted: Sequence[str] | None, spec: ReadSpec, notes: list[str], lenient: bool
    ) -> None:
        self._source, self._spec, self._notes = source, spec, notes
        self._wanted = None if wanted is None else list(dict.fromkeys([*wanted, *spec.where]))
        self._table = Table(source.name, pd.DataFrame(), decimal=spec.decimal, missing=spec.missing, lenient=lenient)

    def table(self) -> Table:
        source, table = self._source, self._table
        if source.frame is not None:
            blocks: Iterable[pd.DataFrame] = [self._of_frame(source.frame)]
        else:
            blocks = self._of_parquet() if source.ending in PARQUET else self._of_text()
        kept, values = [], 0
        for block in blocks:
            start, table.rows = table.rows, table.rows + len(block)
            kept.append(self._chosen_rows(block.set_axis(self._names, axis=1), start))
            check_table(values := values + kept[-1].size, source.name)
        if not table.rows:
            raise InputError(f"{source.name} has no rows")
        table.frame = pd.concat([block for block in kept if len(block)] or kept[:1]) if len(kept) > 1 else kept[0]
        last = table.frame.columns[-1]
        if self._wanted is None and last == f"column{table.frame.shape[1]}" and table.frame[last].isna().all():
            del table.frame[last]  # each line ends in a separator
        if left_out := table.rows - len(table.frame):
            if table.frame.empty:
                raise InputError(f"{source.name}: data.where and data.rows keep none of its {table.rows:,} rows")
            self._notes.append(
                f"{source.name}: left out {left_out:,} rows by data.{'where' if self._spec.where else 'rows'}"
            )
        return table

    def _places(self, header: Sequence[Any]) -> list[int]:
        name, columns = self._source.name, self._spec.columns
        if self._wanted is not None:
            self._names = self._wanted
            places = positions(name, header, self._wanted, columns)
            self._table.units = {
                column: unit
                for column, place in zip(self._wanted, places, strict=True)
                if (unit := unit_of(header[place])) and bare_name(header[place]) == plain_name(column)
            }
            return places
        self._names = columns or all_names(header)
        return positions(name, header, columns, columns) if columns else list(range(len(header)))

    def _of_frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
        frame = frame.reset_index(levels) if levels else frame
        if isinstance(frame.index, pd.DatetimeIndex) and "index" not in frame:
            frame = frame.reset_index()
        return frame.iloc[:, self._places(list(frame.columns))].set_axis(pd.RangeIndex(1, len(frame) + 1))

    def _of_parquet(self) -> Iterator[pd.DataFrame]:
        source, start = self._source, 1
        if source.member:
            dataset = pyarrow.dataset.ParquetFileFormat().make_fragment(pa.py_buffer(source.whole().getvalue()))
            names = dataset.physical_schema.names
        else:
            dataset = pyarrow.dataset.dataset(source.path, None, "parquet", source.system, "hive")
            names = dataset.schema.names
        names = [names[place] for place in self._places(names)]
        if not (self._spec.where or self._spec.rows):
            check_table(dataset.count_rows() * len(names), source.name)
        for batch in dataset.to_batches(columns=names, batch_size=2**20, batch_readahead=1, fragment_readahead=1):
            block = batch.to_pandas(ignore_metadata=True, date_as_object=False)
            yield block.set_axis(pd.RangeIndex(start, start := start + len(block)))

    def _of_text(self) -> Iterator[pd.DataFrame]:
        source, spec, table = self._source, self._spec, self._table
        known, size = [*(self._wanted or ()), *(spec.columns or ())], source.size
        text = (
            self._sheet(known)
            if source.ending in WORKBOOKS
            else TextTable(source.name, source.open, known, spec.encoding)
        )
        layout = text.layout
        table.unit = "row" if source.ending in WORKBOOKS else "line"
        table.decimal, table.named = spec.decimal or layout.decimal, bool(layout.header)
        if not (layout.header or spec.columns or self._wanted is None):
            raise InputError(f"{source.name} does not name its {layout.width} columns; list them in data.columns")
        places = self._places(layout.header or [""] * (layout.used or layout.width))
        texts = [place for place, name in zip(places, self._names, strict=True) if name in spec.text_columns]
        yield from text.blocks(
            places, texts, table.decimal, table.lenient, lambda n: check_unpacked(n, size, source.name)
        )
        for kind, (count, number) in text.sieve.passed_over.items():
            first = f"{table.unit} {number}"
            self._notes.append(f"{source.name}: passed over {count:,} {kind} lines, the first being {first}")

    def _sheet(self, known: Sequence[str]) -> TextTable:
        """The one that holds the table, as text: a sheet has titles, units and totals just as a text file has."""
        from python_calamine import CalamineError

        name, content, tables, errors = self._source.name, self._source.whole(), {}, []
        with suppress(zipfile.BadZipFile):
            check_unpacked(sum(part.file_size for part in zipfile.ZipFile(content).infolist()), self._source.size, name)
        try:
            book = pd.ExcelFile(content, engine="calamine")
            titles = list(map(str, book.sheet_names))
            if self._spec.sheet and self._spec.sheet not in titles:
                raise InputError(f"{name} has no sheet {self._spec.sheet!r}; {nearest(self._spec.sheet, titles)}")
            sheets = pd.read_excel(
                book, [self._spec.sheet] if self._spec.sheet else titles, header=None, na_filter=False
            )
        except CalamineError as error:
            raise InputError(f"cannot read {name}: {error}") from None
        for title, cells in sheets.items():
            text = cells.to_csv(sep="\t", header=False, index=False).encode()
            try:
                table = TextTable(name, lambda text=text: pa.BufferReader(text), known, "utf-8")  # type: ignore[misc]
                if table.layout.header or self._spec.columns:
                    self._places(table.layout.header or [""] * table.layout.width)
                tables[title] = table
            except InputError as error:
                errors.append(error)
        tables = {title: table for title, table in tables.items() if table.layout.header} or tables
        if len(tables) > 1:
            raise InputError(f"{name} has a table on each of the sheets {', '.join(map(repr, tables))}; set data.sheet")
        if not tables:
            raise errors[0]
        return tables.popitem()[1]

    def _chosen_rows(self, block: pd.DataFrame, start: int) -> pd.DataFrame:
        if rows := self._spec.rows:
            block = block.iloc[slice(*(None if end is None else max(end - start, 0) for end in rows))]
        places = positions(self._source.name, block.columns.tolist(), list(self._spec.where), None)
        for place, rule in zip(places, self._spec.where.values(), strict=True):
            block = block[_passes(replace(self._table, frame=block), block.columns[place], rule)]
        return block


def _passes(table: Table, label: str, rule: Bounds | list[Any]) -> np.ndarray:
    if isinstance(rule, list):
        if all(isinstance(value, int | float) for value in rule):
            table.lenient = True
            return np.isin(table.numbers(label), rule)
        return table.text(label).str.lower().isin([str(value).lower() for value in rule]).to_numpy(bool)
    values = table.numbers(label)
    above, below = (
        values >= (-np.inf if rule.min is None else rule.min),
        values <= (np.inf if rule.max is None else rule.max),
    )
    wraps = rule.min is not None and rule.max is not None and rule.min > rule.max  # an area across the date line
    return above | below if wraps else above & below
