"""The keys of a comparison's spec."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from seatune.platform.sections import OneOrMore, Section
from seatune.platform.spec import Algorithm, Objective, Population, Resources
from seatune.searchers.optimizer import Schedule

MOST_REPEATS = 1_000_000
"""Of all algorithms on all problems together."""


class ContenderSpec(Section):
    """Any other key is an option of the optimizer."""

    model_config = ConfigDict(extra="allow")
    name: Algorithm
    label: str | None = None
    population: Population | None = None
    schedule: Schedule | None = None


class ProblemSpec(Section):
    cec2017: OneOrMore[Annotated[int, Field(ge=1, le=30)]] = []
    dimension: Literal[10, 30, 50, 100] | None = None
    table: OneOrMore[str] = []
    noise: bool = False
    objective: Objective | None = None
    space: dict[str, Any] | None = None
    mode: Literal["min", "max"] | None = None
    optimum: float | None = None
    spec: str | dict[str, Any] | None = None
    label: str | None = None
    target: float | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        extras = {
            "cec2017": {"dimension"},
            "table": {"noise"},
            "objective": {"space", "mode", "optimum"},
            "spec": set(),
        }
        kinds = [kind for kind in extras if getattr(self, kind)]
        if len(kinds) != 1:
            raise ValueError(f"a problem has one of {', '.join(extras)}")
        for key in sorted(self.model_fields_set - extras[kinds[0]] - {kinds[0], "label", "target"}):
            raise ValueError(f"{key} does not go with {kinds[0]}")
        if self.objective and not self.space:
            raise ValueError("an objective needs a space")
        if len(self.cec2017 or self.table) > 1 and (self.label or self.target is not None):
            raise ValueError("a label or a target belongs to one problem; list them one by one")
        return self


def _named(value: Any) -> Any:
    return value if isinstance(value, dict) else {"name": value}


class CompareSection(Section):
    algorithms: list[Annotated[ContenderSpec, BeforeValidator(_named)]] = Field(min_length=1)
    problems: OneOrMore[ProblemSpec] = Field(min_length=1)
    trials: PositiveInt = 80
    repeats: PositiveInt = 10
    population: Population = 10
    schedule: Schedule | None = None
    in_flight: PositiveInt = 1
    prune: bool = False
    seed: NonNegativeInt = 0


class ComparisonSpec(Section):
    description: str | None = None
    compare: CompareSection
    resources: Resources = Resources()
