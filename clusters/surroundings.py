"""What users' code expects to find on any node: its own files, its import path and its working directory."""

import hashlib
import io
import json
import os
import sys
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import ray
from filelock import FileLock
from threadpoolctl import threadpool_limits

from seatune import references
from seatune.clusters.parcels import modules_beside, source_of, zipped

FACTS = "surroundings.json"


class Surroundings:
    """One zip file, in which each file has its absolute path. A run goes on naming its code by that path."""

    received: ClassVar["Surroundings | None"] = None
    """In a submitted job, those of the machine that it came from."""

    def __init__(self, archive: bytes, node: str | None = None) -> None:
        """`node` has the files themselves."""
        self.archive, self._node = archive, node

    @classmethod
    def of(cls, code: Iterable[Any], more: Iterable[Path] = (), leaving: bool = False) -> "Surroundings":
        """`code` is what a spec names: objectives, models and optimizers. `leaving` is for another Ray than ours."""
        if cls.received:
            return cls.received
        node = ray.get_runtime_context().get_node_id() if ray.is_initialized() and not leaving else None
        alone = node and ray.util.get_node_ip_address() == "127.0.0.1"  # no other machine can join
        files = set() if alone else {*modules_beside(filter(None, map(source_of, code))), *more}
        facts = {"import_path": [str(Path(entry).absolute()) for entry in sys.path], "directory": str(Path.cwd())}
        members: dict[str, Path | bytes] = {os.path.normpath(file).lstrip("/"): file for file in files}
        return cls(zipped(members | {FACTS: json.dumps(facts).encode()}), node)

    def enter(self) -> None:
        """Before anything is unpickled, which may import the user's modules."""
        archive = zipfile.ZipFile(io.BytesIO(self.archive))
        facts, names = json.loads(archive.read(FACTS)), set(archive.namelist()) - {FACTS}
        at_home = self._node == ray.get_runtime_context().get_node_id()
        if not (at_home or all(_holds(Path("/", name), archive.read(name)) for name in names)):
            references.relocate(self._unpacked(archive))
        entries = [str(references.located(Path(entry))) for entry in facts["import_path"]]
        sys.path += [entry for entry in entries if entry not in sys.path]
        with suppress(OSError):  # another machine may not have it
            os.chdir(references.located(Path(facts["directory"])))

    def _unpacked(self, archive: zipfile.ZipFile) -> Path:
        """Once for each node."""
        session = ray._private.worker.global_worker.node.get_session_dir_path()
        root = Path(session, f"seatune-{hashlib.sha256(self.archive).hexdigest()[:16]}")
        with FileLock(root.with_suffix(".lock")):
            if not root.exists():
                archive.extractall(root.with_suffix(".partial"))
                root.with_suffix(".partial").rename(root)
        return root


def _holds(path: Path, content: bytes) -> bool:
    try:
        return path.stat().st_size == len(content) and path.read_bytes() == content
    except OSError:
        return False


def keep_to_share() -> None:
    """Ray leaves every GPU visible to a worker that it gave none, and limits threads after NumPy has been loaded."""
    if not ray.get_gpu_ids():
        os.environ.update(CUDA_VISIBLE_DEVICES="", HIP_VISIBLE_DEVICES="")
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        _limit_threads(int(threads))


_limit_threads = cache(threadpool_limits)
