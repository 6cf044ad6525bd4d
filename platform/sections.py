"""What every section of a spec shares: how it is checked, and how it is recorded."""

import json
import math
import os
from collections.abc import Mapping
from numbers import Integral
from typing import Annotated, Any, TypeVar, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    ValidationError,
    model_validator,
)

from seatune.errors import InputError, nearest

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)
ALWAYS_SAID = {"name", "algorithm", "trials", "seed"}
"""Even at their defaults, some of which depend on the job."""


def _length(value: Any) -> int | str:
    if isinstance(value, Integral) and int(value) >= 1:
        return int(value)
    if not isinstance(value, str):
        raise ValueError(f"expected a number of steps, 1 or more, or a duration such as 30min; got {value!r}")
    return value


def _duration(value: Any) -> float | str:
    if not isinstance(value, str) and not (isinstance(value, int | float) and 0 < value < math.inf):
        raise ValueError(f"expected a duration such as 5min, or a number above 0; got {value!r}")
    return value


OneOrMore = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])]
PathText = Annotated[str, BeforeValidator(lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path)]
Length = Annotated[Any, PlainValidator(_length)]
Duration = Annotated[Any, PlainValidator(_duration)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_slips(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and cls.model_config["extra"] == "forbid":
            for key, value in given.items():
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r}; {nearest(key, cls.model_fields)}")
                if isinstance(value, bool) and cls.model_fields[key].annotation is not bool:
                    raise ValueError(f"{key} cannot be {str(value).lower()}")  # it would pass for 0 or 1
        return given

    @classmethod
    def without_defaults(cls, recorded: Mapping[str, Any]) -> dict[str, Any]:
        """A run's record of a section, as someone would write it."""
        written = {}
        for key, value in recorded.items():
            field = cls.model_fields.get(key)
            kinds = [field.annotation, *get_args(field.annotation)] if field else []
            kinds += [get_args(kind)[0] for kind in kinds if get_origin(kind) is Annotated]
            inner = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Section)), None)
            if inner and isinstance(value, list):
                value = [inner.without_defaults(one) for one in value]
            elif inner and value is not None and get_origin(kinds[0]) is not dict:
                value = inner.without_defaults(value)
            unsaid = (
                field
                and key not in ALWAYS_SAID
                and (value == field.default or (inner and value == {} and key != "stream"))
            )
            if not unsaid:
                written[key] = value
        return written


def validated(kind: type[Model], given: Any, section: str = "") -> Model:
    """Raises pydantic's first complaint as one line."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
    where = ".".join(str(part) for part in (section, *first["loc"]) if isinstance(part, str) and part) or "spec"
    if first["type"] == "extra_forbidden":
        keys = [field.alias or name for name, field in kind.model_fields.items()]
        raise InputError(f"{section}: unknown key {first['loc'][-1]!r}; {nearest(first['loc'][-1], keys)}")
    if first["type"] == "value_error":
        raise InputError(f"{where}: {first['ctx']['error']}")
    if first["type"] == "missing":
        raise InputError(f"{where} is missing")
    complaint = "Input should be keys and values" if first["type"] == "model_type" else first["msg"]
    raise InputError(f"{where}: {complaint.removeprefix('Input ')}; got {first['input']!r:.80}")


def as_recorded(values: Any, section: str) -> Any:
    """As they will come back from a run's JSON, so that a resumed search sees the same."""

    def plain(value: Any) -> Any:
        if not hasattr(value, "tolist"):
            raise TypeError(f"{value!r} is none of these")
        return value.tolist()

    try:
        return json.loads(json.dumps(values, default=plain, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{section}: values must be finite numbers, text, or lists and dicts of them: {error}"
        ) from None
