"""A trial that tunes the online learner: it streams the training and validation rows, and reports after each stage."""

from collections.abc import Generator, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from seatune.platform.checkpoints import Checkpoint
from seatune.platform.feeds import Feed, Portion, Replay
from seatune.platform.spec import Spec
from seatune.platform.stream_setup import Setup
from seatune.platform.stream_state import (
    STATE_FILE,
    from_bytes,
    online_state,
    read_state,
    restore,
    restore_online,
    saved,
    to_bytes,
)
from seatune.searchers.search import Suggestion
from seatune.trainables.dataset import Dataset
from seatune.trainables.forecaster import MODEL_FILE
from seatune.trainables.learner import Learner, StageSettings
from seatune.trainables.online import Forecasts, OnlineForecaster, Rows
from seatune.trainables.tally import Tally


def replay_of(data: Dataset, *splits: str) -> Replay:
    """Each row ends in the count of rows since its series began."""
    order = {owner: i for i, owner in enumerate(dict.fromkeys(series.owner for series in data.series))}
    parts = [np.empty((0, data.values.shape[1] + 1))]
    for series in sorted((one for one in data.series if one.split in splits), key=lambda one: order[one.owner]):
        parts.append(
            np.column_stack([data.values[series.start : series.stop], 1 + np.arange(series.stop - series.start)])
        )
    return Replay(np.concatenate(parts))


def tuning_rows(data: Dataset) -> Replay:
    return replay_of(data, "train", "validation")


def report_rows(spec: Spec) -> int:
    """A trial reports after this many rows whatever its own segment, so that trials can be set side by side."""
    assert spec.stream
    return int((spec.stream.model_extra or {}).get("segment", StageSettings().segment))


def in_lockstep(online: OnlineForecaster, learner: Learner, portion: Portion) -> Iterator[Forecasts]:
    """Trains between stages, so that the same rows always give the same forecasts."""
    count = len(portion.rows)
    times = np.arange(portion.position - count, portion.position, dtype=float)
    rows = Rows(portion.rows[:, :-1], times, np.ones(count, bool), portion.rows[:, -1].astype(np.int64))
    while len(rows.times):
        room = online.room
        online.forecast(rows.part(slice(room)))
        rows, (settled, lesson) = rows.part(slice(room, None)), online.digest()
        if settled:
            yield settled
        if lesson:
            online.adopt(learner.learn(lesson))


class StreamAttempt:
    continues = True

    def __init__(
        self, spec: Spec, data: Dataset, feed: Feed, device: str, suggestion: Suggestion, earlier: Checkpoint | None
    ) -> None:
        self._earlier, self._position = earlier, 0
        self._spec, self._data, self._feed, self._device, self._params = spec, data, feed, device, suggestion.params
        rows = sum(series.stop - series.start for series in data.series if series.split != "test")
        self._stage_rows, self._tally = report_rows(spec), Tally(data.task)
        self._unscored = self._stage_rows + data.longest_span
        """Every trial begins as the linear baseline, so the first stage tells nothing."""
        self._first_report = -(-(self._unscored + self._stage_rows) // self._stage_rows) * self._stage_rows
        self.epochs: int | None = max(-(-(rows - self._first_report) // self._stage_rows), 0) + 1

    def losses(self) -> Generator[Any, None, None]:
        setup = Setup.of(self._spec, self._data.task, self._data.window, params=self._params)
        self._online, learner, ended = setup.online(), setup.learner(self._device), False
        if self._earlier:
            state = from_bytes(self._earlier.files[STATE_FILE])
            restore_online(self._online, state["online"])
            restore(self._tally, state["tally"])
            self._position = state["position"]
        while not ended:
            portion = self._feed.read(self._position, self._stage_rows if self._position else self._first_report)
            self._position, ended = portion.position, portion.ended
            for forecasts in in_lockstep(self._online, learner, portion):
                self._count(forecasts)
            if ended:
                self._count(self._online.settle(self._online.seen))
            scores = self._tally.scores()
            yield scores["loss"]["model"] if scores else 1.0

    def files(self) -> dict[str, bytes]:
        state = {"online": online_state(self._online), "scores": self._tally.scores()}
        return {MODEL_FILE: self._online.forecaster.to_bytes(), STATE_FILE: to_bytes(state)}

    def state(self) -> dict[str, bytes]:
        state = {"online": online_state(self._online), "tally": saved(self._tally), "position": self._position}
        return {STATE_FILE: to_bytes(state)}

    def close(self) -> None:
        pass

    def _count(self, forecasts: Forecasts) -> None:
        scored = (forecasts.origins >= self._unscored) & (forecasts.unbroken >= self._data.longest_span)
        self._tally.add(self._online.errors(forecasts)[scored], forecasts.truth[scored])


def stream_scores(spec: Spec, data: Dataset, params: Mapping[str, Any], kept: Path) -> dict[str, Any]:
    """The best learner streams on through the test rows."""
    state, setup = read_state(kept / STATE_FILE), Setup.of(spec, data.task, data.window, params=params)
    online, tally = setup.online(), Tally(data.task)
    restore_online(online, state["online"])
    for forecasts in in_lockstep(online, setup.learner(), replay_of(data, "test").read(0, len(data.values))):
        tally.add(online.errors(forecasts), forecasts.truth)
    last = online.unsettled()
    tally.add(online.errors(last), last.truth)
    return {"validation": state["scores"], "test": tally.scores()}
