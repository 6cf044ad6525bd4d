"""Matches the names of columns as people write them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from seatune.errors import InputError, nearest

UNIT_SUFFIX = re.compile(r"\s*[\[(]([^\])]*)[\])]?$")


def plain_name(name: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).strip().lstrip("#").split()).casefold()


def bare_name(name: object) -> str:
    """Also without a unit in brackets."""
    return UNIT_SUFFIX.sub("", plain_name(name))


def unit_of(name: object) -> str | None:
    return match[1].strip() if (match := UNIT_SUFFIX.search(plain_name(name))) else None


def positions(name: str, header: Sequence[Any], wanted: Sequence[str], columns: Sequence[str] | None) -> list[int]:
    """Where each wanted column stands. Letter case, stray spaces and units count only if they tell columns apart.

    A wanted name with a unit never matches another unit.
    """
    if columns is not None and not set(map(bare_name, header)) & set(map(bare_name, [*columns, *wanted])):
        if len(columns) != len(header):
            raise InputError(f"{name} has {len(header)} columns, but data.columns names {len(columns)}")
        header = list(columns)
    spellings: list[dict[str, list[int]]] = [{}, {}, {}]
    for place, label in enumerate(header):
        for places, spelling in zip(spellings, (str(label), plain_name(label), bare_name(label)), strict=True):
            places.setdefault(spelling, []).append(place)
    chosen: dict[int, str] = {}
    for column in wanted:
        found = spellings[0].get(column) or spellings[1].get(plain_name(column)) or spellings[2].get(plain_name(column))
        if not found:
            garbled = "" if column.isascii() else " If names look garbled, set data.encoding."
            raise InputError(f"{name} has no column {column!r}; {nearest(column, header)}{garbled}")
        if len(found) > 1:
            raise InputError(f"{name} has {len(found)} columns named {column!r}; rename all but one")
        if found[0] in chosen:
            raise InputError(f"{name}: {column!r} and {chosen[found[0]]!r} are the same column")
        chosen[found[0]] = column
    return list(chosen)


def all_names(header: Sequence[Any]) -> list[str]:
    """One of its own for each column."""
    names: dict[str, None] = {}
    for place, label in enumerate(header, 1):
        name = str(label).strip() or f"column{place}"
        names[f"{name} #{place}" if name in names else name] = None
    return list(names)
