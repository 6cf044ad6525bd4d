"""Serves TensorBoard on loopback."""

import json
import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

from tensorboard import program

from seatune.errors import InputError


@contextmanager
def serving(folders: Mapping[str, Path], pinned: Sequence[str], port: int | None) -> Iterator[str]:
    """Gives an address that opens on the `pinned` scalars. Each folder's runs go under its name."""
    logging.getLogger("tensorboard").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory(prefix="seatune-") as links:
        logdir = next(iter(folders.values())) if len(folders) == 1 else links
        for name, folder in folders.items():
            Path(links, name).symlink_to(folder)
        board = program.TensorBoard()
        board.configure(logdir=str(logdir), host="127.0.0.1", port=port, load_fast="true", window_title="seatune")
        try:
            url = board.launch()
        except program.TensorBoardServerException as error:
            raise InputError(error.msg) from None
        cards = json.dumps([{"plugin": "scalars", "tag": tag} for tag in pinned], separators=(",", ":"))
        yield f"{url}?{urlencode({'pinnedCards': cards, 'smoothing': 0})}#timeseries"
