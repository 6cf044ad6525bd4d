"""Goes through a text table line by line: passes over those that are no data, and names one that is broken."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from seatune.errors import InputError
from seatune.platform.layout import BLANKS, Layout, glue_times

SUMMARY = r"(?i:(grand |sub)?totals?|summe?|mean|average|avg|std|min|max|count|合计|总计|平均值?)"
SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|DIV/0!|VALUE!|NUM!|NULL!)", re.IGNORECASE)
LONGEST_VALUE = 1000
"""In lines."""


class Sieve:
    def __init__(self, name: str, layout: Layout, head: Sequence[str]) -> None:
        self._name, self._layout, self._separator, self._width = name, layout, layout.separator, layout.width
        self._above = {" ".join(line.split()) for line in head[: layout.first_line]}
        self._numbered = bool(re.match(r'[\s"]*[-+.\d]', head[layout.first_line]))
        self._summary = re.compile(rf'[ \t,;|"]*{SUMMARY}:?["{layout.separator}]')
        self._blank = " \t" + layout.separator
        self.passed_over: dict[str, tuple[int, int]] = {}
        """For each kind of line, its count and the number of the first."""

    def rows(self, text: str, start: int, last: bool, lenient: bool) -> Iterator[tuple[int, str]]:
        """Each row's line number and its text. If `lenient`, a broken line gives a row of empty cells."""
        lines = text.replace("\r", "").split("\n")[:-1]
        if self._separator == BLANKS:
            lines = [" ".join((glue_times(line) if self._layout.glued else line).split()) for line in lines]
        end = start + (self._end_of_data(lines) if last else len(lines))
        rest = enumerate(lines, start)
        for number, line in rest:
            if kind := self._kind(line, number >= end, lenient):
                if kind != "empty" or (self._width == 1 and number < end):  # there it may be a missing value
                    count, first = self.passed_over.get(kind, (0, number))
                    self.passed_over[kind] = count + 1, first
                continue
            row, count = self._row(line, number, rest, lenient)
            if count != self._width and not lenient:
                raise InputError(
                    f"{self._name}, line {number}: {count} values where the table has {self._width} columns; "
                    "mend or remove the line"
                )
            yield number, row if count == self._width else '""' + self._separator * (self._width - 1)

    def _is_short(self, line: str) -> bool:
        return line.count(self._separator) < self._width - 1

    def _end_of_data(self, lines: Sequence[str]) -> int:
        whole = (i for i, line in enumerate(lines, 1) if line.strip(self._blank) and not self._is_short(line))
        return max((i for i in whole if not self._summary.match(lines[i - 1])), default=0)

    def _kind(self, line: str, closing: bool, lenient: bool) -> str | None:
        """None for a row of data."""
        if not line.strip(self._blank):
            return "empty"
        if line[0] == "#" and (self._numbered or self._is_short(line)) and not SPREADSHEET_ERROR.match(line):
            return "comment"
        if not line[0].isdigit() and " ".join(line.split()) in self._above:
            return "repeated header"
        return "closing" if closing and (self._summary.match(line) or not lenient) else None

    def _row(self, line: str, number: int, rest: Iterator[tuple[int, str]], lenient: bool) -> tuple[str, int]:
        """As Arrow can read it, and its count of values. A value in quotes may go on over the next lines."""
        separator = self._separator
        if '"' not in line and (count := line.count(separator) + 1) <= self._width:
            return line, count

        def lines() -> Iterator[str]:
            yield line + "\n"
            if not lenient:
                yield from (following + "\n" for _, following in islice(rest, LONGEST_VALUE))
                raise InputError(f"{self._name}, line {number}: a quotation mark is never closed; mend the line")

        cells = next(csv.reader(lines(), delimiter=separator, skipinitialspace=True))
        cells = cells if any(cells[self._width :]) else cells[: self._width]
        return separator.join('"' + cell.replace('"', '""') + '"' for cell in cells), len(cells)
