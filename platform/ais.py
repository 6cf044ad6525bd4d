"""What is particular to AIS reports: their codes for "unknown", and positions that no ship could have reached."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from seatune.errors import InputError
from seatune.platform.cells import Table
from seatune.platform.data_spec import DataSpec
from seatune.platform.names import bare_name
from seatune.trainables.dataset import METRES_PER_DEGREE

Note = Callable[[str, NDArray[np.intp]], None]
UNKNOWN = {"heading": 511.0, "cog": 360.0, "sog": 102.3}
UNKNOWN_POSITION = (181.0, 91.0)
NOAA_TIMES = ("basedatetime", "base_date_time")
COURSE_OVERFLOW = 409.6
"""NOAA's older files read the 12-bit course as signed, so 204.8° to 360° appear as -204.8° to -49.6°."""
POSITION_SLACK = 100.0
"""Metres. Times are rounded to a second and fixes wander, so close reports may seem to be far too fast."""


def decode(values: NDArray[np.float64], spec: DataSpec, table: Table, note: Note) -> None:
    """In place. The position is the first two columns."""
    for column, label in enumerate(spec.used):
        cells, kind = values[:, column], bare_name(label)
        if kind == "cog" and bare_name(spec.time_name) in NOAA_TIMES and not ((cells < 0) & (cells > -49.55)).any():
            note(f"added {COURSE_OVERFLOW}° to {{}} negative courses", np.flatnonzero(cells < 0))
            cells[cells < 0] += COURSE_OVERFLOW
        if code := UNKNOWN_POSITION[column] if column < 2 else UNKNOWN.get(kind):
            unknown = np.flatnonzero(abs(cells - code) < 1e-5)
            note(
                f"{{}} rows have {code:g}, AIS's code for unknown, as their {kind if column > 1 else 'position'}",
                unknown,
            )
            cells[unknown] = np.nan
    nowhere = np.flatnonzero((abs(values[:, 1]) > 90) | (values[:, 0] < -180) | (values[:, 0] > 360))
    if len(nowhere) > len(values) / 10:
        raise InputError(
            f"{table.name}, {table.place(nowhere[0])}: {values[nowhere[0], :2].tolist()} is no place on Earth; "
            "data.position is [longitude, latitude], in degrees"
        )
    note("{} rows have a position that is no place on Earth", nowhere)
    values[nowhere, :2] = np.nan


def without_jumps(
    rows: NDArray[np.intp],
    values: NDArray[np.float64],
    clock: NDArray[np.float64],
    ships: NDArray[np.integer],
    max_speed: float,
    note: Note,
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Drops each report that can be reached from neither neighbour. Also returns where the rest still jump."""

    def impossible_legs() -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        east, north = np.diff(values[rows, :2], axis=0).T
        east = ((east + 180) % 360 - 180) * np.cos(np.radians(values[rows[1:], 1] - north / 2))
        too_far = np.hypot(east, north) * METRES_PER_DEGREE > max_speed * np.diff(clock[rows]) + POSITION_SLACK
        linked = np.diff(ships[rows]) == 0
        return np.pad(too_far & linked, 1), np.pad(~linked, 1, constant_values=True)

    impossible, ends = impossible_legs()
    strays = (impossible | ends)[:-1] & (impossible | ends)[1:] & (impossible[:-1] | impossible[1:])
    note(f"dropped {{}} positions that imply over {max_speed:g} m/s", rows[strays])
    rows = rows[~strays]
    jumps = impossible_legs()[0][: len(rows)]
    note(f"cut at {{}} jumps of over {max_speed:g} m/s", rows[jumps])
    return rows, jumps
