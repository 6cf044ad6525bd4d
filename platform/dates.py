"""Reads a table's times: numbers, dates in the usual spellings, times of day, or parts in several columns."""

import re
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatune.errors import InputError
from seatune.platform.cells import Table
from seatune.platform.data_spec import ReadSpec

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86_400}
EPOCH_SIZES = {"ms": 1e12, "us": 1e15, "ns": 1e18}
COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
PARTS = ("year", "month", "day", "hour", "minute", "second")
ZONES = {"UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EST": -5, "EDT": -4, "PST": -8, "PDT": -7, "JST": 9}
YEAR_LAST = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}),?"
CLOCK = r"\d+:\d\d(:\d\d)?([.,]\d+)?"


class AmbiguousDates(InputError):
    def __init__(self, message: str, formats: list[str]) -> None:
        super().__init__(message)
        self.formats = formats


def times(table: Table, labels: list[str], spec: ReadSpec) -> tuple[pd.Index, NDArray[np.float64]]:
    """Each row's time as it is shown, and as a number: seconds, wherever its unit is known."""
    column = _joined(table, labels) if len(labels) > 1 else table.frame[labels[0]]
    if not (pd.api.types.is_datetime64_any_dtype(column) or pd.api.types.is_timedelta64_dtype(column)):
        own = replace(table, frame=column.to_frame(labels[0]))
        column = _read(own, labels[0], spec)
    if pd.api.types.is_numeric_dtype(column):
        size = column.dropna()[:1000].astype(float).median()
        likely = next((unit for unit, usual in EPOCH_SIZES.items() if 0.3 < size / usual < 4), "s")
        return pd.Index(column), column.to_numpy(np.float64, na_value=np.nan) * SECONDS[spec.time_unit or likely]
    since = column if pd.api.types.is_timedelta64_dtype(column) else column - column.min()
    return pd.Index(column), since.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)


def _joined(table: Table, labels: list[str]) -> pd.Series:
    """A date and its time of day or hour, or numbers from the year down."""
    if len(labels) == 2 and not table.text(labels[0])[:100].dropna().str.fullmatch(r"\d{4}(\.0)?").all():
        day = table.text(labels[0]).str.replace(r" 00:00:00.*|\.0$", "", regex=True)
        clock = table.text(labels[1]).str.replace(r"^(\d\d?)(\.0)?$", r"\1:00", regex=True)
        return day + " " + clock.str.replace(r"^(\d+)\.(\d\d)\.(\d\d)$", r"\1:\2:\3", regex=True)
    parts = pd.DataFrame(dict(zip(PARTS, map(table.numbers, labels), strict=False)), table.frame.index)
    whole = parts.notna().all(axis=1)
    days = pd.to_datetime(({"month": 1, "day": 1} | dict(parts.fillna(1).items())), errors="coerce", utc=True)  # type: ignore[call-overload]
    table.check_read(table.text(labels[0]).where(whole), days, f"part of a date with {', '.join(labels[1:])}")
    return days.where(whole)


def _read(table: Table, label: str, spec: ReadSpec) -> pd.Series:
    column = table.frame[label]
    if spec.time_format:
        text = replace(table, frame=column.convert_dtypes().to_frame()).text(label)
        try:
            dates = pd.to_datetime(text, format=spec.time_format, errors="coerce", utc=True)
        except (ValueError, re.error) as error:
            raise InputError(f"data.time_format: {error}") from None
        table.check_read(text, dates, f"a time of the form {spec.time_format}; mend it, or data.time_format")
        return dates
    if pd.api.types.is_numeric_dtype(column):
        return column if spec.time_unit else _compact(column)
    text = table.text(label)
    some = text.dropna()[:1000]
    if some.str.fullmatch(r"[-+−]?[\d' ]*([.,]\d{3})*[.,]?\d+([eEdD][-+]?\d+)?").sum() > len(some) / 2:
        return pd.Series(table.numbers(label), text.index)
    read = _of_day(text) if some.str.fullmatch(CLOCK).sum() > len(some) / 2 else _dates(table, text)
    table.check_read(text, read, "a time in a form that seatune knows; mend it, or set data.time_format")
    return read


