"""The comparison job: algorithms × problems × repeats at equal budgets."""

import os
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import pandas as pd

from seatune.dashboards.board import ComparisonBoard
from seatune.dashboards.progress import Standing, TerminalProgress
from seatune.errors import SearchFailed
from seatune.platform.algorithms import make_search
from seatune.platform.comparison import KEYS, Comparison
from seatune.platform.comparison_plan import Plan, Repeat
from seatune.platform.comparison_spec import ComparisonSpec
from seatune.platform.folder import RunFolder, replacing, write_json
from seatune.platform.history import INTERRUPTED, sign_of
from seatune.platform.journal import Journal
from seatune.platform.launch import Launch
from seatune.platform.objectives import check_objective
from seatune.platform.problems import Problem
from seatune.platform.repeats import outcome_of, run_repeat
from seatune.platform.reporting import reported
from seatune.platform.run import Run
from seatune.platform.search import check_search, make_searches, resume_search, run_search
from seatune.platform.sections import validated
from seatune.platform.spec import SearchSpec, Spec
from seatune.platform.spec_files import read_spec
from seatune.references import describe, pickled


def compare(
    spec: str | os.PathLike | Mapping[str, Any],
    out: str | os.PathLike | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    address: str | None = None,
    mirror: str | os.PathLike | None = None,
    progress: bool = True,
) -> Comparison:
    """Runs the comparison that a spec describes. The arguments are those of `search`."""
    return reported(Comparison(begin_comparison(spec, out, overrides or {}, Launch(address, mirror, progress)).path))


def begin_comparison(
    spec: Any, out: str | os.PathLike | None, overrides: Mapping[str, Any], launch: Launch
) -> RunFolder:
    checked, base = read_spec(spec, overrides, ComparisonSpec)
    folder = RunFolder.new(out, spec, "compare")
    plan = Plan.of(checked, base)
    manifest = {"kind": "compare", "spec": checked.model_dump(mode="json"), **plan.recorded()}
    with ExitStack() as stack:
        _preflight(plan, folder, launch, stack)
        launch.lock(folder, stack)
        folder.create(manifest, checked.compare.trials, None if launch.here else partial(_make_searches, plan, folder))
        if launch.here:
            launch.begin(stack)
            _carry_on(plan, folder, TerminalProgress(launch.progress))
    return folder


def resume_comparison(folder: RunFolder, launch: Launch) -> None:
    plan = Plan.restored(folder.manifest())
    with ExitStack() as stack:
        launch.lock(folder, stack)
        if len(Comparison(folder.path).finished()) < len(plan.problems) * len(plan.contenders) * plan.repeats:
            _preflight(plan, folder, launch, stack)
        launch.begin(stack)
        _carry_on(plan, folder, TerminalProgress(launch.progress))


def _preflight(plan: Plan, folder: RunFolder, launch: Launch, stack: ExitStack) -> None:
    from seatune.clusters.session import placement

    for problem in plan.problems:
        for settings in plan.contenders.values():
            make_search(settings, problem.space)
        if problem.kind == "objective":
            check_objective(problem.source, launch.here)
    pickled(plan)
    launch.join(stack)
    if launch.here:
        placement(plan.resources.demand(0), 1)
    for repeats in _unmade_searches(plan, folder):
        check_search(*_search_spec(repeats[0].problem, repeats[0].settings), launch.here)


def _unmade_searches(plan: Plan, folder: RunFolder) -> list[list[Repeat]]:
    """For each problem that is a spec, the repeats that have no run yet."""
    found: dict[str, list[Repeat]] = {}
    for repeat in plan.all_repeats(folder) if any(problem.kind == "spec" for problem in plan.problems) else ():
        if repeat.problem.kind == "spec" and not RunFolder(repeat.folder).manifest_file.exists():
            found.setdefault(repeat.problem.label, []).append(repeat)
    return list(found.values())


def _make_searches(plan: Plan, folder: RunFolder) -> None:
    """Ahead of time, for a machine that does not have the data files."""
    for repeats in _unmade_searches(plan, folder):
        specs, bases = zip(*(_search_spec(repeat.problem, repeat.settings) for repeat in repeats), strict=True)
        make_searches(specs, bases[0], [RunFolder(repeat.folder) for repeat in repeats])


