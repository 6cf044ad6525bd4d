"""What TensorBoard shows of each kind of run."""

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from seatune.dashboards import board
from seatune.dashboards.board_server import serving
from seatune.errors import InputError
from seatune.platform.comparison import Comparison
from seatune.platform.folder import RunFolder
from seatune.platform.jobs import distinct_names, load
from seatune.platform.lineup_run import Lineup
from seatune.platform.run import Run
from seatune.platform.stream_run import Stream

MOST_PINNED, MOST_LISTED, LEADERS = 8, 400, 30


def open_board(runs: Sequence[str | os.PathLike], port: int | None) -> AbstractContextManager[str]:
    opened, folders, pinned = [load(run) for run in runs], dict[str, Path](), []
    searches: list[Run] = []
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
            searches += run.runs.values() if isinstance(run, Lineup) else [run]
            pinned += [board.BEST, board.SPREAD, board.RATE, board.USE]
    return serving(folders, list(dict.fromkeys(pinned))[:MOST_PINNED], port, partial(_listed, searches))


def _listed(searches: Sequence[Run], names: list[str]) -> list[str]:
    """Of too many trials, the best ones and the latest."""
    if len(names) <= MOST_LISTED:
        return names
    trials = sorted(name for name in names if re.search(r"(^|/)trial_\d+$", name))
    count = max(LEADERS // max(len(searches), 1), 1)
    leaders = {board.trial_name(trial.trial) for search in searches for trial in search.leaders(count)}
    dropped = {name for name in trials[:-8] if name.rpartition("/")[2] not in leaders}
    return [name for name in names if name not in dropped]
