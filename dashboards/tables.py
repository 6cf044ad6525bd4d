"""Writes tables as CSV, Markdown and LaTeX. In each, a name from a user's file stays text."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from seatune.dashboards.text import number, printable

Rows = Sequence[Sequence[Any]]
"""The first row is the header."""
LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
LATEX |= {char: f"\\{char}" for char in "&%$#_{}"}


def as_csv(frame: pd.DataFrame) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""

    def as_text(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

    safe = frame.copy(deep=False)
    for position, kind in enumerate(frame.dtypes):
        if pd.api.types.is_string_dtype(kind):
            safe.isetitem(position, frame.iloc[:, position].map(as_text).array)
    return safe.rename(columns=as_text).to_csv(index=False)


def as_markdown(rows: Rows) -> str:
    cells = [[re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", printable(number(cell))) for cell in row] for row in rows]
    return "".join(f"| {' | '.join(row)} |\n" for row in [cells[0], ["---"] * len(cells[0]), *cells[1:]])


def as_latex(rows: Rows) -> str:
    """A tabular that needs the booktabs package."""
    escapes = str.maketrans(LATEX)
    header, *body = (" & ".join(printable(number(cell)).translate(escapes) for cell in row) + r" \\" for row in rows)
    columns = "".join("l" if isinstance(cell, str) else "r" for cell in rows[-1])
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def write_tables(tables: Mapping[str, Rows], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, rows in tables.items():
        forms = {
            "csv": as_csv(pd.DataFrame(rows[1:], columns=list(rows[0]))),
            "md": as_markdown(rows),
            "tex": as_latex(rows),
        }
        for ending, text in forms.items():
            (folder / f"{name}.{ending}").write_text(text, encoding="utf-8")
