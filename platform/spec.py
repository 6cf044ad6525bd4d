"""The spec: its keys, and the checks on them."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PlainSerializer,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from seatune.clusters.resources import Demand
from seatune.errors import nearest
from seatune.platform.data_spec import NO_FILES, DataSpec
from seatune.platform.sections import Duration, Length, PathText, Section
from seatune.references import described, pickled
from seatune.searchers.catalog import ALGORITHMS, RIVALS
from seatune.searchers.optimizer import Schedule

STREAM_WINDOW = 60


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


Objective = Annotated[Any, PlainValidator(_objective), PlainSerializer(described)]
Algorithm = Annotated[Any, PlainValidator(_algorithm), PlainSerializer(described)]
ModelName = Annotated[Any, PlainValidator(_model_name), PlainSerializer(_recorded_name)]
Population = Annotated[int, Field(ge=2, le=100_000)]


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
