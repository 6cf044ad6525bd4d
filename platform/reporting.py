"""Writes the report of one run, or of several side by side."""

import os
from pathlib import Path
from typing import Any, TypeVar

from seatune.dashboards.page import SIGNATURE, Part, Report, as_html, write_figures
from seatune.dashboards.ranking import by_metric, headline
from seatune.errors import InputError
from seatune.platform.comparison import Comparison
from seatune.platform.comparison_report import comparison_report
from seatune.platform.folder import RunFolder, replacing
from seatune.platform.jobs import distinct_names, load
from seatune.platform.run import OpenedRun, Run
from seatune.platform.search_report import rival_parts, search_report
from seatune.platform.stream_report import stream_report
from seatune.platform.stream_run import Stream

Opened = TypeVar("Opened", bound=OpenedRun)
MOST_RUNS = 12


def report(
    *runs: str | os.PathLike,
    out: str | os.PathLike | None = None,
    figures: str | os.PathLike | None = None,
    format: str = "svg",
) -> Path:
    """Writes one HTML file that opens offline, and returns its path. A run may still be going.

    Args:
        out: By default `report.html` in the run, or for several runs in the working directory.
        figures: A folder for each figure, in the `format` svg or pdf, and each table as CSV, Markdown and LaTeX.
    """
    if not 1 <= len(runs) <= MOST_RUNS or format not in ("svg", "pdf"):
        raise InputError(f"a report takes 1 to {MOST_RUNS} runs, and the format svg or pdf")
    opened = [load(run) for run in runs]
    path = Path(out or (RunFolder(runs[0]).report if len(runs) == 1 else "report.html")).expanduser().absolute()
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out must end in .html; got {path}")
    if path.exists() and path != RunFolder(runs[0]).report and SIGNATURE.encode() not in path.read_bytes()[:500]:
        raise InputError(f"{path} exists and is no report of seatune's; choose another --out")
    content = (
        content_of(opened[0])
        if len(opened) == 1
        else _side_by_side(dict(zip(distinct_names(opened), opened, strict=True)))
    )
    _write(content, path)
    if figures:
        write_figures(content, Path(figures).expanduser(), format)
    return path


def reported(run: Opened) -> Opened:
    """Every job ends with this."""
    _write(content_of(run), RunFolder(run).report)
    return run


def _write(content: Report, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(as_html(content).encode(errors="backslashreplace"))


def content_of(run: OpenedRun, brief: bool = False) -> Report:
    if isinstance(run, Comparison):
        return comparison_report(run, brief)
    if isinstance(run, Stream):
        return stream_report(run, brief)
    assert isinstance(run, Run)
    return search_report(run, brief)


def _side_by_side(runs: dict[str, Any]) -> Report:
    summaries = {name: run.summary() for name, run in runs.items()}
    searches = {name: run for name, run in runs.items() if isinstance(run, Run)}
    facts = {name: _facts(summary) for name, summary in summaries.items()}
    keys = dict.fromkeys(key for own in facts.values() for key in own)
    rows: list[list[Any]] = [["", *runs], *([key, *(own.get(key) for own in facts.values())] for key in keys)]
    ranked = {name: run for name, run in searches.items() if summaries[name]["best"]}
    parts = [Part("runs", "Runs", rows=rows)]
    if len(ranked) == len(runs) and len({repr(_loss_of(run, summaries[name])) for name, run in ranked.items()}) == 1:
        parts += rival_parts(ranked)
        choose = max if next(iter(ranked.values())).spec["search"]["mode"] == "max" else min
        first = choose(ranked, key=lambda name: summaries[name]["best"]["loss"])
        answer = f"Of {len(runs)} runs, {first} has the best loss, {summaries[first]['best']['loss']:.4g}."
    else:
        answer = (
            f"{len(runs)} runs, side by side. They do not all have a loss of the same kind, so they are not ranked."
        )
    return Report(", ".join(runs), answer, parts=parts, beside=list(map(content_of, runs.values())))


def _loss_of(run: Run, summary: dict[str, Any]) -> list[Any]:
    """What must agree for two searches' losses to mean the same."""
    section, facts = run.spec["data"] or {}, summary["data"] or {}
    settings = [run.spec["search"][key] for key in ("metric", "rollout", "folds", "mode")]
    rows = [source["sha256"] for source in facts.get("sources", [])], facts.get("samples", {}).get("validation")
    return [
        run.spec["objective"],
        bool(run.spec["stream"]),
        settings,
        rows,
        section.get("targets"),
        facts.get("horizons"),
    ]


def _facts(summary: dict[str, Any]) -> dict[str, Any]:
    facts = {"status": summary["status"], "model": Path(summary.get("subject", "")).name or None}
    if "best" in summary:
        loss = summary["best"] and summary["best"]["loss"]
        facts |= {
            "searcher": summary["algorithm"],
            "trials": sum(summary["trials"].values()),
            "seconds": summary["seconds"],
            "loss": loss,
        }
    if scores := by_metric(summary, "test"):
        facts |= {f"test error of {target}": error for target, error in headline(scores["model"]).items()}
    return facts | {f"mean rank of {row['algorithm']}": row["rank"] for row in summary.get("overall", [])}
