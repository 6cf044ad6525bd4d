"""The keys of a spec's `data`, and the checks on them."""

import math
import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PlainSerializer,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from seatune.errors import nearest
from seatune.platform.sections import Duration, Length, OneOrMore, Section
from seatune.platform.sources import without_secrets

TRACK_WINDOW = 4
NO_FILES = "give either files, or train and validation (and test)"


def _source(value: Any) -> str | pd.DataFrame:
    if not isinstance(value, str | os.PathLike | pd.DataFrame):
        raise ValueError(f"expected a file name or a DataFrame; got {value!r}")
    return value if isinstance(value, pd.DataFrame) else str(value)


Source = Annotated[
    Any, PlainValidator(_source), PlainSerializer(lambda s: without_secrets(s) if isinstance(s, str) else "<DataFrame>")
]


class Derived(Section):
    magnitude: list[str] = Field(min_length=1)


class Bounds(Section):
    min: float | None = None
    max: float | None = None


def _rule(value: Any) -> Bounds | list[Any]:
    if isinstance(value, Mapping | Bounds):
        return Bounds.model_validate(value)
    return list(value) if isinstance(value, list | tuple) else [value]


class ReadSpec(Section):
    """The keys of `data` that say how to read a file."""

    columns: list[str] | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    missing: OneOrMore[float | str] = []
    time_format: str | None = None
    time_unit: Literal["ns", "us", "ms", "s", "min", "h", "d"] | None = None
    where: dict[str, Annotated[Bounds | list[Any], BeforeValidator(_rule)]] = {}
    rows: tuple[NonNegativeInt | None, NonNegativeInt | None] | None = None

    @property
    def text_columns(self) -> list[str]:
        """Those that a reader must leave as they are written."""
        return []


class DataSpec(ReadSpec):
    files: OneOrMore[Source] = []
    split: list[NonNegativeFloat] = Field([0.7, 0.15, 0.15], min_length=2, max_length=3)
    split_by: Literal["time", "series"] | None = None
    train: OneOrMore[Source] = []
    validation: OneOrMore[Source] = []
    test: OneOrMore[Source] = []
    derive: dict[str, Derived] = {}
    time: str | Annotated[list[str], Field(min_length=1, max_length=6)] | None = None
    resample: Duration | None = None
    series: str | None = None
    step: Duration | None = None
    spacing: Literal["even", "uneven"] | None = None
    max_gap: Duration | None = None
    position: list[str] = []
    max_speed: PositiveFloat = 50
    targets: OneOrMore[str] = []
    controls: OneOrMore[str] = []
    covariates: OneOrMore[str] = []
    angles: dict[str, Literal["degrees", "radians"]] = {}
    units: dict[str, str] = {}
    window: PositiveInt = 10
    horizon: OneOrMore[Length] = Field([1], min_length=1)

    @property
    def time_columns(self) -> list[str]:
        return [self.time] if isinstance(self.time, str) else self.time or []

    @property
    def time_name(self) -> str | None:
        return "time" if len(self.time_columns) > 1 else next(iter(self.time_columns), None)

    @property
    def timed(self) -> bool:
        return bool(self.time or self.step)

    @property
    def periods(self) -> dict[str, float]:
        turns = {name: 360.0 if unit == "degrees" else 2 * math.pi for name, unit in self.angles.items()}
        return turns | dict.fromkeys(self.position[:1], 360.0)

    @property
    def text_columns(self) -> list[str]:
        return self.time_columns if self.time_format else []

    @property
    def used(self) -> list[str]:
        return [*self.targets, *self.controls, *self.covariates]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.position:
            self._settle_track()
        if not self.targets:
            raise ValueError("data.targets must name a column")
        if self.spacing == "uneven" and not self.time:
            raise ValueError("spacing: uneven needs data.time")
        if self.resample and (self.position or self.spacing == "uneven" or not self.timed):
            raise ValueError("resample needs data.time or data.step, and does not go with position or uneven spacing")
        by_file = bool(self.train or self.validation or self.test)
        if by_file and (self.files or not (self.train and self.validation)):
            raise ValueError(NO_FILES)
        if by_file and (self.split != type(self).model_fields["split"].default or self.split_by == "series"):
            raise ValueError("split and split_by divide files; they do not go with train and validation")
        if abs(sum(self.split) - 1) > 1e-6 or not all(self.split[:2]):
            raise ValueError("split must add up to 1, with shares above 0 for training and validation")
        for names in [*self.used, *self.time_columns, *filter(None, [self.series])], self.columns or []:
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"the column {repeated[0]!r} is named twice; give it one role")
        for name in self.angles:
            if name not in self.used:
                raise ValueError(f"the angle {name!r} is no target, control or covariate; {nearest(name, self.used)}")
        for name in self.units.keys() - set(self.used):
            raise ValueError(f"units: {name!r} is no target, control or covariate; {nearest(name, self.used)}")
        for name, derived in self.derive.items():
            # A control is read ahead of the origin, so one made from a target would give the answer away.
            if name in self.controls and (leaked := set(derived.magnitude) & {*self.targets, *self.covariates}):
                raise ValueError(f"the control {name!r} is derived from {min(leaked)!r}, which is not known ahead")
        return self

    def _settle_track(self) -> None:
        if len(self.position) != 2 or "lat" in self.position[0].casefold() or "lon" in self.position[1].casefold():
            raise ValueError(f"position is [longitude, latitude], in that order; got {self.position}")
        if not self.time or self.spacing == "even":
            raise ValueError("position needs data.time, and its rows count as unevenly spaced")
        self.targets = [*self.position, *(name for name in self.targets if name not in self.position)]
        courses = [name for name in self.used if name.casefold() in ("cog", "heading", "course")]
        angles = {**dict.fromkeys(courses, "degrees"), **self.angles}
        self.angles = {name: unit for name, unit in angles.items() if name not in self.position}  # type: ignore[misc]
        if "window" not in self.model_fields_set:
            self.window = TRACK_WINDOW
