"""The run folder: its files, its lock, and writes that a crash cannot tear."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from seatune.errors import InputError
from seatune.platform.journal import encode

FORMAT = 1
UNFINISHED = ".creating"
LIBRARIES = ("seatune", "ray", "torch", "numpy", "pandas", "pyarrow", "scipy")


class RunFolder:
    def __init__(self, path: str | os.PathLike) -> None:
        self.path = Path(path).expanduser().absolute()
        self.manifest_file = self.path / "run.json"
        self.journal = self.path / "journal.jsonl"
        self.data = self.path / "data.parquet"
        self.trials = self.path / "trials.parquet"
        self.scores = self.path / "scores.json"
        self.statistics = self.path / "statistics.json"
        self.output = self.path / "output.log"
        self.tensorboard = self.path / "tensorboard"
        self.report = self.path / "report.html"
        self.checkpoints = self.path / "checkpoints"
        self.mirror = self.path / ".mirror"
        self._best = self.path / "best"
        self._lock = self.path / ".lock"
        self._unfinished = self.path / UNFINISHED

    def check_unused(self) -> None:
        """A folder may be filled if it is empty, or if a search died in it before it had become a run."""
        if self.manifest_file.exists():
            raise InputError(
                f"{self.path} already holds a run; continue it with `seatune resume`, or choose another --out"
            )
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; --out needs a new or empty folder")
        if self.path.exists() and not self._unfinished.exists() and set(self.path.iterdir()) - {self._lock}:
            raise InputError(f"{self.path} is not empty; --out needs a new or empty folder")

    @classmethod
    def new(cls, out: str | os.PathLike | None, spec: object, job: str) -> "RunFolder":
        """Without `out`, the first free name under runs/. Nothing is made yet."""
        name = Path(spec).stem if isinstance(spec, str | os.PathLike) else job
        free = (path for number in count(1) if not (path := Path("runs", f"{name}-{number}")).exists())
        folder = cls(next(free) if out is None else out)
        folder.check_unused()
        return folder

    def claim(self) -> None:
        """From here on it may hold files, and can still be used again if it never becomes a run."""
        self.check_unused()
        self._unfinished.touch()

    def release_claim(self) -> None:
        self._unfinished.unlink()

    def create(self, manifest: Mapping[str, Any], trials: int, fill: Callable[[], None] | None = None) -> None:
        """The manifest is written last: until then the folder is no run. The caller holds the lock."""
        from importlib.metadata import version

        self.claim()
        if fill:
            fill()
        with replacing(self.journal) as file:
            file.write(encode({"event": "budget", "trials": trials}))
        versions = {"python": sys.version.split()[0], **{name: version(name) for name in LIBRARIES}}
        write_json(self.manifest_file, {"format": FORMAT, **manifest, "versions": versions})
        self.release_claim()

    def manifest(self) -> dict[str, Any]:
        try:
            manifest = json.loads(self.manifest_file.read_bytes())
            newer = manifest["format"] > FORMAT
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{self.path} is not a run: it has no run.json; `seatune search` makes one") from None
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.manifest_file} is damaged; restore it from a copy") from None
        if newer:
            raise InputError(f"{self.path} was written by a newer seatune; upgrade to open it")
        return manifest

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when its process dies, however that happens."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._lock, timeout=1)  # a reader holds it for an instant
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"another process is writing {self.path}; wait for it or stop it") from None
        try:
            yield
        finally:
            lock.release()

    def is_locked(self) -> bool:
        if not self._lock.exists():
            return False
        try:
            with FileLock(self._lock, timeout=0.05, poll_interval=0.01):
                return False
        except Timeout:
            return True
        except OSError:  # a read-only copy
            return False

    def member(self, index: int) -> "RunFolder":
        """The run of one of several models."""
        return RunFolder(self.path / "models" / str(index))

    def kept(self, trial: int) -> Path:
        """The folder of the best trial's files."""
        return self._best / str(trial)

    def keep(self, trial: int, files: Mapping[str, bytes]) -> None:
        shutil.rmtree(self.kept(trial), ignore_errors=True)
        write_files(self.kept(trial), files)

    def discard_all_but(self, trial: int | None) -> None:
        """Each vanishes at once, so that a copy of the run never takes half of one for the whole."""
        for path in list(self._best.glob("*")):
            if path.name.isdigit() and path.name != str(trial):
                shutil.rmtree(self._best / ".discarded", ignore_errors=True)
                shutil.rmtree(path.rename(self._best / ".discarded"))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Readers see the old file or the whole new one."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        if not Path(os.path.normpath(folder / name)).is_relative_to(os.path.normpath(folder)):
            raise InputError(f"{name} lies outside the folder that it is a file of")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name) as file:
            file.write(content)


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as file:
        file.write(json.dumps(content, indent=1, allow_nan=False).encode())
