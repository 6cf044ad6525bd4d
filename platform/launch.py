"""How a job is run, whatever its kind: on which Ray, with which mirror, and how loudly."""

import os
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

from seatune.platform.folder import RunFolder

if TYPE_CHECKING:
    from seatune.platform.mirror import Mirror


@dataclass
class Launch:
    address: str | None = None
    mirror: str | os.PathLike | None = None
    progress: bool = True
    here: bool = True
    """False to make the run and stop there, so that another machine resumes it."""

    def join(self, stack: ExitStack) -> None:
        """A private Ray need not start for its resources to be known, but a cluster must be joined."""
        if self.address:
            from seatune.clusters.session import ray_session

            stack.enter_context(ray_session(self.address))

    def lock(self, folder: RunFolder, stack: ExitStack) -> None:
        """Also refuses a mirror that holds something else, before the folder is made."""
        uri = self.mirror or (folder.mirror.read_text("utf-8") if folder.mirror.exists() else None)
        self._mirror: Mirror | None = None
        if uri and folder.is_locked():
            uri = None  # the lock has the better message
        if uri:
            from seatune.platform import mirror

            if (uri := mirror.checked_uri(uri)) != mirror.OFF:
                self._mirror = mirror.Mirror(folder, uri)
        stack.enter_context(folder.locked())
        if uri and not self._mirror:
            folder.mirror.unlink(missing_ok=True)

    def begin(self, stack: ExitStack) -> None:
        """Once the locked folder is a run."""
        if self._mirror:
            stack.enter_context(self._mirror.following())
