"""Finds the tables that a spec names: files, patterns, folders, the members of archives, URIs and DataFrames."""

import glob
import io
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.fs

from seatune.errors import InputError
from seatune.platform.limits import check_unpacked

PARQUET, WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXT = (".csv", ".tsv", ".dat", ".txt", ".log", ".asc", ".data")
PACKED = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
NOT_DATA = re.compile(r"(^|/)(\.|__MACOSX|~\$|_|readme|licen[cs]e)", re.IGNORECASE)


class Source(NamedTuple):
    name: str
    frame: pd.DataFrame | None = None
    system: Any = None
    path: str = ""
    member: str | None = None
    """Its name within the zip file at `path`."""

    @property
    def ending(self) -> str:
        """Under any packing. A folder holds Parquet."""
        if self.member is None and self.system.get_file_info(self.path).type == pyarrow.fs.FileType.Directory:
            return PARQUET[0]
        return _ending(self.member or self.path)

    @property
    def size(self) -> int:
        return self.system.get_file_info(self.path).size

    def open(self) -> pa.NativeFile:
        """The unpacked bytes."""
        file = self.system.open_input_file(self.path)
        stream = pa.PythonFile(zipfile.ZipFile(file).open(self.member), "r") if self.member else file  # noqa: SIM115
        packing = PACKED.get(PurePosixPath(self.member or self.path).suffix.lower())
        return pa.CompressedInputStream(stream, packing) if packing else stream

    def whole(self) -> io.BytesIO:
        content = io.BytesIO()
        with self.open() as stream:
            while block := stream.read(2**24):
                check_unpacked(content.tell() + content.write(block), self.size, self.name)
        return content


def find_sources(given: Sequence[Any], folder: Path, role: str, taken: Sequence[str] = ()) -> Iterator[Source]:
    """A file is known by its name alone, unless that is `taken`."""
    names = set(taken)
    for number, entry in enumerate(given, 1):
        if isinstance(entry, pd.DataFrame):
            yield Source(f"{role} DataFrame {number}", entry)
            continue
        for system, path in _located(os.fspath(entry), folder):
            name = path if PurePosixPath(path).name in names else PurePosixPath(path).name
            names.add(name)
            yield from _members(Source(name, None, system, path))


def find_files(pattern: str, folder: Path) -> list[Path]:
    """A pattern may hold wildcards, `~`, and environment variables written as `${NAME}`."""

    def variable(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(f"set the environment variable {match[1]}, which the path {match.string} needs")
        value = os.environ[match[1]]  # a leading folder is relative to the shell that set it, not to the spec
        return str(Path(value).expanduser().absolute()) if match.start() == 0 else value

    pattern = re.sub(r"\$\{(\w+)\}", variable, pattern)
    path = folder / Path(pattern).expanduser()
    if path.exists():
        return [path]
    found = sorted(glob.glob(str(Path(pattern).expanduser()), root_dir=folder, recursive=True))  # noqa: PTH207
    if not found:
        raise InputError(f"there is no data file {path}")
    return [folder / name for name in found]


def is_uri(entry: object) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+]+://", str(entry)))


def without_secrets(uri: str) -> str:
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", uri) if is_uri(uri) else uri


def _located(entry: str, folder: Path) -> Iterator[tuple[Any, str]]:
    if is_uri(entry):
        try:
            system, path = pyarrow.fs.FileSystem.from_uri(entry)
            found = system.get_file_info(path).type != pyarrow.fs.FileType.NotFound
        except (pa.ArrowException, OSError) as error:
            reason = str(error).replace(entry, "it")
            raise InputError(f"cannot open {without_secrets(entry)}: {reason}") from None
        if not found:
            raise InputError(f"there is no data file {without_secrets(entry)}")
        yield system, path
        return
    for path in find_files(entry, folder):
        inside = sorted(file for file in path.glob("*") if _is_table(file.name)) if path.is_dir() else []
        for file in [path] if all(_ending(file.name) in PARQUET for file in inside) else inside:
            yield pyarrow.fs.LocalFileSystem(), str(file)


def _members(source: Source) -> list[Source]:
    if source.ending != ".zip":
        return [source]
    try:
        with source.open() as file:
            entries = [entry for entry in zipfile.ZipFile(file).infolist() if _is_table(entry.filename)]
    except (zipfile.BadZipFile, OSError) as error:
        raise InputError(f"cannot read {source.name}: {error}") from None
    if not entries:
        raise InputError(f"{source.name} holds no file that ends in {', '.join(TEXT + PARQUET + WORKBOOKS)}")
    check_unpacked(sum(entry.file_size for entry in entries), source.size, source.name)
    members = sorted(entry.filename for entry in entries)
    return [source._replace(name=f"{source.name}/{member}", member=member) for member in members]


def _ending(name: str) -> str:
    path = PurePosixPath(name.lower())
    return path.with_suffix("").suffix if path.suffix in PACKED else path.suffix


def _is_table(name: str) -> bool:
    return _ending(name) in TEXT + PARQUET + WORKBOOKS and not NOT_DATA.search(name)
