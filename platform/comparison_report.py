"""The report of a comparison."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from seatune.dashboards import comparison_charts
from seatune.dashboards.answers import comparison_answer
from seatune.dashboards.page import Part, Report
from seatune.dashboards.standings import comparison_tables, mean_rows
from seatune.dashboards.text import number
from seatune.platform.comparison import Comparison
from seatune.platform.reproduction import reproduction
from seatune.platform.search_report import MOST_ROWS

TABLES = {
    "overall": ("Standings", "Problems won, tied and lost against each rival."),
    "results": ("Results", "The best value found, over the repeats."),
    "effort": ("Effort", "The repeats that reached the target, and their median evaluations."),
    "test": ("Test scores", "In original units."),
    "pairs": ("Pairs", "Mann-Whitney tests, with Holm's correction within each problem."),
}


def comparison_report(run: Comparison, brief: bool = False) -> Report:
    summary = run.summary()
    notes = [
        summary["description"],
        f"{summary['finished']:,} of {summary['total']:,} repeats, {summary['trials']:,} evaluations each.",
    ]
    if not (brief and "overall" in summary):
        results, curves = _whole_rounds(run)
        if "overall" not in summary and len(results):
            from seatune.platform.ranking import analyse

            summary |= analyse(results, curves, run.problems, run.algorithms)
            notes.append(f"These statistics are of the {results.repeat.nunique()} seeds that all have finished.")
    report = Report(
        f"{run.path.name}: comparison {summary['status']}", comparison_answer(summary), list(filter(None, notes))
    )
    if "overall" in summary:
        report.parts.append(Part("means", "Mean best", rows=mean_rows(summary)))
        if not brief:
            report.parts += figure_parts(run, summary, results, curves)
            tables = comparison_tables(summary)
            report.parts += [
                Part(name, *TABLES[name], rows=tables[name][:MOST_ROWS]) for name in TABLES if name in tables
            ]
    report.parts += [] if brief else [reproduction(run.spec, run.versions, "compare")]
    return report


def figure_parts(
    run: Comparison, statistics: Mapping[str, Any], results: pd.DataFrame, curves: pd.DataFrame
) -> Iterator[Part]:
    shared = run.problems, run.algorithms
    if friedman := statistics["friedman"]:
        ranks = {row["algorithm"]: row["rank"] for row in statistics["overall"]}
        caption = "A bar joins algorithms that Nemenyi's test cannot tell apart. "
        caption += f"Friedman's test: p = {number(friedman['p'])}."
        chart = comparison_charts.critical_difference(ranks, friedman["critical_difference"])
        yield Part("critical_difference", "Ranks", caption, chart)
    if len(run.algorithms) > 1:
        caption = "Problems that each row won / tied / lost, by Mann-Whitney tests with Holm's correction at 0.05."
        yield Part("significance", "Significance", caption, comparison_charts.significance(statistics["overall"]))
    caption = "The median of the repeats, and the band between their quartiles."
    for axis, title in ("evaluations", "Convergence"), ("seconds", "Convergence in time"):
        yield Part(f"convergence_{axis}", title, caption, comparison_charts.convergence(curves, *shared, axis))
    yield Part(
        "boxes", "Spread of the repeats", "Medians, quartiles and extremes.", comparison_charts.boxes(results, *shared)
    )


def _whole_rounds(run: Comparison) -> tuple[pd.DataFrame, pd.DataFrame]:
    results, curves = run.tables()
    counts = results.repeat.value_counts()
    whole = counts.index[counts == len(run.problems) * len(run.algorithms)]
    return results[results.repeat.isin(whole)], curves[curves.repeat.isin(whole)]
