"""What TensorBoard shows of each kind of run."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from seatune.dashboards import board
from seatune.dashboards.board_server import serving
from seatune.errors import InputError
from seatune.platform.comparison import Comparison
from seatune.platform.folder import RunFolder
from seatune.platform.jobs import distinct_names, load
from seatune.platform.lineup_run import Lineup
from seatune.platform.stream_run import Stream

MOST_PINNED = 8


def open_board(runs: Sequence[str | os.PathLike], port: int | None) -> AbstractContextManager[str]:
    opened, folders, pinned = [load(run) for run in runs], dict[str, Path](), []
    for name, run in zip(distinct_names(opened), opened, strict=True):
        members = (
            {f"{name} {label}": member for label, member in run.runs.items()}
            if isinstance(run, Lineup)
            else {name: run}
        )
        own = {label.replace("/", " "): RunFolder(member).tensorboard for label, member in members.items()}
        if not any(folder.exists() for folder in own.values()) and run.summary()["status"] != "running":
            raise InputError(f"{run.path} has no TensorBoard files; `seatune resume` writes them")
        folders |= own
        if isinstance(run, Comparison):
            pinned += [f"convergence/{problem['label']}" for problem in run.problems]
        elif isinstance(run, Stream):
            pinned += [
                f"stage_rmse/{target}/{name}" for target in run.spec["data"]["targets"] for name in ("model", "linear")
            ]
        else:
            pinned += [board.BEST, board.SPREAD, board.RATE, board.USE]
    return serving(folders, list(dict.fromkeys(pinned))[:MOST_PINNED], port)
