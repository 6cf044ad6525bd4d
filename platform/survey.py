"""What a table holds, and what its columns seem to be: for `data inspect`, `data convert` and `init`."""

import re
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from seatune.errors import InputError
from seatune.platform.cells import Table
from seatune.platform.data_spec import ReadSpec
from seatune.platform.names import bare_name
from seatune.platform.time_columns import find_time

MOST_SERIES_CANDIDATES = 30


class Survey:
    def __init__(self, table: Table, spec: ReadSpec) -> None:
        self.table = table
        self.numbers: dict[str, np.ndarray] = {}
        self.odd: dict[str, str] = {}
        """Why a column that is mostly numbers, or times, cannot be read as such."""
        for label in table.frame:
            self._read_numbers(str(label))
        self.time, self.labels, self.clock, self.spec, self.doubt = find_time(table, spec, self.numbers, self.odd)

    def named(self, pattern: str) -> str | None:
        return next((str(label) for label in self.table.frame if re.fullmatch(pattern, bare_name(label))), None)

    @cached_property
    def position(self) -> list[str]:
        pair = [self.named(r"(\w+_)?(lon|lng|long|longitude)(_\w+)?"), self.named(r"(\w+_)?(lat|latitude)(_\w+)?")]
        return [name for name in pair if name] if self.time and all(name in self.numbers for name in pair) else []

    @cached_property
    def series(self) -> str | None:
        """A ship's number, or a column within each of whose values the times do not repeat."""
        if (ship := self.named("mmsi")) or not self.time:
            return ship
        clock = pd.Series(self.clock, self.table.frame.index)
        if clock.duplicated().mean() < 0.1:
            return None
        for label, column in list(self.table.frame.items())[:MOST_SERIES_CANDIDATES]:
            fractions = (self.numbers.get(str(label), np.zeros(1)) % 1 > 0).any()
            if label in self.time or fractions or not 1 < column.nunique() <= len(column) / 10:
                continue
            if pd.DataFrame({"key": column, "clock": clock}).duplicated().mean() < 0.01:
                return str(label)
        return None

    @cached_property
    def steps(self) -> np.ndarray:
        """From each row to the next of its series, in time order."""
        codes = pd.factorize(self.table.frame[self.series])[0] if self.series else np.zeros(len(self.clock), int)
        order = np.lexsort([self.clock, codes])
        steps = np.diff(self.clock[order])[np.diff(codes[order]) == 0]
        return steps[np.isfinite(steps)]

    def typed(self) -> pd.DataFrame:
        """Numbers as numbers and the time as a time; all else as it was."""
        if self.doubt:
            raise self.doubt
        frame = self.table.frame.reset_index(drop=True)
        for label, column in frame.items():
            if not pd.api.types.is_numeric_dtype(column) or self.spec.missing:
                if label in self.numbers:
                    frame[label] = self.numbers[str(label)]
                elif column.dtype == object:
                    frame[label] = column.astype("string")
        if len(self.time) == 1:
            frame[self.time[0]] = self.labels
        return frame

    def facts(self) -> dict[str, Any]:
        """What `data inspect --json` prints."""
        columns = {str(label): self._column(str(label)) for label in self.table.frame}
        facts = {"rows": len(self.table.frame), "columns": columns, "time": None, "series": None}
        if self.series:
            facts["series"] = {"column": self.series, "count": int(self.table.frame[self.series].nunique())}
        if self.time and (self.steps > 0).any():
            step = float(f"{np.median(self.steps[self.steps > 0]):.6g}")
            facts["time"] = {
                "columns": self.time,
                "step": step,
                "gaps": int((self.steps >= 1.5 * step).sum()),
                "repeats": int((self.steps == 0).sum()),
                "longest_step": float(f"{self.steps.max():.6g}"),
            }
        return facts

    def _column(self, label: str) -> dict[str, Any]:
        column = self.table.frame[label]
        if self.time == [label] and not pd.api.types.is_numeric_dtype(self.labels) and not self.doubt:
            column = self.labels.to_series()
        if pd.api.types.is_datetime64_any_dtype(column) or pd.api.types.is_timedelta64_dtype(column):
            return {
                "type": "time",
                "missing": int(column.isna().sum()),
                "min": str(column.min()),
                "max": str(column.max()),
            }
        if label not in self.numbers:
            text = self.table.text(label)
            return {
                "type": "time" if label in self.time else "text",
                "missing": int(text.isna().sum()),
                "distinct": int(text.nunique()),
            }
        known = self.numbers[label][np.isfinite(self.numbers[label])]
        measures = {name: float(getattr(known, name)()) if len(known) else None for name in ("mean", "min", "max")}
        return {"type": "number", "missing": len(column) - len(known), **measures}

    def _read_numbers(self, label: str) -> None:
        column = self.table.frame[label]
        if pd.api.types.is_datetime64_any_dtype(column) or pd.api.types.is_timedelta64_dtype(column):
            return
        if not pd.api.types.is_numeric_dtype(column):
            some = replace(self.table, frame=column.dropna()[:500].to_frame(), lenient=True)
            if np.isfinite(some.numbers(label)).sum() < some.text(label).count() * 0.6:
                return
        try:
            self.numbers[label] = self.table.numbers(label)
        except InputError as error:
            self.odd[label] = str(error)