def _carry_on(plan: Plan, folder: RunFolder, display: TerminalProgress) -> None:
    from seatune.clusters.session import ray_session

    comparison = Comparison(folder.path)
    finished, board = comparison.finished(), ComparisonBoard(folder.tensorboard, comparison.algorithms)
    for event in finished:
        board.add(event["algorithm"], event["problem"], event["curve"])
    done = {tuple(event[key] for key in KEYS) for event in finished}
    waiting = [repeat for repeat in plan.all_repeats(folder) if repeat.key not in done]
    display.note(f"Run: {folder.path}")
    with closing(Journal(folder.journal)) as journal:
        journal.record({"event": "start", "time": time.time()})
        if waiting:
            with _interruptible(folder), display, ray_session(), closing(_outcomes(plan, waiting)) as outcomes:
                began = time.monotonic()
                for count, (repeat, outcome) in enumerate(outcomes, 1):
                    journal.record(_event(repeat, outcome))
                    board.add(repeat.algorithm, repeat.problem.label, outcome["curve"])
                    board.draw()
                    if outcome["error"]:
                        display.failure(" / ".join(map(str, repeat.key)), outcome["error"])
                    left = (time.monotonic() - began) / count * (len(waiting) - count)
                    display.update(Standing(len(done) + count, len(done) + len(waiting), left, "repeats"))
        board.draw(now=True)
        results = _publish(comparison, folder)
        failed = bool(results.best.isna().all())
        journal.record({"event": "end", "status": "failed" if failed else "finished", "time": time.time()})
    if failed:
        raise SearchFailed(f"no repeat gave a result: {results.error[0]}")


@contextmanager
def _interruptible(folder: RunFolder) -> Iterator[None]:
    """Names the run in the interrupt, as a search does. Ray turns SIGTERM into an exit."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise KeyboardInterrupt(folder.path) from None


def _event(repeat: Repeat, outcome: Mapping[str, Any]) -> dict[str, Any]:
    best, optimum, sign = outcome["best"], repeat.problem.optimum, sign_of(repeat.problem.mode)
    regret = None if best is None or optimum is None else sign * (best - optimum)
    names = dict(zip(KEYS, repeat.key, strict=True))
    return {"event": "repeat", **names, "seed": repeat.settings.seed, "regret": regret, **outcome}


def _outcomes(plan: Plan, repeats: list[Repeat]) -> Generator[tuple[Repeat, dict[str, Any]], None, None]:
    """A cheap problem's repeat is one task. A spec's repeat is a search of its own, which has the whole cluster."""
    from seatune.clusters.surroundings import Surroundings
    from seatune.clusters.tasks import run_tasks

    cheap = [repeat for repeat in repeats if repeat.problem.kind != "spec"]
    calls = (pickled(partial(run_repeat, repeat.problem, repeat.settings, plan.in_flight)) for repeat in cheap)
    code = [one.source for one in plan.problems if one.kind == "objective"]
    surroundings = Surroundings.of([*code, *(settings.algorithm for settings in plan.contenders.values())])
    with closing(run_tasks(calls, surroundings, plan.resources.demand(0))) as answers:
        for index, outcome in answers:
            if isinstance(outcome, BaseException):
                problem, algorithm, _ = cheap[index].key
                raise SearchFailed(f"{algorithm} broke down on {problem}: {describe(outcome)}") from outcome
            yield cheap[index], outcome
    for repeat in repeats:
        if repeat.problem.kind == "spec":
            yield repeat, _search_outcome(repeat)


def _search_spec(problem: Problem, settings: SearchSpec) -> tuple[Spec, Path]:
    """The problem's spec under a contender's settings. A time limit or a head start would make budgets unequal."""
    spec = validated(Spec, problem.source["spec"])
    spec.search = settings.model_copy(
        update=spec.search.model_dump(include={"metric", "rollout", "folds", "mode", "workers", "trial_time_limit"})
    )
    return spec, Path(problem.source["folder"])


def _search_outcome(repeat: Repeat) -> dict[str, Any]:
    folder = RunFolder(repeat.folder)
    if folder.manifest_file.exists():
        resume_search(folder, Launch(progress=False))
    else:
        run_search(*_search_spec(repeat.problem, repeat.settings), folder, Launch(progress=False))
    run = Run(folder.path)
    history, summary = run.history(), run.summary()
    if summary["reason"] == INTERRUPTED:
        raise KeyboardInterrupt
    outcome = outcome_of(history, repeat.problem, list(accumulate(one.seconds for one in history.trials.values())))
    test = summary["test"]["model"] if summary["test"] else {}
    return outcome | {"test": {f"test.{target}.rmse": scores["rmse"] for target, scores in test.items()}}


def _publish(comparison: Comparison, folder: RunFolder) -> pd.DataFrame:
    from seatune.dashboards.page import Report, write_figures
    from seatune.dashboards.standings import comparison_tables
    from seatune.dashboards.tables import write_tables
    from seatune.platform.comparison_report import figure_parts
    from seatune.platform.ranking import analyse

    results, curves = comparison.tables()
    for name, frame in ("results", results), ("curves", curves):
        with replacing(folder.path / f"{name}.parquet") as file:
            frame.to_parquet(file, index=False)
    statistics = analyse(results, curves, comparison.problems, comparison.algorithms)
    write_json(folder.statistics, statistics)
    write_tables(comparison_tables(statistics), folder.path / "tables")
    figures = list(figure_parts(comparison, statistics, results, curves))
    write_figures(Report("", "", parts=figures), folder.path / "figures", "svg")
    return results
