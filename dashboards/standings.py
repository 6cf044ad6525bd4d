"""A comparison's statistics as tables, and its summary as text."""

from collections.abc import Mapping
from typing import Any

from seatune.dashboards.text import number, printable, table


def comparison_tables(statistics: Mapping[str, Any]) -> dict[str, list[list[Any]]]:
    def columns(rows: list[dict[str, Any]], *keys: str) -> list[list[Any]]:
        return [[key.replace("_", " ") for key in keys], *([row[key] for key in keys] for row in rows)]

    results, overall = statistics["results"], statistics["overall"]
    names = [row["algorithm"] for row in overall]
    tables = {
        "results": columns(results, "problem", "algorithm", "mean", "deviation", "median", "best", "rank"),
        "effort": columns(results, "problem", "algorithm", "target", "reached", "evaluations_to_target", "seconds"),
        "overall": [["algorithm", "mean rank", "regret / random's", *(f"vs {name}" for name in names)]],
    }
    for row in overall:
        # With letters, since a spreadsheet would read 3/1/6 as a date.
        tallies = [
            "{}W {}T {}L".format(*row["win_tie_loss"][name]) if name != row["algorithm"] else None for name in names
        ]
        tables["overall"].append([row["algorithm"], row["rank"], row["relative_regret"], *tallies])
    if all(row["relative_regret"] is None for row in overall):
        tables["overall"] = [row[:2] + row[3:] for row in tables["overall"]]
    if statistics["pairs"]:
        tables["pairs"] = columns(statistics["pairs"], "problem", "algorithm", "against", "p", "outcome")
    if scores := [[row["problem"], row["algorithm"], *item] for row in results for item in row["test"].items()]:
        tables["test"] = [["problem", "algorithm", "score", "mean"], *scores]
    return tables


def mean_rows(summary: Mapping[str, Any]) -> list[list[Any]]:
    means = {(row["problem"], row["algorithm"]): row["mean"] for row in summary["results"]}
    rows = [[problem, *(means[problem, name] for name in summary["algorithms"])] for problem in summary["problems"]]
    return [["problem", *summary["algorithms"]], *rows]


def render_comparison(summary: Mapping[str, Any]) -> str:
    lines = [summary["description"]] if summary["description"] else []
    lines.append(
        f"Comparison {summary['status']}: {summary['finished']:,} of {summary['total']:,} repeats, "
        f"{summary['trials']:,} evaluations each."
    )
    if "results" in summary:
        tables = comparison_tables(summary)
        lines += ["", f"Mean best of {summary['repeats']} repeats", *table(mean_rows(summary))]
        lines += ["", "Ranks, and problems won, tied and lost (Mann-Whitney with Holm's correction, p < 0.05)"]
        lines += table(tables["overall"])
        if friedman := summary["friedman"]:
            lines.append(
                f"Friedman's test: p = {number(friedman['p'])}. Mean ranks differ if they are "
                f"{friedman['critical_difference']:.2f} apart."
            )
        lines += ["", "Test scores, in original units", *table(tables["test"])] if "test" in tables else []
    return "\n".join(map(printable, lines))
