"""Reads a column's cells as numbers or as times.

`name` is the file's, for the error. Without one, a cell that cannot be read is NaN.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatune.errors import InputError
from seatune.platform.layout import MISSING


def _text(column: pd.Series) -> pd.Series:
    text = column.astype("string").str.strip()
    return text.mask(text.str.casefold().isin(MISSING))


def _refuse_unread(text: pd.Series, read: pd.Series, name: str | None, expected: str) -> None:
    unread = text[text.notna() & read.isna()]
    if name and len(unread):
        # One stray word turns a whole column into text; name the word, not a number with a decimal comma.
        row = next(iter(unread[~unread.str.fullmatch(r"[-+\d,]+")].index), unread.index[0])
        raise InputError(f"{name}, row {row + 1}: {text.name!r} holds {text[row]!r:.40}, which is not {expected}")


def numbers(column: pd.Series, name: str | None) -> NDArray[np.float64]:
    if not pd.api.types.is_numeric_dtype(column):
        text = _text(column)
        column = pd.to_numeric(text, errors="coerce")
        _refuse_unread(text, column, name, "a number; mend it or leave the cell empty")
    return column.to_numpy(np.float64, na_value=np.nan)


def times(column: pd.Series, name: str | None, time_format: str | None) -> tuple[pd.Index, NDArray[np.float64]]:
    if pd.api.types.is_timedelta64_dtype(column):
        return pd.Index(column), column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if not pd.api.types.is_datetime64_any_dtype(column):
        numeric = pd.api.types.is_numeric_dtype(column)
        if not time_format and (
            numeric or pd.to_numeric(_text(column), errors="coerce").notna().sum() > _text(column).count() / 2
        ):
            return pd.Index(column), numbers(column, name)
        text = _text(column.convert_dtypes())
        try:
            column = pd.to_datetime(text, format=time_format or "ISO8601", errors="coerce", utc=True)
        except ValueError as error:
            raise InputError(f"data.time_format: {error}") from None
        form = f"a time of the form {time_format}" if time_format else "an ISO 8601 time; set data.time_format"
        _refuse_unread(text, column, name, form)
    return pd.Index(column), (column - column.min()).dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
