"""Matches the names of columns as people write them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from seatune.errors import InputError, nearest

UNIT_SUFFIX = re.compile(r"\s*[\[(]([^\])]*)[\])]?$")
UNITS = {
    "deg": r"deg(rees?)?|°",
    "rad": r"rad(ians?)?",
    "deg/s": r"(deg(rees?)?|°)/s(ec)?",
    "deg/min": r"(deg(rees?)?|°)/min",
    "rad/s": r"rad/s(ec)?",
    "kn": r"kn|kts?|knots?",
    "km/h": r"km/h|kph",
    "hpa": r"hpa|mbar",
    "°c": r"(°|deg ?)c",
    "°f": r"(°|deg ?)f",
    **{unit: unit for unit in ("m/s", "cm/s", "ft/s", "mph", "m/s2", "g", "mm", "cm", "m", "km", "ft", "nmi")},
    **{unit: unit for unit in ("rpm", "rps", "pa", "kpa", "bar", "psi", "k", "n", "w", "kw", "v", "mv", "kg", "t")},
}
"""Those that are surely units, and their spellings. Other words in brackets may be mere remarks."""


def plain_name(name: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).strip().lstrip("#").split()).casefold()


def bare_name(name: object) -> str:
    """Also without a unit in brackets."""
    return UNIT_SUFFIX.sub("", plain_name(name))


def unit_of(name: object) -> str | None:
    return match[1].strip() if (match := UNIT_SUFFIX.search(plain_name(name))) else None


def check_units(source: str, units: Mapping[str, str], earlier: dict[str, str]) -> None:
    """Refuses a column whose header has another unit than it had in earlier files, and adds to those."""
    for column, written in units.items():
        unit = next((unit for unit, spellings in UNITS.items() if re.fullmatch(spellings, written)), None)
        if unit and earlier.setdefault(column, unit) != unit:
            raise InputError(
                f"{source} has {column!r} in {written}, and the earlier data have it in {earlier[column]}; "
                "convert it, or mend its header"
            )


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
