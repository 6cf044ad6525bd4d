"""Reads a search space written as in a spec: `{"filters": {"int": [32, 128]}}`."""

import math
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from numbers import Real
from typing import Any

from seatune.errors import InputError, nearest
from seatune.searchers.dimensions import Choice, Dimension, Number
from seatune.searchers.space import Space

KINDS = ("int", "float", "choice")
KEYS = (*KINDS, "log", "step", "when")
FORMS = "{int: [low, high]}, {float: [low, high]} or {choice: [a, b, ...]}"


def parse_space(entries: Mapping[str, Any]) -> Space:
    dimensions = {name: _dimension(f"space.{name}", entry) for name, entry in entries.items()}
    conditions = {
        name: _condition(f"space.{name}.when", entry["when"], dimensions)
        for name, entry in entries.items()
        if isinstance(entry, Mapping) and "when" in entry
    }
    try:
        order = list(TopologicalSorter({name: conditions.get(name, ()) for name in entries}).static_order())
    except CycleError as error:
        raise InputError(f"space: the conditions form a circle: {' -> '.join(error.args[1])}") from None
    return Space({name: dimensions[name] for name in order}, conditions)


def _dimension(where: str, entry: Any) -> Dimension:
    if isinstance(entry, list | tuple):
        raise InputError(f"{where}: a bare list could be a range or a choice; write {FORMS}")
    if not isinstance(entry, Mapping):
        return Choice([entry])
    for key in entry:
        if key not in KEYS:
            raise InputError(f"{where}: unknown key {key!r}; {nearest(key, KEYS)}")
    kinds = [kind for kind in KINDS if kind in entry]
    if len(kinds) != 1:
        raise InputError(f"{where}: write one of {FORMS}")
    if kinds != ["choice"]:
        return _number(where, kinds[0], entry)
    options = entry["choice"]
    if not isinstance(options, list | tuple) or not options or entry.keys() & {"log", "step"}:
        raise InputError(f"{where}: a choice is a list of one or more values, without log or step")
    return Choice(list({repr(option): option for option in options}.values()))


def _is_number(value: Any, whole: bool) -> bool:
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    return is_real and math.isfinite(value) and (not whole or value == int(value))


def _number(where: str, kind: str, entry: Mapping[str, Any]) -> Number:
    whole = kind == "int"
    bounds, log, step = entry[kind], entry.get("log", False), entry.get("step", 1 if whole else None)
    noun = "whole number" if whole else "number"
    if not (isinstance(bounds, list | tuple) and [_is_number(end, whole) for end in bounds] == [True, True]):
        raise InputError(f"{where}: {kind} needs two {noun}s, [low, high]; got {bounds!r}")
    low, high = bounds
    if low > high:
        raise InputError(f"{where}: the low end {low} is above the high end {high}; swap them")
    if not isinstance(log, bool):
        raise InputError(f"{where}: log is true or false; got {log!r}")
    if log and low <= 0:
        raise InputError(f"{where}: a log range must start above 0; got {low}")
    if "step" in entry and not (_is_number(step, whole) and step > 0):
        raise InputError(f"{where}: step must be a {noun} above 0; got {step!r}")
    if step is None:
        return Number(low, high, log=log)
    dimension = Number(low, high, log=log, step=int(step) if whole else float(step))
    if dimension.code_of(low) is None or dimension.code_of(high) is None:
        raise InputError(f"{where}: both ends must be multiples of the step {step}")
    return dimension


def _condition(where: str, when: Any, dimensions: Mapping[str, Dimension]) -> dict[str, frozenset[float]]:
    if not isinstance(when, Mapping):
        raise InputError(f"{where}: write {{name: value}} or {{name: [values]}}")
    condition = {}
    for parent, wanted in when.items():
        if parent not in dimensions:
            raise InputError(f"{where}: {parent!r} is not in the space; {nearest(parent, dimensions)}")
        if dimensions[parent].size is None:
            raise InputError(f"{where}: {parent!r} is continuous; a condition needs a choice or an int")
        codes = [dimensions[parent].code_of(value) for value in (wanted if type(wanted) is list else [wanted])]
        if None in codes or not codes:
            raise InputError(f"{where}: {parent!r} never takes the value {wanted!r}")
        condition[parent] = frozenset(code for code in codes if code is not None)
    return condition
