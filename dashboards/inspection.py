"""What was read from a file, as text."""

from collections.abc import Mapping
from typing import Any

from seatune.dashboards.text import number, printable, table


def render_inspection(facts: Mapping[str, Any]) -> str:
    rows = [
        [name, column["type"], column["missing"], *(column.get(key) for key in ("min", "max", "mean"))]
        for name, column in facts["columns"].items()
    ]
    lines = [f"{facts['name']}: {facts['rows']:,} rows", *table([["", "type", "missing", "min", "max", "mean"], *rows])]
    if time := facts["time"]:
        lines.append(
            f"Time: {' + '.join(time['columns'])}, usually {number(time['step'])} apart and at most "
            f"{number(time['longest_step'])}; {time['gaps']:,} gaps, {time['repeats']:,} repeats."
        )
    else:
        lines.append("No time column was recognised.")
    if series := facts["series"]:
        lines.append(f"Series: {series['count']:,}, by {series['column']}.")
    return "\n".join(map(printable, [*lines, *facts["notes"]]))
