"""From a spec's data section to a checked, split dataset."""

import hashlib
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seatune.errors import InputError
from seatune.platform.data_spec import NO_FILES, DataSpec
from seatune.platform.dates import seconds
from seatune.platform.names import bare_name, check_units
from seatune.platform.recordings import Recording, recordings_of, source_columns
from seatune.platform.sampling import Sampling
from seatune.platform.sections import validated
from seatune.platform.sources import find_sources
from seatune.platform.tables import read_table
from seatune.trainables.dataset import SPLITS, Dataset, Series, Task, deal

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
    units: dict[str, str] = field(default_factory=dict)
    sources: list[dict[str, Any]] = field(default_factory=list)

    def read(self, sources: Sequence[Any], role: str, needed: Sequence[str] | None = None) -> list[Recording]:
        found = []
        for source in find_sources(sources, self.folder, role, [earlier["name"] for earlier in self.sources]):
            table = read_table(source, source_columns(self.spec), self.spec, self.notes)
            check_units(source.name, table.units, self.units)
            recordings = recordings_of(table, self.spec, self.notes, self.spec.used if needed is None else needed)
            checksum = hashlib.sha256()
            for recording in recordings:
                checksum.update(recording.values.data)
            self.sources.append({"name": source.name, "rows": table.rows, "sha256": checksum.hexdigest()})
            found += recordings
        if self.spec.resample:
            return Sampling.resample(found, self.spec, seconds(self.spec.resample, "data.resample"), self.notes)
        return found


def load_data(section: Mapping[str, Any]) -> Dataset:
    """A spec's `data` section as a dataset, for `seatune.trainables.trainable`."""
    spec = validated(DataSpec, section, "data")
    return with_windows(*read_dataset(spec, Path.cwd()), spec, spec.window, spec.window)[0]


def read_dataset(spec: DataSpec, folder: Path) -> tuple[Dataset, dict[str, Any]]:
    """The dataset, and the facts about it that a run records. `with_windows` completes both."""
    if not (spec.files or spec.train):
        raise InputError(f"data: {NO_FILES}")
    reader = Reader(spec, folder)
    groups = {role: reader.read(getattr(spec, role), role) for role in ("files", *SPLITS) if getattr(spec, role)}
    _refuse_copies(reader.sources)
    sampling = Sampling.of(groups.get("train") or groups["files"], spec)
    groups = {role: sampling.checked(recordings, reader.notes) for role, recordings in groups.items()}
    if spec.files:
        parts = _split(groups["files"], spec, sampling, reader.notes)
    else:
        parts = [Part(recording, split) for split, recordings in groups.items() for recording in recordings]
        _note_shared_ships(groups, spec, reader.notes)
    if sampling.uneven and not spec.position:
        reader.notes.append("rows are unevenly spaced, so time steps and lead times are inputs")

    task = task_of(spec, sampling)
    data, _ = assemble(task, parts, sampling, spec.window)
    angles = {name: data.values[:, task.columns.index(name)] for name in task.periods}
    signed = {name for name, rows in angles.items() if any(rows[s.start : s.stop].min() < 0 for s in data.of("train"))}
    return data, {
        "rows": sum(source["rows"] for source in reader.sources),
        "step": sampling.step,
        "max_gap": sampling.max_gap,
        "horizons": task.horizon_names if task.in_seconds else task.horizons,
        "signed_angles": [name for name in task.periods if name in signed or name in task.position],
        "units": reader.units,
        "notes": reader.notes,
        "sources": reader.sources,
    }


def with_windows(
    data: Dataset, facts: Mapping[str, Any], spec: DataSpec, window: int, longest_span: int
) -> tuple[Dataset, dict[str, Any]]:
    """Refuses data that are too short for the longest window of any trial."""
    data, notes = replace(data, window=window, longest_span=longest_span), list(facts["notes"])
    shares = dict(zip(SPLITS, spec.split, strict=False))
    splits = [split for split in SPLITS if (shares.get(split) if spec.files else getattr(spec, split))]
    by_time = spec.files and {series.owner for series in data.of("train")} & {s.owner for s in data.of("validation")}
    samples = {split: count_samples(data, split, notes, shares[split] if by_time else None) for split in splits}
    _refuse_constant_targets(data, "validation")
    _refuse_constant_targets(data, "train")
    return data, {**facts, "samples": samples, "notes": notes}


def assemble(task: Task, parts: Sequence[Part], sampling: Sampling, window: int) -> tuple[Dataset, list[Part]]:
    """The dataset, and where each of its series came from."""
    pieces = [
        Part(part.recording, part.split, *rows)
        for part in parts
        for rows in sampling.unbroken(part.recording, part.start, part.stop)
    ]
    totals, seen = (Counter((piece.recording.name, piece.split) for piece in pieces), Counter[tuple[str, str]]())
    blocks, series, start = [np.empty((0, len(task.columns) + task.uneven))], [], 0
    for recording, split, first, end in pieces:
        key, values = (recording.name, split), recording.values[first:end]
        seen[key] += 1
        blocks.append(np.column_stack([values, recording.clock[first:end]]) if task.uneven else values)
        name = recording.name if totals[key] == 1 else f"{recording.name} #{seen[key]}"
        series.append(Series(name, split, start, start + len(values), recording.owner))
        start += len(values)
    return Dataset(task, np.concatenate(blocks), series, window, window), pieces


