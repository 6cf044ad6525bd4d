"""Copies a run, also while it is written, so that the copy can be resumed at whatever moment the copying stops."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pyarrow.fs

from seatune.errors import InputError
from seatune.platform.folder import UNFINISHED, RunFolder

RECORDS = ("run.json", "progress.json", "trials.parquet", "state.safetensors", "journal.jsonl")
"""Each counts on those after it, and all on the other files. So they are read first, and written last."""
REPLACED = {"best", "checkpoints", "tensorboard"}
"""The folders whose files a run deletes as it goes."""
OBJECT_STORES = ("s3", "gcs", "abfs")
Stamp = tuple[int, int]


class Entry(NamedTuple):
    path: Path
    stamp: Stamp
    content: bytes | None
    """As it was at the snapshot, where a later one would not do."""

    def read(self) -> Iterator[bytes]:
        if self.content is not None:
            yield self.content
            return
        with self.path.open("rb") as file:
            yield from iter(lambda: file.read(2**23), b"")


def snapshot(run: Path, known: Mapping[Path, Stamp] = {}) -> list[Entry]:
    """The run's files, in the order in which to write them. Those with `known` stamps are not read."""

    def entry(path: Path, at_once: bool) -> Entry:
        facts = path.stat()
        stamp = facts.st_mtime_ns, facts.st_size
        content = path.read_bytes() if at_once and known.get(path) != stamp else None
        whole_lines = content and path.suffix == ".jsonl" and path.parent == run
        return Entry(path, stamp, content[: content.rfind(b"\n") + 1] if content and whole_lines else content)

    while True:  # the best trial's files give way to a better one's, perhaps while they are read
        bests = set(run.glob("best/[0-9]*"))
        with suppress(FileNotFoundError):
            records = [entry(run / name, True) for name in RECORDS if (run / name).exists()]
            files = [path for best in bests for path in best.rglob("*") if path.is_file()]
            kept = [entry(path, True) for path in files if path.suffix != ".partial"]
            if bests == set(run.glob("best/[0-9]*")):
                break
    others = []
    for place, folders, names in os.walk(run):
        if Path(place) == run:
            folders[:], names = [name for name in folders if name != "best"], [*set(names) - set(RECORDS)]
        elif "run.json" in names or UNFINISHED in names:
            others += snapshot(Path(place), known) if "run.json" in names else []
            folders.clear()
            continue
        for name in names:
            with suppress(FileNotFoundError):
                others += [] if name.startswith(".") else [entry(Path(place, name), False)]
    return [*others, *kept, *reversed(records)]


class Copy:
    """A copy of a run on any pyarrow file system."""

    def __init__(self, system: pyarrow.fs.FileSystem, root: str, name: str) -> None:
        self._system, self._root, self.name = system, root.rstrip("/"), name
        self._sent: dict[Path, Stamp] = {}
        self._sizes = self._listing()

    def check_behind(self, run: Path) -> None:
        """Refuses to replace anything but an earlier state of the same run."""
        if "run.json" not in self._sizes:
            if self._sizes and UNFINISHED not in self._sizes:
                raise InputError(f"{self.name} is not empty; a copy of a run needs a new or empty folder")
            return
        for name in self._sizes:
            if name == "run.json" or PurePosixPath(name).name == "journal.jsonl":
                with self._system.open_input_stream(f"{self._root}/{name}") as file:
                    if not ((run / name).is_file() and (run / name).read_bytes().startswith(file.read())):
                        raise InputError(
                            f"{self.name} holds another run, or results that this one lacks; choose another place, "
                            "or resume from there"
                        )

    def update(self, run: Path, without: str | None = None) -> None:
        """Files that match the pattern `without` are left out."""
        journal = self._system.get_file_info(f"{self._root}/journal.jsonl")
        if journal.size not in (None, self._sizes.get("journal.jsonl", journal.size)):
            raise InputError(f"another process is writing {self.name}")
        entries = {
            entry.path.relative_to(run).as_posix(): entry
            for entry in snapshot(run, self._sent)
            if not (without and entry.path.match(without))
        }
        if "run.json" not in self._sizes:  # should this be cut short, the place may be used again
            self._write(UNFINISHED, Entry(run / UNFINISHED, (0, 0), b""))
        for name, entry in entries.items():
            if self._sent.get(entry.path) != entry.stamp:
                self._write(name, entry)
        for name in self._sizes.keys() - entries.keys():
            if name == UNFINISHED or REPLACED & set(PurePosixPath(name).parts[:-1]):
                with suppress(FileNotFoundError):
                    self._system.delete_file(f"{self._root}/{name}")
                del self._sizes[name]

    def download(self, folder: RunFolder) -> None:
        if "run.json" not in self._sizes:
            raise InputError(f"{self.name} is not a run: it has no run.json")
        folder.claim()
        for name in sorted(self._sizes, key=lambda name: name == "run.json"):
            if ".." in PurePosixPath(name).parts or name.startswith("/"):
                raise InputError(f"{self.name} holds a file that is not a run's: {name}")
            (folder.path / name).parent.mkdir(parents=True, exist_ok=True)
            with self._system.open_input_file(f"{self._root}/{name}") as source, (folder.path / name).open("wb") as to:
                shutil.copyfileobj(source, to, 2**23)
        folder.release_claim()

    def _listing(self) -> dict[str, int]:
        found = self._system.get_file_info(pyarrow.fs.FileSelector(self._root, allow_not_found=True, recursive=True))
        names = {one.path.removeprefix(f"{self._root}/"): one.size for one in found if one.is_file}
        return {name: size for name, size in names.items() if name != ".lock" and not name.endswith(".partial")}

    def _write(self, name: str, entry: Entry) -> None:
        blocks, target = entry.read(), PurePosixPath(self._root, name)
        try:
            first = next(blocks, b"")
        except FileNotFoundError:  # a checkpoint whose trial has ended since
            return
        # An object appears whole or not at all. A file must be written under another name first.
        partial = target if self._system.type_name in OBJECT_STORES else target.with_name(f".{target.name}.partial")
        if partial != target:
            self._system.create_dir(str(target.parent))
        self._sizes.pop(name, None)  # unknown, should this fail half-way
        with self._system.open_output_stream(str(partial), compression=None) as file:
            size = file.write(first) + sum(map(file.write, blocks))
        if partial != target:
            self._system.move(str(partial), str(target))
        self._sent[entry.path], self._sizes[name] = entry.stamp, size
