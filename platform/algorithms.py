"""From a spec's `search` section to an optimizer at work."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from seatune.errors import InputError, nearest
from seatune.platform.run import Run, open_search
from seatune.platform.sections import as_recorded
from seatune.platform.spec import SearchSpec
from seatune.references import anchored, borrowed
from seatune.searchers.catalog import ALGORITHMS, RIVALS
from seatune.searchers.optimizer import Optimizer
from seatune.searchers.search import Search
from seatune.searchers.syntax import parse_space

CARRIED_OVER = 5
"""How many of an earlier run's best configurations a warm start tries."""


def find_algorithm(name: Any) -> type[Optimizer]:
    if built_in := (ALGORITHMS | RIVALS).get(name):
        return built_in
    with borrowed(name, "algorithm") as found:
        if not (isinstance(found, type) and issubclass(found, Optimizer)) or inspect.isabstract(found):
            raise InputError(f"algorithm: {name} must be a subclass of seatune.searchers.Optimizer with a `move`")
        return found


def make_search(settings: SearchSpec, space: Mapping[str, Any]) -> Search:
    algorithm = find_algorithm(settings.algorithm)
    return Search(
        parse_space(space),
        algorithm,
        budget=settings.trials,
        first=settings.first,
        population=settings.population,
        schedule=settings.schedule,
        seed=settings.seed,
        **_options(algorithm, settings.options),
    )


def _options(algorithm: type[Optimizer], given: Mapping[str, Any]) -> dict[str, Any]:
    """Checked against the keywords that the optimizer's constructors add."""
    if not given:
        return {}
    subclasses = [kind for kind in algorithm.mro() if kind not in Optimizer.mro()]
    known = {
        name: parameter.annotation
        for kind in subclasses
        for name, parameter in inspect.signature(kind).parameters.items()
        if parameter.default is not parameter.empty and name not in inspect.signature(Optimizer).parameters
    }
    options = {}
    for key, value in given.items():
        if key not in known:
            raise InputError(f"{algorithm.__name__} has no option {key!r}; {nearest(key, [*known, 'population'])}")
        untyped = known[key] is inspect.Parameter.empty or isinstance(known[key], str)
        try:
            options[key] = TypeAdapter(Any if untyped else known[key]).validate_python(value)
        except ValidationError as error:
            raise InputError(
                f"{algorithm.__name__}'s option {key}: {error.errors()[0]['msg']}; got {value!r}"
            ) from None
    return options


def settle(settings: SearchSpec, space: Mapping[str, Any], folder: Path) -> SearchSpec:
    """The settings as a run records them: they no longer depend on the spec's folder or on an earlier run."""
    first = as_recorded(settings.first, "search.first")
    if settings.start_from:
        count = min(CARRIED_OVER, (settings.trials + 1) // 2)
        first += _best_that_fit(open_search(folder / Path(settings.start_from).expanduser()), space, count)
    changes = {"first": first, "options": as_recorded(settings.options, "search.options"), "start_from": None}
    return settings.model_copy(update=changes | {"algorithm": anchored(settings.algorithm, folder)})


def _best_that_fit(run: Run, entries: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    """They are trained again, as the data or the objective may have changed. Values that do not fit are left out."""
    space, fitting = parse_space(entries), []
    for trial in run.leaders(count):
        params = {}
        for name, value in trial.params.items():
            with suppress(InputError):
                space.codes_at(np.zeros(len(space)), {name: value})
                params[name] = value
        fitting += [params] if params else []
    if not fitting:
        raise InputError(f"search.start_from: {run.path} has no complete trial with a value that fits this space")
    return fitting
