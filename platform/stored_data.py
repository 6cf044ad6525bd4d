"""The run's own copy of its checked data, so that resuming needs no original file."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from seatune.errors import InputError
from seatune.platform.folder import replacing
from seatune.trainables.dataset import Dataset, Series, Task

CLOCK = "seatune:time"


def save_rows(rows: np.ndarray, names: Sequence[str], path: Path, layout: Any = None) -> None:
    table = pa.table(list(rows.T), names, metadata=layout and {"seatune": json.dumps(layout)})
    with replacing(path) as file:
        pyarrow.parquet.write_table(table, file, use_dictionary=False, write_page_checksum=True)


def open_rows(path: Path, with_layout: bool = False) -> tuple[np.ndarray, Any]:
    try:
        table = pyarrow.parquet.ParquetFile(path, page_checksum_verification=True).read()
        layout = with_layout and json.loads((table.schema.metadata or {})[b"seatune"])
    except (OSError, pa.ArrowException, KeyError):
        raise InputError(f"{path} is missing or damaged; restore it from a copy") from None
    return np.stack([column.to_numpy() for column in table.columns], axis=1), layout


def save_dataset(data: Dataset, path: Path) -> None:
    layout = {"task": asdict(data.task), "series": data.series, "windows": [data.window, data.longest_span]}
    save_rows(data.values, [*data.task.columns, *[CLOCK] * data.task.uneven], path, layout)


def open_dataset(path: Path) -> Dataset:
    values, layout = open_rows(path, with_layout=True)
    return Dataset(Task(**layout["task"]), values, [Series(*row) for row in layout["series"]], *layout["windows"])
