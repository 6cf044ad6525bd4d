"""What a submitted job takes along: its run, which holds the checked data, and the user's own files."""

import os
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from seatune.clusters.parcels import files_under, source_of
from seatune.clusters.surroundings import Surroundings
from seatune.errors import InputError
from seatune.platform.copies import snapshot
from seatune.platform.folder import RunFolder
from seatune.platform.launch import Launch
from seatune.platform.mirror import restore
from seatune.platform.sources import PACKED, PARQUET, TEXT, WORKBOOKS, find_files, is_uri
from seatune.platform.spec_files import given_spec
from seatune.platform.stream_run import check_replay
from seatune.references import IN_MEMORY

RUN, CODE = "run", "code.zip"
DATA = {*TEXT, *PARQUET, *WORKBOOKS, *PACKED, ".npy", ".npz", ".h5", ".hdf5", ".mat", ".nc", ".feather"} - {".log"}
MOST_FILES, MOST_BYTES = 20_000, 2**30
"""Of the user's own files, which every node gets."""
MOST_RUN_BYTES = 2**32
"""It passes through the head's memory."""


def write_shipment(
    file: BinaryIO,
    spec: str | os.PathLike | Mapping[str, Any],
    job: str | None,
    overrides: Mapping[str, Any],
    include: Sequence[str],
) -> None:
    with tempfile.TemporaryDirectory(prefix="seatune-") as scratch:
        folder = _run_of(spec, job, overrides, Path(scratch, RUN))
        manifest, entries = folder.manifest(), snapshot(folder.path)
        if manifest["kind"] == "stream":
            check_replay(manifest["spec"]["stream"])
        if (size := sum(entry.stamp[1] for entry in entries)) > MOST_RUN_BYTES:
            raise InputError(
                f"the run is {size / 2**30:.1f} GB, and the limit for submitting is {MOST_RUN_BYTES >> 30}; copy the "
                "data to the head node, and run `seatune search --address auto` there"
            )
        manifests = [RunFolder(entry.path.parent).manifest() for entry in entries if entry.path.name == "run.json"]
        code = {pair for one in manifests for pair in _code_in(one)}
        if passed := [name for _, name in code if name.startswith(IN_MEMORY)]:
            raise InputError(f"{passed[0].partition(':')[2]} was passed from Python; to submit it, put it in a file")
        objectives = filter(None, (source_of(name) for role, name in code if role == "objective"))
        more = _included(include) if include else [file for one in objectives for file in _data_under(one.parent)]
        _check_size(more)
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(CODE, Surroundings.of((name for _, name in code), more, leaving=True).archive)
            for entry in entries:
                with archive.open(f"{RUN}/{entry.path.relative_to(folder.path)}", "w", force_zip64=True) as member:
                    member.writelines(entry.read())


def _run_of(spec: Any, job: str | None, overrides: Mapping[str, Any], out: Path) -> RunFolder:
    if not isinstance(spec, Mapping) and (is_uri(spec) or Path(spec).is_dir()):
        if overrides:
            raise InputError("a run resumes as it was begun; --set is for a spec")
        folder = restore(spec, out) if is_uri(spec) else RunFolder(spec)
        if folder.is_locked():
            raise InputError(f"another process is writing {folder.path}; wait for it or stop it")
        return folder
    given = given_spec(spec, overrides)[0]
    sections = set(given) if isinstance(given, Mapping) else set()
    if job is None and "stream" in sections and sections & {"search", "space"}:
        raise InputError("this spec can be streamed or searched; say which with --job stream or --job search")
    job = job or next((name for name in ("compare", "stream") if name in sections), "search")
    if job == "compare":
        from seatune.platform.compare import begin_comparison as begin
    elif job == "stream":
        from seatune.platform.stream import begin_stream as begin
    else:
        from seatune.platform.search import begin_search as begin
    return begin(spec, out, overrides, Launch(progress=False, here=False))


def _code_in(manifest: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each name of an objective, a model or an optimizer, with which of them it is."""
    spec = manifest["spec"]
    if manifest["kind"] == "compare":
        yield from (("algorithm", one["algorithm"]) for one in manifest["contenders"].values())
        yield from (("objective", one["source"]) for one in manifest["problems"] if one["kind"] == "objective")
    elif manifest["kind"] != "lineup":  # its members name theirs
        yield "algorithm", spec["search"]["algorithm"]
        yield ("model", spec["model"]["name"]) if spec["model"] else ("objective", spec["objective"])


def _included(patterns: Sequence[str]) -> list[Path]:
    paths = [path for pattern in patterns for path in find_files(pattern, Path.cwd())]
    return [file for path in paths for file in (islice(files_under(path), MOST_FILES + 1) if path.is_dir() else [path])]


def _data_under(folder: Path) -> list[Path]:
    files = list(islice(files_under(folder), MOST_FILES + 1))
    return files if len(files) > MOST_FILES else [file for file in files if file.suffix.lower() in DATA]


def _check_size(files: Sequence[Path]) -> None:
    if len(files) > MOST_FILES or sum(file.stat().st_size for file in files) > MOST_BYTES:
        raise InputError(
            f"the files for your own code are over the limit of {MOST_FILES:,} files and {MOST_BYTES >> 30} GB; name "
            "just those that it reads with --include, and keep larger data where the nodes can reach them"
        )
