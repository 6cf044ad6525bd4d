"""The commands that look at data files or make them."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from seatune.dashboards.text import printable
from seatune.platform.options import PATH, USUAL_SPEC, files, force, parse_settings

settings = click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="A key of the spec's data section: encoding=cp1251."
)


def _data_section(settings: Sequence[str]) -> dict[str, Any]:
    from seatune.platform.spec_files import overridden

    given = parse_settings(settings, "encoding=cp1251")
    return overridden({}, {key.removeprefix("data."): value for key, value in given.items()})


def _reading(settings: Sequence[str]) -> Any:
    from seatune.platform.data_spec import ReadSpec
    from seatune.platform.sections import validated

    return validated(ReadSpec, _data_section(settings), "data")


@click.command()
@files
@click.option("--out", type=PATH, default=USUAL_SPEC, show_default=True, help="The spec to write.")
@settings
@force
def init(files: tuple[str, ...], out: Path, settings: tuple[str, ...], force: bool) -> None:
    """Look at FILES and write a starter spec."""
    from seatune.platform.starter import write_starter

    problems = write_starter(files, out, _data_section(settings), force)
    click.echo(out.read_text(encoding="utf-8"), nl=False)
    named = "" if str(out) == USUAL_SPEC else f" {shlex.quote(str(out))}"
    lines = [*(f"Look at this first: {problem}" for problem in problems), f"Wrote {out}. Next: seatune search{named}"]
    click.echo("\n".join(map(printable, lines)), err=True)


@click.group()
def data() -> None:
    """Inspect, convert or simulate data files."""


@data.command()
@files
@settings
@click.option("--json", "as_json", is_flag=True, help="Print JSON; a list of them for several tables.")
def inspect(files: tuple[str, ...], settings: tuple[str, ...], as_json: bool) -> None:
    """Show what seatune reads from FILES."""
    from seatune.dashboards.inspection import render_inspection
    from seatune.platform import inspection

    found = list(inspection.inspect(files, _reading(settings)))
    if as_json:
        click.echo(json.dumps(found[0] if len(found) == 1 else found, indent=2))
    else:
        click.echo("\n\n".join(map(render_inspection, found)))


@data.command()
@files
@click.option("--out", type=PATH, required=True, help="The .parquet file to write.")
@settings
@force
def convert(files: tuple[str, ...], out: Path, settings: tuple[str, ...], force: bool) -> None:
    """Write FILES as one Parquet file. `--set where.VesselType=[70,71]` keeps only some rows."""
    from seatune.platform import inspection

    rows, notes = inspection.convert(files, out, _reading(settings), force)
    click.echo("\n".join(map(printable, [*notes, f"Wrote {rows:,} rows to {out}"])), err=True)


@data.command()
@click.argument("kind", type=click.Choice(["zigzags", "sea"]), default="zigzags")
@click.option("--out", type=PATH, default="simulated", show_default=True, help="The folder to write to.")
@click.option(
    "--seconds", type=click.FloatRange(1, 86_400), help="Of each manoeuvre (default 120), or of each sea state (600)."
)
@click.option("--states", default="5", show_default=True, help="For sea: the sea states, 4 to 6, in turn: 4,6.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="For the waves and the sensor noise."
)
@force
def simulate(kind: str, out: Path, seconds: float | None, states: str, seed: int, force: bool) -> None:
    """Write simulated zigzags of the KVLCC2 tanker, or a frigate's roll, pitch and heave in an irregular sea."""
    from seatune.platform.seakeeping import write_sea
    from seatune.platform.simulation import write_zigzags

    if kind == "sea":
        paths = [write_sea(out, states, seconds=seconds or 600, seed=seed, overwrite=force)]
    else:
        paths = write_zigzags(out, seconds=seconds or 120, seed=seed, overwrite=force)
    click.echo("\n".join(map(printable, paths)))
