"""A table as it was read, and its cells as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatune.errors import InputError
from seatune.platform.layout import MISSING, decimal_mark


@dataclass
class Table:
    name: str
    frame: pd.DataFrame
    """Its index counts from 1, in `unit`."""
    unit: str = "row"
    decimal: str | None = None
    missing: Sequence[str | float] = ()
    """The user's own marks for a missing value."""
    lenient: bool = False
    """Whether a cell that cannot be read is just missing."""
    rows: int = 0
    """Before any were left out."""
    named: bool = True
    partial: bool = False
    """Whether more rows are to come."""
    units: dict[str, str] = field(default_factory=dict)
    """What the header has in brackets, for columns that were asked for without it."""

    def place(self, row: int) -> str:
        return f"{self.unit} {self.frame.index[row]}"

    def text(self, label: str) -> pd.Series:
        text = self.frame[label].astype("string").str.strip()
        return text.mask(text.str.lower().isin([*MISSING, *(str(mark).lower() for mark in self.missing)]))

    def numbers(self, label: str) -> NDArray[np.float64]:
        column = self.frame[label]
        if not pd.api.types.is_numeric_dtype(column):
            column = self._parsed(label)
        values = column.to_numpy(np.float64, na_value=np.nan)
        marks = [mark for mark in self.missing if not isinstance(mark, str)]
        return np.where(np.isin(values, marks), np.nan, values) if marks else values

    def check_read(self, text: pd.Series, read: pd.Series, expected: str) -> None:
        if not self.lenient and (unread := text.notna() & read.isna()).any():
            self.refuse(text, unread, f"is not {expected}")

    def refuse(self, text: pd.Series, which: pd.Series, why: str) -> NoReturn:
        line: Any = which.idxmax()
        raise InputError(f"{self.name}, {self.unit} {line}: {text.name!r} holds {text[line]!r:.40}, which {why}")

    def _parsed(self, label: str) -> pd.Series:
        column, text = self.frame[label], self.text(label).str.replace("−", "-")
        written = column.map(lambda cell: isinstance(cell, str)) if column.dtype == object else text.notna()
        read = pd.to_numeric(column.mask(written) if column.dtype == object else text[:0], errors="coerce")
        decimal = self.decimal or decimal_mark(text[written].dropna().unique()[:10_000].tolist())
        if decimal is None and not self.lenient and not text.str.fullmatch(r"[-+]?\d{1,3}(,\d{3}){2,}").any():
            unclear = text.str.fullmatch(r"[-+]?\d{1,3},\d{3}").fillna(False)
            if unclear.any():
                self.refuse(text, unclear, "has a decimal comma or thousands; set data.decimal to ',' or '.'")
        marks = "[.' \u00a0\u202f]" if decimal == "," else "[,' \u00a0\u202f]"
        grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}({marks}\d{{3}})+([.,]\d*)?").fillna(False)
        plain = text.mask(grouped, text.str.replace(marks, "", regex=True)).str.replace(
            r"(\d)[dD]([-+]?\d+)$", r"\1e\2", regex=True
        )
        plain = plain.str.replace(",", ".") if decimal == "," else plain
        read = _floats(plain.where(written)).fillna(read.astype(float))
        self.check_read(text, read, "a number; mend it, or list it in data.missing")
        return read


def _floats(text: pd.Series) -> pd.Series:
    """`to_numeric` alone would round the last digit otherwise than a clean file's reader does."""
    return text.where(pd.to_numeric(text, errors="coerce").notna()).astype("Float64").astype(float)
