"""The arguments and options that several commands take."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from seatune.errors import InputError

PATH = click.Path(path_type=Path)
USUAL_SPEC = "seatune.yaml"
files = click.argument("files", nargs=-1, required=True)
force = click.option("--force", is_flag=True, help="Replace what is there.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
mirror = click.option("--mirror", metavar="URI", help="Keep a copy of the run there: s3://bucket/run, or a folder.")
trials = click.option("--trials", type=click.IntRange(1), help="A new budget for the whole run.")
retry_failed = click.option("--retry-failed", is_flag=True, help="Run failed trials again.")


def parse_settings(settings: Sequence[str], example: str) -> dict[str, Any]:
    from seatune.platform.spec_files import parse_yaml

    parsed = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not key or not equals:
            raise InputError(f"--set needs KEY=VALUE, such as {example}; got {setting!r}")
        bare = value.startswith("%") or value in (",", "-")  # YAML would want quotes around these
        parsed[key.strip()] = value if bare else parse_yaml(value, f"--set {key}")
    return parsed
