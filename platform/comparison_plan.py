"""What a comparison has to run: each contender's settings on each problem, for each seed."""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from seatune.errors import InputError
from seatune.platform.algorithms import find_algorithm, settle
from seatune.platform.comparison_spec import MOST_REPEATS, CompareSection, ComparisonSpec, ContenderSpec
from seatune.platform.folder import RunFolder
from seatune.platform.problems import Problem, problems_of
from seatune.platform.sections import validated
from seatune.platform.spec import Resources, SearchSpec
from seatune.references import anchored, described


class Repeat(NamedTuple):
    problem: Problem
    algorithm: str
    number: int
    settings: SearchSpec
    folder: Path
    """Of its own run, if its problem is a search spec."""

    @property
    def key(self) -> tuple[str, str, int]:
        return self.problem.label, self.algorithm, self.number


class Plan(NamedTuple):
    problems: list[Problem]
    contenders: dict[str, SearchSpec]
    repeats: int
    in_flight: int
    resources: Resources

    @classmethod
    def of(cls, spec: ComparisonSpec, base: Path) -> "Plan":
        section = spec.compare
        problems = [problem for entry in section.problems for problem in problems_of(entry, base)]
        labels = [entry.label or described(entry.name).rsplit(":", 1)[-1] for entry in section.algorithms]
        for names in labels, [problem.label for problem in problems]:
            if repeated := [name for name in names if names.count(name) > 1]:
                raise InputError(f"compare: {repeated[0]!r} is listed twice; give each a label of its own")
        if len(labels) * len(problems) * section.repeats > MOST_REPEATS:
            raise InputError(f"compare: algorithms × problems × repeats is over the limit of {MOST_REPEATS:,}")
        contenders = {
            label: _settings(entry, section, base) for label, entry in zip(labels, section.algorithms, strict=True)
        }
        return cls(problems, contenders, section.repeats, section.in_flight, spec.resources)

    @classmethod
    def restored(cls, manifest: Mapping[str, Any]) -> "Plan":
        section = manifest["spec"]["compare"]
        return cls(
            [Problem(**problem) for problem in manifest["problems"]],
            {label: validated(SearchSpec, settings) for label, settings in manifest["contenders"].items()},
            section["repeats"],
            section["in_flight"],
            validated(Resources, manifest["spec"]["resources"]),
        )

    def recorded(self) -> dict[str, Any]:
        """What a manifest holds of it, beside the spec."""
        return {
            "contenders": {label: settings.model_dump(mode="json") for label, settings in self.contenders.items()},
            "problems": [vars(one) | {"source": described(one.source)} for one in self.problems],
        }

    def all_repeats(self, folder: RunFolder) -> Iterator[Repeat]:
        """Seed by seed, so that a comparison cut short has sampled everything alike."""
        pairs = product(enumerate(self.problems), enumerate(self.contenders.items()))
        for number, ((i, problem), (j, (label, settings))) in product(range(self.repeats), pairs):
            own = settings.model_copy(update={"seed": settings.seed + number, "mode": problem.mode})
            yield Repeat(problem, label, number, own, folder.path / "runs" / f"{i}-{j}-{number}")


def _settings(entry: ContenderSpec, section: CompareSection, folder: Path) -> SearchSpec:
    """Swarms run by generation, as published. Model-based searchers are meant to see each result at once."""
    usual = "steady" if section.in_flight > 1 else find_algorithm(anchored(entry.name, folder)).usual_schedule
    settings = SearchSpec(
        algorithm=entry.name,
        options=entry.model_extra or {},
        population=entry.population or section.population,
        schedule=entry.schedule or section.schedule or usual,
        **section.model_dump(include={"trials", "prune", "seed"}),
    )
    return settle(settings, {}, folder)
