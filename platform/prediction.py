"""Applies a run's model to other data."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seatune.dashboards.tables import as_csv
from seatune.dashboards.text import printable
from seatune.errors import InputError, nearest
from seatune.platform.data import Part, Reader, assemble, count_samples
from seatune.platform.folder import replacing
from seatune.platform.recordings import check_spacing
from seatune.platform.spec import DataSpec, validated
from seatune.trainables.dataset import Dataset
from seatune.trainables.forecaster import PREDICTORS, Forecaster
from seatune.trainables.metrics import score
from seatune.trainables.samples import Samples

logger = logging.getLogger("seatune")


class Predictor:
    def __init__(self, model: Forecaster, section: Mapping[str, Any], facts: Mapping[str, Any]) -> None:
        self._model, self._spec, self._facts = model, validated(DataSpec, section), facts

    def evaluate(self, sources: Sequence[Any]) -> dict[str, Any]:
        return score(self._model, self._read(sources)[0], "test")

    def predict(self, sources: Sequence[Any], predictor: str) -> pd.DataFrame:
        if predictor not in PREDICTORS:
            raise InputError(f"unknown model {predictor!r}; {nearest(predictor, PREDICTORS)}")
        data, pieces = self._read(sources)
        task, samples = data.task, Samples.of(data, "test", self._model.window)
        forecasts = self._model.predict(samples, predictor)[0].numpy()
        origins, horizons = samples.origins.numpy(), np.array(task.horizons)
        for column, name in enumerate(task.targets):
            if name in task.periods:
                signed = name in self._facts["signed_angles"]
                _fold(forecasts[..., column], data.values[:, column], origins, task.periods[name], signed)

        parts = [piece.recording.labels[piece.start : piece.stop] for piece in pieces]
        labels, each = parts[0].append(parts[1:]), origins.repeat(len(horizons))
        names = np.array([piece.recording.name for piece in pieces], dtype=object)
        keys = {
            "series": names[np.searchsorted([series.stop for series in data.series], each, side="right")],
            "origin": labels[each],
            "horizon": np.tile(horizons, len(origins)),
        }
        if len(set(names)) == 1:
            del keys["series"]
        own = {self._spec.time or _unused("row", task.targets): labels[(origins[:, None] + horizons).ravel()]}
        own |= dict(zip(task.targets, forecasts.reshape(len(each), -1).T, strict=True))
        return pd.DataFrame({_unused(key, list(own)): values for key, values in keys.items()} | own)

    def _read(self, sources: Sequence[Any]) -> tuple[Dataset, list[Part]]:
        if not sources:
            raise InputError("give at least one file or DataFrame")
        reader, step, window = Reader(self._spec, Path.cwd()), self._facts["step"], self._model.window
        recordings = reader.read(sources, "given")
        for recording in recordings:
            check_spacing(recording, step, reader.notes)
        data, pieces = assemble(self._model.task, [Part(one, "test") for one in recordings], step, window, window)
        count_samples(data, "test", reader.notes)
        for note in reader.notes:
            logger.warning("%s", printable(note))
        return data, pieces


def _unused(name: str, taken: Sequence[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _fold(
    forecasts: NDArray[np.float64], angles: NDArray[np.float64], origins: NDArray[np.int64], period: float, signed: bool
) -> None:
    """Brings forecasts into the range that the data have used up to each origin: ±half a turn, or one turn from 0."""
    low, high = (extreme.accumulate(angles)[origins, None] for extreme in (np.minimum, np.maximum))
    around_zero = (low >= -period / 2) & (high <= period / 2) & ((low < 0) | signed)
    from_zero = ~around_zero & (low >= 0) & (high <= period)
    forecasts -= period * (around_zero * np.round(forecasts / period) + from_zero * np.floor(forecasts / period))


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """As Parquet or CSV, by the file's ending."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        if path.suffix.lower() == ".parquet":
            frame.to_parquet(file, index=False)
        else:
            file.write(as_csv(frame).encode())
