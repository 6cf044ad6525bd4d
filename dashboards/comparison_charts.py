"""Figures of a comparison of optimizers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from seatune.dashboards import charts
from seatune.dashboards.charts import Chart, amount, coloured, data, grid, names, styles
from seatune.dashboards.text import printable

Problems = Sequence[Mapping[str, Any]]
MOST_PANELS, BAND_POINTS = 60, 60


def _as_regret(frame: pd.DataFrame, problem: Mapping[str, Any]) -> pd.DataFrame:
    own = frame[frame.problem == problem["label"]]
    return own if problem["optimum"] is None else own.assign(best=(own.best - problem["optimum"]).abs())


def convergence(curves: pd.DataFrame, problems: Problems, algorithms: Sequence[str], axis: str) -> Chart:
    """For each problem, the median best so far and the band between its quartiles, by evaluations or by seconds."""
    panels, lines = [], charts.styled_lines("algorithm", algorithms)
    for problem in problems[:MOST_PANELS]:
        own = _as_regret(curves, problem).groupby("algorithm", sort=False)
        bands = pd.concat([_band(repeats, axis).assign(algorithm=name) for name, repeats in own])
        x = amount("at", "time, s", bands["at"]) if axis == "seconds" else charts.counted("at", "evaluations")
        title = "best so far" if problem["optimum"] is None else "regret"
        y = amount("middle", title, bands[["low", "high"]].to_numpy().ravel())
        fill = lines["color"]
        layers = [
            {
                "mark": {"type": "area", "opacity": 0.15},
                "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}, "color": fill},
            },
            {"mark": "line", "encoding": {"y": y, **lines, "tooltip": charts.tips("algorithm")}},
        ]
        panels.append(
            {"title": printable(problem["label"]), "data": data(bands), "encoding": {"x": x}, "layer": layers}
        )
    return grid(panels, 3, 200)


def _band(curves: pd.DataFrame, axis: str) -> pd.DataFrame:
    values, times = (
        curves.pivot(index="repeat", columns="evaluations", values=key).to_numpy() for key in ("best", "seconds")
    )
    if axis == "evaluations":
        kept = np.unique(np.linspace(0, values.shape[1] - 1, BAND_POINTS).round().astype(int))
        at, values = np.unique(curves.evaluations)[kept], values[:, kept]
    else:  # from when three quarters of the repeats have a result to when the last has ended
        at = np.geomspace(max(np.quantile(times[:, 0], 0.75), 1e-6), max(times[:, -1].max(), 1e-6), BAND_POINTS)
        reached = [np.searchsorted(own, at * (1 + 1e-9), side="right") - 1 for own in times]
        values = np.take_along_axis(values, np.array(reached).clip(0), axis=1)
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
    return pd.DataFrame({"at": at, "low": low, "middle": middle, "high": high})


def boxes(results: pd.DataFrame, problems: Problems, algorithms: Sequence[str]) -> Chart:
    panels, colour = [], coloured("algorithm", styles(algorithms)[0]) | {"legend": None}
    for problem in problems[:MOST_PANELS]:
        own = charts.thinned(_as_regret(results, problem).dropna(subset="best").sort_values("best"), 3000)
        x = amount("best", "best found" if problem["optimum"] is None else "regret", own.best, padding=8)
        mark = {"type": "boxplot", "size": 13, "median": {"color": charts.INK}, "extent": "min-max"}
        encoding = {"x": x, "y": names("algorithm", algorithms, labelLimit=110), "color": colour}
        panel = {"title": printable(problem["label"]), "data": data(own[["algorithm", "best"]])}
        panels.append(panel | {"mark": mark, "encoding": encoding})
    return grid(panels, 3, 22 * len(algorithms))


def critical_difference(ranks: Mapping[str, float], difference: float) -> Chart:
    """Demšar's diagram: a bar joins algorithms whose mean ranks are within the critical difference."""
    order, k = sorted(ranks, key=ranks.__getitem__), len(ranks)
    values = [ranks[name] for name in order]
    reach = [max(j for j in range(k) if values[j] - value < difference) for value in values]
    joined = [(i, j) for i, j in enumerate(reach) if j > i and (i == 0 or j > reach[i - 1])]
    bars = [(values[i] - 0.02, values[j] + 0.02, 0.5 * level) for level, (i, j) in enumerate(joined, 1)]
    depth, corners, labels = 0.5 * len(bars) + 0.5 + math.ceil(k / 2), [], []
    for place, name in enumerate(order):
        down, edge = 0.5 * len(bars) + 1 + min(place, k - 1 - place), 0.9 if place < k / 2 else k + 0.1
        corners += [(name, i, *point) for i, point in enumerate([(ranks[name], 0), (ranks[name], down), (edge, down)])]
        labels.append((f"{name} ({ranks[name]:.2f})", edge, down))
    x = amount("rank", f"mean rank; the critical difference is {difference:.2f}", domain=[0.9, k + 0.1], nice=False)
    x["axis"] |= {"orient": "top", "grid": False, "values": list(range(1, k + 1)), "tickCount": k}
    y = {"field": "down", "type": "quantitative", "axis": None, "scale": {"domain": [depth, 0], "nice": False}}
    colour = coloured("algorithm", styles(list(ranks))[0]) | {"legend": None}
    texts = pd.DataFrame(labels, columns=["text", "rank", "down"])
    layers = [
        {
            "data": data(pd.DataFrame(corners, columns=["algorithm", "corner", "rank", "down"])),
            "mark": "line",
            "encoding": {"color": colour, "order": {"field": "corner"}},
        },
        {
            "data": data(pd.DataFrame(bars, columns=["rank", "to", "down"], dtype=float)),
            "mark": {"type": "rule", "strokeWidth": 4},
            "encoding": {"x2": {"field": "to"}},
        },
        *(
            {
                "data": data(side),
                "mark": {"type": "text", "align": align, "dx": dx, "fontSize": 12},
                "encoding": {"text": {"field": "text"}},
            }
            for side, align, dx in ((texts[texts["rank"] < 1], "right", -5), (texts[texts["rank"] > k], "left", 5))
        ),
    ]
    return {"encoding": {"x": x, "y": y}, "layer": layers, "width": 520, "height": 24 * depth}


def significance(overall: Sequence[Mapping[str, Any]]) -> Chart:
    """Each row's problems won, tied and lost against each column."""
    order = [row["algorithm"] for row in sorted(overall, key=lambda row: row["rank"])]
    cells = [
        (row["algorithm"], other, f"{won} / {tied} / {lost}", (won - lost) / max(won + tied + lost, 1))
        for row in overall
        for other, (won, tied, lost) in row["win_tie_loss"].items()
        if other != row["algorithm"]
    ]
    scale = {"domain": [-1, 0, 1], "range": ["#f0a875", "#f4f4f4", "#7ab8de"], "interpolate": "rgb"}
    colour = {"field": "lead", "type": "quantitative", "scale": scale, "legend": None}
    return {
        "data": data(pd.DataFrame(cells, columns=["row", "column", "text", "lead"])),
        "encoding": {
            "y": names("row", order),
            "x": names("column", order, "against", orient="top", labelAngle=0, labelLimit=74),
        },
        "layer": [
            {"mark": {"type": "rect", "stroke": "white", "strokeWidth": 2}, "encoding": {"color": colour}},
            {"mark": {"type": "text", "fontSize": 12}, "encoding": {"text": {"field": "text"}}},
        ],
        "width": {"step": 80},
        "height": {"step": 28},
    }
