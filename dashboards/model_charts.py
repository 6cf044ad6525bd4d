"""Figures of a model's forecasts. A `paths` table has target, predictor, at (the time) and value."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from seatune.dashboards import charts
from seatune.dashboards.charts import Chart, amount, by_predictor, data, grid, tips
from seatune.dashboards.ranking import BASELINES, headline

POINTS, MOST_TARGETS = 600, 8
"""Of the forecasts that are drawn."""
Labels = Mapping[str, str]
"""Each target's name with its unit."""
WIDTHS = charts.widths(
    "predictor", {"measured": 2.8, "linear": 2, "persistence": 1.5, "dead reckoning": 1.5, "model": 1.1}
)
"""The model is thin and on top, so that a line which it agrees with still shows."""


def _lines(paths: pd.DataFrame, colours: dict[str, Any], x: dict[str, Any], y: dict[str, Any]) -> Chart:
    # Drawn in the legend's order, but the model last.
    order = paths.predictor.map({"measured": 0, "model": 2}).fillna(1).to_numpy()
    shown = paths.iloc[np.argsort(order, kind="stable")][["predictor", "at", "value"]]
    encoding = {"x": x, "y": y, "color": colours, "strokeWidth": WIDTHS}
    return {"data": data(shown), "mark": {"type": "line", "clip": True}, "encoding": encoding}


def _dotted(errors: pd.DataFrame, encoding: dict[str, Any], dots: bool) -> Chart:
    sizes = {"size": charts.widths("predictor", {"linear": 60, "persistence": 30, "dead reckoning": 30, "model": 20})}
    layers = [
        {"mark": "line", "encoding": {"strokeWidth": WIDTHS}},
        {"mark": {"type": "circle", "opacity": 1}, "encoding": sizes},
    ]
    return {"data": data(errors), "encoding": encoding, "layer": layers[: 1 + dots]}


def forecasts(paths: pd.DataFrame, labels: Labels, clock: str) -> Chart:
    """For each target, the forecasts over the measurements, and beside them the errors."""
    colours, x, panels = by_predictor(paths), amount("at", clock, nice=False), []
    for target, own in paths.groupby("target", sort=False):
        truth, label = own[own.predictor == "measured"].set_index("at").value, labels[str(target)]
        errors = own[own.predictor != "measured"]
        errors = errors.assign(value=errors.value.to_numpy() - truth.reindex(errors["at"]).to_numpy())
        panels += [
            _lines(own[own.predictor.isin(["measured", "model"])], colours, x, amount("value", label)),
            _lines(errors, colours, x, amount("value", f"error of {label}")),
        ]
    return grid(panels, 2, 150)


def free_run(paths: pd.DataFrame, labels: Labels, clock: str) -> Chart:
    """The measurements set the scale, so a run that diverges leaves the panel."""
    panels = []
    for target, own in paths.groupby("target", sort=False):
        truth = own.value[own.predictor == "measured"]
        margin = 0.25 * (truth.max() - truth.min()) or 1
        y = amount("value", labels[str(target)], domain=[truth.min() - margin, truth.max() + margin], nice=False)
        panels.append(_lines(own, by_predictor(paths), amount("at", clock, nice=False), y))
    return grid(panels, 2, 170)


def by_horizon(horizons: Mapping[float, Mapping[str, Any]], labels: Labels, lead: str) -> Chart:
    """`horizons` has the scores at each lead time."""
    rows = [
        (at, predictor.replace("_", " "), target, error)
        for at, scores in horizons.items()
        for predictor in ("model", *BASELINES)
        if predictor in scores
        for target, error in headline(scores[predictor]).items()
    ]
    frame, panels = pd.DataFrame(rows, columns=["at", "predictor", "target", "error"]).astype({"error": float}), []
    for target, own in frame.groupby("target", sort=False):
        y = amount("error", f"RMSE of {labels[str(target)]}" if target in labels else str(target), zero=True)
        encoding = {
            "x": amount("at", lead),
            "y": y,
            "color": by_predictor(frame),
            "tooltip": tips("predictor", "error"),
        }
        panels.append(_dotted(own[::-1], encoding, True))
    return grid(panels, 3)


