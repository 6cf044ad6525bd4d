"""Serves TensorBoard on loopback."""

import json
import logging
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from tensorboard import program
from werkzeug import Response

from seatune.errors import InputError


@contextmanager
def serving(
    folders: Mapping[str, Path], pinned: Sequence[str], port: int | None, listed: Callable[[list[str]], list[str]]
) -> Iterator[str]:
    """Gives an address that opens on the `pinned` scalars. Each folder's runs go under its name.

    TensorBoard's page chokes on thousands of runs, and past 500 selects none. So its list of runs passes through
    `listed`. HParams does not go by that list.
    """

    def server(app: Any, flags: Any) -> program.TensorBoardServer:
        def shortened(environ: dict[str, Any], start: Any) -> Any:
            if not environ["PATH_INFO"].endswith("/data/runs"):
                return app(environ, start)
            whole = Response.from_app(app, environ | {"HTTP_ACCEPT_ENCODING": ""})
            if whole.status_code == 200:
                whole.set_data(json.dumps(listed(json.loads(whole.get_data()))))
            return whole(environ, start)

        return program.create_port_scanning_werkzeug_server(shortened, flags)

    logging.getLogger("tensorboard").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory(prefix="seatune-") as links:
        logdir = next(iter(folders.values())) if len(folders) == 1 else links
        for name, folder in folders.items():
            Path(links, name).symlink_to(folder)
        board = program.TensorBoard(server_class=server)
        board.configure(logdir=str(logdir), host="127.0.0.1", port=port, window_title="seatune")
        try:
            url = board.launch()
        except program.TensorBoardServerException as error:
            raise InputError(error.msg) from None
        cards = json.dumps([{"plugin": "scalars", "tag": tag} for tag in pinned], separators=(",", ":"))
        yield f"{url}?{urlencode({'pinnedCards': cards, 'smoothing': 0})}#timeseries"
