"""`data inspect` and `data convert`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from seatune.errors import InputError
from seatune.platform.data_spec import ReadSpec
from seatune.platform.folder import replacing
from seatune.platform.sources import find_sources
from seatune.platform.survey import Survey
from seatune.platform.tables import read_table


def surveys(files: Sequence[Any], spec: ReadSpec, notes: list[str]) -> Iterator[Survey]:
    for source in find_sources(files, Path.cwd(), "given"):
        yield Survey(read_table(source, None, spec, notes), spec)


def inspect(files: Sequence[Any], spec: ReadSpec) -> Iterator[dict[str, Any]]:
    notes: list[str] = []
    for survey in surveys(files, spec, notes):
        doubts = [*survey.odd.values(), *map(str, filter(None, [survey.doubt]))]
        yield {"name": survey.table.name, **survey.facts(), "notes": [*notes, *doubts]}
        notes.clear()


def convert(files: Sequence[Any], out: Path, spec: ReadSpec, overwrite: bool) -> tuple[int, list[str]]:
    """Returns the rows written, and notes. Several tables get a column that tells them apart."""
    if out.suffix.lower() != ".parquet":
        raise InputError(f"--out must end in .parquet; got {out}")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; choose another --out, or pass --force")
    if out.exists() and any(
        s.path and Path(s.path).exists() and out.samefile(s.path) for s in find_sources(files, Path.cwd(), "")
    ):
        raise InputError(f"--out would overwrite {out}, which is an input; choose another name")
    notes: list[str] = []
    frames = {}
    for survey in surveys(files, spec, notes):
        frames[survey.table.name] = survey.typed()
        notes += [f"{reason}; the column was written as text" for reason in survey.odd.values()]
    frame = next(iter(frames.values()))
    if len(frames) > 1:
        if odd := [name for name, other in frames.items() if set(other) != set(frame) or "file" in other]:
            raise InputError(f"{odd[0]} has other columns than the rest, or one named 'file'; convert it on its own")
        frame = pd.concat(frames, names=["file", None]).reset_index("file")
        frame = frame.astype({label: "string" for label in frame if frame[label].dtype == object})
        notes.append("the column 'file' tells the tables apart; set data.series to it")
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as file:
        frame.to_parquet(file, index=False)
    return len(frame), notes
