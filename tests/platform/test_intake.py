import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatune.platform.intake import Intake
from seatune.trainables.dataset import Task


def take(times, values=None, task=None):
    intake = Intake(task or Task(["x"]), 1.0, 20, timed=True)
    raw = np.column_stack([np.sin(np.arange(len(times))) if values is None else values, times]).astype(float)
    return intake.take(raw), {kind: count for kind, count in intake.counts.items() if count and kind != "samples"}


@pytest.mark.parametrize(
    ("times", "kept", "counts"),
    [
        ([0, 1.2, 1.9, 3], [0, 1.2, 1.9, 3], {}),
        ([0, 1, 1, 0, 2], [0, 1, 2], {"late": 2}),
        ([0, 1, 1e12, 2, 3], [0, 1, 2, 3], {"malformed": 1}),
        ([0, np.nan, 2], [0, 2], {"malformed": 1}),
        ([0, 1, 50, 51], [0, 1, 50, 51], {"missing": 48, "gaps": 1}),
        ([100, 101, *range(12)], [100, 101, 9, 10, 11], {"late": 9, "gaps": 1}),
    ],
)
def test_times(times, kept, counts):
    rows, counted = take(times)
    assert (rows.times[rows.measured].tolist(), counted) == (kept, counts)


def test_a_short_hole_is_bridged_the_short_way_round_and_a_long_one_is_a_gap():
    rows, _ = take([0, 3, 20, 21], [359, 2, 5, 6], Task(["x"], periods={"x": 360}))
    assert rows.values[:, 0].tolist() == [359, 360, 361, 2, 5, 6]
    assert rows.measured.tolist() == [True, False, False, True, True, True]
    assert rows.unbroken.tolist() == [1, 2, 3, 4, 1, 2]


def test_a_wild_value_is_dropped_and_a_new_level_is_believed():
    values = np.sin(np.arange(100.0))
    values[60], values[80:] = 1e30, values[80:] + 500
    rows, counts = take(range(100), values)
    assert (counts["implausible"], rows.unbroken[-1]) == (10, 11)
    assert rows.values.max() < 502


def test_input_that_is_sent_again_is_passed_over():
    values = np.sin(np.arange(40.0))
    rows, counts = take([*range(30), *range(40)], [*values[:30], *values])
    assert (rows.times.tolist(), counts) == (list(range(40)), {"late": 30})


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.floats(width=32), st.one_of(st.integers(0, 30), st.floats(width=32))), max_size=60),
    st.integers(0, 60),
)
def test_any_input_gives_finite_rows_however_it_is_portioned(pairs, cut):
    raw = np.array(pairs, float).reshape(-1, 2)
    raw[np.isinf(raw)] = np.nan
    whole, intake = take(raw[:, 1], raw[:, 0])[0], Intake(Task(["x"]), 1.0, 20, timed=True)
    parts = intake.take(raw[:cut]), intake.take(raw[cut:])
    for column, *halves in zip(whole, *parts, strict=True):
        assert np.isfinite(column).all()
        np.testing.assert_array_equal(column, np.concatenate(halves))
