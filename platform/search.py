"""The search job: check everything, make the run, and train."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from seatune.clusters.resources import NETWORKS_PER_GPU, Demand
from seatune.dashboards.progress import TerminalProgress
from seatune.dashboards.summary import data_lines
from seatune.errors import InputError
from seatune.platform.conclusion import conclude, outcome, picture
from seatune.platform.coordinator import Coordinator
from seatune.platform.folder import RunFolder, replacing
from seatune.platform.history import INTERRUPTED, History
from seatune.platform.launch import Launch
from seatune.platform.lineup import is_lineup, specs_of
from seatune.platform.lineup_run import Lineup
from seatune.platform.monitor import Monitor
from seatune.platform.objectives import check_objective
from seatune.platform.preparation import prepare
from seatune.platform.run import Run
from seatune.platform.sections import validated
from seatune.platform.spec import Spec
from seatune.platform.spec_files import read_spec
from seatune.platform.store import FolderStore
from seatune.platform.stored_data import open_dataset, save_dataset
from seatune.references import IN_MEMORY, anchored
from seatune.trainables.dataset import Dataset

WORKER_MODULES = "seatune.platform.worker", "seatune.platform.model_attempt"


def search(
    spec: str | os.PathLike | Mapping[str, Any],
    out: str | os.PathLike | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    address: str | None = None,
    mirror: str | os.PathLike | None = None,
    progress: bool = True,
) -> Run:
    """Runs the search that a spec describes.

    Args:
        spec: A YAML file, or the same as a dict, which may hold DataFrames and a callable objective.
        out: A new or empty folder for the run. By default, a new one under `runs/`.
        overrides: Values for dotted keys, such as `{"search.trials": 20}`.
        address: A Ray cluster to join. By default the Ray already initialised, or else a private one.
        mirror: Where to keep a copy of the run: `s3://bucket/run`, another of pyarrow's file systems, or a folder.
    """
    return outcome(begin_search(spec, out, overrides or {}, Launch(address, mirror, progress)))


def begin_search(spec: Any, out: str | os.PathLike | None, overrides: Mapping[str, Any], launch: Launch) -> RunFolder:
    checked, base = read_spec(spec, overrides, Spec)
    folder = RunFolder.new(out, spec, "search")
    run_search(checked, base, folder, launch)
    return folder


def check_search(spec: Spec, base: Path, here: bool) -> None:
    """Refuses whatever can be known to fail."""
    prepare([spec], base)
    _preflight(spec, here)


def make_searches(specs: Sequence[Spec], base: Path, folders: Sequence[RunFolder]) -> None:
    """Runs that are ready to be resumed, and need their data files no more."""
    data, facts = prepare(specs, base)
    for spec, folder in zip(specs, folders, strict=True):
        with folder.locked():
            _create(folder, spec, base, data, facts)


def run_search(spec: Spec, base: Path, folder: RunFolder, launch: Launch) -> None:
    members = specs_of(spec, base) if is_lineup(spec) else {}
    specs, progress = list(members.values()) or [spec], launch.progress
    data, facts = prepare(specs, base)

    def create_members() -> None:
        shutil.rmtree(folder.member(0).path.parent, ignore_errors=True)  # of a search that died while doing this
        for index, member in enumerate(specs):
            with folder.member(index).locked():
                _create(folder.member(index), member, base, data, facts)

    with ExitStack() as stack:
        launch.join(stack)
        for one in specs:
            _preflight(one, launch.here)
        launch.lock(folder, stack)
        if members:
            _create(folder, spec, base, data, facts, create_members, kind=Lineup.kind, labels=list(members))
        else:
            _create(folder, spec, base, data, facts)
        if not launch.here:
            return
        launch.begin(stack)
        display = _introduce(folder, progress)
        if members:
            _each_member(folder, progress, lambda index, member: _begin(specs[index], data, member, progress))
        else:
            _carry_on(spec, data, folder, _coordinator(spec, folder, stack), display)


def resume_search(
    folder: RunFolder,
    launch: Launch,
    *,
    trials: int | None = None,
    retry_failed: bool = False,
    objective: str | Callable[..., Any] | None = None,
    introduced: bool = False,
) -> None:
    manifest, progress = folder.manifest(), launch.progress
    with ExitStack() as stack:
        launch.lock(folder, stack)
        if manifest["kind"] == Lineup.kind:
            launch.join(stack)
            launch.begin(stack)
            _introduce(folder, progress)
            again = partial(resume_search, trials=trials, retry_failed=retry_failed, introduced=True)
            return _each_member(folder, progress, lambda _, member: again(member, Launch(progress=progress)))
        moved = {} if objective is None else {"objective": anchored(objective, Path.cwd())}
        spec = validated(Spec, manifest["spec"] | moved)
        coordinator = _coordinator(spec, folder, stack)
        _check_whole(folder, coordinator.history, spec)
        data = open_dataset(folder.data) if spec.data else None
        if trials is not None and trials != coordinator.history.budget:
            if trials < max(begun := coordinator.search.suggested, 1):
                raise InputError(f"--trials is the run's whole budget, and {begun} are already begun")
            coordinator.record("budget", trials=trials)
        if retry_failed:
            coordinator.record("retry")
        if not coordinator.done:
            if str(spec.objective).startswith(IN_MEMORY):
                raise InputError("the objective was a Python callable; pass it again with objective= or --objective")
            if spec.model:
                from seatune.trainables.catalog import passed_or_named

                spec.model.name = passed_or_named(spec.model.name)
            launch.join(stack)
            _preflight(spec, here=True)
        launch.begin(stack)
        display = TerminalProgress(progress) if introduced else _introduce(folder, progress)
        return _carry_on(spec, data, folder, coordinator, display)


def _create(
    folder: RunFolder,
    spec: Spec,
    base: Path,
    data: Dataset | None,
    facts: Mapping[str, Any] | None,
    fill: Callable[[], None] | None = None,
    **more: Any,
) -> None:
    manifest = {"kind": "search", "spec": spec.model_dump(mode="json"), "spec_folder": str(base), "data": facts}
    fill = fill or (partial(save_dataset, data, folder.data) if data else None)
    folder.create(manifest | more, spec.search.trials, fill)


def _introduce(folder: RunFolder, progress: bool) -> TerminalProgress:
    manifest, display = folder.manifest(), TerminalProgress(progress)
    facts = data_lines(manifest["data"]) if manifest["data"] else []
    for line in filter(None, [manifest["spec"]["description"], f"Run: {folder.path}", *facts]):
        display.note(line)
    return display


def _begin(spec: Spec, data: Dataset | None, folder: RunFolder, progress: bool) -> None:
    with ExitStack() as stack:
        stack.enter_context(folder.locked())
        _carry_on(spec, data, folder, _coordinator(spec, folder, stack), TerminalProgress(progress))


def _each_member(folder: RunFolder, progress: bool, carry_on: Callable[[int, RunFolder], None]) -> None:
    from seatune.clusters.session import ray_session
    from seatune.dashboards.ranking import ranking_rows
    from seatune.dashboards.tables import write_tables

    lineup = Lineup(folder.path)
    with ray_session(preload=WORKER_MODULES):
        for index, (label, run) in enumerate(lineup.runs.items()):
            TerminalProgress(progress).note(f"{label}:")
            carry_on(index, folder.member(index))
            if (run.history().end or {}).get("reason") == INTERRUPTED:
                raise KeyboardInterrupt(folder.path)
    with replacing(folder.trials) as file:
        lineup.trials.to_parquet(file, index=False)
    write_tables({"models": ranking_rows(lineup.summary())}, folder.path / "tables")


def _demand(spec: Spec) -> Demand:
    if spec.model is None:
        return spec.resources.demand(sharing=1)

    from seatune.trainables.catalog import find_model

    return spec.resources.demand(NETWORKS_PER_GPU * find_model(spec.model.name).uses_gpu)


def _preflight(spec: Spec, here: bool) -> None:
    """Refuses what could never run; unless it is to run `here`, without regard to resources."""
    if spec.objective is not None:
        check_objective(spec.objective, here)
    if here:
        from seatune.clusters.session import placement

        spec.packed()
        placement(_demand(spec), spec.search.workers or spec.search.trials)


def _coordinator(spec: Spec, folder: RunFolder, stack: ExitStack) -> Coordinator:
    coordinator = Coordinator(spec.search, spec.space or {}, stack.enter_context(closing(FolderStore(folder))))
    coordinator.replay(folder.journal)
    return coordinator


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
    spec: Spec, data: Dataset | None, folder: RunFolder, coordinator: Coordinator, display: TerminalProgress
) -> None:
    stopped = None
    coordinator.start()
    coordinator.commit()
    paint = partial(picture, data, folder) if data and not spec.stream else None
    with closing(Monitor(coordinator, folder, display, paint)) as monitor:
        if not coordinator.done:
            from seatune.clusters.session import ray_session

            with display, ray_session(preload=WORKER_MODULES[: 2 if spec.model else 1]):
                from seatune.platform.dispatch import dispatch

                unfinished = coordinator.total - len(coordinator.history.trials)
                most = max(min(spec.search.workers or unfinished, unfinished), 1)
                stopped = dispatch(spec, data, coordinator, monitor, _demand(spec), most)
                if stopped != INTERRUPTED:
                    monitor.picture()
        conclude(spec, data, folder, coordinator, stopped)
