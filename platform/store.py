"""Where a search's events and its best trial's files go: into memory, or into a run folder."""

from collections.abc import Mapping

from seatune.platform.folder import RunFolder
from seatune.platform.journal import Event, Journal


class Store:
    """Keeps only the best trial's files."""

    def __init__(self) -> None:
        self.files: Mapping[str, bytes] = {}

    def add(self, event: Event) -> None:
        pass

    def keep(self, trial: int, files: Mapping[str, bytes]) -> None:
        self.files = files

    def commit(self) -> None:
        pass


class FolderStore(Store):
    """The caller holds the folder's lock."""

    def __init__(self, folder: RunFolder) -> None:
        super().__init__()
        self._folder, self._journal = folder, Journal(folder.journal)
        self._new_best: int | None = None

    def add(self, event: Event) -> None:
        self._journal.add(event)

    def keep(self, trial: int, files: Mapping[str, bytes]) -> None:
        """The files are on disk before the journal names their trial, and the old ones go only after."""
        self._folder.keep(trial, files)
        self._new_best = trial

    def commit(self) -> None:
        self._journal.commit()
        if self._new_best is not None:
            self._folder.discard_all_but(self._new_best)
            self._new_best = None

    def close(self) -> None:
        self._journal.close()
