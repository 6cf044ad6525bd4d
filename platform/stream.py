"""The stream job: forecast every sample, and keep learning in stages."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from seatune.clusters.resources import NETWORKS_PER_GPU
from seatune.clusters.session import placement, ray_session
from seatune.dashboards.progress import TerminalProgress
from seatune.errors import InputError
from seatune.platform.data import task_of
from seatune.platform.dates import seconds
from seatune.platform.folder import RunFolder
from seatune.platform.interrupts import catching_signals
from seatune.platform.launch import Launch
from seatune.platform.reporting import reported
from seatune.platform.sampling import Sampling
from seatune.platform.sections import validated
from seatune.platform.spec import Spec
from seatune.platform.spec_files import read_spec
from seatune.platform.stored_data import CLOCK, open_rows, save_rows
from seatune.platform.stream_actors import learner_actor
from seatune.platform.stream_input import SPOOL, Live, Replayed, read_files, step_of
from seatune.platform.stream_loop import StreamLoop
from seatune.platform.stream_run import Stream, check_replay
from seatune.platform.stream_setup import Setup, check_start, earlier_run, starting_model
from seatune.platform.stream_state import STATE_FILE
from seatune.references import pickled
from seatune.trainables.catalog import passed_or_named
from seatune.trainables.dataset import Task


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
    earlier = earlier_run(checked, base)
    start = starting_model(checked, base, earlier)
    _resolve(checked, base)
    Setup.of(checked, Task(section.targets, (), section.covariates), section.window).forecaster()
    live, notes = settings.source != "replay", list[str]()
    replayed = None if live else read_files(section, base, notes)
    with ExitStack() as stack:
        launch.join(stack)
        if launch.here:
            placement(checked.resources.demand(NETWORKS_PER_GPU), 1)
        source: Live | Replayed
        if replayed:
            (rows, dated), source = replayed, Replayed(replayed[0], settings.speed)
        else:  # its first lines are spooled into the run
            launch.lock(folder, stack)
            folder.claim()
            (folder.path / SPOOL).unlink(missing_ok=True)
            source = Live(checked, folder)
            rows, dated = source.first_rows()
        step = step_of(rows, section)
        task = task_of(section, Sampling(step, False, 0))
        if earlier and start:
            check_start(earlier, start.task, task, step if section.time else None)
        loop = StreamLoop(folder, Setup.of(checked, task, section.window, step), bool(section.time), dated, start)

        def fill() -> None:
            (folder.path / STATE_FILE).write_bytes(loop.state())
            if replayed:
                save_rows(rows, [*task.columns, CLOCK], folder.data)

        if replayed:
            launch.lock(folder, stack)
        facts = {"step": step, "dated": dated, "horizons": task.horizons, "task": asdict(task), "notes": notes}
        folder.create({"kind": "stream", "spec": checked.model_dump(mode="json"), "data": facts}, 0, fill)
        if launch.here:
            launch.begin(stack)
            _carry_on(checked, folder, loop, source, TerminalProgress(launch.progress))
    return folder


def resume_stream(folder: RunFolder, launch: Launch) -> None:
    manifest = folder.manifest()
    spec, facts = validated(Spec, manifest["spec"]), manifest["data"]
    assert spec.data and spec.stream and spec.model
    spec.model.name = passed_or_named(spec.model.name)
    with ExitStack() as stack:
        launch.lock(folder, stack)
        setup = Setup.of(spec, Task(**facts["task"]), spec.data.window, facts["step"])
        loop = StreamLoop(folder, setup, bool(spec.data.time), facts["dated"], None)
        loop.restore()
        live = spec.stream.source != "replay"
        source = Live(spec, folder) if live else Replayed(open_rows(folder.data)[0], spec.stream.speed)
        launch.join(stack)
        launch.begin(stack)
        _carry_on(spec, folder, loop, source, TerminalProgress(launch.progress))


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
    setup = Setup.of(spec, Task(section.targets), section.window)
    spec.stream = type(settings)(**settings.model_dump() | setup.stage.model_dump())
    spec.model = type(spec.model)(name=spec.model.name, **setup.model)


def _carry_on(
    spec: Spec, folder: RunFolder, loop: StreamLoop, source: Live | Replayed, display: TerminalProgress
) -> None:
    assert spec.stream and spec.stream.output
    setup, threads = loop.setup, torch.get_num_threads()
    for line in filter(None, [spec.description, f"Run: {folder.path}"]):
        display.note(line)
    with ExitStack() as stack:
        stack.enter_context(ray_session())
        request = placement(spec.resources.demand(NETWORKS_PER_GPU), 1)[0]
        learner = stack.enter_context(learner_actor(request, spec.code, pickled(setup.learner)))
        feed = stack.enter_context(source.feed(setup.step))
        torch.set_num_threads(1)  # a second thread would wait for the core that the learner has
        stack.callback(torch.set_num_threads, threads)
        loop.records.open(spec.stream.output)
        stack.enter_context(closing(loop.records))
        with display, catching_signals(lambda: setattr(loop, "interrupted", True)):
            loop.run(source, feed, learner, display)
            loop.checkpoint(finished=True)
    if loop.interrupted:
        raise KeyboardInterrupt(folder.path)
