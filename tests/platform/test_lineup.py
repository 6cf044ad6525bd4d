"""Several models in one search, a user's own among them."""

import json

import pandas as pd
import pytest
import torch

import seatune
from tests.helpers import command, data_section, oscillator

OWN = """
import torch
from sizes import DEPTH

class Net(torch.nn.Module):
    def __init__(self, channels, outputs, units: int, gain=1.0):
        super().__init__()
        self.gru, self.out = torch.nn.GRU(channels, units, DEPTH, batch_first=True), torch.nn.Linear(units, outputs)

    def forward(self, x):
        return self.out(self.gru(x)[0][:, -1]).tanh()
"""


def spec(names, **sections):
    return {"data": data_section(), "model": {"name": names}, "search": {"trials": 2, "workers": 1}} | sections


@pytest.fixture(scope="module")
def run(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lineup")
    (folder / "mine.py").write_text(OWN)
    (folder / "sizes.py").write_text("DEPTH = 1")
    names = [f"{folder}/mine.py:Net", {"name": "lssvr", "algorithm": "issa", "label": "SSA-LSSVR", "window": 9}]
    space = {"units": {"int": [4, 8]}, "p": {"float": [1e-4, 1e-3]}}
    overrides = {"model.epochs": 2, "model.base": "last", "model.gamma": 1000}
    seatune.search(spec(names, space=space), folder / "made", overrides=overrides, progress=False)
    return seatune.load((folder / "made").rename(folder / "run"))


def test_models_are_ranked_on_the_same_targets_and_the_winner_stands_for_the_run(run):
    summary = json.loads(command("show", run.path, "--json").stdout)
    first, second = summary["models"]
    assert [(one["model"], one["algorithm"]) for one in summary["models"]] == [("SSA-LSSVR", "issa"), ("Net", "guided")]
    assert (summary["status"], summary["trials"]["complete"], summary["best"]["model"]) == ("finished", 4, "SSA-LSSVR")
    assert first["best"]["loss"] == run.best.loss < second["best"]["loss"]
    assert first["validation"]["persistence"] == second["validation"]["persistence"]
    assert summary["test"] == first["test"]
    assert pd.read_parquet(run.path / "trials.parquet").model.tolist() == ["Net"] * 2 + ["SSA-LSSVR"] * 2
    assert pd.read_csv(run.path / "tables/models.csv").model.tolist() == ["SSA-LSSVR", "Net", "persistence", "linear"]
    assert "Models by loss" in str(run)


def test_any_of_them_predicts(run):
    frame = oscillator()[510:]
    assert run.evaluate(frame, model="Net")["model"] == run.summary()["models"][1]["test"]["model"]
    pd.testing.assert_frame_equal(run.predict(frame), run.predict(frame, model="SSA-LSSVR"))
    with pytest.raises(seatune.InputError, match="tuned models are Net, SSA-LSSVR"):
        run.predict(frame, model="lstm")


def test_a_class_that_has_changed_is_refused(run):
    file = run.path.parent / "mine.py"
    file.write_text(OWN.replace(".tanh()", ".sigmoid()"))
    try:
        with pytest.raises(seatune.InputError, match="has changed since"):
            run.predict(oscillator(), model="Net")
    finally:
        file.write_text(OWN)


def test_resuming_extends_each(run):
    assert seatune.resume(run, trials=3, progress=False).trials.model.value_counts().tolist() == [3, 3]


def test_a_class_passed_from_python(cluster, tmp_path):
    class Flat(torch.nn.Module):
        def __init__(self, window, channels, outputs):
            super().__init__()
            self.layer = torch.nn.Linear(window * channels, outputs)

        def forward(self, x):
            return self.layer(x.flatten(1))

    run = seatune.search(spec(Flat), tmp_path, overrides={"model.epochs": 20, "model.base": "last"}, progress=False)
    assert run.summary()["test"]["loss"]["model"] < 1


class Unreduced(torch.nn.Module):
    def __init__(self, channels, outputs):
        super().__init__()
        self.layer = torch.nn.Linear(channels, outputs)

    def forward(self, x):
        return self.layer(x)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (spec(["mlp", "mlp"]), "label 'mlp' is taken"),
        (spec(["mlp", "lsmt"]), "did you mean 'lstm'"),
        (spec(["mlp", "rbf"], space={"unit": {"int": [1, 2]}}), "none of the models has 'unit'"),
        (spec([{"label": "x"}]), "expected a model's name"),
        (spec(Unreduced), r"must map .* to \(batch 3, outputs 2\); it gave \(3, 4, 2\)"),
        (spec("json:JSONDecoder"), "must be a subclass of torch.nn.Module"),
        (spec("mlp", search={"folds": 100}), "use fewer folds"),
        (spec("mlp", space={"units": {"int": [1, 10**6]}, "layers": 2}), "the largest trial needs over"),
        (spec("mlp", data=data_section(oscillator(20))), "too few rows.*about 34 rows in all"),
    ],
)
def test_mistakes_are_named_before_a_run_is_made(given, message, tmp_path):
    with pytest.raises(seatune.InputError, match=message):
        seatune.search(given, tmp_path / "run")
    assert not (tmp_path / "run").exists()
