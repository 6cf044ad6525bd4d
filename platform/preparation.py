"""Gets searches ready: resolves their specs, reads their data, and refuses whatever can be known to fail."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from seatune.errors import InputError
from seatune.platform.algorithms import make_search, settle
from seatune.platform.data import read_dataset, with_windows
from seatune.platform.hyperparameters import first_configuration, largest_configuration, resolve_space, windows
from seatune.platform.limits import check_memory
from seatune.platform.sampling import Sampling
from seatune.platform.spec import Spec
from seatune.references import anchored
from seatune.trainables.dataset import Dataset

MODEST = 512
"""A model none of whose sizes is larger fits anywhere, and working out its needs would take torch a second."""


def prepare(specs: Sequence[Spec], base: Path) -> tuple[Dataset | None, dict[str, Any] | None]:
    """Resolves in place specs that differ in their model and searcher alone. Returns the data, and facts about it."""
    for spec in specs:
        spec.objective = anchored(spec.objective, base)
        if spec.model:
            spec.model.name = anchored(spec.model.name, base)
        resolve_space(spec)  # a slip in it is found before large data are read
    section, settings = specs[0].data, specs[0].search
    if section is None:
        _resolve(specs, base, None)
        return None, None

    from seatune.trainables.defaults import usual_rollout, usual_stride

    data, facts = read_dataset(section, base)
    if data.task.uneven and (settings.metric == "free_run" or settings.rollout):
        raise InputError("a free run needs evenly spaced rows; choose another search.metric, or resample the data")
    sampling, rollout = Sampling(facts["step"], data.task.uneven, facts["max_gap"]), None
    if settings.rollout:
        rollout = sampling.rows(settings.rollout, "search.rollout", section.timed, exact=False)
    elif settings.metric == "free_run":
        rollout = usual_rollout(data)
    _resolve(specs, base, rollout)
    spans = [windows(spec, usual_stride(settings.metric, rollout or 1))[1] for spec in specs]
    data, facts = with_windows(data, facts, section, section.window, max(spans))
    for number, fold in enumerate(data.folds(settings.folds) if settings.folds else [], 1):
        if min(len(fold.origins(fold.of(split), fold.longest_span)) for split in ("train", "validation")) < 2:
            raise InputError(f"search.folds: fold {number} of {settings.folds} has too few rows; use fewer folds")
    for spec in specs:
        (_try_stream if spec.stream else _try_model)(spec, data)
    return data, facts


def _resolve(specs: Sequence[Spec], base: Path, rollout: int | None) -> None:
    for spec in specs:
        spec.space = resolve_space(spec, rollout)
        spec.search = settle(spec.search.model_copy(update={"rollout": rollout}), spec.space, base)
        make_search(spec.search, spec.space)


def _try_stream(spec: Spec, data: Dataset) -> None:
    from seatune.platform.stream_search import report_rows
    from seatune.platform.stream_setup import Setup

    assert spec.stream
    if data.task.uneven or spec.stream.start_from:
        raise InputError("a search of a stream needs evenly spaced rows, and trains from the start: no start_from")
    needed = 2 * report_rows(spec) + data.longest_span
    if (rows := sum(series.stop - series.start for series in data.series if series.split != "test")) < needed:
        raise InputError(f"too few rows: two stages need {needed:,}, and there are {rows:,}; lower stream.segment")
    Setup.of(spec, data.task, data.window, params=first_configuration(spec)).forecaster()


def _try_model(spec: Spec, data: Dataset) -> None:
    from seatune.trainables.catalog import MODELS
    from seatune.trainables.training import Trainer

    assert spec.model
    trainer = partial(Trainer, data, spec.model.name, metric=spec.search.metric, rollout=spec.search.rollout)
    largest = largest_configuration(spec)
    sizes = [size for value in largest.values() for size in (value if isinstance(value, list) else [value])]
    if spec.model.name not in MODELS:
        trainer().check(first_configuration(spec))
    elif max(size for size in [data.longest_span, *sizes] if isinstance(size, int)) > MODEST:
        check_memory(trainer().bytes_needed(largest), "the largest trial", "lower its sizes or window")
