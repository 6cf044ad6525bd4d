"""A run's summary as text."""

from collections.abc import Mapping
from typing import Any

from seatune.dashboards.ranking import BASELINES, by_metric, headline, ranking_rows
from seatune.dashboards.text import duration, number, printable, table


def render_summary(summary: Mapping[str, Any]) -> str:
    best, validation = summary["best"], by_metric(summary, "validation")
    lines = warning_lines(validation["loss"]) if validation else []
    lines += [summary["description"]] if summary.get("description") else []
    lines += [
        f"Search {summary['status']}" + (f" ({summary['reason']})" if summary.get("reason") else "") + ".",
        tally_line(summary),
    ]
    lines += [f"  {count} × {reason}" for reason, count in list(summary["failures"].items())[:3]]
    if data := summary.get("data"):
        lines += data_lines(data)
    split = "test" if summary.get("test") else "validation"
    if summary.get("models"):
        kind = " in the free run" * (summary["metric"] == "free_run")
        lines += ["", f"Models by loss, with their {split} errors{kind}", *table(ranking_rows(summary))]
    if best:
        which = f"{best['model']}, " if "model" in best else ""
        lines += ["", f"Best: {which}trial {best['trial']}, loss {number(best['loss'])}, {duration(best['seconds'])}"]
        lines += table(list(best["params"].items())) if best["params"] else []
    if validation:
        losses = ", ".join(f"{name} {_or_diverged(loss)}" for name, loss in validation["loss"].items())
        lines += ["", f"Validation loss: {losses.replace('_', ' ')}."]
        lines += ["", *score_lines(summary[split], split.capitalize())]
    return "\n".join(map(printable, lines))


def tally_line(summary: Mapping[str, Any]) -> str:
    counts = summary["trials"]
    tally = ", ".join(f"{count} {status}" for status, count in counts.items())
    return (
        f"{summary['algorithm']} on {summary['subject']}: {sum(counts.values())} of {summary['budget']} trials "
        f"({tally}) in {duration(summary['seconds'])}."
    )


def data_lines(data: Mapping[str, Any]) -> list[str]:
    samples = ", ".join(f"{count:,} {split}" for split, count in data["samples"].items())
    ahead = ", ".join(map(str, data["horizons"]))
    return [
        f"Data: {data['rows']:,} rows; samples: {samples}; steps ahead: {ahead}.",
        *(f"  {note}" for note in data["notes"]),
    ]


def score_lines(scores: Mapping[str, Any], title: str) -> list[str]:
    baselines = [name for name in BASELINES if name in scores]
    if "runs" in scores:
        runs = "one free run" if scores["runs"] == 1 else f"{scores['runs']:,} free runs"
        lines = [f"{title}: {runs} of up to {scores['rows']:,} rows, errors in original units"]
    else:
        lines = [f"{title}: {scores['samples']:,} forecasts from rolling origins, errors in original units"]
    lines += (_track_lines if "dead_reckoning" in scores else _target_lines)(scores, baselines)
    for name, count in scores.get("diverged", {}).items():
        lines += [f"{BASELINES.get(name, 'the model').capitalize()} diverged in {count:,} of them."] * bool(count)
    errors = {name: headline(scores[name]) for name in ("model", *baselines)}
    winners = {target: _winner({name: errors[name][target] for name in errors}) for target in errors["model"]}
    if beaten := [f"{target} ({BASELINES[winner]})" for target, winner in winners.items() if winner]:
        lines.append(f"A baseline has the lower error for: {', '.join(beaten)}.")
    if horizons := scores.get("horizons"):
        lines += ["", "By horizon, with the linear baseline in brackets", *_horizon_lines(horizons)]
    if free_run := scores.get("free_run"):
        lines += ["", *score_lines(free_run, title)]
    return list(map(printable, lines))


def _target_lines(scores: Mapping[str, Any], baselines: list[str], skipped: int = 0) -> list[str]:
    rows: list[list[object]] = [["", "RMSE", *baselines, "MAE", "correlation"]]
    for target, model in list(scores["model"].items())[skipped:]:
        if "cc" in model:
            correlation = None if model["cc"] is None else f"{model['cc']:.6f}"
            rivals = [scores[name][target]["rmse"] for name in baselines]
            rows.append([target, model["rmse"], *rivals, model["mae"], correlation])
    return table(rows) if len(rows) > 1 else []


def _track_lines(scores: Mapping[str, Any], baselines: list[str]) -> list[str]:
    rows = [
        [name.replace("_", " "), *(scores[name]["position"][measure] for measure in ("mae", "median", "rmse"))]
        for name in ("model", *baselines)
    ]
    return table([["distance, m", "mean", "median", "RMS"], *rows]) + _target_lines(scores, baselines, skipped=2)


def _horizon_lines(horizons: Mapping[str, Any]) -> list[str]:
    rows = []
    for name, scores in horizons.items():
        model, linear = headline(scores["model"]), headline(scores["linear"])
        rows.append([name, *(f"{number(model[target])} ({number(linear[target])})" for target in model)])
    return table([["", *model], *rows])


def _or_diverged(loss: float | None) -> str:
    return "diverged" if loss is None else number(loss)


def warning_lines(losses: Mapping[str, float | None]) -> list[str]:
    if winner := _winner(losses):
        return [f"The tuned model does not beat {BASELINES[winner]} on the validation data: use --model {winner}."]
    if losses["model"] is not None and losses["model"] == losses["linear"]:
        return [
            "No model clearly beat the linear baseline on the validation data, so the tuned model is that baseline."
        ]
    return []


def _winner(errors: Mapping[str, float | None]) -> str | None:
    """The best baseline, if it beats the model."""
    known = {name: error for name, error in errors.items() if error is not None}
    best = min(known, key=known.__getitem__, default="model")
    return None if best == "model" else best
