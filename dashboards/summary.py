"""A run's summary as text."""

from collections.abc import Mapping
from typing import Any

from seatune.dashboards.text import duration, number, printable, table

BASELINES = {"persistence": "persistence", "linear": "the linear baseline"}


def render_summary(summary: Mapping[str, Any]) -> str:
    counts, best = summary["trials"], summary["best"]
    tally = ", ".join(f"{count} {status}" for status, count in counts.items())
    lines = [summary["description"]] if summary.get("description") else []
    lines += [
        f"Search {summary['status']}" + (f" ({summary['reason']})" if summary.get("reason") else "") + ".",
        f"{summary['algorithm']} on {summary['subject']}: {sum(counts.values())} of {summary['budget']} trials "
        f"({tally}) in {duration(summary['seconds'])}.",
    ]
    lines += [f"  {count} × {reason}" for reason, count in list(summary["failures"].items())[:3]]
    if data := summary.get("data"):
        lines += data_lines(data)
    if best:
        lines += ["", f"Best: trial {best['trial']}, loss {number(best['loss'])}, {duration(best['seconds'])}"]
        lines += table(list(best["params"].items())) if best["params"] else []
    if validation := summary.get("validation"):
        lines += ["", *_verdict(validation)]
        split = "test" if summary.get("test") else "validation"
        lines += ["", *score_lines(summary[split], split.capitalize())]
    return "\n".join(map(printable, lines))


def data_lines(data: Mapping[str, Any]) -> list[str]:
    samples = ", ".join(f"{count:,} {split}" for split, count in data["samples"].items())
    ahead = ", ".join(map(str, data["horizons"]))
    return [
        f"Data: {data['rows']:,} rows; samples: {samples}; steps ahead: {ahead}.",
        *(f"  {note}" for note in data["notes"]),
    ]


def score_lines(scores: Mapping[str, Any], title: str) -> list[str]:
    rows: list[list[object]] = [["", "RMSE", "persistence", "linear", "MAE", "correlation"]]
    beaten = []
    for target, model in scores["model"].items():
        rivals = {name: scores[name][target]["rmse"] for name in BASELINES}
        correlation = None if model["cc"] is None else f"{model['cc']:.6f}"
        rows.append([target, model["rmse"], *rivals.values(), model["mae"], correlation])
        if winner := _winner(model["rmse"], rivals):
            beaten.append(f"{target} ({winner})")
    return [
        f"{title}: {scores['samples']:,} forecasts from rolling origins, errors in original units",
        *table(rows),
        *([printable(f"A baseline has the lower RMSE for: {', '.join(beaten)}.")] if beaten else []),
    ]


def _verdict(validation: Mapping[str, Any]) -> list[str]:
    loss = validation["loss"]
    lines = [f"Validation loss: model {number(loss['model'])}, linear {number(loss['linear'])}, persistence 1."]
    if winner := _winner(loss["model"], {name: loss[name] for name in BASELINES}):
        lines.append(f"The tuned model does not beat {winner} on the validation data.")
    return lines


def _winner(model: float | None, rivals: Mapping[str, float | None]) -> str | None:
    better = {name: error for name, error in rivals.items() if error is not None and (model is None or error < model)}
    return BASELINES[min(better, key=better.__getitem__)] if better else None
