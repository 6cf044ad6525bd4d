"""The commands for remote work: `submit`, `jobs` and `cluster`."""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seatune.dashboards.remote import render_check, render_jobs
from seatune.dashboards.text import printable
from seatune.platform import options
from seatune.platform.options import PATH, USUAL_SPEC, parse_settings

if TYPE_CHECKING:
    from seatune.platform.submission import Jobs

api = click.option(
    "--address",
    required=True,
    envvar="RAY_API_SERVER_ADDRESS",
    show_envvar=True,
    metavar="URL",
    help="The head's Jobs API, such as http://127.0.0.1:8265.",
)
name = click.argument("name")
JOB = click.Choice(["search", "compare", "stream"])


def _jobs(address: str) -> "Jobs":
    from seatune.platform.submission import Jobs

    return Jobs(address)


def _next_steps(name: str, address: str) -> None:
    for label, command in ("To watch:", "logs --follow"), ("To fetch:", "fetch"):
        click.echo(printable(f"{label} seatune jobs {command} {name} --address {shlex.quote(address)}"), err=True)


@click.command()
@click.argument("spec", default=USUAL_SPEC)
@api
@click.option("--job", type=JOB, help="Needed if the spec can be both streamed and searched.")
@click.option("--name", help="By default, the spec's name and a random ending.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Override a key: search.trials=20.")
@click.option("--include", multiple=True, metavar="PATH", help="A file, folder or pattern that your own code reads.")
@options.mirror
def submit(spec: str, address: str, settings: tuple[str, ...], **choices: Any) -> None:
    """Run SPEC on a cluster, and print the job's name. SPEC may also be a stopped run or its mirror."""
    name = _jobs(address).submit(spec, overrides=parse_settings(settings, "search.trials=20"), **choices)
    click.echo(name)
    _next_steps(name, address)


@click.group()
def jobs() -> None:
    """Watch, stop, resume and fetch submitted jobs."""


@jobs.command("list")
@api
@options.as_json
def list_jobs(address: str, as_json: bool) -> None:
    """List seatune's jobs on the cluster."""
    found = _jobs(address).all()
    click.echo(json.dumps(found, indent=2) if as_json else render_jobs(found))


@jobs.command()
@name
@api
@options.as_json
def status(name: str, address: str, as_json: bool) -> None:
    """Print how the job NAME stands."""
    found = _jobs(address).status(name)
    click.echo(json.dumps(found, indent=2) if as_json else render_jobs([found]))


@jobs.command()
@name
@api
@click.option("--follow", is_flag=True, help="Go on until the job ends. Ctrl-C leaves it running.")
def logs(name: str, address: str, follow: bool) -> None:
    """Print what the job NAME has printed."""
    for text in _jobs(address).logs(name, follow):
        click.echo("\n".join(map(printable, text.split("\n"))), nl=False)


@jobs.command()
@name
@api
def stop(name: str, address: str) -> None:
    """Stop the job NAME. Finished trials are kept."""
    _jobs(address).stop(name)
    click.echo(printable(f"Stopped. To go on: seatune jobs resume {name} --address {shlex.quote(address)}"), err=True)


@jobs.command()
@name
@api
@options.trials
@options.retry_failed
@options.mirror
def resume(name: str, address: str, **choices: Any) -> None:
    """Continue the job NAME after any stop, or extend it."""
    _jobs(address).resume(name, **choices)
    _next_steps(name, address)


@jobs.command()
@name
@api
@click.option("--out", type=PATH, help="A new folder, or an earlier fetch to update. By default runs/NAME.")
def fetch(name: str, address: str, out: Path | None) -> None:
    """Bring the run of the job NAME home, also while it runs, and print its folder."""
    click.echo(printable(_jobs(address).fetch(name, out)))


@click.group()
def cluster() -> None:
    """Start, describe or check a cluster."""


@cluster.command()
@click.option("--join", metavar="HOST:PORT", help="The head to join. Without it, this node is the head.")
@click.option("--host", help="This machine's address, if it has several.")
@click.option("--port", type=click.IntRange(1, 65535), default=6379, show_default=True, help="Where other nodes join.")
@click.option(
    "--jobs-port", type=click.IntRange(0, 65535), default=8265, show_default=True, help="On loopback; 0 for no API."
)
@click.option("--cpus", type=click.IntRange(0), help="By default, all that this process may use.")
@click.option("--gpus", type=click.IntRange(0), help="By default, all that are found.")
def start(join: str | None, **choices: Any) -> None:
    """Run this machine as a node, until it is interrupted."""
    from seatune.clusters.node import run_node

    run_node(join, **choices)


@cluster.command()
@click.option("--address", help="A Jobs API, or the head's HOST:PORT. By default, this machine alone.")
@options.as_json
def check(address: str | None, as_json: bool) -> None:
    """Report each node's CPUs, GPUs and versions, and what would stop a search."""
    from seatune.clusters.check import check_cluster

    found = check_cluster(address)
    click.echo(json.dumps(found, indent=2) if as_json else render_check(found))
    sys.exit(bool(found["problems"]))


@cluster.command()
@click.argument("kind", type=click.Choice(["kuberay", "slurm"]))
@click.option("--out", type=PATH, default="cluster", show_default=True, help="The folder to write to.")
@click.option("--nodes", type=click.IntRange(1), default=1, show_default=True, help="That run trials.")
@click.option("--gpus", type=click.IntRange(0), default=0, show_default=True, help="On each node.")
@click.option("--cpus", type=click.IntRange(1), help="On each node. By default 4, or 4 for each GPU.")
@click.option("--memory", type=click.IntRange(1), help="GB on each node.")
@click.option("--name", default="seatune", show_default=True)
@click.option("--image", default="seatune:latest", show_default=True, help="KubeRay: built from the Dockerfile.")
@click.option("--spec", default=USUAL_SPEC, show_default=True, help="Slurm: the spec to run.")
@click.option("--job", type=JOB, default="search", show_default=True, help="Slurm: what to do with it.")
@click.option("--run", help="Slurm: the run's folder. By default runs/NAME.")
@click.option("--time", default="04:00:00", show_default=True, help="Slurm: the time limit.")
@click.option("--partition", help="Slurm.")
@click.option("--account", help="Slurm.")
@options.force
def render(kind: str, out: Path, cpus: int | None, run: str | None, force: bool, **values: Any) -> None:
    """Write the files that start a cluster on Kubernetes or Slurm."""
    from seatune.clusters.render import render

    usual = {"cpus": cpus or 4 * max(values["gpus"], 1), "run": run or f"runs/{values['name']}"}
    click.echo("\n".join(map(printable, render(kind, out, force, **values, **usual))))
