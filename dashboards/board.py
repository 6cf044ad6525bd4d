"""Writes a search for TensorBoard: scalars for the whole search, and a curve and HParams for each trial.

Records are written directly. The usual writers start a thread for each run, and here each trial is a run.
"""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams import summary_v2 as hparams
from tensorboard.summary.writer.record_writer import RecordWriter

PREFIX = "events.out.tfevents."


class Board:
    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        """Begins the search's own scalars afresh; on resuming, `add` every finished trial again."""
        self._folder = folder
        for earlier in folder.glob(f"{PREFIX}*"):
            earlier.unlink()
        self._search = new_events(folder)
        self._count = 0
        # One list of columns for all trials: TensorBoard takes the first it finds, and would drop the others'.
        columns = hparams.hparams_config_pb(
            [hparams.HParam(name) for name in (*names, "trial/status")],
            [hparams.Metric("loss"), hparams.Metric("seconds")],
        )
        self._search.write(Event(wall_time=time.time(), summary=columns).SerializeToString())
        self._search.flush()

    def add(
        self,
        trial: int,
        params: Mapping[str, Any],
        status: str,
        curve: Sequence[float | None],
        seconds: float,
        ended: float,
        best: float | None,
    ) -> None:
        self._count += 1
        final = curve[-1] if status == "complete" else None
        self._search.write(scalars_event(ended, self._count, {"search/best_loss": best, "search/loss": final}))

        path = self._folder / f"trial_{trial:05d}" / f"{PREFIX}{int(ended)}"
        if path.exists() and path.stat().st_size:
            return
        values = {name: _cell(value) for name, value in params.items()} | {"trial/status": status}
        session = hparams.hparams_pb(values, trial_id=path.parent.name, start_time_secs=ended - seconds)
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as file:
            writer = RecordWriter(file)
            writer.write(Event(wall_time=ended, summary=session).SerializeToString())
            for epoch, loss in enumerate(curve, 1):
                scalars = {"loss": loss, "seconds": seconds if epoch == len(curve) else None}
                writer.write(scalars_event(ended - seconds * (1 - epoch / len(curve)), epoch, scalars))

    def flush(self) -> None:
        self._search.flush()

    def close(self) -> None:
        self._search.close()


def new_events(folder: Path) -> RecordWriter:
    folder.mkdir(exist_ok=True)
    writer = RecordWriter((folder / f"{PREFIX}{time.time_ns()}").open("wb"))
    writer.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
    return writer


def scalars_event(when: float, step: int, values: Mapping[str, float | None]) -> bytes:
    known = [Summary.Value(tag=tag, simple_value=value) for tag, value in values.items() if value is not None]
    return Event(wall_time=when, step=step, summary=Summary(value=known)).SerializeToString()


def _cell(value: Any) -> bool | float | str:
    """HParams holds only these three kinds, and silently leaves out any other."""
    return value if isinstance(value, bool | int | float | str) else json.dumps(value)
