"""The command line. Each command imports what it needs, so that `--help` and `show` start at once."""

import atexit
import errno
import gc
import json
import shlex
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import click

import seatune
from seatune.dashboards.stages import render_stream
from seatune.dashboards.standings import render_comparison
from seatune.dashboards.summary import render_summary, score_lines
from seatune.dashboards.text import printable
from seatune.errors import InputError, SearchFailed
from seatune.platform.cluster_commands import cluster, jobs, submit
from seatune.platform.comparison import Comparison
from seatune.platform.data_commands import data, init
from seatune.platform.options import PATH, USUAL_SPEC, as_json, files, mirror, parse_settings, retry_failed, trials
from seatune.platform.run import Run, open_search
from seatune.platform.stream_run import Stream

address = click.option("--address", metavar="HOST:PORT", help="A Ray cluster to join. By default, a private Ray.")
model = click.option(
    "--model", default="model", metavar="NAME", help="linear, persistence, dead_reckoning, or one of several models."
)
free_run = click.option("--free-run", is_flag=True, help="Run on the model's own output, from the controls alone.")
resample = click.option("--resample", is_flag=True, help="Resample data that have another time step.")
runs = click.argument("runs", type=PATH, nargs=-1, required=True)
quiet = click.option("--quiet", is_flag=True, help="Show no progress.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="seatune")
def cli() -> None:
    """Tune time-series models with swarm optimizers on Ray Tune."""


def job(name: str, purpose: str, *options: click.Option) -> None:
    """Adds a command that runs a spec with the function of that name. Each option sets a key of its section."""
    example = "stream.segment=200" if name == "stream" else f"{name}.trials=20"

    @cli.command(name, help=purpose, params=list(options))
    @click.argument("spec", type=PATH, default=USUAL_SPEC)
    @click.option("--out", type=PATH, help="A new or empty folder for the run. By default, a new one under runs/.")
    @click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help=f"Override a key: {example}.")
    @address
    @mirror
    @as_json
    @quiet
    def command(
        spec: Path,
        out: Path | None,
        settings: tuple[str, ...],
        address: str | None,
        mirror: str | None,
        as_json: bool,
        quiet: bool,
        **keys: object,
    ) -> None:
        overrides = {f"{name}.{key}": value for key, value in keys.items() if value is not None}
        overrides |= parse_settings(settings, example)
        begin = getattr(seatune, name)
        _print_run(begin(spec, out, overrides=overrides, address=address, mirror=mirror, progress=not quiet), as_json)


job("search", "Run the search that SPEC describes.")
job("compare", "Compare the optimizers that SPEC lists.")
job(
    "stream",
    "Forecast a stream while learning from it, replayed or live.",
    click.Option(["--speed"], type=float, help="Replay in real time (1), or so many times as fast."),
    click.Option(
        ["--output"],
        type=click.Path(resolve_path=True, allow_dash=True),
        help="A CSV file for forecasts as they are made; - for standard output.",
    ),
)


@cli.command()
@click.argument("run")
@trials
@retry_failed
@click.option("--objective", metavar="FILE.py:FUNCTION", help="Where the objective is now, if it has moved.")
@click.option("--out", type=PATH, help="A new folder for a run that comes from its mirror.")
@address
@mirror
@as_json
@quiet
def resume(run: str, as_json: bool, quiet: bool, **choices: Any) -> None:
    """Continue RUN after any stop, or extend it. RUN is its folder, or the URI of its mirror."""
    _print_run(seatune.resume(run, progress=not quiet, **choices), as_json)


@cli.command()
@click.argument("run", type=PATH)
@as_json
def show(run: Path, as_json: bool) -> None:
    """Print the summary of RUN, also while it runs."""
    _print_run(seatune.load(run), as_json, has_run=False)


@cli.command()
@click.argument("run", type=PATH)
@files
@click.option("--out", type=PATH, help="A .csv or .parquet file. By default, CSV on standard output.")
@model
@free_run
@resample
@click.option(
    "--interval",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.9,
    show_default=True,
    help="The share of values that intervals should cover; 0 for none.",
)
def predict(
    run: Path, files: tuple[str, ...], out: Path | None, model: str, free_run: bool, resample: bool, interval: float
) -> None:
    """Forecast FILES with the best model of RUN, in original units."""
    opened = open_search(run)
    if out and out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out must end in .csv or .parquet; got {out}")

    from seatune.dashboards.tables import as_csv
    from seatune.platform.forecast_table import write_table
    from seatune.platform.sources import find_files, is_uri

    inputs = [path for pattern in files if not is_uri(pattern) for path in find_files(pattern, Path.cwd())]
    if out and out.exists() and any(map(out.samefile, [*inputs, *opened.path.rglob("[dt]*.parquet")])):
        raise InputError(f"--out would overwrite {out}, which is an input; choose another name")
    forecasts = opened.predict(*files, model=model, free_run=free_run, resample=resample, interval=interval)
    if out is None:
        click.echo(as_csv(forecasts), nl=False)
    else:
        write_table(forecasts, out)
        click.echo(printable(f"Wrote {len(forecasts):,} forecasts to {out}"), err=True)


