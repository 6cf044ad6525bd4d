"""Forecasts to draw: a bounded number of them, however many rows the data have."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from seatune.dashboards.model_charts import MOST_TARGETS, POINTS
from seatune.trainables.dataset import Dataset, Series
from seatune.trainables.forecaster import Forecaster
from seatune.trainables.free_run import Runs
from seatune.trainables.samples import Samples
from seatune.trainables.tracks import metres

FREE_STEPS = 400
REPORTS, CLOSE_UP = 4000, 14


class Excerpt(NamedTuple):
    series: str
    paths: pd.DataFrame


class Excerpts:
    def __init__(self, model: Forecaster, data: Dataset, split: str, step: float) -> None:
        """`step` is the time from row to row."""
        self._model, self._data, self._split, self._step = model, data, split, step
        self._longest = max(data.of(split), key=lambda series: series.stop - series.start)
        self._targets = list(enumerate(data.task.targets))[len(data.task.position) :][:MOST_TARGETS]

    def forecasts(self) -> Excerpt | None:
        """At the furthest horizon, on the longest series."""
        origins = self._data.origins([self._longest], self._model.cut.span)
        if not (self._targets and len(origins)):
            return None
        origins = origins[:: self._coarsest(origins)][:POINTS]
        samples, values = Samples(self._data, origins, self._model.cut), {}
        for predictor in "model", "linear":
            values[predictor], truth = (part[:, -1] for part in self._model.predict(samples, predictor))
        return self._excerpt(self._longest, self._data.rows_ahead(origins)[:, -1], truth, values)

    def free_run(self) -> Excerpt:
        series, cut = self._longest, self._model.cut
        origin = series.start + cut.span - 1
        length = min(series.stop - 1 - origin, FREE_STEPS * cut.stride)
        runs, every = Runs(self._data, np.array([origin]), np.array([length])), -(-length // POINTS)
        values = {name: runs.simulate(self._model, name)[::every] for name in ("model", "linear")}
        rows = runs.covered()[1][::every]
        return self._excerpt(series, rows.numpy(), runs.rows[rows, self._model.features.targets], values)

    def tracks(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Evenly spaced reports with the model's error, and those around one that dead reckoning missed by far."""
        data, cut = self._data, self._model.cut
        origins = data.origins(data.of(self._split), cut.span)
        sampled = origins[:: -(-len(origins) // REPORTS)]
        truth, places = self._places(sampled)
        errors = {name: metres(truth, place).norm(dim=-1).numpy() for name, place in places.items()}
        longitude = truth[:, 0].numpy()
        longitude = longitude % 360 if np.ptp(longitude % 360) < np.ptp(longitude) - 1 else longitude  # the date line
        reports = pd.DataFrame({"longitude": longitude, "latitude": truth[:, 1].numpy(), "error": errors["model"]})

        turn = sampled[np.argsort(errors["dead reckoning"])[int(0.98 * (len(sampled) - 1))]]
        near = origins[abs(origins - turn) <= CLOSE_UP // 2]
        truth, places = self._places(near[data.stops(near) == data.stops(np.array([turn]))])
        frames = [
            pd.DataFrame(metres(truth[:1], place).numpy(), columns=["east", "north"]).assign(predictor=name)
            for name, place in {"measured": truth, **places}.items()
        ]
        return reports, pd.concat(frames).reset_index(names="step")

    def _places(self, origins: NDArray[np.int64]) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        samples, places = Samples(self._data, origins, self._model.cut), {}
        for predictor in "dead_reckoning", "model":
            place, truth = (part[:, -1, :2] for part in self._model.predict(samples, predictor))
            places[predictor.replace("_", " ")] = place
        return truth, places

    def _coarsest(self, origins: NDArray[np.int64]) -> int:
        """A slow signal is drawn from every few rows, so that more of it fits; a quick one would look like noise."""
        values = self._data.values[origins[: 50 * POINTS]][:, [column for column, _ in self._targets]]
        every, needed = 1, min(-(-len(origins) // POINTS), 50)
        while (
            every < needed
            and (np.median(abs(values[every + 1 :] - values[: -every - 1]), 0) <= 0.2 * values.std(0)).all()
        ):
            every += 1
        return every

    def _excerpt(
        self, series: Series, rows: NDArray[Any], truth: torch.Tensor, values: Mapping[str, torch.Tensor]
    ) -> Excerpt:
        task, frames = self._data.task, []
        clock = self._data.values[:, -1]
        at = clock[rows] - clock[series.start] if task.uneven else (rows - series.start) * self._step
        errors = {name: self._model.features.error(forecast, truth).numpy() for name, forecast in values.items()}
        for column, target in self._targets:
            measured = truth[:, column].numpy()
            measured = np.unwrap(measured, period=task.periods[target]) if target in task.periods else measured
            paths = {"measured": measured, **{name: measured + error[:, column] for name, error in errors.items()}}
            frames += [
                pd.DataFrame({"target": target, "predictor": name, "at": at.round(9), "value": path})
                for name, path in paths.items()
            ]
        return Excerpt(series.name, pd.concat(frames))
