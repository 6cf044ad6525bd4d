"""What all figures share. Each is one Vega-Lite specification, which a browser draws and vl-convert prints.

Users' text goes only into data, scale domains and the titles of axes and panels. Vega-Lite would paste the name or the
title of a field into an expression.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from seatune.dashboards.text import printable

Chart = dict[str, Any]
WIDTH = 960
"""Of a row of panels, with their axes."""
BLUE, VERMILION, GREEN, PINK, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
INK, GREY = "#222222", "#999999"
# Okabe and Ito's colours and then Tol's, which stay apart for colour-blind readers. Past seven, lines are dashed too.
PALETTE = BLUE, VERMILION, GREEN, PINK, ORANGE, SKY, GREY, "#332288", "#882255", "#44AA99", "#999933", "#AA4499", INK
USUAL_ORDER = "guided", "isao", "sao", "pso", "tpe", "woa", "random", "ssa", "ga", "gp", "cmaes", "issa", "grid"
DASHES = [1, 0], [6, 3], [2, 2], [8, 3, 2, 3]
PREDICTORS = {"measured": INK, "model": VERMILION, "linear": BLUE, "persistence": GREY, "dead reckoning": GREEN}
SHORT_NUMBER = "format(datum.value, datum.value && (datum.value < 1e-3 || datum.value >= 1e5) ? '~e' : '~g')"
CONFIG = {
    "font": "Helvetica, Arial, Liberation Sans, DejaVu Sans, sans-serif",
    "aria": False,
    "view": {"stroke": None},
    "concat": {"spacing": 24},
    "axis": {
        "labelFontSize": 11,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "gridColor": "#ececec",
        "domainColor": "#666",
        "tickColor": "#666",
        "labelLimit": 160,
        "labelOverlap": "greedy",
        "labelSeparation": 4,
    },
    "legend": {
        "orient": "top",
        "symbolOpacity": 1,
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "labelLimit": 260,
    },
    "title": {"fontSize": 13, "anchor": "start", "frame": "group"},
    "line": {"strokeJoin": "round"},  # a width here would prevail over each line's own
}


def complete(chart: Chart) -> Chart:
    return chart | {"config": CONFIG, "background": "white"}


def printed(chart: Chart, form: str) -> bytes:
    """As svg, pdf or png."""
    import vl_convert

    options = {"scale": 1.5} if form == "png" else {}
    content = getattr(vl_convert, f"vegalite_to_{form}")(complete(chart), allowed_base_urls=[], **options)
    return content.encode() if isinstance(content, str) else content


def data(frame: pd.DataFrame) -> dict[str, Any]:
    columns = []
    for name in frame:
        column = frame[name]
        if column.dtype.kind == "f":
            columns.append(np.where(np.isfinite(column), column.to_numpy(object), None).tolist())  # type: ignore[call-overload]
        elif column.dtype.kind in "iub":
            columns.append(column.tolist())
        else:
            texts = {value: printable(value) for value in column.dropna().unique()}
            columns.append(list(map(texts.get, column.tolist())))
    names = list(frame)
    return {"values": [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]}


def amount(field: str, title: str | None, values: Any = (), **scale: Any) -> dict[str, Any]:
    """A numeric axis, which is logarithmic if its `values` span decades."""
    known = np.asarray(values, float)
    known = known[np.isfinite(known)]
    axis: dict[str, Any] = {"title": title and printable(title), "format": ".8~g", "tickCount": 5}
    positive = known[known > 0]
    if len(positive) and (known >= 0).all() and positive.max() > 20 * positive.min():
        scale = {"type": "log", "nice": False, "padding": 8} | scale
        low, high = np.floor(np.log10(positive.min())), np.ceil(np.log10(positive.max()))
        decades = 10.0 ** np.arange(low, high + 1, max((high - low) // 6, 1))
        ticks = np.outer(decades, [1, 2, 5] if high - low < 4 else [1]).ravel().tolist()
        axis |= {"values": ticks, "tickCount": 100, "labelExpr": SHORT_NUMBER}
        if len(positive) < len(known):  # a zero, such as the very optimum
            scale |= {"type": "symlog", "constant": 10.0**low, "padding": 0}
            axis["values"] = [0, *ticks]
    return {
        "field": field,
        "type": "quantitative",
        "axis": axis,
        "scale": scale if "type" in scale else {"zero": False} | scale,
    }


def counted(field: str, title: str) -> dict[str, Any]:
    axis = {"title": printable(title), "tickMinStep": 1, "tickCount": 6}
    axis["labelExpr"] = "datum.value % 1 ? '' : format(datum.value, ',d')"
    return {"field": field, "type": "quantitative", "axis": axis, "scale": {"zero": False, "nice": False, "padding": 6}}


def names(field: str, order: Iterable[str], title: str | None = None, **axis: Any) -> dict[str, Any]:
    scale = {"domain": list(map(printable, order))}
    return {"field": field, "type": "nominal", "scale": scale, "axis": {"title": title and printable(title), **axis}}


def coloured(field: str, colours: Mapping[str, Any], **legend: Any) -> dict[str, Any]:
    scale = {"domain": list(map(printable, colours)), "range": list(colours.values())}
    return {"field": field, "type": "nominal", "scale": scale, "legend": {"title": None, "columns": 8, **legend}}


def styles(labels: Sequence[str]) -> tuple[dict[str, str], dict[str, list[int]]]:
    """Colours and dashes. A built-in algorithm has the same in every report, and other labels take what is left."""
    places = {label: USUAL_ORDER.index(label) for label in labels if label in USUAL_ORDER}
    free = (place for place in count() if place not in places.values())
    places = {label: places[label] if label in places else next(free) for label in labels}
    colours = {label: PALETTE[place % len(PALETTE)] for label, place in places.items()}
    return colours, {label: DASHES[place // 7 % len(DASHES)] for label, place in places.items()}


def styled_lines(field: str, labels: Sequence[str]) -> dict[str, Any]:
    colours, dashes = styles(labels)
    return {"color": coloured(field, colours, symbolType="stroke"), "strokeDash": coloured(field, dashes)}


def widths(field: str, by_name: Mapping[str, float]) -> dict[str, Any]:
    return {
        "field": field,
        "type": "ordinal",
        "scale": {"type": "ordinal", "domain": list(by_name), "range": list(by_name.values())},
        "legend": None,
    }


def by_predictor(frame: pd.DataFrame) -> dict[str, Any]:
    """For a `predictor` column."""
    present = set(frame.predictor)
    return coloured("predictor", {name: colour for name, colour in PREDICTORS.items() if name in present})


def tips(*fields: str) -> list[dict[str, Any]]:
    return [{"field": field} for field in fields]


def grid(panels: Sequence[Chart], columns: int, height: int = 190, **shared: Any) -> Chart:
    """Panels fill the width, but one alone does not stretch out of shape."""
    columns = min(2 if len(panels) == 4 else columns, len(panels))
    width = min(WIDTH // columns - 84, 620)
    return {"concat": [{"width": width, "height": height} | panel for panel in panels], "columns": columns, **shared}


def thinned(frame: pd.DataFrame, most: int) -> pd.DataFrame:
    return frame.iloc[:: -(-len(frame) // most) or 1]
