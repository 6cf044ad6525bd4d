"""The sentence that a report opens with, and the tables that back it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seatune.dashboards.ranking import BASELINES, by_metric, headline
from seatune.dashboards.summary import warning_lines
from seatune.dashboards.text import number

Summary = Mapping[str, Any]
TARGETS_NAMED = 4


def search_answer(summary: Summary, units: Mapping[str, str]) -> str:
    best, done = summary["best"], sum(summary["trials"].values())
    if not best:
        reason = next(iter(summary["failures"]), None)
        return f"None of the {done:,} trials so far is complete" + (f": {reason}" if reason else ".")
    split = "test" if summary["test"] else "validation"
    subject = f"The best of {done:,} trials" + " so far" * (summary["status"] in ("running", "stopped"))
    if not (scores := by_metric(summary, split)):
        values = ", ".join(f"{name} = {number(value)}" for name, value in list(best["params"].items())[:6])
        more = ", ..." * (len(best["params"]) > 6)
        return f"{subject} has a loss of {number(best['loss'])}" + (f", with {values}{more}." if values else ".")
    kind = f"free-run {split}" if "runs" in scores else split
    return f"{subject}, {best.get('model', summary['subject'])}, has {_errors(scores, kind, units)}"


def search_warnings(summary: Summary) -> list[str]:
    validation = by_metric(summary, "validation")
    return warning_lines(validation["loss"]) if validation else []


def stream_answer(summary: Summary, units: Mapping[str, str]) -> str:
    if not (scores := summary["test"]):
        return "The stream has no scored forecast yet."
    subject = f"Over {scores['samples']:,} forecasts of samples that it had not yet learnt from,"
    subject += f" {Path(summary['subject']).name}"
    return f"{subject} has {_errors(scores, 'online', units)}"


def comparison_answer(summary: Summary) -> str:
    if "overall" not in summary:
        return f"{summary['finished']:,} of {summary['total']:,} repeats are finished, too few to rank the algorithms."
    first, *others = sorted(summary["overall"], key=lambda row: row["rank"])
    problems = len(summary["problems"])
    where = f"on {summary['problems'][0]}" if problems == 1 else f"over {problems} problems"
    if not others:
        return f"{first['algorithm']} ran alone, {where}."
    won, tied, lost = first["win_tie_loss"][others[0]["algorithm"]]
    place = "shares first place" if first["rank"] == others[0]["rank"] else "ranks first"
    return (
        f"{first['algorithm']} {place} of {len(others) + 1} {where}, with a mean rank of {first['rank']:.2f}. "
        f"Against the next, {others[0]['algorithm']} ({others[0]['rank']:.2f}), it is significantly better on {won}, "
        f"worse on {lost} and level on {tied}."
    )


def score_rows(scores: Summary, units: Mapping[str, str]) -> list[list[Any]]:
    """The model's error beside each baseline's."""
    baselines = [name for name in BASELINES if name in scores]
    errors = {name: headline(scores[name]) for name in ("model", *baselines)}
    rows: list[list[Any]] = [["target", "RMSE", *(name.replace("_", " ") for name in baselines), "MAE", "correlation"]]
    if "dead_reckoning" in scores:
        measures = {"mae": "mean", "median": "median", "rmse": "RMS"}
        rows = [["error", *(name.replace("_", " ") for name in errors)]]
        rows += [
            [f"{label} distance, m", *(scores[name]["position"][key] for name in errors)]
            for key, label in measures.items()
        ]
        others = list(errors["model"])[1:]
        return rows + [[f"RMSE of {target}", *(errors[name][target] for name in errors)] for target in others]
    for target in errors["model"]:
        more = scores["model"][target]
        label = f"{target}, {units[target]}" if target in units else target
        correlation = None if more["cc"] is None else f"{more['cc']:.6f}"
        rows.append([label, *(errors[name][target] for name in errors), more["mae"], correlation])
    return rows


def _errors(scores: Summary, kind: str, units: Mapping[str, str]) -> str:
    errors = headline(scores["model"])
    if None in errors.values():
        return f"no {kind} error, since it diverged."
    if "dead_reckoning" in scores:
        distances = {name: scores[name]["position"]["mae"] for name in ("model", *BASELINES)}
        shown = {name: distances[name] for name in ("model", "dead_reckoning", "linear")}
        return f"a mean {kind} error of {shown['model']:.3g} m, which is {_against(shown)}."
    named = [f"{error:.3g}{' ' + units[name] if name in units else ''} for {name}" for name, error in errors.items()]
    listed = ", ".join(named[:TARGETS_NAMED]) + ", ..." * (len(named) > TARGETS_NAMED)
    roots = {name: loss and loss**0.5 for name, loss in scores["loss"].items()}
    overall = "overall, " * (len(named) > 1)
    return f"{'an' if kind[0] in 'aeiou' else 'a'} {kind} RMSE of {listed}: {overall}{_against(roots)}."


def _against(errors: Mapping[str, float | None]) -> str:
    own, parts = errors["model"] or 0, []
    for name in filter(errors.__contains__, BASELINES):
        theirs = errors[name]
        if theirs is None:
            parts.append(f"steady where {BASELINES[name]} diverged")
        elif abs(own - theirs) <= 0.005 * theirs:
            parts.append(f"level with {BASELINES[name]}")
        elif own > 2 * theirs:
            parts.append(f"{own / theirs:.3g} times {BASELINES[name]}'s" if theirs else f"above {BASELINES[name]}")
        else:
            parts.append(
                f"{min(abs(own / theirs - 1), 0.99):.0%} {'below' if own < theirs else 'above'} {BASELINES[name]}"
            )
    return " and ".join(parts)
