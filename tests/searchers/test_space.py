import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatune import InputError
from seatune.searchers import parse_space
from seatune.searchers.dimensions import Normal, Number


@settings(derandomize=True)
@given(st.integers(1, 1000), st.integers(0, 1000), st.booleans(), st.sampled_from([None, 1, 0.25]), st.floats(-1, 1))
def test_a_value_lies_in_range_and_maps_back_to_itself(low, width, log, step, coordinate):
    dimension = Number(low, low + width, log=log, step=step)
    code = dimension.code_at(coordinate)
    assert low <= dimension.value(code) <= low + width
    assert dimension.code_of(dimension.value(code)) == code
    assert dimension.code_at(dimension.coordinate(code)) == pytest.approx(code)


def test_scales():
    axis = np.linspace(-1, 1, 4000, endpoint=False) + 1 / 4000
    assert np.bincount([Number(0, 3, step=1).code_at(u) for u in axis]).tolist() == [1000] * 4
    assert Number(1e-4, 1, log=True).code_at(0) == pytest.approx(1e-2)
    normal = [Normal(5, 2).code_at(u) for u in axis]
    assert (np.mean(normal), np.std(normal)) == pytest.approx((5, 2), abs=0.01)


def test_a_conditional_dimension_appears_only_with_its_parent():
    space = parse_space({"momentum": {"float": [0, 1], "when": {"kind": "sgd"}}, "kind": {"choice": ["sgd", "adam"]}})
    assert space.params(space.codes_at(np.array([-1.0, 0]))) == {"kind": "sgd", "momentum": 0.5}
    assert space.params(space.codes_at(np.array([1.0, 0]))) == {"kind": "adam"}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ([1, 2], "range or a choice"),
        ({"itn": [1, 2]}, "did you mean 'int'"),
        ({"int": [1, 2], "float": [1, 2]}, "write one of"),
        ({"int": [1.5, 2]}, "two whole numbers"),
        ({"float": [1]}, "two numbers"),
        ({"float": [0, float("inf")]}, "two numbers"),
        ({"float": [2, 1]}, "swap them"),
        ({"float": [0, 1], "log": True}, "above 0"),
        ({"float": [1, 2], "log": "yes"}, "true or false"),
        ({"int": [1, 9], "step": 2}, "multiples"),
        ({"int": [1, 9], "step": 0}, "above 0"),
        ({"choice": []}, "one or more"),
        ({"int": [1, 2], "when": {"x": 1}}, "circle"),
        ({"int": [1, 2], "when": {"other": "c"}}, "never takes"),
        ({"int": [1, 2], "when": {"othre": "a"}}, "did you mean 'other'"),
    ],
)
def test_mistakes_are_named(entry, message):
    with pytest.raises(InputError, match=rf"space.*{message}"):
        parse_space({"x": entry, "other": {"choice": ["a", "b"]}})