def tracks(reports: pd.DataFrame, close_up: pd.DataFrame) -> Chart:
    """`reports` has longitude, latitude and error; `close_up` has predictor, step, east and north."""
    shrink = max(np.cos(np.radians(reports.latitude.mean())), 0.05)
    x, y = _square(reports.longitude, reports.latitude, shrink)
    scale = {"type": "sqrt", "scheme": "viridis", "domain": [0, reports.error.quantile(0.98) or 1], "clamp": True}
    colour = {
        "field": "error",
        "type": "quantitative",
        "scale": scale,
        "legend": {"title": "error, m", "titleOrient": "left"},
    }
    encoding = {"x": amount("longitude", "longitude, °E", **x), "y": amount("latitude", "latitude, °N", **y)}
    overview = {
        "data": data(reports.sort_values("error").round(6)),
        "mark": {"type": "circle", "size": 10, "opacity": 0.9},
        "encoding": encoding | {"color": colour, "tooltip": tips("error")},
    }
    x, y = _square(close_up.east, close_up.north, 1)
    measured = {"transform": [{"filter": "datum.predictor == 'measured'"}], "mark": {"type": "line", "strokeWidth": 1}}
    detail = {
        "data": data(close_up),
        "encoding": {
            "x": amount("east", "east, m", **x),
            "y": amount("north", "north, m", **y),
            "color": by_predictor(close_up),
        },
        "layer": [
            measured | {"encoding": {"order": {"field": "step"}}},
            {"mark": {"type": "circle", "size": 40, "opacity": 0.9}},
        ],
    }
    side = charts.WIDTH // 2 - 84
    return grid([overview, detail], 2, side, resolve={"scale": {"color": "independent"}})


def _square(x: pd.Series, y: pd.Series, shrink: float) -> list[dict[str, Any]]:
    """Scales on which a metre is as long across as up."""
    half = 0.53 * max((x.max() - x.min()) * shrink, y.max() - y.min(), 1e-6)
    middles = (x.max() + x.min()) / 2, (y.max() + y.min()) / 2
    return [
        {"domain": [at - by, at + by], "nice": False} for at, by in zip(middles, (half / shrink, half), strict=True)
    ]


def stage_errors(stages: pd.DataFrame, labels: Labels) -> Chart:
    panels, columns = [], {"persistence_rmse": "persistence", "linear_rmse": "linear", "rmse": "model"}
    for target, own in stages.groupby("target", sort=False):
        errors = own.rename(columns=columns).melt("stage", list(columns.values()), "predictor", "error")
        errors = errors.astype({"error": float})
        y = amount("error", f"RMSE of {labels[str(target)]}", errors.error)
        encoding = {"x": charts.counted("stage", "stage"), "y": y, "color": by_predictor(errors)}
        panels.append(_dotted(errors, encoding | {"tooltip": tips("stage", "error")}, len(own) < 60))
    return grid(panels, 2)


def training_time(stages: pd.DataFrame) -> Chart:
    outcomes = {"new model swapped in": charts.BLUE, "old model kept": charts.ORANGE}
    frame = stages[["stage", "seconds"]].astype(float).assign(outcome=np.where(stages.swapped, *outcomes))
    encoding = {
        "x": charts.counted("stage", "stage"),
        "y": amount("seconds", "training time, s", zero=True),
        "color": charts.coloured("outcome", outcomes),
        "tooltip": tips("stage", "seconds"),
    }
    mark = {"type": "circle", "size": 50 if len(frame) < 100 else 12, "opacity": 1}
    return grid([{"data": data(frame), "mark": mark, "encoding": encoding}], 1, 160)


def autocorrelation(correlations: Mapping[str, list[float]], step: float, lag: str) -> Chart:
    rows = [(name, i * step, value) for name, values in correlations.items() for i, value in enumerate(values)]
    encoding = {
        "x": amount("lag", lag, nice=False),
        "y": amount("value", "autocorrelation", domain=[-1, 1]),
        **charts.styled_lines("target", list(correlations)),
    }
    frame = pd.DataFrame(rows, columns=["target", "lag", "value"])
    return grid([{"data": data(frame), "mark": "line", "encoding": encoding}], 1)
