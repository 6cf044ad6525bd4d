"""`init`: a short spec for some files, which runs as it stands."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seatune.errors import InputError
from seatune.platform.data import load_data
from seatune.platform.data_spec import DataSpec, ReadSpec
from seatune.platform.inspection import surveys
from seatune.platform.names import bare_name, unit_of
from seatune.platform.sections import validated
from seatune.platform.sources import is_uri
from seatune.platform.survey import Survey

MOST_TARGETS = 8
ANGLE = re.compile(
    r"(.*[_ ])?(heading|hdg|course|cog|yaw|psi|bearing|azimuth|direction|dir|wd|wdir|mwd)([_ ](deg|rad)\w*)?"
)
CONTROL = re.compile(r"(.*[_ ])?(rudder|delta|rpm|rps|throttle|setpoint)([_ ](angle|order|deg|rad|cmd))?")
SENTINELS = (-999, -9999, -99999, -999.9, -99.99, 9999, 99999)
COMMENTS = {
    "columns": "the file names none: put your own names here and below",
    "step": "seconds from row to row; the file's times are rounded and repeat",
    "position": "errors are given in metres, beside dead reckoning",
    "targets": "what to forecast",
    "controls": "known ahead of time; if they are not, move them to covariates",
    "covariates": "inputs that are known only up to now",
    "angles": "these wrap around",
    "missing": "taken to mean that there is no value",
    "window": "rows to look back on",
    "horizon": "rows ahead, a duration such as 30min, or a list of them",
}
REST = """model:
  name: mlp  # or bitca, tcn, lstm, transformer, rbf, mlssvr, svr; a list compares them
search:
  trials: 30
