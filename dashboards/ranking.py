"""The table that ranks the models of one search."""

from collections.abc import Mapping
from typing import Any

BASELINES = {"persistence": "persistence", "dead_reckoning": "dead reckoning", "linear": "the linear baseline"}


def by_metric(summary: Mapping[str, Any], split: str) -> Mapping[str, Any] | None:
    """The scores of the kind that the search chose by."""
    scores = summary.get(split)
    return scores["free_run"] if scores and summary.get("metric") == "free_run" else scores


def headline(scores: Mapping[str, Any]) -> dict[str, float | None]:
    """One predictor's RMSE for each target, but for a track's position its mean distance in metres."""
    if "covariance" not in scores.get("position", ()):
        return {target: measures["rmse"] for target, measures in scores.items()}
    others = {target: measures["rmse"] for target, measures in list(scores.items())[2:] if target != "position"}
    return {"position (mean m)": scores["position"]["mae"], **others}


def ranking_rows(summary: Mapping[str, Any]) -> list[list[Any]]:
    """Best loss first, then the winner's baselines. Errors are on the test data, if there are any."""
    split = "test" if summary.get("test") else "validation"
    winner = by_metric(summary, split)
    targets = list(headline(winner["model"])) if winner else []
    rows: list[list[Any]] = [["model", "rank", "loss", "trials", "seconds", *targets]]
    for rank, member in enumerate(summary["models"], 1):
        scores, best = by_metric(member, split), member["best"]
        errors = list(headline(scores["model"]).values()) if scores else [None] * len(targets)
        counts = [sum(member["trials"].values()), round(member["seconds"])]
        rows.append([member["model"], best and rank, best and best["loss"], *counts, *errors])
    if winner and (validation := by_metric(summary, "validation")):
        comparable = not summary["folds"] and summary["metric"] != "train_validation"
        for name in filter(winner.__contains__, BASELINES):
            rows.append(
                [
                    name,
                    None,
                    validation["loss"][name] if comparable else None,
                    None,
                    None,
                    *headline(winner[name]).values(),
                ]
            )
    return rows
