"""A report: its parts, as one HTML file that opens offline, or as files for a paper."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import platformdirs
from markupsafe import Markup, escape

from seatune.dashboards.charts import Chart, complete, printed
from seatune.dashboards.tables import Rows, write_tables
from seatune.dashboards.text import number, printable

SIGNATURE = '<meta name="generator" content="seatune">'


@dataclass
class Part:
    """A figure, a table or commands, with what it shows. `name` is that of its files."""

    name: str
    title: str
    caption: str = ""
    chart: Chart | None = None
    rows: Rows | None = None
    code: str | None = None


@dataclass
class Report:
    title: str
    answer: str
    notes: Sequence[str] = ()
    parts: list[Part] = field(default_factory=list)
    beside: Sequence["Report"] = ()
    """Other reports, a column each."""


def as_html(report: Report) -> str:
    return _templates().get_template("report.html.jinja").render(report=report, vega=Markup(_vega()))


def as_notebook_table(report: Report) -> str:
    return _templates().get_template("notebook.html.jinja").render(report=report)


def write_figures(report: Report, folder: Path, form: str) -> None:
    """Each figure as svg or pdf, and each table as CSV, Markdown and LaTeX."""
    folder.mkdir(parents=True, exist_ok=True)
    write_tables({part.name: part.rows for part in report.parts if part.rows}, folder)
    for part in report.parts:
        if part.chart:
            (folder / f"{part.name}.{form}").write_bytes(printed(part.chart, form))
    for place, other in enumerate(report.beside, 1):
        write_figures(other, folder / f"run{place}", form)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"complete": complete, "table": _table, "text": printable}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return templates


def _table(rows: Rows) -> Markup:
    """Columns of words stand to the left. A number keeps all its digits for sorting."""
    header, *body = rows
    columns = zip(*body[:200], strict=True)
    words = [
        all(cell is None or (isinstance(cell, str) and not cell[-1:].isdigit()) for cell in one) for one in columns
    ]
    sides = [" class=text" * (left or (place == 0 and isinstance(body[0][0], str))) for place, left in enumerate(words)]
    head = "".join(f"<th{side}>{escape(printable(name))}" for side, name in zip(sides, header, strict=True))
    lines = "\n".join("<tr>" + "".join(map(_cell, row, sides)) for row in body)
    return Markup(f"<table><thead><tr>{head}</thead><tbody>\n{lines}</tbody></table>")


def _cell(value: Any, side: str) -> str:
    if isinstance(value, float):
        return f"<td{side} data-value={value:.12g}>{value:.4g}"
    return f"<td{side}>{value if type(value) is int else escape(printable(number(value)))}"


@cache
def _vega() -> str:
    """Vega as one script. Bundling takes over a second, so it is kept among the user's caches."""
    kept = platformdirs.user_cache_path("seatune") / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text("utf-8")

    import vl_convert

    script = vl_convert.javascript_bundle().replace("</script", r"<\/script").replace("<!--", r"\x3C!--")  # type: ignore[call-arg]
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        (partial := kept.with_suffix(f".{os.getpid()}")).write_text(script, "utf-8")
        partial.replace(kept)
    return script