def _compact(column: pd.Series) -> pd.Series:
    """Such as 20230301, if every one of them is a date."""
    low, high = column.min(), column.max()
    digits = len(str(int(low))) if 1e7 < low <= high < 1e14 else 0
    if digits in COMPACT and 1900 <= low // 10 ** (digits - 4) <= 2100 and not (column % 1).any():
        dates = pd.to_datetime(
            column.astype("Int64").astype("string"), format=COMPACT[digits], errors="coerce", utc=True
        )
        if dates.count() == column.count():
            return dates
    return column


def _of_day(text: pd.Series) -> pd.Series:
    """A fall of over twelve hours is midnight."""
    text = text.str.replace(",", ".").str.replace(r"^(\d+:\d\d\.\d+)$", r"0:\1", regex=True)
    clock = pd.to_timedelta(
        text.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True).where(text.str.contains(":")), errors="coerce"
    )
    return clock + pd.to_timedelta((clock.ffill().diff() < pd.Timedelta(hours=-12)).cumsum(), "D")


def _dates(table: Table, text: pd.Series) -> pd.Series:
    year_last = text.str.match(YEAR_LAST).fillna(False)
    if not year_last.any():
        return _year_first(text)
    swaps = {"%d{0}%m{0}%Y": r"\3-\2-\1", "%m{0}%d{0}%Y": r"\3-\1-\2"}
    example = text[year_last].iloc[0]
    mark = re.sub(r"\d", "", example)[0]
    days = text[year_last].str.slice(0, 10).drop_duplicates().str.extract(YEAR_LAST).astype(int)
    day_first, month_first = (days[1] <= 12).all(), (days[0] <= 12).all()
    # Of a live stream only a line or two are seen, and tomorrow's may be ambiguous though today's are not.
    if mark != "." and (table.partial or (day_first and month_first and (days[0] != days[1]).any())):
        clock = re.sub(
            r"\d+:\d+(:\d+)?", lambda found: "%H:%M:%S"[: 8 if found[1] else 5], re.sub(YEAR_LAST, "", example)
        )
        formats = [form.format(mark) + re.sub(r"(?<=%S\.)\d+", "%f", clock) for form in swaps]
        line = year_last.idxmax()
        raise AmbiguousDates(
            f"{table.name}, {table.unit} {line}: {example!r:.40} may have the day or the month first; "
            f"set data.time_format to {formats[0]!r} or {formats[1]!r}",
            formats,
        )
    swap = list(swaps.values())[0 if day_first or (days[0] > 12).sum() >= (days[1] > 12).sum() else 1]
    return _year_first(text.str.replace(YEAR_LAST, swap, regex=True))


def _year_first(text: pd.Series) -> pd.Series:
    dates = pd.to_datetime(text.where(text.str.match(r"\d{4}")), format="ISO8601", errors="coerce", utc=True)
    # Without a year of four digits, a parser would guess which number is which.
    odd: Any = text[dates.isna() & text.str.contains(r"^\d{4}\D|[A-Za-z]{3}.*\b\d{4}\b").fillna(False)]
    if odd.empty:
        return dates
    for pattern, plain in (
        (r"(\d+)年(\d+)月(\d+)日 ?", r"\1-\2-\3 "),
        (r"(:\d\d),(\d)", r"\1.\2"),
        (r" ?(UTC|GMT)([-+]\d)", r"\2"),  # a parser would read GMT+8 as POSIX does, eight hours behind
        *((rf" ?\b{zone}\b", f" {hours:+03d}:00") for zone, hours in ZONES.items()),
    ):
        odd = odd.str.replace(pattern, plain, regex=True)
    with warnings.catch_warnings(action="ignore"):
        return dates.dt.as_unit("us").fillna(
            pd.to_datetime(odd, format="mixed", errors="coerce", utc=True).dt.as_unit("us")
        )


def seconds(duration: float | str, key: str) -> float:
    """A bare number is in the time column's own unit, which for dates is seconds."""
    if not isinstance(duration, str):
        return float(duration)
    try:
        length = pd.Timedelta(duration).total_seconds() if re.search("[a-zA-Z]", duration) else np.nan
    except ValueError:
        length = np.nan
    if not length > 0:
        raise InputError(f"{key}: {duration!r} is no number of steps and no duration such as 30min")
    return length
