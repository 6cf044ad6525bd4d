"""Puts a recording on a fixed time step."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from seatune.platform.limits import check_memory
from seatune.platform.recordings import Recording


def resampled(recording: Recording, step: float, max_gap: float, periods: Sequence[float]) -> tuple[Recording, int]:
    """Also returns how many of its rows only repeat an earlier value.

    A value lies on the line between its neighbours if the later is within half a step, and is otherwise the earlier
    one: a later measurement would give away what the next row is to forecast. Nothing is made up within a gap.
    """
    own = recording.take(recording.complete)
    if len(own.clock) < 2:
        return own, 0
    clock, slack = own.clock - own.clock[0], 1e-6 * step
    ends = np.flatnonzero(np.diff(clock) > max_gap)
    firsts = np.ceil((clock[np.r_[0, ends + 1]] - slack) / step)
    counts = np.floor((clock[np.r_[ends, -1]] + slack) / step) + 1 - firsts
    check_memory(counts.sum() * 8 * (5 * len(periods) + 8), f"resampling {own.name}", "choose a longer data.resample")
    grid = step * np.concatenate([first + np.arange(count) for first, count in zip(firsts, counts, strict=True)])
    before = np.searchsorted(clock, grid + slack, side="right") - 1
    after = np.minimum(before + 1, len(clock) - 1)
    between = grid - clock[before] > slack
    held = between & (clock[after] - grid > step / 2)
    shares = np.where(between & ~held, (grid - clock[before]) / (clock[after] - clock[before]).clip(slack), 0)[:, None]
    change, turns = own.values[after] - own.values[before], np.array(periods)
    change -= turns * np.round(change / turns.clip(1))
    values = own.values[before] + np.where(shares > 0, shares * change, 0)
    start, end = own.labels[0], own.labels[-1]
    if pd.api.types.is_numeric_dtype(own.labels):
        labels = (start + grid * ((end - start) / clock[-1])).round(9)
    else:
        labels = start + pd.to_timedelta(grid, "s").round("us")
    whole = np.ones(len(grid), bool)
    changes = {"labels": pd.Index(labels), "clock": own.clock[0] + grid, "complete": whole, "jumps": ~whole}
    return replace(own, values=values, **changes), int(held.sum())
