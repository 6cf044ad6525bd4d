"""Finds how a text table is laid out: its separator, decimal mark, header, and first line of data."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

BLANKS = " "
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
MISSING = ("", "na", "n/a", "nan", "-nan", "null", "none", "#n/a", "<na>")


class Layout(NamedTuple):
    separator: str
    decimal: str
    width: int
    header: list[str] | None
    first_line: int
    """Counted from 0."""


def plain_name(name: object) -> str:
    return str(name).strip().lstrip("#").strip().casefold()


def find_layout(lines: Sequence[str], wanted: Sequence[str]) -> Layout | None:
    """From a file's first lines; None if they hold no numbers. `wanted` names tell a header from a title."""
    filled = [line for line in lines if line.strip()]
    body = filled[len(filled) // 2 :]
    separator = next((mark for mark in "\t;|," if sum(mark in line for line in body) > 0.9 * len(body)), BLANKS)
    rows, body_rows = _split(lines, separator), _split(body, separator)
    if not body_rows:
        return None
    width = Counter(map(len, body_rows)).most_common(1)[0][0]
    body_rows = [row for row in body_rows if len(row) == width]
    numeric = [i for i in range(width) if any(NUMBER.fullmatch(row[i]) for row in body_rows)]

    def numbers_in(row: list[str]) -> int:
        return sum(bool(NUMBER.fullmatch(row[i])) for i in numeric if i < len(row))

    def is_data(row: list[str]) -> bool:
        return len(row) == width and 2 * numbers_in(row) > len(numeric)

    first = next((i for i, row in enumerate(rows) if is_data(row)), None)
    if first is None:
        first = next((i for i, row in enumerate(rows) if len(row) == width and numbers_in(row)), None)
    if first is None:
        return None

    names = set(map(plain_name, wanted))
    candidates = {i: row[1:] if row[:1] == ["#"] else row for i, row in enumerate(rows[:first])}
    candidates = {i: row for i, row in candidates.items() if len(row) == width and any(row)}
    header = max(
        candidates,
        key=lambda i: (len(names.intersection(map(plain_name, candidates[i]))), sum(map(bool, candidates[i]))),
        default=None,
    )
    if header is not None and names.intersection(map(plain_name, candidates[header])):
        # Under the header only a row of units is passed over. Anything else is data, however odd.
        units = [i for i in range(header + 1, first) if any(rows[i])][:1]
        words = units and not any(re.match(r"[-+.]?\d(?!/)", cell) for cell in rows[units[0]])
        said = units and any(cell.casefold() not in MISSING for cell in rows[units[0]])
        first = (units[0] if words and said else header) + 1

    cells = [row[i] for row in body_rows for i in numeric]
    commas = [cell for cell in cells if DECIMAL_COMMA.fullmatch(cell)]
    decimal = "," if not all(map(THOUSANDS.fullmatch, commas)) else "."
    return Layout(separator, decimal, width, None if header is None else candidates[header], first)


def _split(lines: Sequence[str], separator: str) -> list[list[str]]:
    return [split_line(line, separator) for line in lines]


def split_line(line: str, separator: str) -> list[str]:
    if separator == BLANKS:
        return [cell.strip('"') for cell in line.split()]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
