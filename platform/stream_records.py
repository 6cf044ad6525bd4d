"""What a stream puts out: forecasts as they are made, their scores, TensorBoard, and the tables at its end."""

import sys
import time
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from seatune.dashboards import events
from seatune.dashboards.tables import as_csv
from seatune.platform.folder import RunFolder, replacing
from seatune.platform.journal import Journal
from seatune.platform.stream_run import FORECASTS, PARTS, STAGES, Stream
from seatune.trainables.online import Forecasts, OnlineForecaster
from seatune.trainables.tally import PREDICTORS, Tally

LATENCIES = np.geomspace(0.01, 10_000, 700)
"""Milliseconds: the edges of a histogram."""
PARTS_AT_ONCE = 64


class Records:
    SAVED = ("parts", "written", "scoring", "latencies", "lagged", "drawn")

    def __init__(self, folder: RunFolder, online: OnlineForecaster, step: float, dated: bool) -> None:
        self._folder, self._online, self._task, self._dated = folder, online, online.forecaster.task, dated
        self.whole, self.of_stage = Tally(self._task), Tally(self._task)
        self.parts = self.written = self.scoring = self.drawn = 0
        self.latencies = np.zeros(len(LATENCIES) + 1, int)
        lags = max(online.forecaster.cut.span, 2 * max(self._task.horizons))
        self.lagged = np.zeros((4, min(lags, online.settings.segment // 2) + 1, len(self._task.targets)))
        """For the autocorrelation: each lag's count of pairs, and their sums and products within stages."""
        self._unwritten: list[Forecasts] = []
        self._quoted = [as_csv(pd.DataFrame(columns=[name])).rstrip("\r\n") for name in self._task.targets]

    def open(self, output: str) -> None:
        """Whatever was written after the checkpoint is taken back, as it will be made again."""
        (self._folder.path / PARTS).mkdir(exist_ok=True)
        for part in (self._folder.path / PARTS).glob("*.parquet"):
            if int(part.stem) >= self.parts:
                part.unlink()
        self._output: BinaryIO = sys.stdout.buffer if output == "-" else (self._folder.path / output).open("ab")
        if self._output is not sys.stdout.buffer and self._output.tell() > self.written:
            self._output.truncate(self.written)
            self._output.seek(self.written)
        if output == "-" or not self._output.tell():
            self._output.write(b"origin,time,horizon,target,forecast,stage\n")
        self._journal, self._board = Journal(self._folder.journal), events.new_events(self._folder.tensorboard)
        charts = {}
        for target in self._task.targets:
            charts[f"RMSE of {target} by stage"] = [f"stage_rmse/{target}/{name}" for name in PREDICTORS]
            charts[f"Forecasts of {target}"] = [f"forecast/{target}", f"measured/{target}"]
        self._board.write(events.layout("Stream", charts | {"Training time": ["stage/training_seconds"]}))

    def close(self) -> None:
        self._journal.close()
        self._board.close()
        if self._output is not sys.stdout.buffer:
            self._output.close()

    def emit(self, forecasts: Forecasts) -> None:
        origins, times = (self._texts(clock) for clock in (forecasts.origins, forecasts.times))
        values = self._folded(forecasts.values)[:, 0].tolist()
        lines = (
            f"{origins[i]},{times[i][j]},{horizon},{name},{values[i][j][k]:.9g},{stage}\n"
            for i, stage in enumerate(forecasts.stages.tolist())
            for j, horizon in enumerate(self._task.horizons)
            for k, name in enumerate(self._quoted)
        )
        self._output.write("".join(lines).encode())
        self._output.flush()

    def note_latency(self, seconds: float) -> None:
        self.latencies[np.searchsorted(LATENCIES, seconds * 1e3)] += 1

    def settle(self, forecasts: Forecasts) -> None:
        self._unwritten.append(forecasts)
        errors, now = self._online.errors(forecasts), time.time()
        self.whole.add(errors, forecasts.truth)
        for stage in np.unique(forecasts.stages).tolist():
            if stage != self.scoring:
                self._score_stage()
                self.scoring, self.of_stage = stage, Tally(self._task)
            self.of_stage.add(errors[forecasts.stages == stage], forecasts.truth[forecasts.stages == stage])
        names = [f"{kind}/{target}" for kind in ("forecast", "measured") for target in self._task.targets]
        for row in np.hstack([self._folded(forecasts.values)[:, 0, -1], forecasts.truth[:, -1]]).tolist():
            self.drawn += 1
            self._board.write(events.scalars(now, self.drawn, dict(zip(names, row, strict=True))))
        self._board.flush()

    def trained(self, stage: int, facts: dict[str, Any]) -> None:
        self._journal.add({"event": "trained", "stage": stage, "facts": facts})
        self._board.write(events.scalars(time.time(), stage, {"stage/training_seconds": facts["seconds"]}))

    def end_stage(self) -> None:
        recent, segment = self._online.recent, self._online.settings.segment
        values, unbroken = recent["values"][-segment:, : len(self._task.targets)], recent["unbroken"][-segment:]
        values = values - values.mean(0)
        for lag in range(min(self.lagged.shape[1], len(values))):
            later, earlier = (part[unbroken[lag:] > lag] for part in (values[lag:], values[: len(values) - lag]))
            self.lagged[0, lag] += len(later)
            self.lagged[1:, lag] += (later * earlier).sum(0), (later**2).sum(0), (earlier**2).sum(0)

    def commit(self) -> None:
        """Puts on disk all that the next checkpoint will count on."""
        if self._unwritten:
            settled = Forecasts(*map(np.concatenate, zip(*self._unwritten, strict=True)))
            with replacing(self._folder.path / PARTS / f"{self.parts:08d}.parquet") as file:
                pyarrow.parquet.write_table(self._table(settled), file)
            self.parts, self._unwritten = self.parts + 1, []
        self._journal.commit()
        self._output.flush()
        self.written = 0 if self._output is sys.stdout.buffer else self._output.tell()

    def facts(self, latest: Forecasts) -> dict[str, Any]:
        """With the forecasts whose truth is not all in yet."""
        share = self.latencies.cumsum() / max(self.latencies.sum(), 1)
        marks = {name: np.searchsorted(share[:-1], level) for name, level in (("median", 0.5), ("p99", 0.99))}
        with np.errstate(all="ignore"):
            correlations = np.nan_to_num(self.lagged[1] / np.sqrt(self.lagged[2] * self.lagged[3])).round(4)
        return {
            "test": self._with(self.whole, latest, slice(None)).scores(),
            "latency_ms": {name: float(LATENCIES.take(i, mode="clip")) for name, i in marks.items()}
            if share[-1]
            else None,
            "autocorrelation": dict(zip(self._task.targets, correlations.T.tolist(), strict=True)),
        }

    def publish(self, latest: Forecasts) -> None:
        """Joins the parts into one file, a few at a time."""
        for stage in sorted({self.scoring, *latest.stages.tolist()}):
            tally = self.of_stage if stage == self.scoring else Tally(self._task)
            self._score_stage(stage, self._with(tally, latest, latest.stages == stage))
        self._journal.commit()
        parts, last = sorted((self._folder.path / PARTS).glob("*.parquet")), self._table(latest)
        with (
            replacing(self._folder.path / FORECASTS) as file,
            pyarrow.parquet.ParquetWriter(file, last.schema) as writer,
        ):
            for start in range(0, len(parts), PARTS_AT_ONCE):
                writer.write_table(pyarrow.parquet.read_table(parts[start : start + PARTS_AT_ONCE]))
            writer.write_table(last)
        with replacing(self._folder.path / STAGES) as file:
            Stream(self._folder.path).stages.to_parquet(file, index=False)

    def _with(self, tally: Tally, latest: Forecasts, which: Any) -> Tally:
        extended = Tally(self._task)
        extended.sums, extended.centre = tally.sums.copy(), tally.centre
        extended.add(self._online.errors(latest)[which], latest.truth[which])
        return extended

    def _score_stage(self, stage: int | None = None, tally: Tally | None = None) -> None:
        stage = self.scoring if stage is None else stage
        if scores := (tally or self.of_stage).scores():
            self._journal.add({"event": "scored", "stage": stage, "scores": scores})
            scalars = {
                f"stage_{measure}/{target}/{name}": value
                for name in scores["loss"]
                for target, measures in scores[name].items()
                for measure, value in measures.items()
            }
            self._board.write(events.scalars(time.time(), stage, scalars))

    def _folded(self, values: np.ndarray) -> np.ndarray:
        """Angles within one turn: about zero if the stream has had negative ones, and else from zero."""
        values = values.copy()
        for column, name in enumerate(self._task.targets):
            if period := self._task.periods.get(name):
                last, angles = values[:, 1:2, :, column], values[..., column]
                low = np.where(last < 0, -period / 2, 0)
                angles[:] = np.where((-period / 2 <= last) & (last <= period), (angles - low) % period + low, angles)
        return values

    def _times(self, clock: np.ndarray) -> np.ndarray:
        return (clock * 1e6).round().astype("datetime64[us]") if self._dated else clock.round(9)

    def _texts(self, clock: np.ndarray) -> list[Any]:
        times = self._times(clock)
        return (np.datetime_as_string(times, timezone="UTC") if self._dated else times).tolist()

    def _table(self, forecasts: Forecasts) -> pa.Table:
        values, shape = self._folded(forecasts.values), forecasts.truth.shape
        columns = {
            "origin": self._times(forecasts.origins)[:, None, None],
            "time": self._times(forecasts.times)[..., None],
            "horizon": np.array(self._task.horizons)[:, None],
            "target": np.array(self._task.targets),
            "forecast": values[:, 0],
            "stage": forecasts.stages[:, None, None],
            "measured": forecasts.truth,
            "persistence": values[:, 1],
            "linear": values[:, 2],
        }
        kinds = dict.fromkeys(("origin", "time"), pa.timestamp("us", "UTC") if self._dated else None)
        return pa.table(
            {name: pa.array(np.broadcast_to(cells, shape).ravel(), kinds.get(name)) for name, cells in columns.items()}
        )
