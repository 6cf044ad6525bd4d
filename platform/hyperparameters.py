"""Settles what a spec searches and what it fixes, and checks both against the model before anything runs."""

from typing import Any

from seatune.platform.spec import Spec, as_recorded, validated
from seatune.searchers.syntax import parse_space

VALUES_CHECKED = 100


def resolve_space(spec: Spec) -> dict[str, Any]:
    """The spec's space or else the model's own, as the journal will hold it. A key under `model` prevails."""
    if spec.model is None:
        entries = as_recorded(spec.space, "space")
        parse_space(entries)
        return entries

    from seatune.trainables.catalog import find_model  # torch is not needed for an objective

    model, fixed = find_model(spec.model.name), as_recorded(spec.model.model_extra, "model")
    validated(model.Settings, fixed, "model")
    entries = as_recorded(model.space if spec.space is None else spec.space, "space")
    entries |= {name: {"choice": [value]} for name, value in fixed.items() if name in entries}
    for name, values in _extremes(entries).items():
        for value in values:
            validated(model.Settings, fixed | {name: value}, "space")
    return entries


def windows(spec: Spec) -> tuple[int, int]:
    """The window of a trial that does not search it, and the longest of any trial. The space must be resolved."""
    assert spec.data and spec.model and spec.space is not None
    usual = int((spec.model.model_extra or {}).get("window") or spec.data.window)
    searched = [int(window or usual) for window in _extremes(spec.space).get("window", [usual])]
    conditional = isinstance(spec.space.get("window"), dict) and "when" in spec.space["window"]
    longest = max([*searched, usual] if conditional else searched)
    return usual, longest


def _extremes(entries: dict[str, Any]) -> dict[str, list[Any]]:
    """Every choice, and evenly spaced values from end to end of each range."""
    space = parse_space(entries)
    return {
        name: [dimension.value(code) for code in dimension.spread(VALUES_CHECKED)]
        for name, dimension in zip(space.names, space.dimensions, strict=True)
    }
