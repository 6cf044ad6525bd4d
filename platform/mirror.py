"""Keeps a copy of a run somewhere that outlives the machine."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qs, urlsplit

import pyarrow as pa
import pyarrow.fs

from seatune.errors import InputError
from seatune.platform.copies import Copy
from seatune.platform.folder import RunFolder
from seatune.platform.sources import is_uri, without_secrets

logger = logging.getLogger("seatune")
OFF = "off"
SECONDS = 5.0
"""Between updates, unless they take so long that they would fill a fifth of the time."""
REBUILT = "tensorboard/trial_*/*"
"""Thousands of tiny files, which resuming writes anew."""
FAULTS = (OSError, pa.ArrowException)


def checked_uri(given: str | os.PathLike) -> str:
    """It is stored with the run and shown in a job's command, so it may hold no secret."""
    uri = os.fspath(given)
    if not is_uri(uri):
        return uri if uri == OFF else str(Path(uri).expanduser().absolute())
    parts = urlsplit(uri)
    if parts.password or {"sig", "access_key", "secret_key", "session_token"} & set(parse_qs(parts.query)):
        raise InputError("a mirror's address may hold no secret; set AWS_ACCESS_KEY_ID and the like instead")
    return uri


def open_copy(uri: str) -> Copy:
    try:
        system, root = pyarrow.fs.FileSystem.from_uri(uri)
        return Copy(system, root, without_secrets(uri))
    except FAULTS as error:
        raise InputError(f"cannot open the mirror {without_secrets(uri)}: {error}") from None


def restore(uri: str, out: str | os.PathLike | None) -> RunFolder:
    """Brings a mirrored run to a new folder."""
    copy = open_copy(checked_uri(uri))
    folder = RunFolder.new(out, None, PurePosixPath(urlsplit(uri).path).name or "mirror")
    with folder.locked():
        copy.download(folder)
    return folder


class Mirror:
    def __init__(self, folder: RunFolder, uri: str) -> None:
        if folder.path.is_relative_to(uri) or Path(uri).is_relative_to(folder.path):
            raise InputError("a mirror must lie outside the run, and not around it")
        self._folder, self._uri, self._copy = folder, uri, open_copy(uri)
        self._copy.check_behind(folder.path)
        self._ended, self._failing = threading.Event(), False

    @contextmanager
    def following(self) -> Iterator[None]:
        """The run must exist, and the caller hold its lock. A mirror that fails later does not stop the job."""
        try:
            self._copy.update(self._folder.path, REBUILT)
        except FAULTS as error:
            raise InputError(
                f"cannot write to the mirror {self._copy.name}: {error}; once it is mended, "
                f"run `seatune resume {self._folder.path} --mirror ...`"
            ) from None
        self._folder.mirror.write_text(self._uri, "utf-8")
        thread = threading.Thread(target=self._follow, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._ended.set()
            thread.join()
            self._failing = False
            self._update()

    def _follow(self) -> None:
        pause = SECONDS
        while not self._ended.wait(pause):
            began = time.monotonic()
            self._update()
            pause = max(SECONDS, 4 * (time.monotonic() - began))

    def _update(self) -> None:
        try:
            self._copy.update(self._folder.path, REBUILT)
            self._failing = False
        except (*FAULTS, InputError) as error:
            if not self._failing:
                logger.warning("the mirror %s is behind the run: %s", self._copy.name, error)
            self._failing = True
