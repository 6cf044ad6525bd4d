import numpy as np
import pytest

from seatune import InputError
from seatune.platform.hyperparameters import resolve_space, windows
from seatune.platform.lineup import is_lineup, specs_of
from seatune.platform.spec import Spec
from seatune.platform.spec_files import read_spec
from tests.helpers import ROOT

SPEC = {"data": {"files": "a.csv", "targets": "x"}, "model": "tcn"}


def resolved(overrides, source=SPEC):
    spec, _ = read_spec(source, overrides, Spec)
    spec.space = resolve_space(spec)
    return spec


@pytest.mark.parametrize(
    "path",
    [path for path in sorted((ROOT / "examples").glob("*.yaml")) if "\ncompare:" not in path.read_text()],
    ids=lambda path: path.name,
)
def test_the_search_examples_are_valid(path):
    spec, folder = read_spec(path, {}, Spec)
    assert all(map(resolve_space, specs_of(spec, folder).values() if is_lineup(spec) else [spec]))


def test_a_fixed_hyperparameter_prevails_over_the_space():
    spec = resolved({"model.filters": 20, "model.epochs": 3})
    assert spec.model.name == "tcn"
    assert (spec.space["filters"], spec.space["kernel_size"]) == ({"choice": [20]}, {"int": [2, 6]})
    assert SPEC["model"] == "tcn"


def test_windows():
    assert windows(resolved({})) == (10, 10)
    assert windows(resolved({"model.window": 5})) == (5, 5)
    assert windows(resolved({"space": {"window": {"int": [2, 400]}}})) == (10, 400)
    assert windows(resolved({"space": {"window": {"choice": list(np.array([3, 7]))}}})) == (10, 7)
    assert windows(resolved({"space": {"stride": {"int": [1, 5]}}})) == (10, 46)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"serach.trials": 3}, "spec: unknown key 'serach'; did you mean 'search'"),
        ({"search.trails": 3}, "search: unknown key 'trails'; did you mean 'trials'"),
        ({"search.trials": 0}, "search.trials: should be greater than 0; got 0"),
        ({"search.trials": True}, "trials cannot be true"),
        ({"search": 3}, "search: should be keys and values"),
        ({"search.algorithm": "iaso"}, "did you mean 'isao'"),
        ({"search.mode": "max"}, "for your own objective"),
        ({"model.name": "tnc"}, "did you mean 'tcn'"),
        ({"model.filter": 3}, "model: unknown key 'filter'; did you mean 'filters'"),
        ({"model.dropout": 1}, "model.dropout: should be less than 1"),
        ({"space.lstm_units": {"int": [1, 2]}}, "space: unknown key 'lstm_units'"),
        ({"space.filters": {"int": [0, 9]}}, "space.filters: should be greater than 0"),
        ({"space.filters": {"float": [1, 9]}}, "space.filters: should be a valid integer"),
        ({"space.base": {"choice": ["last", "lin"]}}, "space.base: should be"),
        ({"space.base": {"choice": [object()]}}, "values must be"),
        ({"data.targets": []}, "data.targets"),
        ({"data.controls": "x"}, "'x' is named twice"),
        ({"data.controls": "c", "data.derive.c.magnitude": ["x"]}, "not known ahead"),
        ({"data.angles.y": "degrees"}, "no target, control or covariate"),
        ({"data.train": "b.csv"}, "either files, or train and validation"),
        ({"data.split": [0.5, 0.2, 0.2]}, "add up to 1"),
        ({"data.horizon": 0}, "1 or more"),
        ({"objective": "f.py:f"}, "replaces data, model"),
        ({"resources.gpus": 1.5}, "whole number"),
    ],
)
def test_mistakes_are_named(overrides, message):
    with pytest.raises(InputError, match=message):
        resolved(overrides)


def test_yaml(tmp_path):
    path = tmp_path / "spec.yaml"
    path.write_text("objective: f.py:f\nspace: {rate: {float: [1e-3, 1]}, on: {choice: [no, none]}}")
    assert resolved({}, path).space == {"rate": {"float": [0.001, 1]}, "on": {"choice": ["no", "none"]}}
    for text, message in {
        "a: 1\na: 2": "line 2: not valid YAML.*duplicate key",
        "a: !!python/object/apply:print [1]": "not valid YAML",
        "a: &a [*a, *a]": "over the limit",
        "[" * 5000: "not valid YAML",
        "[" * 40 + "]" * 40: "32 levels",
        "": "should be keys and values",
    }.items():
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            read_spec(path, {}, Spec)
