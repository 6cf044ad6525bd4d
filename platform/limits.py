"""Refuses, quickly, what could never fit in this machine's memory."""

import os
from contextlib import suppress
from pathlib import Path

from seatune.errors import InputError

UNPACKED_BYTES, UNPACKED_RATIO = 2**28, 100
"""A packed file may grow to this size whatever its own, and beyond that to so many times its own."""
COPIES = 3
"""Of a table's values, at the height of reading it."""


def memory() -> int:
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # a container's own limit
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def check_memory(needed: float, what: str, fix: str) -> None:
    if needed > (total := memory()):
        raise InputError(f"{what} needs over {needed / 2**30:,.1f} GB, and this machine has {total / 2**30:.1f}; {fix}")


def check_table(values: int, name: str) -> None:
    check_memory(8 * COPIES * values, name, "keep less of it with data.where or data.rows")


def check_unpacked(unpacked: int, packed: int, name: str) -> None:
    if unpacked > max(UNPACKED_BYTES, UNPACKED_RATIO * packed):
        raise InputError(
            f"{name} unpacks to over {UNPACKED_BYTES >> 20} MB and over {UNPACKED_RATIO} times its size, "
            "which is the limit; if it really is a table, unpack it first"
        )
