"""What a submitted job runs on the head node: `run NAME PARTS [OPTIONS]` or `pack NAME`."""

import json
import os
import shutil
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import ray
from ray.experimental import internal_kv

from seatune.clusters.api import SIGNAL
from seatune.clusters.session import connect
from seatune.clusters.surroundings import Surroundings
from seatune.errors import InputError
from seatune.platform.cli import cli, reporting_errors
from seatune.platform.copies import snapshot
from seatune.platform.shipment import CODE, RUN

PACKED_SECONDS = 3600
"""The laptop stops the errand when it has the file. This is for one that was closed first."""


def receive(home: Path, parts: list[str]) -> None:
    if home.exists():
        raise InputError(f"the head already has {home}; choose another --name, or use `seatune jobs resume`")
    home.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    unpacked = tempfile.mkdtemp(prefix=".", dir=home.parent)
    try:
        with tempfile.TemporaryFile(dir=home.parent) as file:
            for part in parts:
                file.write(internal_kv._internal_kv_get(part))
                internal_kv._internal_kv_del(part)
            zipfile.ZipFile(file).extractall(unpacked)
        Path(unpacked).rename(home)
    finally:
        shutil.rmtree(unpacked, ignore_errors=True)


def run(home: Path, options: list[str]) -> None:
    Surroundings.received = Surroundings((home / CODE).read_bytes())
    Surroundings.received.enter()
    cli(["resume", str(home / RUN), *options], prog_name="seatune", standalone_mode=False)


def pack(home: Path) -> None:
    """Into the log folder, from which the API serves files."""
    logs = ray._private.worker.global_worker.node.get_logs_dir_path()
    with tempfile.NamedTemporaryFile(prefix="seatune-", suffix=".zip", dir=logs) as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for entry in snapshot(home / RUN):
                try:
                    blocks = list(entry.read())
                except FileNotFoundError:  # a checkpoint whose trial has ended since
                    continue
                archive.writestr(str(entry.path.relative_to(home / RUN)), b"".join(blocks))
        file.flush()
        node = ray.get_runtime_context().get_node_id()
        print(SIGNAL + json.dumps({"node": node, "name": Path(file.name).name, "size": file.tell()}))
        time.sleep(PACKED_SECONDS)


def main(errand: str, name: str, parts: str = "", *options: str) -> None:
    home = Path(os.environ.get("SEATUNE_JOBS") or "~/seatune-jobs", name).expanduser().absolute()
    connect(os.environ["RAY_ADDRESS"])
    with reporting_errors():
        if parts:
            receive(home, parts.split(","))
        if not home.exists():
            raise InputError(f"the head has no job {name!r}; `seatune jobs list` names those that it knows")
        if errand == "pack":
            pack(home)
        else:
            run(home, list(options))


if __name__ == "__main__":
    main(*sys.argv[1:])
