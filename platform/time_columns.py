"""Guesses which of a table's columns hold its time."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from seatune.errors import InputError
from seatune.platform.cells import Table
from seatune.platform.data_spec import ReadSpec
from seatune.platform.dates import AmbiguousDates, times
from seatune.platform.names import bare_name, plain_name, unit_of

SURE_NAME = re.compile(r"time|timestamp|datetime|date|zeit|时间")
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
CLOCK = r"\s*(\d+:\d\d[\d:.,]*\s*([AP]M)?|\d\d\.\d\d\.\d\d)"
Numbers = Mapping[str, np.ndarray]


class Time(NamedTuple):
    columns: list[str]
    labels: pd.Index
    clock: np.ndarray
    spec: ReadSpec
    """With the format or the unit that it took."""
    doubt: AmbiguousDates | None = None
    """If so, the dates were read with the day first, for the time being."""


def find_time(table: Table, spec: ReadSpec, numbers: Numbers, odd: dict[str, str]) -> Time:
    """Adds to `odd` why a column that is named like the time cannot be read as one."""
    if not spec.time_format and set(DANISH_TIME[0]) <= set(map(plain_name, table.frame)):
        spec = spec.model_copy(update={"time_format": DANISH_TIME[1]})
    for columns in _candidates(table, numbers, odd):
        try:
            if _is_plausible(found := _read(table, columns, spec, numbers), table.named):
                return found
        except InputError as error:
            if len(columns) == 1 and TIME_NAME.fullmatch(bare_name(columns[0])):
                odd[columns[0]] = str(error)
    return Time([], pd.Index([]), np.empty(0), spec)


def _is_plausible(time: Time, named: bool) -> bool:
    """A number must run one way, or it may be a measurement such as `travel_time`, or `T` for temperature."""
    steps = np.diff(time.clock[np.isfinite(time.clock)])
    if not steps.any():
        return False
    if not pd.api.types.is_numeric_dtype(time.labels) or SURE_NAME.fullmatch(bare_name(time.columns[0])):
        return True
    one_way = max((steps > 0).sum(), (steps < 0).sum()) / (steps != 0).sum()
    return bool(one_way >= 0.9 if named else one_way == 1 and (steps > 0).mean() > 0.05)


def _read(table: Table, columns: list[str], spec: ReadSpec, numbers: Numbers) -> Time:
    if len(columns) == 1 and columns[0] in numbers and not spec.time_unit:
        name = bare_name(columns[0])
        said = unit_of(columns[0]) or re.split(r"[_ ]", name)[-1]
        unit = next((unit for unit, pattern in TIME_UNITS.items() if re.fullmatch(pattern, said)), None)
        if "date" in name and 20_000 < np.nanmedian(numbers[columns[0]]) < 80_000:
            unit = unit or "d"  # a spreadsheet's days since 1900
        spec = spec.model_copy(update={"time_unit": unit})
    try:
        return Time(columns, *times(table, columns, spec), spec)
    except AmbiguousDates as doubt:
        day_first = spec.model_copy(update={"time_format": doubt.formats[0]})
        return Time(columns, *times(replace(table, lenient=True), columns, day_first), spec, doubt)


def _candidates(table: Table, numbers: Numbers, odd: Mapping[str, str]) -> list[list[str]]:
    """The likeliest first."""
    labels = list(map(str, table.frame))
    named = [label for label in labels if TIME_NAME.fullmatch(bare_name(label))]
    texts = {
        label: table.frame[label].dropna()[:50].astype("string") for label in labels if label not in {*numbers, *odd}
    }
    stamps = {
        label: text for label, text in texts.items() if text.str.contains(r"\d(?:[-/.:年]|,? )\w").sum() > len(text) / 2
    }
    clocks = [label for label, text in stamps.items() if text.str.fullmatch(CLOCK).mean() > 0.5]
    days = [label for label, text in stamps.items() if not text.str.contains(r":\d*[1-9]|[1-9]\d*:").any()]
    days = [label for label in days if label not in clocks]
    clocks += [label for label in numbers if re.fullmatch(PART_NAMES[3], bare_name(label))]
    parts: list[str] = []
    for pattern in PART_NAMES:
        found = [label for label in numbers if re.fullmatch(pattern, bare_name(label)) and label not in parts]
        if not found:
            break
        parts.append(found[0])

    candidates = [[days[0], clocks[0]]] if days and clocks else []
    candidates += [parts] if len(parts) > 1 and not stamps else []
    singles = sorted(stamps, key=lambda label: label not in named) + [label for label in named if label in numbers]
    return candidates + [[label] for label in singles + labels[:1] * (not table.named)]