@cli.command()
@click.argument("run", type=PATH)
@files
@model
@free_run
@resample
@click.option("--rollout", metavar="LENGTH", help="Score many free runs of this length: rows, or a duration (60s).")
@as_json
def evaluate(
    run: Path, files: tuple[str, ...], model: str, free_run: bool, resample: bool, rollout: str | None, as_json: bool
) -> None:
    """Score the best model of RUN and the baselines on FILES."""
    length = int(rollout) if rollout and rollout.isdecimal() else rollout
    scores = open_search(run).evaluate(*files, model=model, free_run=free_run, resample=resample, rollout=length)
    click.echo(json.dumps(scores, indent=2) if as_json else "\n".join(score_lines(scores, "Scores")))


@cli.command()
@click.argument("run", type=PATH)
@click.option("--out", type=PATH, required=True, help="The .onnx file to write.")
@model
def export(run: Path, out: Path, model: str) -> None:
    """Write the best model of RUN as ONNX, with its scaling inside."""
    click.echo(printable(f"Wrote {open_search(run).export(out, model=model)}"), err=True)


@cli.command()
@runs
@click.option("--out", type=PATH, help="The .html file. By default report.html, in the run if there is one.")
@click.option("--figures", type=PATH, help="A folder for each figure, and each table as CSV and LaTeX.")
@click.option("--format", type=click.Choice(["svg", "pdf"]), default="svg", show_default=True, help="Of the figures.")
def report(runs: tuple[Path, ...], **choices: Any) -> None:
    """Write the report of a run, also while it runs, or of several side by side."""
    click.echo(printable(seatune.report(*runs, **choices)))


@cli.command()
@runs
@click.option("--port", type=click.IntRange(0, 65535), help="On loopback. By default the first free one from 6006.")
def board(runs: tuple[Path, ...], port: int | None) -> None:
    """Serve TensorBoard for RUNS until Ctrl-C, and print its address."""
    from seatune.platform.boards import open_board
    from seatune.platform.interrupts import catching_signals

    ended = threading.Event()
    with catching_signals(ended.set), open_board(runs, port) as url:
        click.echo(url)
        ended.wait()


for command in init, data, submit, jobs, cluster:
    cli.add_command(command)


def _print_run(run: Run | Comparison | Stream, as_json: bool, has_run: bool = True) -> None:
    summary = run.summary()
    taken = has_run and isinstance(run, Stream) and run.spec["stream"]["output"] == "-"  # by the forecasts
    if as_json:
        click.echo(json.dumps(summary, indent=2), err=taken)
        return
    folder, lines = shlex.quote(str(run.path)), [f"Results:     {run.path}"]
    written = run.path / "report.html"
    lines.append(f"Report:      {written}" if has_run and written.exists() else f"Report:      seatune report {folder}")
    lines.append(f"TensorBoard: seatune board {folder}")
    if summary["status"] == "stopped":
        lines.append(f"To go on:    seatune resume {folder}")
    elif isinstance(run, Run) and summary["validation"]:
        lines.append(f"Next:        seatune predict {folder} FILE --out forecasts.csv")
    elif isinstance(run, Run) and summary["status"] == "finished" and not summary["reason"]:
        lines.append(f"For more:    seatune resume {folder} --trials {2 * summary['budget']}")
    render = {"compare": render_comparison, "stream": render_stream}.get(run.kind, render_summary)
    click.echo("\n".join([render(summary), "", *map(printable, lines)]), err=taken)


def _leave(message: object, status: int) -> NoReturn:
    click.echo(f"seatune: {printable(' '.join(str(message).splitlines()))}", err=True)
    sys.exit(status)


def main() -> None:
    gc.set_threshold(50_000)  # imports and journals make many objects, and little garbage
    atexit.register(gc.freeze)  # the last collection would take half a second
    with reporting_errors():
        cli(prog_name="seatune", standalone_mode=False)


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _leave(error.format_message(), 2)
    except (InputError, OSError) as error:
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        _leave(f"{error}" + "; finished trials are kept: make room, then use `seatune resume`" * full, 2)
    except SearchFailed as error:
        _leave(error, 1)
    except click.Abort as abort:
        run = getattr(abort.__cause__, "args", ())
        _leave("interrupted" + (f"; continue with: seatune resume {shlex.quote(str(run[0]))}" if run else ""), 130)