def count_samples(data: Dataset, split: str, notes: list[str], share: float | None = None) -> int:
    """Refuses a split that has too few. `share` is the split's share of each recording, if it is cut by time."""
    task, samples = data.task, len(data.origins(data.of(split), data.longest_span))
    reach = data.longest_span + (1 if task.in_seconds else max(task.horizons))
    lengths = [(series.stop - series.start, series.name) for series in data.of(split)]
    if samples < FEWEST_SAMPLES[split]:
        needed, (longest, name) = reach + FEWEST_SAMPLES[split] - 1, max(lengths, default=(0, "none"))
        if longest >= needed:
            raise InputError(
                f"no series of the {split} data has a row about {task.horizon_names[-1]} after a whole window; "
                "choose another data.horizon, or raise data.max_gap"
            )
        in_all = f", so about {math.ceil(needed / share):,} rows in all" if share else ""
        raise InputError(
            f"too few rows: the {split} data need {needed:,} unbroken rows for a window of {data.longest_span} rows "
            f"and a horizon of {task.horizon_names[-1]}{in_all}, but the longest series ({name}) has {longest:,}"
        )
    if short := [name for length, name in lengths if length < reach]:
        notes.append(
            f"{len(short):,} {split} series have under {reach} rows and give no sample, the first being {short[0]}"
        )
    return samples


def task_of(spec: DataSpec, sampling: Sampling) -> Task:
    periods = spec.periods
    in_seconds = sampling.uneven and any(isinstance(horizon, str) for horizon in spec.horizon)
    if in_seconds and not all(isinstance(horizon, str) for horizon in spec.horizon):
        raise InputError("data.horizon: on unevenly spaced rows, give either numbers of rows or durations, not both")
    lengths = [seconds(horizon, "data.horizon") for horizon in spec.horizon] if in_seconds else []
    horizons = [int(length) if length % 1 == 0 else length for length in lengths] or [
        sampling.rows(horizon, "data.horizon", spec.timed) for horizon in spec.horizon
    ]
    sideless = all(name in periods or bare_name(name) in ("sog", "speed") for name in spec.used[2:])
    return Task(
        *(spec.targets, spec.controls, spec.covariates, sorted(set(horizons)), periods),
        uneven=sampling.uneven,
        in_seconds=in_seconds,
        position=spec.position,
        symmetric=bool(spec.position) and sideless,
    )


def _split(recordings: Sequence[Recording], spec: DataSpec, sampling: Sampling, notes: list[str]) -> list[Part]:
    sizes = Counter[str]()
    for recording in recordings if spec.position else ():
        sizes[recording.owner] += sum(max(end - first - spec.window, 0) for first, end in sampling.unbroken(recording))
    enough_ships = len(+sizes) >= sum(map(bool, spec.split))
    if spec.split_by != "time" and enough_ships:
        split_of = dict(zip(sizes, deal(list(sizes.values()), spec.split), strict=True))
        return [Part(recording, SPLITS[split_of[recording.owner]]) for recording in recordings]
    if spec.split_by is None and len(sizes) > 1:
        notes.append("there are too few ships to keep apart, so each is split by time")
    return (_split_by_series if spec.split_by == "series" else _split_by_time)(recordings, spec.split)


def _note_shared_ships(groups: Mapping[str, Sequence[Recording]], spec: DataSpec, notes: list[str]) -> None:
    trained = {recording.owner for recording in groups["train"]}
    for split in SPLITS[1:] if spec.position else ():
        if shared := trained & {recording.owner for recording in groups.get(split, ())}:
            notes.append(f"{len(shared):,} ships of the {split} data are in the training data too")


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


def _refuse_copies(sources: Sequence[Mapping[str, Any]]) -> None:
    first: dict[str, str] = {}
    for source in sources:
        if source["sha256"] in first:
            raise InputError(f"{source['name']} holds the same data as {first[source['sha256']]}; list it once")
        first[source["sha256"]] = source["name"]


def _refuse_constant_targets(data: Dataset, split: str) -> None:
    """The loss is relative to persistence's error, which must not be zero."""
    origins = data.origins(data.of(split), data.longest_span)
    ahead, together = data.rows_ahead(origins), len(data.task.position)
    for column, name in enumerate(data.task.targets):
        values = data.values[:, :together] if column < together else data.values[:, column]
        glance, whole = slice(100), slice(None)
        if any(
            all((values[rows[part]] == values[origins[part]]).all() for part in (glance, whole)) for rows in ahead.T
        ):
            raise InputError(f"the target {name!r} never changes in the {split} data; remove it from data.targets")
