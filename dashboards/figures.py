"""A comparison's figures."""

import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seatune.dashboards.text import printable

# Okabe and Ito's colours, which stay apart for colour-blind readers; past seven, the line's dashes change.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", ":", "-.")
STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
MOST_PANELS = 60


def write_figures(
    curves: pd.DataFrame, problems: Sequence[Mapping[str, Any]], statistics: Mapping[str, Any], folder: Path
) -> None:
    folder.mkdir(exist_ok=True)
    ranks = {row["algorithm"]: row["rank"] for row in statistics["overall"]}
    # A glyph that the layout's font lacks is still written, as text.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        for axis in "evaluations", "seconds":
            convergence(curves, problems[:MOST_PANELS], list(ranks), axis).savefig(folder / f"convergence_{axis}.svg")
        if friedman := statistics["friedman"]:
            critical_difference(ranks, friedman["critical_difference"]).savefig(folder / "critical_difference.svg")


def convergence(
    curves: pd.DataFrame, problems: Sequence[Mapping[str, Any]], algorithms: Sequence[str], axis: str
) -> Figure:
    """For each problem, the median best so far and the band between its quartiles."""
    columns = min(len(problems), 4)
    rows = math.ceil(len(problems) / columns)
    figure = Figure((max(3.2 * columns, 5), 2.6 * rows + 0.6), layout="constrained")
    by_problem = dict(list(curves.groupby("problem")))
    for place, problem in enumerate(problems, 1):
        panel, own = figure.add_subplot(rows, columns, place), by_problem[problem["label"]]
        if problem["optimum"] is not None:
            own = own.assign(best=(own.best - problem["optimum"]).abs())
        for index, name in enumerate(algorithms):
            _band(panel, own[own.algorithm == name], axis, index)
        timed = axis == "seconds" and any(np.isfinite(line.get_ydata()).any() for line in panel.lines)
        positive = own.best[own.best > 0]
        if (own.best.dropna() >= 0).all() and positive.max() > 20 * positive.min():
            if len(positive) == own.best.count():
                panel.set_yscale("log")
            else:  # some repeats found the very optimum
                panel.set_yscale("symlog", linthresh=10 ** math.floor(math.log10(positive.min())), linscale=0.3)
                panel.set_ylim(bottom=0)
        panel.set(title=printable(problem["label"]), xlabel=axis, xscale="log" if timed else "linear")
        panel.set_ylabel("best so far" if problem["optimum"] is None else "regret")
        for line in panel.xaxis, panel.yaxis:  # plain numbers, as mathematical text is off
            if line.get_scale() != "linear":
                line.set_major_formatter("{x:g}")
                line.set_minor_formatter("")
    names = list(map(printable, algorithms))
    figure.legend(figure.axes[0].lines, names, loc="outside upper center", ncols=min(len(names), 6), frameon=False)
    return figure


def _band(panel: Axes, curves: pd.DataFrame, axis: str, index: int) -> None:
    values, positions = (
        curves.pivot(index="repeat", columns="evaluations", values=key).to_numpy() for key in ("best", "seconds")
    )
    if axis == "evaluations":
        grid = np.unique(curves.evaluations)
    else:  # from when three quarters of the repeats have a result to when the last has ended
        grid = np.geomspace(max(np.quantile(positions[:, 0], 0.75), 1e-6), max(positions[:, -1].max(), 1e-6), 100)
        reached = [np.searchsorted(times, grid * (1 + 1e-9), side="right") - 1 for times in positions]
        values = np.take_along_axis(values, np.array(reached).clip(0), axis=1)
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
    colour = COLOURS[index % len(COLOURS)]
    panel.plot(grid, middle, color=colour, linestyle=DASHES[index // len(COLOURS) % len(DASHES)], linewidth=1.3)
    panel.fill_between(grid, low, high, color=colour, alpha=0.15, linewidth=0)


def critical_difference(ranks: Mapping[str, float], difference: float) -> Figure:
    """Demšar's diagram: a bar joins algorithms whose mean ranks are within the critical difference."""
    order, k = sorted(ranks, key=ranks.__getitem__), len(ranks)
    values = [ranks[name] for name in order]
    reach = [max(j for j in range(k) if values[j] - value < difference) for value in values]
    bars = [(i, j) for i, j in enumerate(reach) if j > i and (i == 0 or j > reach[i - 1])]
    depth = 0.5 * len(bars) + 0.5 + math.ceil(k / 2)
    figure = Figure((7, 1 + 0.25 * depth), layout="constrained")
    panel = figure.add_subplot(xlim=(1, k), ylim=(-depth, 0), xticks=range(1, k + 1), yticks=[])
    panel.spines[["left", "bottom"]].set_visible(False)
    panel.spines["top"].set_visible(True)
    panel.xaxis.tick_top()
    panel.set_title(f"Mean rank; the critical difference is {difference:.2f}")
    for level, (first, last) in enumerate(bars, 1):
        panel.plot(
            [values[first] - 0.02, values[last] + 0.02], [-0.5 * level] * 2, "k", linewidth=3, clip_on=False, zorder=3
        )
    for place, name in enumerate(order):
        left = place < k / 2
        y, edge = -(0.5 * len(bars) + 1 + min(place, k - 1 - place)), 0.95 if left else k + 0.05
        colour = COLOURS[list(ranks).index(name) % len(COLOURS)]
        panel.plot([ranks[name], ranks[name], edge], [0, y, y], color=colour, clip_on=False)
        panel.text(edge, y, f" {printable(name)} ({ranks[name]:.2f}) ", ha="right" if left else "left", va="center")
    return figure
