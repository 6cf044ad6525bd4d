"""How far an unfinished trial has come, as one file."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any, NamedTuple

PROGRESS, FILES = "progress.json", "files/"


class Checkpoint(NamedTuple):
    params: dict[str, Any]
    curve: list[float | None]
    seconds: float
    files: Mapping[str, bytes]

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr(PROGRESS, json.dumps(self[:-1]))
            for name, file in self.files.items():
                archive.writestr(FILES + name, file)
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Checkpoint | None":
        """None if it is damaged: the trial can always begin again."""
        try:
            archive = zipfile.ZipFile(io.BytesIO(content))
            params, curve, seconds = json.loads(archive.read(PROGRESS))
            names = [name for name in archive.namelist() if name.startswith(FILES)]
            return cls(params, curve, seconds, {name.removeprefix(FILES): archive.read(name) for name in names})
        except (zipfile.BadZipFile, KeyError, ValueError):
            return None
