"""Finds how a text table is laid out: its separator, decimal mark, header, and first line of data."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from seatune.platform.names import bare_name

BLANKS = " "
NUMBER = re.compile(r"[-+−]?(\d[\d.,'\u00a0\u202f]*|[.,]\d+)([eEdD][-+−]?\d+)?")
STAMP = re.compile(r"\d+[-/.:年]\d.*")
MISSING = (
    *("", "-", "--", "---", "–", "—", "?", ".", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil"),
    *("missing", "<na>", "\\n", "#n/a", "#nv", "#div/0!", "#value!", "#num!", "#null!"),
)
UNIT = re.compile(
    r"[\[(].*[\])]|.*[/°%²³].*|[-1]?|[kmcµun]?(s|m|g|n|w|v|a|pa|hz)|sec|min|h|hr?|deg ?\w*|rad\w*|kn|kts?|knots"
    r"|rp[ms]|bar|hpa|volts?|yr|mo|dy|mn|nmi|c|k|ts|rn|avg|smp|utc",
    re.IGNORECASE,
)
MOST_UNIT_ROWS = 2


class Layout(NamedTuple):
    separator: str
    decimal: str | None
    """None if the first lines do not show it."""
    width: int
    header: list[str] | None
    first_line: int
    """Counted from 0."""
    used: int | None = None
    """Without a header, the columns before the empty ones that a separator at each line's end makes."""
    glued: bool = False
    """Whether a blank parts a date from its time of day, though the header has one name for both."""


def find_layout(lines: Sequence[str], wanted: Sequence[str]) -> Layout | None:
    """From a file's first lines; None if they hold no numbers. `wanted` names tell a header from a title."""
    layout = _layout(lines, wanted)
    if not layout or layout.header or layout.separator != BLANKS or not layout.first_line:
        return layout
    if (other := _layout(list(map(glue_times, lines)), wanted)) and other.header:
        return other._replace(glued=True)
    above = split_line(lines[layout.first_line - 1], BLANKS)
    named_rows = len(above) == layout.width - 1 and lines[layout.first_line].startswith('"')  # as R writes them
    return layout._replace(header=["", *above]) if named_rows else layout


def glue_times(line: str) -> str:
    return re.sub(r"(\d[-/.]\d+[-/.]\d+) +(\d+:\d\d)", r"\1T\2", line)


