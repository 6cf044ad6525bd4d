"""Applies a run's model to other data."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatune.dashboards.text import printable
from seatune.errors import InputError, nearest
from seatune.platform.data import Part, Reader, assemble, count_samples
from seatune.platform.data_spec import DataSpec
from seatune.platform.forecast_table import ForecastTable
from seatune.platform.recordings import Recording
from seatune.platform.sampling import Sampling
from seatune.platform.scoring import scores_of
from seatune.platform.sections import validated
from seatune.trainables.dataset import Dataset
from seatune.trainables.forecaster import Forecaster
from seatune.trainables.free_run import Runs
from seatune.trainables.intervals import margins
from seatune.trainables.metrics import score_free_run
from seatune.trainables.samples import Samples

logger = logging.getLogger("seatune")
HELD = "beyond the last row the controls keep their last value; to plan them, add rows that hold only time and controls"


class Predictor:
    def __init__(
        self, model: Forecaster, name: str, manifest: Mapping[str, Any], own_data: Callable[[], Dataset], resample: bool
    ) -> None:
        """`name` chooses the model itself or one of its baselines. `own_data` opens those that it was tuned on."""
        if name not in model.predictors:
            raise InputError(f"unknown model {name!r}; {nearest(name, model.predictors)}")
        self.model, self.name, self._own_data = model, name, own_data
        self._spec, self._search = validated(DataSpec, manifest["spec"]["data"]), manifest["spec"]["search"]
        self._calibrated = not manifest["spec"]["stream"]  # a stream's model has learnt from every row that it has seen
        self._facts = facts = manifest["data"]
        self._sampling = Sampling(facts["step"], model.task.uneven, facts["max_gap"])
        if resample and (model.task.uneven or not self._spec.time):
            raise InputError("resampling needs a model that was trained on evenly spaced rows with a data.time")
        changes = {"rows": None} | ({"resample": facts["step"]} if resample else {})  # those rows were of other files
        self._spec = self._spec.model_copy(update=changes)

    def evaluate(self, sources: Sequence[Any], free_run: bool, rollout: int | str | None) -> dict[str, Any]:
        notes: list[str] = []
        data = self._assemble(self._read(sources, notes, self._spec.used))[0]
        count_samples(data, "test", notes)
        _warn(notes)
        if not free_run and rollout is None:
            return scores_of(self.model, data, "test", self._search)
        if isinstance(rollout, int) and rollout < 1:
            raise InputError(f"rollout is a number of rows, 1 or more, or a duration such as 60s; got {rollout}")
        rows = self._sampling.rows(rollout, "rollout", self._spec.timed, exact=False) if rollout else None
        return score_free_run(self.model, data, "test", rows)

    def forecast(self, sources: Sequence[Any], interval: float | None) -> pd.DataFrame:
        if interval and not 0 < interval < 1:
            raise InputError(f"interval is the share of values to cover, between 0 and 1; got {interval}")
        notes: list[str] = []
        task, cut = self.model.task, self.model.cut
        recordings = self._read(sources, notes, self._spec.used if task.uneven else task.controls)
        data, pieces = self._assemble([self._extended(recording, notes) for recording in recordings])
        origins = self._with_whole_window(data, data.origins(data.series, cut.span))
        _warn(notes)
        samples = Samples(data, origins, cut)
        forecasts, ahead = self.model.predict(samples, self.name)[0].numpy(), data.rows_ahead(origins)
        table = ForecastTable(data, pieces, self._spec.time_name, self._facts["signed_angles"])
        margin = None
        if interval and self._calibrated:
            margin = margins(self.model, self.name, self._own_data(), samples, interval).numpy()
        horizons = np.tile(task.horizon_names if task.in_seconds else task.horizons, len(origins))
        return table.frame(origins.repeat(ahead.shape[1]), ahead.ravel(), horizons, forecasts, margin)

    def free_run(self, sources: Sequence[Any]) -> pd.DataFrame:
        """Over each stretch that has its controls, from its first whole window."""
        notes: list[str] = []
        data, pieces = self._assemble(self._read(sources, notes, self.model.task.controls))
        origins = self._with_whole_window(data, data.origins(data.series, self.model.cut.span, horizons=False))
        stops, first = np.unique(data.stops(origins), return_index=True)
        runs = Runs(data, origins[first], stops - 1 - origins[first])
        forecasts = runs.simulate(self.model, self.name).numpy()
        run_of, rows = (indices.numpy() for indices in runs.covered())
        table = ForecastTable(data, pieces, self._spec.time_name, self._facts["signed_angles"])
        starts, lost = origins[first][run_of], np.isnan(forecasts).any(axis=1)
        for run, at in zip(*np.unique(run_of[lost], return_index=True), strict=True):
            name = table.names(origins[first][run : run + 1])[0]
            notes.append(f"{name}: the free run diverged at {table.labels[rows[lost][at]]}; its later rows are empty")
        _warn(notes)
        return table.frame(starts, rows, rows - starts, forecasts, None)

    def _read(self, sources: Sequence[Any], notes: list[str], needed: Sequence[str]) -> list[Recording]:
        if not sources:
            raise InputError("give at least one file or DataFrame")
        reader = Reader(self._spec, Path.cwd(), notes, dict(self._facts.get("units", {})))
        return self._sampling.checked(reader.read(sources, "given", needed), notes)

    def _assemble(self, recordings: Sequence[Recording]) -> tuple[Dataset, list[Part]]:
        parts = [Part(recording, "test") for recording in recordings]
        return assemble(self.model.task, parts, self._sampling, self.model.cut.span)

    def _with_whole_window(self, data: Dataset, origins: NDArray[np.int64]) -> NDArray[np.int64]:
        lacking = np.concatenate([[0], np.cumsum(~np.isfinite(data.values).all(axis=1))])
        whole = origins[lacking[origins + 1] == lacking[origins + 1 - self.model.cut.span]]
        if not len(whole):
            raise InputError(f"too few rows: a forecast needs {self.model.cut.span:,} unbroken ones with all values")
        return whole

    def _extended(self, recording: Recording, notes: list[str]) -> Recording:
        """With empty rows at its end, so that its last measured row has every horizon ahead."""
        task, step = self.model.task, self._sampling.step
        measured = np.flatnonzero(np.isfinite(recording.values).all(axis=1))
        if not len(measured) or not recording.complete[-1]:
            return recording
        wanted = measured[-1] + max(task.horizons) + 1 - len(recording.clock)
        later = np.array(task.horizons, float) if task.in_seconds else step * np.arange(1, wanted + 1)
        if not len(later):
            return recording
        values, controls = np.full((len(later), len(task.columns)), np.nan), self.model.features.controls
        values[:, controls] = recording.values[-1, controls]
        if task.controls and HELD not in notes:
            notes.append(HELD)
        first, last = recording.labels[0], recording.labels[-1]
        if isinstance(last, pd.Timestamp | pd.Timedelta):
            labels: Any = last + pd.to_timedelta(later, "s")
        else:  # numbers in a unit of their own
            labels = (last + later * ((last - first) / (np.ptp(recording.clock) or 1) or 1 / step)).round(9)
            whole = pd.api.types.is_integer_dtype(recording.labels) and not (labels % 1).any()
            labels = labels.astype(int) if whole else labels
        return replace(
            recording,
            values=np.concatenate([recording.values, values]),
            labels=recording.labels.append(pd.Index(labels)),
            clock=np.concatenate([recording.clock, recording.clock[-1] + later]),
            complete=np.pad(recording.complete, (0, len(later)), constant_values=True),
            jumps=np.pad(recording.jumps, (0, len(later))),
            added=len(later),
        )


def _warn(notes: Sequence[str]) -> None:
    for note in notes:
        logger.warning("%s", printable(note))
