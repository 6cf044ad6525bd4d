"""From a spec's data section to a checked, split dataset."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from seatune.errors import InputError
from seatune.platform.recordings import Recording, check_spacing, recordings_of, source_columns, usual_step
from seatune.platform.spec import DataSpec, validated
from seatune.platform.tables import find_files, read_table
from seatune.trainables.dataset import SPLITS, Dataset, Series, Task

PERIODS = {"degrees": 360.0, "radians": 2 * math.pi}
FEWEST_SAMPLES = {"train": 2, "validation": 1, "test": 1}


class Part(NamedTuple):
    """Rows of a recording that go to one split."""

    recording: Recording
    split: str
    start: int = 0
    stop: int | None = None


@dataclass
class Reader:
    """Reads sources as one spec describes them, and keeps what the run will record about them."""

    spec: DataSpec
    folder: Path
    notes: list[str] = field(default_factory=list)
    sources: list[dict[str, Any]] = field(default_factory=list)

    def read(self, sources: Sequence[Any], role: str) -> list[Recording]:
        found = []
        for name, source in self._expand(sources, role):
            wanted = source_columns(self.spec)
            frame = read_table(source, name, wanted, columns=self.spec.columns, encoding=self.spec.encoding)
            recordings = recordings_of(frame, name, self.spec, self.notes)
            checksum = hashlib.sha256()
            for recording in recordings:
                checksum.update(recording.values.data)
            self.sources.append({"name": name, "rows": len(frame), "sha256": checksum.hexdigest()})
            found += recordings
        return found

    def _expand(self, sources: Sequence[Any], role: str) -> Iterator[tuple[str, Path | pd.DataFrame]]:
        for number, source in enumerate(sources, 1):
            if isinstance(source, pd.DataFrame):
                yield f"{role} DataFrame {number}", source
                continue
            for path in find_files(str(source), self.folder):
                taken = any(earlier["name"] == path.name for earlier in self.sources)
                yield str(path) if taken else path.name, path


def load_data(section: Mapping[str, Any]) -> Dataset:
    """A spec's `data` section as a dataset, for `seatune.trainables.trainable`."""
    spec = validated(DataSpec, section, "data")
    return read_dataset(spec, Path.cwd(), spec.window, spec.window)[0]


def read_dataset(spec: DataSpec, folder: Path, window: int, longest_window: int) -> tuple[Dataset, dict[str, Any]]:
    """The dataset, and the facts about it that a run records."""
    reader = Reader(spec, folder)
    if spec.files:
        recordings = reader.read(spec.files, "files")
        parts = (
            _split_by_series(recordings, spec.split)
            if spec.split_by == "series"
            else _split_by_time(recordings, spec.split)
        )
        splits = [split for split, share in zip(SPLITS, spec.split, strict=False) if share]
    else:
        parts = [Part(one, split) for split in SPLITS for one in reader.read(getattr(spec, split), split)]
        recordings, splits = ([part.recording for part in parts], [split for split in SPLITS if getattr(spec, split)])
    _refuse_copies(reader.sources)

    step = usual_step([part.recording for part in parts if part.split == "train"] or recordings)
    for recording in recordings:
        check_spacing(recording, step, reader.notes)
    periods = {name: PERIODS[unit] for name, unit in spec.angles.items()}
    task = Task(spec.targets, spec.controls, spec.covariates, _horizons(spec, step), periods)
    data, _ = assemble(task, parts, step, window, longest_window)

    share_of = dict(zip(SPLITS, spec.split, strict=False)) if spec.files and spec.split_by == "time" else {}
    samples = {split: count_samples(data, split, reader.notes, share_of.get(split)) for split in splits}
    _refuse_constant_targets(data, "validation")
    _refuse_constant_targets(data, "train")
    lowest = np.min([data.values[series.start : series.stop].min(axis=0) for series in data.of("train")], axis=0)
    return data, {
        "rows": sum(source["rows"] for source in reader.sources),
        "samples": samples,
        "step": step,
        "horizons": task.horizons,
        "signed_angles": [name for name, low in zip(task.columns, lowest, strict=True) if name in periods and low < 0],
        "notes": reader.notes,
        "sources": reader.sources,
    }


