"""What a table holds, and what its columns seem to be: for `data inspect`, `data convert` and `init`."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from seatune.errors import InputError
from seatune.platform.cells import Table
from seatune.platform.dates import AmbiguousDates, times
from seatune.platform.names import bare_name, plain_name, unit_of
from seatune.platform.spec import ReadSpec

TIME_NAME = re.compile(r"t|ts|zeit|时间|secs?|seconds?|elapsed|epoch|utc|day|hours?|year|.*(time|date|stamp).*|t_\w+")
PART_NAMES = ("year|yyyy|yy|yr", "month|mm|mo|mon", "day|dd|dy", "hour|hh|hr", "minute|min|mm|mn", "second|sec|ss")
TIME_UNITS = {
    "ms": "ms|msec|millis\\w*",
    "us": "us|μs|micros\\w*",
    "ns": "ns",
    "min": "min\\w*",
    "h": "h|hr|hours?",
    "d": "days?",
}
DANISH_TIME = ("timestamp", "type of mobile"), "%d/%m/%Y %H:%M:%S"
MOST_SERIES_CANDIDATES = 30


class Survey:
    def __init__(self, table: Table, spec: ReadSpec) -> None:
        self.table, self.spec = table, spec
        self.doubt: AmbiguousDates | None = None
        """If so, its times are read with the day first, for the time being."""
        if not spec.time_format and set(DANISH_TIME[0]) <= set(map(plain_name, table.frame)):
            self.spec = spec.model_copy(update={"time_format": DANISH_TIME[1]})
        self.numbers: dict[str, np.ndarray] = {}
        self.odd: dict[str, str] = {}
        """Why a column that is mostly numbers cannot be read as numbers."""
        for label in table.frame:
            self._read_numbers(str(label))
        self.time: list[str] = []
        self.labels, self.clock = pd.Index([]), np.empty(0)
        self._find_time()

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

    def _find_time(self) -> None:
        for labels in self._time_candidates():
            with suppress(InputError):
                self.labels, self.clock = self._times(labels)
                rising = (np.diff(self.clock) >= 0).mean() if len(self.clock) > 1 else 1
                dated, telling = not pd.api.types.is_numeric_dtype(self.labels), self.table.named
                if np.nanmax(self.clock, initial=-np.inf) > np.nanmin(self.clock, initial=np.inf) and (
                    dated or telling or (rising == 1 and len(np.unique(self.clock)) > len(self.clock) / 20)
                ):
                    self.time = labels
                    return
        self.doubt = None

    def _times(self, labels: list[str]) -> tuple[pd.Index, np.ndarray]:
        if len(labels) == 1 and labels[0] in self.numbers and not self.spec.time_unit:
            said = unit_of(labels[0]) or re.split(r"[_ ]", bare_name(labels[0]))[-1]
            unit = next((unit for unit, pattern in TIME_UNITS.items() if re.fullmatch(pattern, said)), None)
            if "date" in bare_name(labels[0]) and 20_000 < np.nanmedian(self.numbers[labels[0]]) < 80_000:
                unit = unit or "d"  # a spreadsheet's days since 1900
            found = times(self.table, labels, timed := self.spec.model_copy(update={"time_unit": unit}))
            self.spec = timed
            return found
        try:
            self.doubt = None
            return times(self.table, labels, self.spec)
        except AmbiguousDates as doubt:
            self.doubt = doubt
            return times(
                replace(self.table, lenient=True),
                labels,
                self.spec.model_copy(update={"time_format": doubt.formats[0]}),
            )

    def _time_candidates(self) -> list[list[str]]:
        labels = list(map(str, self.table.frame))
        parts: list[str] = []
        for pattern in PART_NAMES:
            found = [name for name in self.numbers if re.fullmatch(pattern, bare_name(name)) and name not in parts]
            if not found:
                break
            parts.append(found[0])
        texts = [label for label in labels if label not in self.numbers and label not in self.odd]
        samples = {label: self.table.frame[label].dropna()[:50].astype("string") for label in texts}
        stamps = [label for label in texts if samples[label].str.contains(r"\d(?:[-/.:年]|,? )\w").mean() > 0.5]
        clocks = [
            label
            for label in stamps
            if samples[label].str.fullmatch(r"\s*(\d+:\d\d[\d:.,]*\s*([AP]M)?|\d\d\.\d\d\.\d\d)").mean() > 0.5
        ]
        days = [
            label
            for label in stamps
            if not samples[label].str.contains(r":\d*[1-9]|[1-9]\d*:").any() and label not in clocks
        ]
        clocks += [label for label in self.numbers if re.fullmatch(PART_NAMES[3], bare_name(label))]
        named = [label for label in labels if TIME_NAME.fullmatch(bare_name(label))]
        single = sorted(stamps, key=lambda label: label not in named) + [
            label for label in named if label in self.numbers
        ]
        single += labels[:1] * (not self.table.named)
        return (
            [[*days[:1], *clocks[:1]]] * bool(days and clocks)
            + [parts] * (len(parts) > 1 and not stamps)
            + [[label] for label in single]
        )
