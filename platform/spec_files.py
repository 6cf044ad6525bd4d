"""Reads a spec from YAML or a dict, with its overrides."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from seatune.errors import InputError
from seatune.platform.encodings import find_encoding
from seatune.platform.sections import Model, validated

SPEC_BYTES = 1_000_000
SPEC_VALUES, SPEC_DEPTH = 100_000, 32


def read_spec(
    source: str | os.PathLike | Mapping[str, Any],
    overrides: Mapping[str, Any],
    kind: type[Model],
    section: str | None = None,
) -> tuple[Model, Path]:
    """The spec, and the folder that its paths are relative to. `overrides` have dotted keys.

    A `section` that the job needs is added, empty, if the spec lacks it.
    """
    given, folder = given_spec(source, overrides)
    if section and isinstance(given, Mapping) and given.get(section) is None:
        given = {**given, section: {}}
    if isinstance(given, Mapping) and ("compare" in given) != ("compare" in kind.model_fields):
        raise InputError(f"this spec is for `seatune {'compare' if 'compare' in given else 'search'}`")
    return validated(kind, given), folder


def given_spec(source: str | os.PathLike | Mapping[str, Any], overrides: Mapping[str, Any]) -> tuple[Any, Path]:
    """As it was written, unchecked."""
    if isinstance(source, Mapping):
        given, folder = source, Path.cwd()
    else:
        path = Path(source).expanduser()
        if not path.is_file():
            raise InputError(f"there is no spec file {path}; `seatune init FILE` writes one")
        if path.stat().st_size > SPEC_BYTES:
            raise InputError(f"{path} is over the limit of {SPEC_BYTES:,} bytes for a spec; is it a data file?")
        content = path.read_bytes()
        text = content.decode(find_encoding(content, str(path)), "replace")
        given, folder = parse_yaml(text, str(path)), path.absolute().parent
    return overridden(given, overrides), folder


def parse_yaml(text: str | bytes, name: str) -> Any:
    """YAML 1.2, in which 1e-3 is a number and a repeated key is an error."""
    try:
        document = YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{name}{line}: not valid YAML: {getattr(error, 'problem', None) or error}") from None
    values = [(document, 1)]
    for value, depth in values:  # aliases let a small file stand for an endless one
        inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        values += [(entry, depth + 1) for entry in inner]
        if len(values) > SPEC_VALUES or depth > SPEC_DEPTH:
            raise InputError(f"{name} is over the limit of {SPEC_VALUES:,} values and {SPEC_DEPTH} levels for a spec")
    return document


def overridden(given: Any, overrides: Mapping[str, Any]) -> Any:
    for key, value in overrides.items():
        # A name in the space may itself hold a dot, as replay.stages does.
        given = _with(given, re.split(r"(?<!^space\.replay)\.", key), value)
    return given


def _with(given: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    section = dict(given) if isinstance(given, Mapping) else {"name": given} if isinstance(given, str | list) else {}
    return section | {path[0]: _with(section.get(path[0]), path[1:], value)}