def _layout(lines: Sequence[str], wanted: Sequence[str]) -> Layout | None:
    filled = [line for line in lines if line.strip(" \t,;|\r\n")]
    filled = [line for line in filled if not line.startswith("#") and re.search(r"\d", line)]
    body = filled[len(filled) // 2 :]
    if not body:
        return None
    separator = _separator(body, lines)
    rows, body_rows = ([split_line(line, separator) for line in part] for part in (lines, body))
    width = Counter(map(len, body_rows)).most_common(1)[0][0]
    body_rows = [row for row in body_rows if len(row) == width]
    numeric = [i for i in range(width) if any(_is_value(row[i]) for row in body_rows)]
    starts = [
        (i, sum(_is_value(row[column]) for column in numeric), sum(row[c].casefold() in MISSING[1:] for c in numeric))
        for i, row in enumerate(rows)
        if len(row) == width and not lines[i].startswith("#")
    ]
    first = next((i for i, values, missing in starts if values and 2 * (values + missing) > len(numeric)), None)
    first = next((i for i, values, _ in starts if values), None) if first is None else first
    if first is None:
        return None

    names = set(map(bare_name, wanted))
    used = max(i for i in range(width) if any(row[i] for row in body_rows)) + 1
    if _is_numbered_header(rows[first], numeric, names, body_rows):
        first += 1
    candidates = {i: named for i, row in enumerate(rows[:first]) if (named := _as_header(row, used, width))}

    def likeness(i: int) -> tuple[int, bool, int, int]:
        cells = candidates[i]
        units = i - 1 in candidates and sum(bool(UNIT.fullmatch(cell)) for cell in cells) >= 0.6 * width
        return len(names.intersection(map(bare_name, cells))), not units, sum(map(bool, cells)), i

    header = max(candidates, key=likeness, default=None)
    if header is not None:
        # Under the header only rows of units are passed over. Anything else is data, however odd.
        below = [i for i in range(header + 1, first) if any(rows[i])]
        units = [i for i in below[:MOST_UNIT_ROWS] if _is_words(rows[i])]
        first = next((i for i in below if i not in units), first)
    decimal = decimal_mark([row[i] for row in rows[first:] if len(row) == width for i in numeric])
    if header is None and used < width:  # each line ends in a separator, and data.columns will not name that
        return Layout(separator, decimal, width, None, first, used)
    return Layout(separator, decimal, width, None if header is None else candidates[header], first)


def decimal_mark(cells: Sequence[str]) -> str | None:
    """By the numbers in which a mark cannot be a separator of thousands."""
    for mark, other in ",.", ".,":
        shown = re.compile(rf"[-+−]?(\d[\d{other}' \u00a0\u202f]*)?[{mark}]\d+([eEdD][-+−]?\d+)?")
        grouping = re.compile(rf"[-+−]?[1-9]\d{{0,2}}[{mark}]\d{{3}}")
        if any(shown.fullmatch(cell) and not grouping.fullmatch(cell) for cell in cells):
            return mark
    return None


def split_line(line: str, separator: str) -> list[str]:
    if separator == BLANKS:  # a unit in brackets belongs to the name before it
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|[^\s\[(]\S*(?: ?[\[(][^\s\])]*[\])])?|\S+', line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _separator(body: Sequence[str], lines: Sequence[str]) -> str:
    unquoted = [re.sub(r'"[^"]*"', "x", line) for line in body]
    mark = next((mark for mark in "\t;|," if sum(mark in line for line in unquoted) > 0.7 * len(body)), BLANKS)
    cells = [cell for line in unquoted for cell in line.split()]
    if mark == "," and all(re.fullmatch(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?", cell) for cell in cells if "," in cell):
        # Its commas may be decimal ones: they are if blanks part the values, or if the header has none.
        words = [line for line in lines if re.search(r"[^\W\deE]", line)][-1:]
        if len(cells) > len(body) or (words and "," not in words[0] and len(words[0].split()) <= 2):
            return BLANKS
    return mark


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or STAMP.fullmatch(cell))


def _is_words(row: list[str]) -> bool:
    digits = any(re.match(r"[-+.]?\d(?!/)", cell) and cell != "1" for cell in row)
    return not digits and any(cell.casefold() not in MISSING or set(cell) == {"-"} for cell in row)


def _is_numbered_header(row: list[str], numeric: list[int], names: set[str], body: list[list[str]]) -> bool:
    """Such as `time,1,2,3`, or the `0,1,2` that pandas writes."""
    numbers = [cell for cell in row if _is_value(cell)]
    counting = len(numbers) > 1 and any(numbers == [str(i + start) for i in range(len(numbers))] for start in (0, 1))
    words = any(row[i].casefold() not in MISSING and not _is_value(row[i]) for i in numeric)
    fractions = all(any(not other[i].isdigit() for other in body) for i in numeric[1:])
    return (counting and (words or (fractions and len(numbers) > 2))) or (
        words and bool(names & {*map(bare_name, row)})
    )


def _as_header(row: list[str], used: int, width: int) -> list[str] | None:
    """Data lines and the header need not agree on a separator at their ends."""
    row = row[1:] if row[:1] in (["#"], ["%"]) and len(row) > used else row
    sparse = "" in row[1:] and all(_is_value(cell) or not cell for cell in row)  # a row of data with empty cells
    if sparse or len(row) < used or any(row[width:]) or all(cell.casefold() in MISSING for cell in row):
        return None
    return (row + [""] * width)[:width]
