"""The run's own copy of its checked data, so that resuming needs no original file."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from seatune.errors import InputError
from seatune.platform.folder import replacing
from seatune.trainables.dataset import Dataset, Series, Task

CLOCK = "seatune:time"


def save_dataset(data: Dataset, path: Path) -> None:
    layout = {"task": asdict(data.task), "series": data.series, "windows": [data.window, data.longest_span]}
    names = [*data.task.columns, *[CLOCK] * data.task.uneven]
    table = pa.table(list(data.values.T), names, metadata={"seatune": json.dumps(layout)})
    with replacing(path) as file:
        pyarrow.parquet.write_table(table, file, use_dictionary=False, write_page_checksum=True)


def open_dataset(path: Path) -> Dataset:
    try:
        table = pyarrow.parquet.ParquetFile(path, page_checksum_verification=True).read()
        layout = json.loads((table.schema.metadata or {})[b"seatune"])
    except (OSError, pa.ArrowException, KeyError):
        raise InputError(f"{path} is missing or damaged; restore it from a copy") from None
    values = np.stack([column.to_numpy() for column in table.columns], axis=1)
    return Dataset(Task(**layout["task"]), values, [Series(*row) for row in layout["series"]], *layout["windows"])
