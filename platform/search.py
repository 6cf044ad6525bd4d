"""The search job: check everything, make the run, train, and score the winner."""

import os
import platform
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from seatune.clusters.resources import Request, choose_request, count_slots
from seatune.dashboards.progress import SearchProgress
from seatune.dashboards.summary import data_lines
from seatune.errors import InputError, SearchFailed
from seatune.platform.coordinator import Coordinator
from seatune.platform.data import read_dataset
from seatune.platform.folder import RunFolder, replacing, write_json
from seatune.platform.history import History
from seatune.platform.hyperparameters import resolve_space, windows
from seatune.platform.journal import encode
from seatune.platform.monitor import Monitor
from seatune.platform.objectives import check_objective
from seatune.platform.run import Run
from seatune.platform.spec import Spec, read_spec, validated
from seatune.platform.stored_data import open_dataset, save_dataset
from seatune.trainables.dataset import Dataset

LIBRARIES = ("seatune", "ray", "torch", "numpy", "pandas", "pyarrow", "scipy")
MODEL_GPU_SHARE = 0.25
"""These networks are too small to keep a GPU busy alone."""


def search(
    spec: str | os.PathLike | Mapping[str, Any],
    out: str | os.PathLike | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    address: str | None = None,
    progress: bool = True,
) -> Run:
    """Runs the search that a spec describes.

    Args:
        spec: A YAML file, or the same as a dict, which may hold DataFrames and a callable objective.
        out: A new or empty folder for the run. By default, a new one under `runs/`.
        overrides: Values for dotted keys, such as `{"search.trials": 20}`.
        address: A Ray cluster to join. By default the Ray already initialised, or else a private one.
    """
    checked, base = read_spec(spec, overrides or {})
    folder = RunFolder(
        out if out is not None else _new_folder("search" if isinstance(spec, Mapping) else Path(spec).stem)
    )
    folder.check_unused()
    checked.space = resolve_space(checked)
    data = facts = None
    if checked.data:
        data, facts = read_dataset(checked.data, base, *windows(checked))
    elif isinstance(checked.objective, str) and checked.objective.rsplit(":", 1)[0].endswith(".py"):
        checked.objective = str(base / Path(checked.objective).expanduser())
    manifest = {
        "kind": "search",
        "spec": checked.model_dump(mode="json"),
        "spec_folder": str(base),
        "data": facts,
        "versions": {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}},
    }
    with ExitStack() as stack:
        _preflight(checked, address, stack)
        stack.enter_context(folder.locked())
        with folder.creating(manifest):
            if data:
                save_dataset(data, folder.data)
            with replacing(folder.journal) as file:
                file.write(encode({"event": "budget", "trials": checked.search.trials}))
        display = SearchProgress(progress)
        for line in filter(None, [checked.description, f"Run: {folder.path}", *(data_lines(facts) if facts else [])]):
            display.note(line)
        _carry_on(checked, data, folder, stack.enter_context(closing(Coordinator(checked, folder))), display)
    return _outcome(folder)


def resume(
    run: str | os.PathLike,
    *,
    trials: int | None = None,
    retry_failed: bool = False,
    objective: str | Callable[..., Any] | None = None,
    address: str | None = None,
    progress: bool = True,
) -> Run:
    """Continues a search after any stop.

    Args:
        trials: A new budget for the whole run, earlier trials included.
        retry_failed: Runs failed trials again, once their cause is mended.
        objective: Needed if the objective was a callable, or if its file has moved.
    """
    folder = RunFolder(run)
    recorded = folder.manifest()["spec"]
    spec = validated(Spec, recorded if objective is None else recorded | {"objective": objective})
    with ExitStack() as stack:
        stack.enter_context(folder.locked())
        coordinator = stack.enter_context(closing(Coordinator(spec, folder)))
        _check_whole(folder, coordinator.history, spec)
        data = open_dataset(folder.data) if spec.data else None
        if trials is not None and trials != coordinator.history.budget:
            if trials < max(coordinator.search.suggested, 1):
                raise InputError(
                    f"--trials is the run's whole budget, and {coordinator.search.suggested} are already begun"
                )
            coordinator.record("budget", trials=trials)
        if retry_failed:
            coordinator.retry_failed()
        if not coordinator.done:
            if isinstance(spec.objective, str) and spec.objective.startswith("<callable>"):
                raise InputError(
                    "this run's objective was a Python callable; pass it again with objective= or --objective"
                )
            _preflight(spec, address, stack)
        _carry_on(spec, data, folder, coordinator, SearchProgress(progress))
    return _outcome(folder)


