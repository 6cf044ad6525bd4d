"""Writes searches and comparisons for TensorBoard."""

import json
import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import SummaryMetadata
from tensorboard.plugins.hparams import api_pb2, metadata, plugin_data_pb2

from seatune.dashboards.events import PREFIX, image, layout, new_events, record, scalars

BEST, LOSS, SPREAD = "search/best_loss", "search/loss", "search/population_spread"
RATE, USE = "search/trials_per_second", "search/worker_use"
PREDICTIONS = "search/predictions"
Curve = Sequence[float | None]


def trial_name(trial: int) -> str:
    return f"trial_{trial:05d}"


class Board:
    """The search's own scalars are in the top folder, and each trial is a run with a curve and a row of HParams."""

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        """Begins the search's own scalars afresh; on resuming, `add` every finished trial again."""
        self._folder, self._search = folder, new_events(folder, afresh=True)
        self._begun = set(os.listdir(folder))  # noqa: PTH208
        self._live: dict[int, int] = {}
        # One list of columns for all trials: TensorBoard takes the first it finds, and would drop the others'.
        columns = api_pb2.Experiment(
            hparam_infos=[api_pb2.HParamInfo(name=name) for name in (*names, "trial/status")],
            metric_infos=[api_pb2.MetricInfo(name=api_pb2.MetricName(tag=tag)) for tag in ("loss", "seconds")],
        )
        self._search.write(_hparams(metadata.EXPERIMENT_TAG, plugin_data_pb2.HParamsPluginData(experiment=columns)))
        charts = {"Best loss": [BEST], "Population spread": [SPREAD], "Trials a second": [RATE], "Worker use": [USE]}
        self._search.write(layout("Search", charts))

    def measure(self, when: float, finished: int, values: Mapping[str, float | None]) -> None:
        self._search.write(scalars(when, finished, values))

    def extend(self, trial: int, curve: Curve) -> None:
        """A running trial's curve so far."""
        drawn, now = self._live.get(trial, 0), time.time()
        if len(curve) > drawn:
            self._live[trial], folder = len(curve), self._folder / trial_name(trial)
            self._begun.add(folder.name)
            folder.mkdir(exist_ok=True)
            with (folder / f"{PREFIX}0.running").open("ab") as file:
                file.writelines(scalars(now, i + 1, {"loss": curve[i]}) for i in range(drawn, len(curve)))

    def add(
        self, trial: int, params: Mapping[str, Any], status: str, curve: Curve, seconds: float, ended: float
    ) -> None:
        name, file = trial_name(trial), f"{PREFIX}{int(ended)}"
        folder = f"{self._folder}/{name}"  # pathlib would double the cost of a quick trial
        self._live.pop(trial, None)
        if name not in self._begun:
            self._begun.add(name)
            os.mkdir(folder)  # noqa: PTH102
        elif os.path.exists(f"{folder}/{file}") and os.path.getsize(f"{folder}/{file}"):  # noqa: PTH110, PTH202
            return
        else:
            for earlier in Path(folder).iterdir():
                earlier.unlink()
        session = plugin_data_pb2.HParamsPluginData()
        session.session_start_info.group_name, session.session_start_info.start_time_secs = name, ended - seconds
        for key, value in {**params, "trial/status": status}.items():
            _set(session.session_start_info.hparams[key], value)
        records = [_hparams(metadata.SESSION_START_INFO_TAG, session)]
        for epoch, loss in enumerate(curve, 1):
            values = {"loss": loss, "seconds": seconds if epoch == len(curve) else None}
            records.append(scalars(ended - seconds * (1 - epoch / len(curve)), epoch, values))
        with open(f"{folder}/{file}", "wb") as events:  # noqa: PTH123
            events.write(b"".join(records))

    def picture(self, finished: int, png: bytes) -> None:
        self._search.write(image(finished, PREDICTIONS, png))
        self.flush()

    def flush(self) -> None:
        self._search.flush()

    def close(self) -> None:
        self._search.close()


def _hparams(tag: str, content: Any) -> bytes:
    event = Event(wall_time=time.time())
    owner = SummaryMetadata.PluginData(plugin_name=metadata.PLUGIN_NAME, content=content.SerializeToString())
    event.summary.value.add(tag=tag, metadata=SummaryMetadata(plugin_data=owner), tensor=metadata.NULL_TENSOR)
    return record(event)


def _set(cell: Any, value: Any) -> None:
    """HParams holds only these three kinds, and silently leaves out any other."""
    if isinstance(value, bool):
        cell.bool_value = value
    elif isinstance(value, int | float):
        cell.number_value = value
    else:
        cell.string_value = value if isinstance(value, str) else json.dumps(value)


class ComparisonBoard:
    """A run for each algorithm, and for each problem its median best so far over the repeats that have finished."""

    def __init__(self, folder: Path, algorithms: Sequence[str]) -> None:
        names = [re.sub(r"[^\w+=-]+", "_", name)[:60] for name in algorithms]
        names = [name if names.count(name) == 1 and name else f"{name}.{i}" for i, name in enumerate(names)]
        self._folders = {algorithm: folder / name for algorithm, name in zip(algorithms, names, strict=True)}
        self._curves: dict[str, dict[str, list[Mapping[str, Any]]]] = {algorithm: {} for algorithm in algorithms}
        self._changed: set[str] = set()
        self._due = 0.0

    def add(self, algorithm: str, problem: str, curve: Mapping[str, Any]) -> None:
        self._curves[algorithm].setdefault(problem, []).append(curve)
        self._changed.add(algorithm)

    def draw(self, now: bool = False) -> None:
        """Every few seconds, and for a twentieth of the time at most."""
        if (began := time.time()) < self._due and not now:
            return
        while self._changed:
            algorithm = self._changed.pop()
            with new_events(self._folders[algorithm], afresh=True) as file:
                for problem, curves in self._curves[algorithm].items():
                    medians = np.median(np.array([curve["best"] for curve in curves], float), axis=0).tolist()
                    points = zip(curves[0]["evaluations"], medians, strict=True)
                    file.writelines(scalars(began, step, {f"convergence/{problem}": best}) for step, best in points)
        self._due = time.time() + max(5, 20 * (time.time() - began))
