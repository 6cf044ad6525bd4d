"""The stream job: forecast every sample, and keep learning in stages."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import torch

from seatune.clusters.resources import NETWORKS_PER_GPU
from seatune.clusters.session import placement, ray_session
from seatune.dashboards.progress import TerminalProgress
from seatune.errors import InputError
from seatune.platform.data import task_of
from seatune.platform.data_spec import DataSpec
from seatune.platform.dates import seconds
from seatune.platform.feeds import Replay, Tail, read_for_replay, spool_standard_input
from seatune.platform.folder import RunFolder, replacing
from seatune.platform.interrupts import catching_signals
from seatune.platform.launch import Launch
from seatune.platform.reporting import reported
from seatune.platform.sampling import Sampling
from seatune.platform.sections import validated
from seatune.platform.sources import find_sources
from seatune.platform.spec import Spec
from seatune.platform.spec_files import read_spec
from seatune.platform.stored_data import CLOCK
from seatune.platform.stream_actors import learner_actor, source_actor
from seatune.platform.stream_loop import StreamLoop
from seatune.platform.stream_run import Stream, check_replay
from seatune.platform.stream_setup import Setup, check_start, starting_model
from seatune.platform.stream_state import STATE_FILE
from seatune.references import pickled
from seatune.trainables.catalog import passed_or_named
from seatune.trainables.dataset import Task

SPOOL = "input.csv"
STEP_SAMPLES = 11
"""Unless `data.step` gives it, the time step is the median of the first ones."""
HasEnded = Callable[[float], bool]


def stream(
    spec: str | os.PathLike | Mapping[str, Any],
    out: str | os.PathLike | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    address: str | None = None,
    mirror: str | os.PathLike | None = None,
    progress: bool = True,
) -> Stream:
    """Runs the stream that a spec describes, until its input ends. The arguments are those of `search`."""
    return reported(Stream(begin_stream(spec, out, overrides or {}, Launch(address, mirror, progress)).path))


def begin_stream(spec: Any, out: str | os.PathLike | None, overrides: Mapping[str, Any], launch: Launch) -> RunFolder:
    checked, base = read_spec(spec, overrides, Spec, section="stream")
    folder, section, settings = RunFolder.new(out, spec, "stream"), checked.data, checked.stream
    assert section and settings
    if not launch.here:
        check_replay(settings.model_dump())
    start = starting_model(checked, base)
    _resolve(checked, base)
    Setup.of(checked, Task(section.targets, (), section.covariates), 1.0, section.window).forecaster()
    live, notes = settings.source != "replay", list[str]()
    rows, dated = (None, False) if live else _read_files(section, base, notes)
    with ExitStack() as stack:
        launch.join(stack)
        if launch.here:
            placement(checked.resources.demand(NETWORKS_PER_GPU), 1)
        has_ended = None
        if live:
            launch.lock(folder, stack)
            folder.claim()
            (folder.path / SPOOL).unlink(missing_ok=True)
            has_ended = _listen(checked, folder)
            rows, dated = _first_rows(Tail(_followed(checked, folder), section, started=False), section, has_ended)
        assert rows is not None
        step = _step(rows, section)
        task = task_of(section, Sampling(step, False, 0))
        check_start(start, task, step, checked, base)
        loop = StreamLoop(folder, Setup.of(checked, task, step, section.window), bool(section.time), dated, start)

        def fill() -> None:
            (folder.path / STATE_FILE).write_bytes(loop.state())
            if not live:
                with replacing(folder.data) as file:
                    pyarrow.parquet.write_table(pa.table(list(rows.T), [*task.columns, CLOCK]), file)

        if not live:
            launch.lock(folder, stack)
        facts = {"step": step, "dated": dated, "horizons": task.horizons, "task": asdict(task), "notes": notes}
        folder.create({"kind": "stream", "spec": checked.model_dump(mode="json"), "data": facts}, 0, fill)
        if launch.here:
            launch.begin(stack)
            _carry_on(checked, folder, loop, None if live else rows, has_ended, TerminalProgress(launch.progress))
    return folder


def resume_stream(folder: RunFolder, launch: Launch) -> None:
    manifest = folder.manifest()
    spec, facts = validated(Spec, manifest["spec"]), manifest["data"]
    assert spec.data and spec.stream and spec.model
    spec.model.name = passed_or_named(spec.model.name)
    with ExitStack() as stack:
        launch.lock(folder, stack)
        setup = Setup.of(spec, Task(**facts["task"]), facts["step"], spec.data.window)
        loop = StreamLoop(folder, setup, bool(spec.data.time), facts["dated"], None)
        loop.restore()
        rows, has_ended = None, None
        if spec.stream.source == "replay":
            try:
                rows = np.column_stack(pyarrow.parquet.read_table(folder.data).columns)
            except (OSError, pa.ArrowException):
                raise InputError(f"{folder.data} is missing or damaged; restore it from a copy") from None
        else:
            has_ended = _listen(spec, folder)
        launch.join(stack)
        launch.begin(stack)
        _carry_on(spec, folder, loop, rows, has_ended, TerminalProgress(launch.progress))


def _resolve(spec: Spec, base: Path) -> None:
    """In place, so that the run no longer depends on the spec's folder or on seatune's defaults."""
    section, settings = spec.data, spec.stream
    assert section and settings and spec.model
    if section.series:
        raise InputError("a stream is one recording; leave out data.series, or give each recording its own file")
    if settings.source != "replay" and settings.speed:
        raise InputError("stream.speed paces a replay; a live source has its own pace")
    if settings.source != "replay" and (section.where or section.rows):
        raise InputError("data.where and data.rows choose among the rows of files; filter a live stream in its pipe")
    if settings.speed and not section.timed:
        raise InputError("stream.speed needs to know the time between rows; set data.time or data.step")
    if settings.idle:
        seconds(settings.idle, "stream.idle")
    if settings.source not in ("replay", "stdin"):
        settings.source = str(base / Path(settings.source).expanduser())
        if not Path(settings.source).is_file():
            raise InputError(f"stream.source is replay, stdin or a file to follow; there is no file {settings.source}")
    if settings.output not in (None, "-"):
        settings.output = str(path := base / Path(settings.output or "").expanduser())
        if path.exists() or not path.parent.is_dir():
            raise InputError(f"stream.output must be a new file in an existing folder; got {path}")
    settings.output = settings.output or ("forecasts.csv" if settings.source == "replay" else "-")
    setup = Setup.of(spec, Task(section.targets), 1.0, section.window)
    spec.stream = type(settings)(**settings.model_dump() | setup.stage.model_dump())
    spec.model = type(spec.model)(name=spec.model.name, **setup.model)


def _read_files(section: DataSpec, base: Path, notes: list[str]) -> tuple[np.ndarray, bool]:
    if not (sources := [*section.files, *section.train, *section.validation, *section.test]):
        raise InputError("give data.files to replay, or set stream.source to stdin or to a file to follow")
    return read_for_replay(find_sources(sources, base, "files"), section, notes)


def _followed(spec: Spec, folder: RunFolder) -> Path:
    assert spec.stream
    return folder.path / SPOOL if spec.stream.source == "stdin" else Path(spec.stream.source)


def _listen(spec: Spec, folder: RunFolder) -> HasEnded:
    assert spec.stream
    patience = seconds(spec.stream.idle, "stream.idle") if spec.stream.idle else float("inf")
    spool = spool_standard_input(folder.path / SPOOL) if spec.stream.source == "stdin" else None
    return lambda idle: idle > patience or bool(spool and not spool.is_alive())


def _first_rows(tail: Tail, section: DataSpec, has_ended: HasEnded) -> tuple[np.ndarray, bool]:
    """Waits for enough to know the time step and whether the times are dates."""
    wanted, position, since = STEP_SAMPLES if section.time and not section.step else 1, 0, time.monotonic()
    rows, seen = np.empty((0, len(section.used) + 1)), 0
    while len(rows) < wanted:
        closed, portion = has_ended(time.monotonic() - since), tail.read(position, 100)
        rows, seen = (
            np.concatenate([rows, portion.rows[np.isfinite(portion.rows).all(axis=1)]]),
            seen + len(portion.rows),
        )
        if seen >= 200 and not len(rows):
            raise InputError(
                "none of the stream's first 200 lines can be read; check data.columns and data.time_format"
            )
        if portion.position == position and closed:
            raise InputError(f"the stream ended after {len(rows)} readable samples")
        position, since = portion.position, since if portion.position == position else time.monotonic()
    return rows, tail.dated


def _step(rows: np.ndarray, section: DataSpec) -> float:
    if section.step or not section.time:
        return seconds(section.step or 1, "data.step")
    steps = np.diff(rows[np.isfinite(rows[:, -1]), -1][:STEP_SAMPLES])
    if not len(steps) or np.median(steps) <= 0:
        raise InputError(
            f"the stream's first times, in {section.time!r}, do not rise; set data.step, or leave out data.time"
        )
    return float(f"{np.median(steps):.4g}")


def _carry_on(
    spec: Spec,
    folder: RunFolder,
    loop: StreamLoop,
    rows: np.ndarray | None,
    has_ended: HasEnded | None,
    display: TerminalProgress,
) -> None:
    assert spec.stream and spec.data and spec.stream.output
    setup, speed, threads = loop.setup, spec.stream.speed, torch.get_num_threads()
    for line in filter(None, [spec.description, f"Run: {folder.path}"]):
        display.note(line)
    with ExitStack() as stack:
        stack.enter_context(ray_session())
        request = placement(spec.resources.demand(NETWORKS_PER_GPU), 1)[0]
        learner = stack.enter_context(learner_actor(request, spec.code, pickled(setup.learner)))
        if rows is None:
            section = spec.data.model_copy(update=dict.fromkeys(("files", "train", "validation", "test"), ()))
            feed = stack.enter_context(source_actor(Tail, _followed(spec, folder), section))
        else:
            feed = stack.enter_context(source_actor(Replay, rows, setup.step / speed if speed else 0))
        torch.set_num_threads(1)  # a second thread would wait for the core that the learner has
        stack.callback(torch.set_num_threads, threads)
        loop.records.open(spec.stream.output)
        stack.enter_context(closing(loop.records))
        with display, catching_signals(lambda: setattr(loop, "interrupted", True)):
            loop.run(feed, learner, has_ended, rows is None or bool(speed), display, 0 if rows is None else len(rows))
            loop.checkpoint(finished=True)
    if loop.interrupted:
        raise KeyboardInterrupt(folder.path)
