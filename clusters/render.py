"""Writes the files that start a cluster, from the templates beside this one."""

import json
import re
import shlex
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from seatune.errors import InputError

FILES = {"kuberay": ("raycluster.yaml", "Dockerfile"), "slurm": ("job.sbatch",)}
LABEL = r"[a-z]([a-z0-9-]{0,38}[a-z0-9])?", "up to 40 small letters, digits and hyphens, from a letter on"
WORD = r"[\w.,+-]+", "letters, digits and . , + - _"
FORMS = {  # Slurm reads its #SBATCH lines itself, where the shell's quoting does not hold
    "name": LABEL,
    "partition": WORD,
    "account": WORD,
    "time": (r"(\d+-)?\d+(:\d\d){0,2}", "minutes, HH:MM:SS or D-HH:MM:SS"),
    "image": (r"[\w][\w.:/@-]*", "the name of a container image"),
}


def render(kind: str, folder: Path, overwrite: bool, **values: Any) -> list[Path]:
    for key, (pattern, form) in FORMS.items():
        if values.get(key) is not None and not re.fullmatch(pattern, values[key], re.ASCII):
            raise InputError(f"--{key} takes {form}; got {values[key]!r}")
    paths = [folder / name for name in FILES[kind]]
    if taken := [path for path in paths if path.exists() and not overwrite]:
        raise InputError(f"{taken[0]} exists; choose another --out, or replace it with --force")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"shell": lambda text: shlex.quote(str(text)), "yaml": json.dumps}
    folder.mkdir(parents=True, exist_ok=True)
    for path in paths:
        path.write_text(templates.get_template(f"{path.name}.jinja").render(values, ray=version("ray")), "utf-8")
    return paths
