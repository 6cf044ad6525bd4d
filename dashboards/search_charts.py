"""Figures of a search. `trials` has trial, status, loss, finished (its place), ended (seconds), seconds and worker."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from seatune.dashboards import charts
from seatune.dashboards.charts import Chart, amount, coloured, counted, data, grid, names, tips
from seatune.dashboards.text import number

STATUSES = {"complete": charts.BLUE, "pruned": "#b5b5b5", "failed": charts.VERMILION}
MOST_AXES = 12


class Axis(NamedTuple):
    """A hyperparameter's value in each trial: numbers, or text if it has no order. NaN where it does not apply."""

    name: str
    values: pd.Series
    log: bool

    @property
    def numeric(self) -> bool:
        return self.values.dtype.kind in "fi"

    @property
    def levels(self) -> list[Any]:
        return sorted(self.values.dropna().unique())

    def unit(self, values: pd.Series) -> pd.Series:
        """From 0 to 1 over the values that were tried."""
        if not self.numeric:
            return values.map(dict(zip(self.levels, np.linspace(0, 1, len(self.levels)), strict=True))).astype(float)
        spread, low, high = (np.log(v) if self.log else v for v in (values, self.values.min(), self.values.max()))
        return (spread - low) / (high - low)


def _status(trials: pd.DataFrame) -> dict[str, Any]:
    present = set(trials.status)
    return coloured("status", {name: colour for name, colour in STATUSES.items() if name in present})


def _dots(count: int) -> dict[str, Any]:
    return {"type": "circle", "size": 44 if count < 300 else 14, "opacity": 0.8 if count < 300 else 0.5}


def convergence(trials: pd.DataFrame, records: pd.DataFrame) -> Chart:
    """`records` are the trials that were the best so far, and the last trial with the best loss of all."""
    scored, loss = trials[trials.loss.notna()], amount("loss", "validation loss", trials.loss)
    panels = []
    for x in counted("finished", "trials finished"), amount("ended", "time, s"):
        dots = {"x": x, "y": loss, "color": _status(scored), "tooltip": tips("trial", "status", "loss")}
        line = {"type": "line", "interpolate": "step-after", "color": charts.INK}
        best = {"data": data(records[["finished", "ended", "loss"]]), "mark": line, "encoding": {"x": x, "y": loss}}
        panels.append({"layer": [{"mark": _dots(len(scored)), "encoding": dots}, best]})
    return grid(panels, 2, 230, data=data(scored[["trial", "status", "loss", "finished", "ended"]]))


def rivals(records: Mapping[str, pd.DataFrame]) -> Chart:
    """The best so far of several searches."""
    frame = pd.concat(records, names=["run"]).reset_index("run")[["run", "finished", "ended", "loss"]]
    shared = {"y": amount("loss", "best validation loss", frame.loss), **charts.styled_lines("run", list(records))}
    mark = {"type": "line", "interpolate": "step-after", "strokeWidth": 2}
    axes = counted("finished", "trials finished"), amount("ended", "time, s")
    return grid([{"mark": mark, "encoding": shared | {"x": x}} for x in axes], 2, 230, data=data(frame))


def importance(shares: Mapping[str, float]) -> Chart:
    frame = pd.DataFrame({"name": list(shares), "share": [100 * share for share in shares.values()]})
    encoding = {"y": names("name", shares), "x": amount("share", "share of the explained variation, %", zero=True)}
    label = {"type": "text", "align": "left", "dx": 4}
    layers = [
        {"mark": {"type": "bar", "color": charts.BLUE}},
        {"mark": label, "encoding": {"text": {"field": "share", "format": ".0f"}}},
    ]
    return {"data": data(frame), "encoding": encoding, "layer": layers, "width": 520, "height": {"step": 24}}


