import subprocess
import sys

import pytest

import seatune
from seatune.searchers import ALGORITHMS

SPACE = {"x": {"float": [-5, 5]}, "kind": {"choice": ["a", "b"]}, "n": {"int": [1, 9], "when": {"kind": "b"}}}


def loss(params):
    return (params["x"] - 3) ** 2 + abs(params.get("n", 0) - 7)


def test_it_finds_the_optimum_and_repeats_itself():
    found = seatune.minimize(loss, SPACE, algorithm="guided", trials=60, seed=0)
    assert found.best.params == {"x": pytest.approx(3, abs=0.02), "kind": "b", "n": 7}
    assert list(found.trials.trial) == list(range(60))
    assert found.trials["params.n"].isna().equals(found.trials["params.kind"] == "a")
    negated = seatune.minimize(lambda params: -loss(params), SPACE, trials=60, mode="max")
    assert negated.trials.loss.tolist() == (-found.trials.loss).tolist()


def test_it_imports_neither_ray_nor_torch():
    script = (
        "import sys, seatune; seatune.minimize(len, {'x': {'int': [0, 9]}}); print({'ray', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_objects_pruning_and_checkpoints():
    def objective(params, trial):
        (trial.checkpoint_dir / "x").write_text(str(params["x"]))
        yield from (params["shape"](params["x"]) + 1 / epoch for epoch in range(1, 10))

    found = seatune.minimize(objective, {"x": {"float": [-1, 2]}, "shape": {"choice": [abs, float]}}, trials=30)
    assert found.best.params == {"x": -1, "shape": float}
    assert (found.trials.status == "pruned").any()
    assert (found.best.checkpoint_dir / "x").read_text() == "-1.0"


def test_mistakes():
    with pytest.raises(seatune.SearchFailed, match=r"all 3 trials failed.*KeyError: 'y'"):
        seatune.minimize(lambda params: params["y"], SPACE, trials=3)
    for settings, message in [
        ({"trails": 3}, "did you mean 'trials'"),
        ({"first": [{"x": 9}]}, "outside the search space"),
        ({"algorithm": "pso", "options": {"inertai": 1}}, "did you mean 'inertia'"),
        ({"algorithm": "pso", "options": {"inertia": 0.5}}, "inertia"),
        ({"algorithm": dict}, "must be a subclass"),
    ]:
        with pytest.raises(seatune.InputError, match=message):
            seatune.minimize(loss, SPACE, **settings)


@pytest.fixture(scope="module")
def earlier(cluster, tmp_path_factory):
    spec = {"objective": loss, "space": SPACE, "search": {"trials": 40, "workers": 1}}
    return seatune.search(spec, tmp_path_factory.mktemp("earlier"), progress=False)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_warm_start_begins_with_the_earlier_best(name, earlier):
    found = seatune.minimize(loss, SPACE, algorithm=name, trials=12, start_from=earlier.path)
    assert found.trials.loss[:5].tolist() == sorted(earlier.trials.loss)[:5]
    assert len(found.trials) == 12


def test_a_warm_start_in_another_space_is_scored_anew_and_outlives_the_earlier_run(earlier, tmp_path):
    space = {"x": {"float": [0, 9]}, "n": {"int": [20, 30]}}
    spec = {"objective": loss, "space": space, "search": {"trials": 8, "workers": 1, "start_from": earlier}}
    run = seatune.search(spec, tmp_path, progress=False)
    assert run.trials["params.x"][0] == earlier.best.params["x"]
    assert run.best.loss >= 13
    assert run.spec["search"]["start_from"] is None
    with pytest.raises(seatune.InputError, match="no complete trial with a value that fits"):
        seatune.minimize(loss, {"y": {"int": [0, 1]}}, start_from=earlier)
