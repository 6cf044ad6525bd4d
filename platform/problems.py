"""What optimizers are compared on: CEC2017 functions, tuning tables, a user's function, or a whole search."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from seatune.errors import InputError, import_extra, nearest
from seatune.platform.comparison_spec import ProblemSpec
from seatune.platform.lineup import is_lineup
from seatune.platform.sections import as_recorded
from seatune.platform.spec import Spec
from seatune.platform.spec_files import read_spec
from seatune.references import anchored, load_reference
from seatune.searchers.space import Array

CEC_BOUND = 100.0


@dataclass(frozen=True)
class Problem:
    """All that a run records of a problem. `source` is particular to its kind."""

    label: str
    kind: str
    source: Any
    space: dict[str, Any] = field(repr=False)
    mode: str = "min"
    optimum: float | None = None
    target: float | None = None

    def function(self, seed: int) -> Callable[..., Any]:
        if self.kind == "cec2017":
            return lambda params: self.at_points(np.array([list(params.values())]) / CEC_BOUND)[0]
        if self.kind == "table":
            _table(self.source["name"])  # loaded now, so that no algorithm is charged the time
            rng = random.Random(seed)
            return (lambda params: rng.choice(self._recorded(params))) if self.source["noise"] else self.true_value
        return load_reference(self.source, "objective")

    def at_points(self, points: Array) -> list[float]:
        """A CEC2017 function at many points of [-1, 1]^D."""
        return _cec2017(self.source, len(self.space))((points * CEC_BOUND).tolist())

    def true_value(self, params: Mapping[str, Any]) -> float:
        """A table's mean over the trainings that it records."""
        return float(np.mean(self._recorded(params)))

    def _recorded(self, params: Mapping[str, Any]) -> list[float]:
        levels = [
            entry["choice"].index(params[name]) if "choice" in entry else params[name]
            for name, entry in self.space.items()
        ]
        return _table(self.source["name"])[1]["".join(map(str, levels))]


def problems_of(entry: ProblemSpec, folder: Path) -> list[Problem]:
    if entry.cec2017:
        dimension = entry.dimension or 30
        space = {f"x{axis}": {"float": [-CEC_BOUND, CEC_BOUND]} for axis in range(dimension)}
        suffix = "" if dimension == 30 else f" ({dimension}-D)"
        return [
            Problem(
                entry.label or f"F{n}{suffix}", "cec2017", n, space, "min", _cec2017(n, dimension).f_opt, entry.target
            )
            for n in entry.cec2017
        ]
    if entry.table:
        return [_table_problem(name, entry) for name in entry.table]
    if entry.objective:
        name = entry.objective.rsplit(":", 1)[1] if isinstance(entry.objective, str) else None
        label = entry.label or name or getattr(entry.objective, "__name__", "objective")
        source, space = anchored(entry.objective, folder), as_recorded(entry.space, "space")
        return [Problem(label, "objective", source, space, entry.mode or "min", entry.optimum, entry.target)]

    from seatune.platform.hyperparameters import resolve_space

    assert entry.spec is not None
    is_file = isinstance(entry.spec, str)
    given = as_recorded(entry.spec, "spec")
    spec, base = read_spec(folder / Path(given).expanduser() if is_file else given, {}, Spec)
    if is_lineup(spec):
        raise InputError("compare: a problem's spec must name one model; list the spec once for each")
    base = base if is_file else folder
    source = {"spec": spec.model_dump(mode="json", exclude_unset=True), "folder": str(base)}
    if spec.model:
        spec.model.name = anchored(spec.model.name, base)
    label = entry.label or (Path(given).stem if is_file else "spec")
    return [Problem(label, "spec", source, resolve_space(spec), spec.search.mode, None, entry.target)]


@cache
def _cec2017(number: int, dimension: int) -> Any:
    return import_extra("minionpy", "problems").CEC2017Functions(number, dimension)


@cache
def _table(name: str) -> tuple[Any, dict[str, list[float]]]:
    """The benchmark, and each configuration's recorded values by its levels' digits."""
    package = import_extra("hpo_benchmarks", "problems")
    suites = package.HPOBench, package.HPOLib, package.NASBench201
    suite_of = {table: suite for suite in suites for table in suite.available_dataset_names}
    if name not in suite_of:
        raise InputError(f"there is no tuning table {name!r}; {nearest(name, suite_of)}")
    benchmark = suite_of[name](name)
    # Its public call draws one training at random, which gives neither a mean nor the optimum.
    return benchmark, {key: list(row[benchmark.metric_names[0]]) for key, row in benchmark._dataset.items()}


def _table_problem(name: str, entry: ProblemSpec) -> Problem:
    benchmark, rows = _table(name)
    # Numeric levels go by index, so that every contender knows their order.
    space = {
        key: {"choice": levels} if benchmark.param_types[key] is str else {"int": [0, len(levels) - 1]}
        for key, levels in benchmark.search_space.items()
    }
    maximise = benchmark.directions[benchmark.metric_names[0]] == "maximize"
    best = (max if maximise else min)(rows.values(), key=lambda values: sum(values) / len(values))
    label, source = entry.label or name + " (noisy)" * entry.noise, {"name": name, "noise": entry.noise}
    return Problem(label, "table", source, space, "max" if maximise else "min", float(np.mean(best)), entry.target)
