"""A stream's summary as text."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seatune.dashboards.summary import score_lines
from seatune.dashboards.text import number, printable


def render_stream(summary: Mapping[str, Any]) -> str:
    lines = [summary["description"]] if summary["description"] else []
    lines += [f"Stream {summary['status']}.", *stream_lines(summary)]
    if summary["test"]:
        lines += ["", *score_lines(summary["test"], "Each sample before it was learnt from")]
    return "\n".join(map(printable, lines))


def stream_lines(summary: Mapping[str, Any]) -> list[str]:
    lines = []
    if counts := summary.get("samples"):
        faults = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count and kind != "samples")
        stages, ahead = summary["stages"], ", ".join(map(str, summary["data"]["horizons"]))
        lines += [
            f"{counts['samples']:,} samples, {number(summary['data']['step'])} apart ({faults or 'no faults'}); "
            f"steps ahead: {ahead}.",
            f"{Path(summary['subject']).name}: {stages['trained']} stages trained, in at most "
            f"{stages['longest']:.2f} s; {stages['swapped']} new models swapped in.",
        ]
        lines += [f"  {note}" for note in summary["data"]["notes"]]
        if stages["skipped"]:
            lines.append(f"{stages['skipped']} stages ended while another was training, and were only replayed.")
        if stages["failed"]:
            lines.append(f"{stages['failed']} stages failed to train; see output.log.")
        if latency := summary["latency_ms"]:
            lines.append(
                f"A forecast took {latency['median']:.1f} ms, and {latency['p99']:.1f} ms at the 99th percentile."
            )
    return lines
