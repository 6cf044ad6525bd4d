"""The journal: one JSON event a line, each on disk before it is acted on. It is the record of a run."""

import json
import os
from pathlib import Path
from typing import Any

from seatune.errors import InputError

Event = dict[str, Any]


def _whole_lines(path: Path) -> bytes:
    """A last line without its newline was cut short by a crash, was never acted on, and is left out."""
    content = path.read_bytes() if path.is_file() else b""
    if b"\n" not in content:
        raise InputError(f"{path} is missing or empty; restore it from a copy, or begin again in a new folder")
    return content[: content.rfind(b"\n") + 1]


def read_events(path: Path) -> list[Event]:
    lines = _whole_lines(path).splitlines()
    events = _parsed(lines)
    if events is None:
        number = next(number for number, line in enumerate(lines, 1) if _parsed([line]) is None)
        raise InputError(f"{path}, line {number} is damaged; restore the file from a copy")
    return events


def _parsed(lines: list[bytes]) -> list[Event] | None:
    """In one call, which takes a third of the time of one for each."""
    try:
        events = json.loads(b"[" + b",".join(lines) + b"]")
        return events if len([event["event"] for event in events]) == len(lines) else None
    except (ValueError, KeyError, TypeError):
        return None


def encode(event: Event) -> bytes:
    return json.dumps(event, allow_nan=False).encode() + b"\n"


class Journal:
    """Appends events. One `commit` syncs all that were added since the last."""

    def __init__(self, path: Path) -> None:
        os.truncate(path, len(_whole_lines(path)))
        self._file = path.open("ab")
        self._unwritten: list[bytes] = []

    def add(self, event: Event) -> None:
        self._unwritten.append(encode(event))

    def commit(self) -> None:
        if self._unwritten:
            lines, self._unwritten = self._unwritten, []
            self._file.write(b"".join(lines))
            self._file.flush()
            os.fsync(self._file.fileno())

    def record(self, event: Event) -> None:
        self.add(event)
        self.commit()

    def close(self) -> None:
        self._file.close()
