"""Reads a text table a block at a time, so that rows can be left out before they are all in memory."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from seatune.errors import InputError
from seatune.platform.encodings import find_encoding
from seatune.platform.layout import BLANKS, MISSING, find_layout
from seatune.platform.sieve import Sieve

BLOCK_BYTES, HEAD_BYTES, HEAD_LINES, LONGEST_LINE = 2**23, 2**20, 1000, 2**19
NULLS = sorted({spelling for word in MISSING for spelling in (word, word.upper(), word.title())} | {"NaN", "NaT"})


class TextTable:
    def __init__(
        self, name: str, open_bytes: Callable[[], pa.NativeFile], wanted: Sequence[str], encoding: str | None
    ) -> None:
        self._name, self._open = name, open_bytes
        with open_bytes() as stream:
            head = stream.read(HEAD_BYTES)
        self._encoding = encoding or find_encoding(head, name)
        text = io.StringIO(head.decode(self._encoding, "replace").removeprefix("\ufeff"), newline=None)
        lines = [line.rstrip("\n") for line in islice(text, HEAD_LINES)]
        if max(map(len, lines), default=0) > LONGEST_LINE:
            raise InputError(f"{name} has a line of over {LONGEST_LINE:,} characters, which is the limit")
        layout = find_layout(lines, wanted)
        if layout is None:
            raise InputError(f"{name} holds no table of numbers")
        self.layout, self.sieve = layout, Sieve(name, layout, lines)

    def blocks(
        self,
        places: Sequence[int],
        texts: Sequence[int],
        decimal: str | None,
        lenient: bool,
        grown: Callable[[int], None],
    ) -> Iterator[pd.DataFrame]:
        """The columns at these `places`, by line number. `grown` is told how many bytes have been read so far."""
        convert = pyarrow.csv.ConvertOptions(
            include_columns=list(map(str, places)),
            column_types={str(place): pa.string() for place in texts},
            decimal_point=decimal or ".",
            null_values=NULLS,
            strings_can_be_null=True,
        )
        line, size, kinds = self.layout.first_line + 1, 0, None
        for block, last in self._whole_lines():
            grown(size := size + len(block))
            count, table = block.count(b"\n"), None
            if not (last or lenient):
                table = self._parse_clean(block, convert, count, kinds)
            numbers = np.arange(line, line + count)
            if table is None:
                table, numbers = self._parse_tidied(block, convert, line, last, lenient)
            line, kinds = line + count, kinds or table.schema.types
            if len(table):
                filled = [pa.nulls(len(table), pa.float64()) if c.type == pa.null() else c for c in table.columns]
                yield pa.table(filled, table.column_names).to_pandas(date_as_object=False).set_axis(numbers)

    def _whole_lines(self) -> Iterator[tuple[bytes, bool]]:
        """In UTF-8, from the first line of data. The first and last lines, where oddities gather, come on their own."""
        with self._open() as raw:
            stream = pa.transcoding_input_stream(raw, self._encoding, "utf-8")
            block, more = stream.read(4 * HEAD_BYTES).removeprefix(b"\xef\xbb\xbf"), b"."
            bare_returns = block.count(b"\r") > 2 * block.count(b"\n")
            block = block.replace(b"\r", b"\n") if bare_returns else block
            block = b"".join(block.split(b"\n", self.layout.first_line)[self.layout.first_line :])
            size = 2**16
            while more:
                if len(block) < size + 2**14:
                    more = stream.read(BLOCK_BYTES)
                    block += more.replace(b"\r", b"\n") if bare_returns else more
                end = block.rfind(b"\n", 0, max(min(size, len(block) - 2**14), 0)) + 1
                if block.find(b'"', 0, end) >= 0 and block.count(b'"', 0, end) % 2:  # within a value of several lines
                    end = block.rfind(b"\n", 0, block.rfind(b'"', 0, end)) + 1
                if not end and len(block) > size + LONGEST_LINE and size > 2**16:
                    raise InputError(f"{self._name} has a line of over {LONGEST_LINE:,} characters, which is the limit")
                if end:
                    yield block[:end], False
                block, size = block[end:], BLOCK_BYTES
            yield block.rstrip(b"\x1a\x00") + b"\n", True

    def _parse(self, block: bytes, convert: pyarrow.csv.ConvertOptions) -> pa.Table:
        read = pyarrow.csv.ReadOptions(column_names=list(map(str, range(self.layout.width))))
        parse = pyarrow.csv.ParseOptions(delimiter=self.layout.separator, newlines_in_values=b'"' in block)
        return pyarrow.csv.read_csv(pa.BufferReader(block), read, parse, convert)

    def _parse_clean(
        self, block: bytes, convert: pyarrow.csv.ConvertOptions, lines: int, kinds: list | None
    ) -> pa.Table:
        """None if the block may hold any line that is no row of data."""
        if kinds is None or (b"#" in block and re.search(rb"(?m)^[ \t]*#", block)):
            return None
        if self.layout.separator == BLANKS:
            if self.layout.glued or b'"' in block:
                return None
            block = _single_blanks(block)
        try:
            table = self._parse(block, convert)
        except pa.ArrowInvalid:
            return None
        became_text = any(now == pa.string() != before for now, before in zip(table.schema.types, kinds, strict=True))
        empty = all(column.null_count for column in table.columns) and re.search(rb"(?m)^[ \t,;|]+\r?$", block)
        return None if len(table) != lines or became_text or empty else table

    def _parse_tidied(
        self, block: bytes, convert: pyarrow.csv.ConvertOptions, start: int, last: bool, lenient: bool
    ) -> tuple[pa.Table, np.ndarray]:
        kept = dict(self.sieve.rows(block.decode(errors="replace"), start, last, lenient))
        if not kept:
            return pa.table({name: pa.array([], pa.float64()) for name in convert.include_columns}), np.empty(0)
        return self._parse("\n".join([*kept.values(), ""]).encode(), convert), np.array(list(kept))


def _single_blanks(lines: bytes) -> bytes:
    """One between values, and none at a line's ends."""
    codes = np.frombuffer(lines.translate(bytes.maketrans(b"\t\r", b"  ")), np.uint8)
    blank, end = ord(" "), ord("\n")
    codes = codes[np.append((codes[:-1] != blank) | ((codes[1:] != blank) & (codes[1:] != end)), True)]
    return codes[(codes != blank) | np.append(False, codes[:-1] != end)].tobytes()