def _new_folder(name: str) -> Path:
    return next(path for number in count(1) if not (path := Path("runs", f"{name}-{number}")).exists())


def _preflight(spec: Spec, address: str | None, stack: ExitStack) -> None:
    """Refuses what could never run. A private Ray need not start for that, but a cluster must be joined."""
    if spec.objective is not None:
        check_objective(spec.objective)

    from seatune.clusters.session import ray_session
    from seatune.platform.dispatch import pack_spec

    pack_spec(spec)
    if address:
        stack.enter_context(ray_session(address))
    _placement(spec)


def _placement(spec: Spec) -> tuple[Request, int]:
    """What each worker asks for, and how many there will be."""
    from seatune.clusters.session import nodes

    usual_gpus = 1.0
    if spec.model:
        from seatune.trainables.catalog import find_model

        usual_gpus = MODEL_GPU_SHARE * find_model(spec.model.name).uses_gpu
    cluster = nodes()
    request = choose_request(cluster, spec.resources.cpus, spec.resources.gpus, usual_gpus)
    slots = count_slots(cluster, request)
    return request, min(slots, spec.search.workers or slots)


def _check_whole(folder: RunFolder, history: History, spec: Spec) -> None:
    """Refuses to resume from a folder that has lost what its other files show it once had."""
    try:
        recorded = pyarrow.parquet.read_metadata(folder.trials).num_rows
    except (OSError, pa.ArrowException):
        recorded = 0  # it is written anew from the journal
    if recorded > history.results:
        raise InputError(f"{folder.journal} has lost trials that {folder.trials.name} lists; restore it from a copy")
    if spec.model and history.best:
        try:
            Run(folder.path).model  # noqa: B018
        except InputError as error:
            raise InputError(f"{error}; restore it and {folder.journal.name} from a copy") from None


def _carry_on(
    spec: Spec, data: Dataset | None, folder: RunFolder, coordinator: Coordinator, display: SearchProgress
) -> None:
    history, stopped = coordinator.history, None
    coordinator.record("start", time=time.time())
    coordinator.commit()
    with display, closing(Monitor(coordinator, folder, display)) as monitor:
        if not coordinator.done:
            from seatune.clusters.session import ray_session
            from seatune.platform.dispatch import dispatch

            with ray_session():
                stopped = dispatch(spec, data, coordinator, monitor, *_placement(spec))
    coordinator.commit()
    folder.discard_all_but(history.best.trial if history.best else None)
    with replacing(folder.trials) as file:
        history.frame(spec.space or ()).to_parquet(file, index=False)
    if data and history.best and stopped != "interrupted":
        from seatune.trainables.metrics import score

        model = Run(folder.path).model
        scores = {split: score(model, data, split) for split in ("validation", "test") if data.of(split)}
        write_json(folder.scores, {"trial": history.best.trial, **scores})
    status = "stopped" if stopped else "finished" if history.best else "failed"
    reason = stopped or ("every configuration was tried" if len(history.trials) < history.budget else None)
    coordinator.record("end", status=status, reason=reason, time=time.time())
    coordinator.commit()


def _outcome(folder: RunFolder) -> Run:
    run = Run(folder.path)
    summary = run.summary()
    if summary["reason"] == "interrupted":
        raise KeyboardInterrupt(folder.path)
    if summary["best"] is None and summary["failures"]:
        reason, times = next(iter(summary["failures"].items()))
        total = sum(summary["trials"].values())
        which = f"all {total} trials" if summary["trials"]["failed"] == total else "all unpruned trials"
        log = f"; see {folder.output}" if folder.output.exists() else ""
        raise SearchFailed(
            f"{which} failed, {times} of them with: {reason}{log}; once it is mended, resume with --retry-failed"
        )
    return run