"""


def write_starter(files: Sequence[str], out: Path, given: Mapping[str, Any], overwrite: bool) -> list[str]:
    """`given` are keys of the data section, which prevail. Returns what the user must still look at."""
    if out.exists() and not (overwrite and out.suffix.lower() in (".yaml", ".yml")):
        raise InputError(f"{out} exists; choose another --out, or pass --force to replace a spec")
    reading = validated(ReadSpec, {key: value for key, value in given.items() if key in ReadSpec.model_fields}, "data")
    survey = next(surveys(files, reading, []))
    section = {"files": list(files), **_reading(survey, given), **_roles(survey, given)} | dict(given)
    if survey.position and "position" in section:
        section |= {"window": given.get("window", 4), "horizon": given.get("horizon", 1)}
    else:
        rows = len(survey.table.frame) / (survey.table.frame[survey.series].nunique() if survey.series else 1)
        section |= {
            "window": given.get("window", max(min(10, int(rows * 0.05)), 1)),
            "horizon": given.get("horizon", 1),
        }
    validated(DataSpec, section, "data")
    problems = [str(survey.doubt)] if survey.doubt else _settle(section)
    section["files"] = [name if is_uri(name) or "${" in name else os.path.relpath(name, out.parent) for name in files]

    lines = ["data:"]
    for key, value in section.items():
        lines.append(f"  {key}: {_yaml(value)}" + (f"  # {COMMENTS[key]}" if key in COMMENTS else ""))
        if key == "time" and survey.doubt:
            lines += [f"  # time_format: {_yaml(form)}" for form in survey.doubt.formats]
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text("\n".join([*lines, REST]), encoding="utf-8")
    return [*problems, *(reason for label, reason in survey.odd.items() if label not in section.get("targets", ()))]


def _reading(survey: Survey, given: Mapping[str, Any]) -> dict[str, Any]:
    section: dict[str, Any] = {} if survey.table.named else {"columns": list(survey.table.frame)}
    if survey.time and "time" not in given:
        steps, numeric = survey.steps, survey.time[0] in survey.numbers and len(survey.time) == 1
        if (steps == 0).mean() > 0.1 and not survey.position and (np.diff(survey.clock) >= 0).mean() > 0.99:
            section["step"] = float(f"{steps.mean():.5g}")
        else:
            section["time"] = survey.time[0] if len(survey.time) == 1 else survey.time
            section |= survey.spec.model_dump(include={"time_unit" if numeric else "time_format"}, exclude_none=True)
    return section | ({"series": survey.series} if survey.series else {})


def _roles(survey: Survey, given: Mapping[str, Any]) -> dict[str, Any]:
    named = {
        name
        for key in ("targets", "controls", "covariates", "time", "series")
        for name in np.atleast_1d(given.get(key, []))
    }
    usable = {
        label: values
        for label, values in survey.numbers.items()
        if label not in (*survey.time, survey.series) and label not in named and _is_signal(values)
    }
    if survey.position and "targets" not in given and set(survey.position) <= set(usable) and _moves(survey):
        return {"position": survey.position} | _filled(covariates=[n for n in usable if bare_name(n) in ("sog", "cog")])
    controls = [label for label in usable if CONTROL.fullmatch(bare_name(label))]
    others = [label for label in usable if label not in controls]
    targets = [label for label in others if _changes_throughout(usable[label])][:MOST_TARGETS]
    targets = np.atleast_1d(given.get("targets", targets or controls[:1])).tolist()
    if not targets:
        reason = next(iter(survey.odd.values()), "none of its columns of numbers keeps changing")
        raise InputError(f"{survey.table.name} has nothing to forecast: {reason}")
    inputs = {"controls": controls, "covariates": others[: 2 * MOST_TARGETS]}
    inputs = {
        key: np.atleast_1d(given.get(key, [n for n in names if n not in targets])).tolist()
        for key, names in inputs.items()
    }
    used = {
        label: survey.numbers[label]
        for names in (targets, *inputs.values())
        for label in names
        if label in survey.numbers
    }
    angles = {label: _angle_unit(label, values) for label, values in used.items() if ANGLE.fullmatch(bare_name(label))}
    marks = [mark for mark in SENTINELS if any(_is_sentinel(mark, values) for values in used.values())]
    return _filled(targets=targets, **inputs, angles=angles, missing=marks)


def _settle(section: dict[str, Any]) -> list[str]:
    """Tries the section, and adds a key if that is all that it takes."""
    first = None
    for change in {}, {"spacing": "uneven"}, {"split_by": "series"}:
        try:
            load_data(change | section)
        except InputError as error:
            first = first or str(error)
        else:
            section |= change | section
            return []
    return [str(first)]


def _is_signal(values: np.ndarray) -> bool:
    known = values[np.isfinite(values)]
    return len(known) > 0.7 * len(values) and len(known) > 2 and np.ptp(known) > 0 and not _is_counter(known)


def _is_counter(values: np.ndarray) -> bool:
    """Such as a row's number, or the time in another unit."""
    steps = np.diff(values)
    return bool(steps.std() < 0.01 * abs(steps.mean()))


def _moves(survey: Survey) -> bool:
    """A file of fixed stations has positions too."""
    return any((np.diff(survey.numbers[name]) != 0).any() for name in survey.position) and (
        not survey.series or survey.table.frame.groupby(survey.series)[survey.position[0]].nunique().max() > 1
    )


def _changes_throughout(values: np.ndarray) -> bool:
    parts = np.split(values, [round(share * len(values)) for share in (0.7, 0.85)])
    return all(len(np.unique(part[np.isfinite(part)])) > 1 for part in parts[:2])


def _is_sentinel(mark: float, values: np.ndarray) -> bool:
    rest = values[np.isfinite(values) & (values != mark)]
    return bool((values == mark).any() and len(rest) and abs(rest).max() < abs(mark) / 2)


def _angle_unit(label: str, values: np.ndarray) -> str:
    said = unit_of(label) or bare_name(label)
    wraps = np.nanmax(abs(values)) < 6.3 and (abs(np.diff(values)) > 5).any()
    return "radians" if "rad" in said or (wraps and "deg" not in said) else "degrees"


def _filled(**entries: Any) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}


def _yaml(value: Any) -> str:
    """On one line, with quotes around all but the plainest text."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    plain = (
        isinstance(value, str)
        and re.fullmatch(r"[^\W\d][\w./-]*", value)
        and value.lower() not in ("true", "false", "null")
    )
    return value if plain else json.dumps(value, ensure_ascii=not str(value).isprintable())
