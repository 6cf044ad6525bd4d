"""The spec: its keys, and the checks on them."""

import json
import math
import os
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin

import pandas as pd
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PlainSerializer,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from seatune.clusters.resources import Demand
from seatune.errors import InputError, nearest
from seatune.platform.sources import without_secrets
from seatune.references import described, pickled
from seatune.searchers.catalog import ALGORITHMS, RIVALS
from seatune.searchers.optimizer import Schedule

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)
TRACK_WINDOW, STREAM_WINDOW = 4, 60
ALWAYS_SAID = {"name", "algorithm", "trials", "seed"}
"""Even at their defaults, some of which depend on the job."""
NO_FILES = "give either files, or train and validation (and test)"


def _source(value: Any) -> str | pd.DataFrame:
    if not isinstance(value, str | os.PathLike | pd.DataFrame):
        raise ValueError(f"expected a file name or a DataFrame; got {value!r}")
    return value if isinstance(value, pd.DataFrame) else str(value)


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


def _model_name(value: Any) -> Any:
    entries = value if isinstance(value, list | tuple) else [value]
    names = [entry.get("name") if isinstance(entry, Mapping) and entries is value else entry for entry in entries]
    if not names or not all(isinstance(name, str | type) for name in names):
        raise ValueError(f"expected a model's name, file.py:Class, or a list of them; got {value!r}")
    return list(value) if entries is value else value


def _recorded_name(value: Any) -> Any:
    if isinstance(value, list):
        return [
            {**one, "name": described(one["name"])} if isinstance(one, Mapping) else described(one) for one in value
        ]
    return described(value)


def _objective(value: Any) -> str | Callable[..., Any]:
    if not callable(value) and not (isinstance(value, str) and ":" in value):
        raise ValueError(f"expected file.py:function; got {value!r}")
    return value


def _algorithm(value: Any) -> Any:
    if not (isinstance(value, type) or (isinstance(value, str) and (":" in value or value in ALGORITHMS | RIVALS))):
        raise ValueError(f"unknown algorithm {value!r}; {nearest(value, ALGORITHMS | RIVALS)}")
    return value


OneOrMore = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])]
Source = Annotated[
    Any, PlainValidator(_source), PlainSerializer(lambda s: without_secrets(s) if isinstance(s, str) else "<DataFrame>")
]
Objective = Annotated[Any, PlainValidator(_objective), PlainSerializer(described)]
Algorithm = Annotated[Any, PlainValidator(_algorithm), PlainSerializer(described)]
PathText = Annotated[str, BeforeValidator(lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path)]
Length = Annotated[Any, PlainValidator(_length)]
Duration = Annotated[Any, PlainValidator(_duration)]
ModelName = Annotated[Any, PlainValidator(_model_name), PlainSerializer(_recorded_name)]
Population = Annotated[int, Field(ge=2, le=100_000)]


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


class ModelSpec(Section):
    """Any other key fixes that hyperparameter."""

    model_config = ConfigDict(extra="allow")
    name: ModelName = "bitca"


class SearchSpec(Section):
    algorithm: Algorithm = "guided"
    trials: PositiveInt = 60
    seed: NonNegativeInt = 0
    population: Population = 10
    schedule: Schedule = "steady"
    prune: bool = True
    time_limit: PositiveFloat | None = None
    trial_time_limit: PositiveFloat | None = None
    checkpoint_every: NonNegativeFloat = 60
    workers: PositiveInt | None = None
    metric: Literal["validation", "train_validation", "free_run"] = "validation"
    rollout: Length | None = None
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    mode: Literal["min", "max"] = "min"

    first: list[dict[str, Any]] = []
    start_from: PathText | None = None
    options: dict[str, Any] = {}

    @property
    def scores_a_model(self) -> bool:
        return self.metric != "validation" or bool(self.rollout or self.folds)


class StreamSpec(Section):
    """Any other key is a setting of the stages."""

    model_config = ConfigDict(extra="allow")
    source: PathText = "replay"
    speed: PositiveFloat | None = None
    idle: Duration | None = None
    output: PathText | None = None
    start_from: PathText | None = None


class Resources(Section):
    cpus: float | None = Field(default=None, ge=0.01)
    gpus: NonNegativeFloat | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(amount and amount > 1 and amount % 1 for amount in (self.cpus, self.gpus)):
            raise ValueError("an amount above 1 must be a whole number")
        return self

    def demand(self, sharing: int) -> Demand:
        return Demand(self.cpus, self.gpus, sharing)


class Spec(Section):
    description: str | None = None
    data: DataSpec | None = None
    model: Annotated[
        ModelSpec | None, BeforeValidator(lambda v: {"name": v} if isinstance(v, str | list | type) else v)
    ] = None
    objective: Objective | None = None
    space: dict[str, Any] | None = None
    search: SearchSpec = SearchSpec()
    stream: StreamSpec | None = None
    resources: Resources = Resources()

    def packed(self) -> bytes:
        """For workers, which get the data through the object store, not the DataFrames that a spec may hold."""
        return pickled(self.model_copy(update={"data": None}))

    @property
    def code(self) -> list[Any]:
        """What workers may have to import from the user's files."""
        return [self.model.name if self.model else self.objective, self.search.algorithm]

    @model_validator(mode="before")
    @classmethod
    def _bare_stream(cls, given: Any) -> Any:
        """`stream:` with nothing under it asks for the defaults. A stored spec has every key."""
        bare = isinstance(given, Mapping) and given.get("stream", {}) is None and "objective" not in given
        return {**given, "stream": {}} if bare else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.objective is not None:
            if self.data or self.model or self.stream or not self.space or self.search.scores_a_model:
                raise ValueError("an objective needs a space, and replaces data, model, and search.metric and folds")
        elif not self.data:
            raise ValueError("give data and a model, or an objective and a space")
        elif self.search.mode == "max":
            raise ValueError("search.mode: max is for your own objective; a model's loss is minimised")
        elif self.stream:
            self._settle_stream(self.data, self.model or ModelSpec())
        elif not (self.data.files or self.data.train):
            raise ValueError(f"data: {NO_FILES}")
        else:
            self.model = self.model or ModelSpec()
        return self

    def _settle_stream(self, data: DataSpec, model: ModelSpec) -> None:
        if data.controls:
            raise ValueError("a stream knows nothing ahead of time; list data.controls under data.covariates")
        if (
            data.position
            or data.resample
            or data.spacing == "uneven"
            or isinstance(model.name, list)
            or self.search.scores_a_model
        ):
            raise ValueError("a stream has evenly spaced rows and one model, and takes no resample, metric or folds")
        if "window" not in data.model_fields_set:
            data.__dict__["window"] = STREAM_WINDOW
        if "name" not in model.model_fields_set:
            model.__dict__["name"] = "tcn"
        self.model = model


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
