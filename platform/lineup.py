"""A search of several models: one search of its own for each, at the same budget and on the same targets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seatune.errors import InputError, nearest
from seatune.platform.sections import validated
from seatune.platform.spec import ModelSpec, SearchSpec, Spec
from seatune.references import anchored, described

RESERVED = ("model", "persistence", "linear", "dead_reckoning")


def is_lineup(spec: Spec) -> bool:
    return bool(spec.model and isinstance(spec.model.name, list))


def specs_of(spec: Spec, base: Path) -> dict[str, Spec]:
    """By label. A shared hyperparameter, fixed or searched, goes to the models that have it."""
    from seatune.trainables.catalog import find_model, setting_names

    assert spec.model
    shared, specs, known = spec.model.model_extra or {}, {}, set()
    for entry in spec.model.name:
        own = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
        label = str(own.pop("label", None) or described(own["name"]).rsplit(":", 1)[-1])
        if label in specs or label in RESERVED:
            raise InputError(f"model.name: the label {label!r} is taken; give that entry a `label` of its own")
        names = setting_names(find_model(anchored(own["name"], base)))
        known |= names
        space = own.pop("space", _only(names, spec.space) or None)
        searcher = {key: own.pop(key) for key in ("algorithm", "options") if key in own}
        search = validated(SearchSpec, dict(spec.search) | searcher, "model.name")
        model = validated(ModelSpec, _only(names, shared) | own, "model")
        specs[label] = spec.model_copy(update={"model": model, "space": space, "search": search})
    for section, given in ("model", shared), ("space", spec.space or {}):
        if unknown := given.keys() - known:
            raise InputError(f"{section}: none of the models has {min(unknown)!r}; {nearest(min(unknown), known)}")
    return specs


def _only(names: set[str], entries: Mapping[str, Any] | None) -> dict[str, Any]:
    return {name: value for name, value in (entries or {}).items() if name in names}
