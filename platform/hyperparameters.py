"""Settles what a spec searches and what it fixes, and checks both against the model before anything runs."""

from typing import Any

from seatune.errors import InputError
from seatune.platform.sections import as_recorded, validated
from seatune.platform.spec import Spec
from seatune.searchers.syntax import parse_space
from seatune.trainables.dataset import span

VALUES_CHECKED = 100


def resolve_space(spec: Spec, rollout: int | None = None) -> dict[str, Any]:
    """The spec's space or else the model's own, as the journal will hold it. A key under `model` prevails.

    The strides that suit a free run go by its `rollout`, which is known once the data are read.
    """
    if spec.model is None:
        entries = as_recorded(spec.space, "space")
        parse_space(entries)
        return entries

    from seatune.trainables.catalog import find_model  # torch is not needed for an objective
    from seatune.trainables.defaults import usual_space

    assert spec.data
    model, fixed = find_model(spec.model.name), as_recorded(spec.model.model_extra, "model")
    usual = usual_space(model, spec.search.metric, rollout)
    if "window" in spec.data.model_fields_set:
        usual.pop("window", None)
    entries = as_recorded(usual if spec.space is None else spec.space, "space")
    entries |= {name: {"choice": [value]} for name, value in fixed.items() if name in entries}
    extremes = _extremes(entries)
    if spec.stream:
        _check_stream(spec, extremes)
        return entries
    # A user's module may have arguments without a default, which only the space supplies.
    needed = [name for name, field in model.Settings.model_fields.items() if field.is_required()]
    required = {name: values[0] for name, values in extremes.items() if name in needed}
    validated(model.Settings, required | fixed, "model")
    for name, values in extremes.items():
        for value in values:
            validated(model.Settings, required | fixed | {name: value}, "space")
    return entries


def windows(spec: Spec, usual_stride: int = 1) -> tuple[int, int]:
    """The window of a trial that does not search it, and the most rows that any spans. The space must be resolved."""
    assert spec.data and spec.model and spec.space is not None
    fixed, extremes = spec.model.model_extra or {}, _extremes(spec.space)

    def taken(name: str, usual: int) -> list[int]:
        entry = spec.space.get(name) if spec.space else None
        conditional = isinstance(entry, dict) and "when" in entry
        return [int(value or usual) for value in extremes.get(name, [usual])] + [usual] * conditional

    window = int(fixed.get("window") or spec.data.window)
    if spec.data.position and min(taken("window", window)) < 2:
        raise InputError("a track needs a window of 2 or more, to have a velocity")
    return window, span(max(taken("window", window)), max(taken("stride", int(fixed.get("stride") or usual_stride))))


def _check_stream(spec: Spec, extremes: dict[str, list[Any]]) -> None:
    from seatune.platform.stream_setup import split_params
    from seatune.trainables.catalog import find_model
    from seatune.trainables.defaults import usual_online_settings

    assert spec.model
    model, first = find_model(spec.model.name), {name: values[0] for name, values in extremes.items()}
    for change in [{}, *({name: value} for name, values in extremes.items() for value in values)]:
        validated(model.Settings, usual_online_settings(1, split_params(spec, first | change)[1]), "space")


def first_configuration(spec: Spec) -> dict[str, Any]:
    """One that the space allows."""
    assert spec.model and spec.space is not None
    return {name: values[0] for name, values in _extremes(spec.space).items()} | (spec.model.model_extra or {})


def largest_configuration(spec: Spec) -> dict[str, Any]:
    assert spec.space is not None
    ranges = {name: values for name, values in _extremes(spec.space).items() if all(type(v) is int for v in values)}
    return first_configuration(spec) | {name: max(values) for name, values in ranges.items()}


def _extremes(entries: dict[str, Any]) -> dict[str, list[Any]]:
    """Every choice, and evenly spaced values from end to end of each range."""
    space = parse_space(entries)
    return {
        name: [dimension.value(code) for code in dimension.spread(VALUES_CHECKED)]
        for name, dimension in zip(space.names, space.dimensions, strict=True)
    }