def assemble(
    task: Task, parts: Sequence[Part], step: float, window: int, longest_window: int
) -> tuple[Dataset, list[Part]]:
    """The dataset, and where each of its series came from."""
    pieces = [
        Part(part.recording, part.split, *rows)
        for part in parts
        for rows in part.recording.unbroken(step, part.start, part.stop)
    ]
    totals, seen = (Counter((piece.recording.name, piece.split) for piece in pieces), Counter[tuple[str, str]]())
    blocks, series, start = [np.empty((0, len(task.columns)))], [], 0
    for recording, split, first, end in pieces:
        key = recording.name, split
        seen[key] += 1
        blocks.append(recording.values[first:end])
        name = recording.name if totals[key] == 1 else f"{recording.name} #{seen[key]}"
        series.append(Series(name, split, start, start + len(blocks[-1])))
        start = series[-1].stop
    return Dataset(task, np.concatenate(blocks), series, window, longest_window), pieces


def count_samples(data: Dataset, split: str, notes: list[str], share: float | None = None) -> int:
    """Refuses a split that has too few. `share` is the split's share of each recording, if it is cut by time."""
    reach = data.longest_window + max(data.task.horizons)
    lengths = [(series.stop - series.start, series.name) for series in data.of(split)]
    samples = sum(max(length - reach + 1, 0) for length, _ in lengths)
    if samples < FEWEST_SAMPLES[split]:
        needed = reach + FEWEST_SAMPLES[split] - 1
        longest, name = max(lengths, default=(0, "none"))
        in_all = f", so about {math.ceil(needed / share):,} rows in all" if share else ""
        raise InputError(
            f"too few rows: the {split} data need {needed:,} unbroken rows for a window of {data.longest_window} and "
            f"a horizon of {max(data.task.horizons)}{in_all}, but the longest series ({name}) has {longest:,}"
        )
    if short := [name for length, name in lengths if length < reach]:
        notes.append(
            f"{len(short):,} {split} series have under {reach} rows and give no sample, the first being {short[0]}"
        )
    return samples


def _bounds(count: int, shares: Sequence[float]) -> list[int]:
    return [0, *(round(count * share) for share in np.cumsum(shares).tolist())]


def _split_by_time(recordings: Sequence[Recording], shares: Sequence[float]) -> list[Part]:
    return [
        Part(recording, split, *_bounds(len(recording.clock), shares)[i : i + 2])
        for i, split in enumerate(SPLITS[: len(shares)])
        for recording in recordings
    ]


def _split_by_series(recordings: Sequence[Recording], shares: Sequence[float]) -> list[Part]:
    held_out = [max(round(len(recordings) * share), 1) if share else 0 for share in shares[1:]]
    counts = [len(recordings) - sum(held_out), *held_out]
    if counts[0] < 1:
        raise InputError(f"data.split_by: series needs more recordings than the {len(recordings)} given; split by time")
    splits = [split for split, count in zip(SPLITS, counts, strict=False) for _ in range(count)]
    return list(map(Part, recordings, splits))


def _horizons(spec: DataSpec, step: float) -> list[int]:
    def steps(horizon: int | str) -> int:
        if isinstance(horizon, int):
            return horizon
        try:
            count = pd.Timedelta(horizon).total_seconds() / step if re.search("[a-zA-Z]", horizon) else math.nan
        except ValueError:
            count = math.nan
        if not spec.time or math.isnan(count):
            raise InputError(
                f"data.horizon: {horizon!r} is no number of steps; a duration such as 30min needs data.time"
            )
        if round(count) < 1 or abs(count - round(count)) > 0.02 * min(count, 10):
            raise InputError(f"data.horizon: {horizon} is not a whole number of time steps of {step:g} s")
        return round(count)

    return sorted(set(map(steps, spec.horizon)))


def _refuse_copies(sources: Sequence[Mapping[str, Any]]) -> None:
    first: dict[str, str] = {}
    for source in sources:
        if source["sha256"] in first:
            raise InputError(f"{source['name']} holds the same data as {first[source['sha256']]}; list it once")
        first[source["sha256"]] = source["name"]


def _refuse_constant_targets(data: Dataset, split: str) -> None:
    """The loss is relative to persistence's error, which must not be zero."""
    origins = data.origins(data.of(split), data.longest_window)
    for column, name in enumerate(data.task.targets):
        values = data.values[:, column]
        for horizon in data.task.horizons:
            if (values[origins + horizon] == values[origins]).all():
                raise InputError(f"the target {name!r} never changes in the {split} data; remove it from data.targets")