def parallel(trials: pd.DataFrame, axes: Sequence[Axis]) -> Chart:
    """`trials` come best first, and the axes may cover more of them."""
    losses = trials.loss
    axes = [*axes[:MOST_AXES], Axis("loss", losses, bool(losses.min() > 0 and losses.max() > 20 * losses.min()))]
    axes = [axis for axis in axes if len(axis.levels) > 1]
    standing = 100 * np.arange(len(trials)) / max(len(trials) - 1, 1)
    lines, ticks = [], []
    for place, axis in enumerate(axes):
        own = axis.unit(axis.values[trials.index]).fillna(-0.12).round(3)
        lines.append(trials[["trial", "status", "loss"]].assign(standing=standing, axis=place, at=own))
        levels = axis.levels
        if axis.numeric and len(levels) > 6:
            levels = (np.geomspace if axis.log else np.linspace)(levels[0], levels[-1], 4).tolist()
            levels = list(map(round, levels)) if (axis.values.dropna() % 1 == 0).all() else levels
        levels = levels[:: -(-len(levels) // 14)]
        texts = [f"{level:.3g}" if isinstance(level, float) else number(level) for level in levels]
        ticks += [(place, at, text) for at, text in zip(axis.unit(pd.Series(levels)), texts, strict=True)]
        ticks += [(place, -0.12, "not used")] * bool(axis.values.isna().any())
    x = {
        "field": "axis",
        "type": "quantitative",
        "axis": None,
        "scale": {"domain": [-0.15, len(axes) - 0.6], "nice": False},
    }
    y = {"field": "at", "type": "quantitative", "axis": None, "scale": {"nice": False, "padding": 8}}
    colour = {
        "field": "standing",
        "type": "quantitative",
        "scale": {"scheme": "viridis", "domain": [0, 108]},
        "legend": {"title": "rank, % (0 is best)", "orient": "right", "gradientLength": 150, "values": [0, 50, 100]},
    }
    label = {"type": "text", "align": "left", "dx": 5, "fontSize": 11, "limit": 110}
    tick_data = data(pd.DataFrame(ticks, columns=["axis", "at", "text"]))
    titles = data(pd.DataFrame({"axis": range(len(axes)), "text": [axis.name for axis in axes], "at": 1.09}))
    paths = {
        "data": data(pd.concat(lines).sort_values("standing", ascending=False, kind="stable")),
        "transform": [{"filter": "datum.standing <= best"}],
        "mark": {"type": "line", "strokeWidth": 1.2 if len(trials) < 150 else 0.7, "opacity": 0.75},
        "encoding": {"color": colour, "detail": {"field": "trial"}, "tooltip": tips("trial", "status", "loss")},
    }
    text = {"text": {"field": "text"}}
    return {
        "params": [
            {
                "name": "best",
                "value": 100,
                "bind": {"input": "range", "min": 0, "max": 100, "step": 1, "name": "Show the best, % "},
            }
        ],
        "width": min(charts.WIDTH - 130, 170 * len(axes)),
        "height": 290,
        "encoding": {"x": x, "y": y},
        "layer": [
            paths,
            {
                "data": tick_data,
                "mark": {"type": "line", "color": "#555", "strokeWidth": 1},
                "encoding": {"detail": {"field": "axis"}},
            },
            {
                "data": tick_data,
                "mark": label | {"stroke": "white", "strokeWidth": 3, "strokeJoin": "round"},
                "encoding": text,
            },
            {"data": tick_data, "mark": label, "encoding": text},
            {
                "data": titles,
                "mark": {"type": "text", "fontWeight": "bold", "fontSize": 12, "limit": 900 // len(axes)},
                "encoding": text,
            },
        ],
    }


def slices(trials: pd.DataFrame, axes: Sequence[Axis]) -> Chart:
    frame, panels = trials[["trial", "status", "loss"]].copy(), []
    for place, axis in enumerate(axes[:MOST_AXES]):
        frame[field := f"value{place}"] = axis.values
        if axis.numeric:
            whole = (axis.values.dropna() % 1 == 0).all()
            x = (
                counted(field, axis.name)
                if whole and not axis.log
                else amount(field, axis.name, axis.values * axis.log, padding=8)
            )
        else:
            x = names(field, axis.levels, axis.name, labelAngle=0, labelLimit=70)
        tooltip = [*tips("trial", "status", "loss"), {"field": field, "title": "value"}]
        encoding = {
            "x": x,
            "y": amount("loss", "validation loss", trials.loss),
            "color": _status(trials),
            "tooltip": tooltip,
        }
        applies = [{"filter": f"isValid(datum.{field})"}]
        panels.append({"transform": applies, "mark": _dots(len(trials)), "encoding": encoding})
    return grid(panels, 3, 170, data=data(frame))


def learning_curves(curves: pd.DataFrame, best: int | None) -> Chart:
    """`curves` has trial, status, epoch and loss."""
    frame = curves.assign(status=curves.status.mask(curves.trial == best, "best"))
    present = set(frame.status)
    colours = {name: colour for name, colour in {**STATUSES, "best": charts.ORANGE}.items() if name in present}
    frame = frame.iloc[np.argsort(frame.status.map({"complete": 1, "best": 2}).fillna(0).to_numpy(), kind="stable")]
    encoding = {
        "x": counted("epoch", "epoch"),
        "y": amount("loss", "validation loss", frame.loss),
        "color": coloured("status", colours),
        "detail": {"field": "trial"},
        "tooltip": tips("trial", "status"),
    }
    width = charts.widths("status", dict.fromkeys(STATUSES, 1.0) | {"best": 3})
    ends = frame[frame.status == "pruned"].groupby("trial").tail(1)
    layers = [
        {"data": data(frame), "mark": {"type": "line", "opacity": 0.85}, "encoding": {"strokeWidth": width}},
        {"data": data(ends), "mark": {"type": "circle", "size": 24}},
    ]
    return grid([{"encoding": encoding, "layer": layers[: 1 + bool(len(ends))]}], 1, 260)


def timeline(trials: pd.DataFrame) -> Chart:
    frame = trials.assign(began=(trials.ended - trials.seconds).clip(lower=0), worker=trials.worker.fillna("lost"))
    workers = sorted(set(frame.worker))
    encoding = {
        "x": amount("began", "time, s", nice=False),
        "x2": {"field": "ended"},
        "y": names("worker", workers, "worker"),
        "color": _status(frame),
        "tooltip": tips("trial", "status", "seconds"),
    }
    edges = {"stroke": "white", "strokeWidth": 0.7} if len(frame) < 60 * len(workers) else {}
    mark = {"type": "bar", "minBandSize": 1, **edges}
    shown = frame[["trial", "status", "began", "ended", "seconds", "worker"]].round(3)
    return {
        "data": data(shown),
        "mark": mark,
        "encoding": encoding,
        "width": 760,
        "height": min(26 * len(workers), 520),
    }
