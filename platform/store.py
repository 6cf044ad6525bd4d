"""Where a search's events and its best trial's files go: into memory, or into a run folder."""

from collections.abc import Mapping
from pathlib import Path

from seatune.platform.checkpoints import Checkpoint
from seatune.platform.folder import RunFolder, write_files
from seatune.platform.journal import Event, Journal


class Store:
    """Keeps only the best trial's files."""

    def __init__(self) -> None:
        self.files: Mapping[str, bytes] = {}

    def add(self, event: Event) -> None:
        pass

    def keep(self, trial: int, files: Mapping[str, bytes]) -> None:
        self.files = files

    def keep_checkpoint(self, trial: int, checkpoint: Checkpoint) -> None:
        pass

    def checkpoint(self, trial: int) -> Checkpoint | None:
        return None

    def commit(self) -> None:
        pass


class FolderStore(Store):
    """The caller holds the folder's lock."""

    def __init__(self, folder: RunFolder) -> None:
        super().__init__()
        self._folder, self._journal = folder, Journal(folder.journal)
        self._new_best: int | None = None
        self._checkpoints = {int(file.stem): file for file in folder.checkpoints.glob("*.zip") if file.stem.isdigit()}
        self._outdated: list[Path] = []

    def add(self, event: Event) -> None:
        self._journal.add(event)
        if event["event"] == "result" and event["trial"] in self._checkpoints:
            self._outdated.append(self._checkpoints.pop(event["trial"]))

    def keep_checkpoint(self, trial: int, checkpoint: Checkpoint) -> None:
        file = self._checkpoints[trial] = self._folder.checkpoints / f"{trial}.zip"
        write_files(file.parent, {file.name: checkpoint.to_bytes()})

    def checkpoint(self, trial: int) -> Checkpoint | None:
        return Checkpoint.from_bytes(self._checkpoints[trial].read_bytes()) if trial in self._checkpoints else None

    def keep(self, trial: int, files: Mapping[str, bytes]) -> None:
        """The files are on disk before the journal names their trial, and the old ones go only after."""
        self._folder.keep(trial, files)
        self._new_best = trial

    def commit(self) -> None:
        self._journal.commit()
        while self._outdated:
            self._outdated.pop().unlink(missing_ok=True)
        if self._new_best is not None:
            self._folder.discard_all_but(self._new_best)
            self._new_best = None

    def close(self) -> None:
        self._journal.close()
