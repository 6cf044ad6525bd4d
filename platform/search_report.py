"""The report of a search, and the overview of several."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from seatune.dashboards import search_charts
from seatune.dashboards.answers import search_answer, search_warnings
from seatune.dashboards.charts import thinned
from seatune.dashboards.page import Part, Report
from seatune.dashboards.ranking import ranking_rows
from seatune.dashboards.search_charts import Axis
from seatune.dashboards.summary import data_lines, tally_line
from seatune.errors import InputError
from seatune.platform.history import History
from seatune.platform.importance import importances
from seatune.platform.lineup_run import Lineup
from seatune.platform.model_report import Wording, forecast_parts, horizon_parts, score_parts
from seatune.platform.reproduction import reproduction
from seatune.platform.run import Run

MOST_ROWS, MOST_DOTS, MOST_LINES = 5000, 1500, 300
"""Trials in the table, in a scatter plot and in a plot of lines: the best tenth of these, and evenly spaced others."""
FEWEST_TO_EXPLAIN = 8


def search_report(run: Run, brief: bool = False) -> Report:
    """If `brief`, only its first tables."""
    own = run.winner if isinstance(run, Lineup) else run
    summary, history = run.summary(), own.history()
    wording = Wording(own.spec["data"], summary["data"]) if summary["data"] else None
    split = "test" if summary["test"] else "validation"
    notes = [*search_warnings(summary), summary["description"], tally_line(summary)]
    notes += [f"{count:,} × {reason}" for reason, count in list(summary["failures"].items())[:5]]
    notes += data_lines(summary["data"]) if wording else []
    answer = search_answer(summary, wording.units if wording else {})
    report = Report(f"{run.path.name}: search {summary['status']}", answer, list(filter(None, notes)))
    if "models" in summary:
        caption = f"By loss, with their {split} errors. What follows is of the first."
        report.parts.append(Part("models", "Models", caption, rows=ranking_rows(summary)))
    if wording and summary[split]:
        report.parts += score_parts(summary[split], split, wording)
    if best := summary["best"]:
        rows = [["trial", "loss", *best["params"]], [best["trial"], best["loss"], *map(_cell, best["params"].values())]]
        report.parts.append(Part("best", "Best trial", rows=rows))
    if brief:
        return report
    if wording and best:
        report.parts += _model_parts(own, summary, split, wording, report)
    if isinstance(run, Lineup):
        report.parts += rival_parts(run.runs)
    report.parts += [*_trial_parts(history, own.spec["space"]), reproduction(run.spec, run.versions, "search")]
    return report


def rival_parts(runs: Mapping[str, Run]) -> Iterator[Part]:
    histories = {label: run.history() for label, run in runs.items()}
    if records := {label: _records(_trials(one), one.sign) for label, one in histories.items() if one.best}:
        yield Part("rivals", "Best so far", chart=search_charts.rivals(records))


def _model_parts(run: Run, summary: Mapping[str, Any], split: str, wording: Wording, report: Report) -> Iterator[Part]:
    """Until a search has ended, its test data are left alone."""
    scores = summary[split] or {}
    if not run.spec["stream"]:  # its model kept learning while it was scored
        try:
            model, data = run.model, run.dataset()
        except InputError as error:
            report.notes = [*report.notes, f"No forecasts are drawn: {error}"]
        else:
            yield from forecast_parts(model, data, split, wording, "free_run" in scores)
    yield from horizon_parts(scores, wording)


def _trials(history: History) -> pd.DataFrame:
    """Best first: complete trials, then pruned ones by how far they went, then failures."""
    frame = history.frame(()).assign(finished=np.arange(1, len(history.trials) + 1))
    frame["ended"] = [history.elapsed[number] for number in history.trials]
    stage = np.select([frame.status == "complete", frame.status == "pruned"], [-np.inf, -frame.epochs], np.inf)
    return (
        frame.iloc[np.lexsort(np.array([frame.trial, history.sign * frame.loss, stage]))]
        .set_index("trial", drop=False)
        .rename_axis(None)
    )


def _records(trials: pd.DataFrame, sign: int) -> pd.DataFrame:
    ordered = trials.sort_values("finished")
    best = (sign * ordered.loss.where(ordered.status == "complete")).cummin().ffill()
    changes = best.notna() & (best != best.shift())
    changes.iloc[-1] = True
    return _some(ordered.assign(loss=sign * best)[changes][::-1], MOST_DOTS)


def _some(trials: pd.DataFrame, most: int) -> pd.DataFrame:
    return (
        trials
        if len(trials) <= most
        else pd.concat([trials[: most // 10], thinned(trials[most // 10 :], most - most // 10)])
    )


def _of(shown: pd.DataFrame, trials: pd.DataFrame) -> str:
    return f" {len(shown):,} of {len(trials):,} trials are shown, the best among them." * (len(shown) < len(trials))


def _axes(history: History, space: Mapping[str, Any], trials: pd.Index) -> list[Axis]:
    axes = []
    for name, entry in space.items():
        params = (history.trials[number].params for number in trials.tolist())
        values = [_cell(own[name]) if name in own else None for own in params]
        numeric = all(type(value) in (int, float, type(None)) for value in values)
        column = pd.Series(
            values if numeric else [None if v is None else str(v) for v in values], trials, float if numeric else object
        )
        axes.append(Axis(name, column, numeric and isinstance(entry, dict) and bool(entry.get("log"))))
    return [axis for axis in axes if axis.values.nunique() > 1]


def _trial_parts(history: History, space: Mapping[str, Any]) -> Iterator[Part]:
    if not history.trials:
        return
    trials = _trials(history)
    scored = trials[trials.loss.notna()]
    dots, lines = _some(scored, MOST_DOTS), _some(scored, MOST_LINES)
    if history.best:
        caption = "The line is the best complete trial so far. A pruned trial has the loss at which it stopped."
        chart = search_charts.convergence(dots[::-1], _records(trials, history.sign))
        yield Part("convergence", "Convergence", caption + _of(dots, scored), chart)
    axes = _axes(history, space, dots.index.union(lines.index))
    if len(axes) > 1 and len(dots) >= FEWEST_TO_EXPLAIN:
        worse = (scored.loss != scored.loss.shift()) | (scored.status != scored.status.shift())  # than the one before
        shares, explained = importances(axes, worse.cumsum().rank()[dots.index])
        axes.sort(key=lambda axis: -shares[axis.name])
        caption = (
            f"Each one's effect by itself on a trial's rank. Together they explain {explained:.0%} of it in trials "
            "left out of the fit" + (", which is too little to trust these shares." if explained < 0.2 else ".")
        )
        yield Part("importance", "Importance", caption, search_charts.importance(dict(list(shares.items())[:30])))
    if len(axes) > 1:
        caption = "A line for each trial." + _of(lines, scored)
        yield Part("parallel", "Parallel coordinates", caption, search_charts.parallel(lines, axes))
    if axes:
        yield Part("slices", "Slices", _of(dots, scored), search_charts.slices(dots[::-1], axes))
    if trials.epochs.max() > 1 and len(lines):
        points = [
            (trial.trial, trial.status, epoch, trial.curve[epoch - 1])
            for trial in map(history.trials.__getitem__, lines.index)
            for epoch in np.unique(np.linspace(1, len(trial.curve), 100).round().astype(int)).tolist()
        ]
        curves = pd.DataFrame(points, columns=["trial", "status", "epoch", "loss"]).astype({"loss": float})
        chart = search_charts.learning_curves(curves, history.best.trial if history.best else None)
        yield Part("learning", "Learning curves", "A dot is where a trial was pruned." + _of(lines, scored), chart)
    failed = trials[trials.status == "failed"][: MOST_ROWS // 5] if len(trials) > MOST_ROWS else trials[:0]
    listed = pd.concat([_some(trials.drop(failed.index), MOST_ROWS - len(failed)), failed])
    bars = _some(trials, MOST_DOTS)
    yield Part("timeline", "Timeline", _of(bars, trials), search_charts.timeline(bars))
    rows: list[list[Any]] = [["trial", "status", "loss", "epochs", "seconds", *space, "worker", "error"]]
    for trial in map(history.trials.__getitem__, listed.index):
        values = (_cell(trial.params[name]) if name in trial.params else None for name in space)
        rows.append(
            [
                trial.trial,
                trial.status,
                trial.loss,
                len(trial.curve),
                trial.seconds,
                *values,
                trial.worker or "",
                trial.error or "",
            ]
        )
    yield Part("trials", "Trials", "Click a heading to sort." + _of(listed, trials), rows=rows)


def _cell(value: Any) -> Any:
    return value if type(value) in (int, float, str) else json.dumps(value)
