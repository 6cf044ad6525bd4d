"""What every model must do, and what the loss and the scores mean."""

from itertools import cycle, product

import numpy as np
import pytest
import torch
from ray import tune

from seatune import InputError, load_data
from seatune.searchers import ISAOSearch, parse_space, to_param_space
from seatune.trainables import MODELS, Forecaster, Trainer, score, trainable
from seatune.trainables.samples import Samples
from tests.helpers import data_section, oscillator
from tests.models import SMALL, trained

every_model = pytest.mark.parametrize("name", MODELS)
every_network = pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name].uses_gpu])


def short(name):
    return {"epochs": 3} if "epochs" in SMALL[name] else {}


@pytest.fixture(scope="module")
def data():
    return load_data(data_section())


@pytest.mark.parametrize(
    ("name", "base"), [*product(MODELS, ["last"]), *product(["tcn", "mlssvr"], ["none", "linear", "kernel"])]
)
def test_it_learns_and_its_loss_is_that_of_the_saved_model(name, base, data, tmp_path):
    losses, forecaster = trained(name, data, base=base, guard=False)
    (tmp_path / "model").write_bytes(forecaster.to_bytes())
    scores = score(Forecaster.load(tmp_path / "model"), data, "validation")
    ratios = [(scores["model"][t]["rmse"] / scores["persistence"][t]["rmse"]) ** 2 for t in ("x", "heading")]
    assert losses[-1] == pytest.approx(np.mean(ratios)) == pytest.approx(scores["loss"]["model"])
    assert losses[-1] < 0.15
    if base == "linear":
        on_training_rows = score(forecaster, data, "train")["loss"]
        assert on_training_rows["model"] < on_training_rows["linear"]


@every_model
def test_a_seed_repeats_a_training(name, data):
    assert trained(name, data, **short(name))[0] == trained(name, data, **short(name))[0]


@every_model
@pytest.mark.parametrize("end", [-1.0, 1.0])
def test_both_ends_of_its_default_space_train(name, end, data):
    space = parse_space(MODELS[name].space)
    params = space.params(space.codes_at(np.full(len(space), end)))
    assert np.isfinite(next(Trainer(data, name).start(params).losses()))


@pytest.mark.parametrize("name", ["bitca", "mlssvr"])
def test_it_runs_in_a_plain_tuner(name, data, cluster, tmp_path):
    results = tune.Tuner(
        trainable(name, data, **short(name)),
        param_space=to_param_space(MODELS[name].space),
        tune_config=tune.TuneConfig(
            search_alg=ISAOSearch(seed=0),
            metric="loss",
            mode="min",
            num_samples=2,
            max_concurrent_trials=1,
            reuse_actors=True,
        ),
        run_config=tune.RunConfig(storage_path=str(tmp_path), verbose=0),
    ).fit()
    best = results.get_best_result()
    model = Forecaster.load(f"{best.checkpoint.path}/model.safetensors")
    assert not results.errors
    assert score(model, data, "validation")["loss"]["model"] == pytest.approx(best.metrics["loss"], rel=1e-4)


@every_network
def test_a_network_step_stays_on_its_device(name, data):
    """On the meta device, any tensor left behind on the CPU is an error, as it would be on a GPU."""
    training = Trainer(data, name).start(SMALL[name] | {"epochs": 1, "stride": 2, "denoise": "haar"})
    training.forecaster.to("meta")
    samples = Samples.of(data, "train", training.forecaster.cut, torch.as_tensor(data.values, device="meta"))
    x, y = training.forecaster.example(samples[torch.arange(8, device="meta")])
    model = training.forecaster.model.train()
    model.step(model.make_optimizer(), x, y)
    assert {parameter.grad.device.type for parameter in model.parameters()} == {"meta"}


@pytest.mark.parametrize(("name", "scaling"), list(zip(MODELS, cycle(["standard", "minmax", "maxabs"]))))
def test_nothing_is_fitted_to_validation_or_test_rows(name, scaling):
    frame, changed = oscillator(), oscillator()
    changed.loc[420:, ["x", "push", "wind"]] *= 1000
    options = {"scaling": scaling, "guard": False, "denoise": "haar"} | (
        {"epochs": 2, "keep": "last"} if short(name) else {}
    )
    models = [trained(name, load_data(data_section(source)), **options)[1].state_dict() for source in (frame, changed)]
    torch.testing.assert_close(*models, rtol=0, atol=0)


@every_model
def test_scores_are_in_original_units(name):
    frame = oscillator()
    sets = [load_data(data_section(source)) for source in (frame, frame.assign(x=frame.x * 1000 + 1e6))]
    plain, scaled = (score(trained(name, data, **short(name))[1], data, "test") for data in sets)
    for predictor in "model", "persistence", "linear":
        assert scaled[predictor]["x"]["rmse"] == pytest.approx(1000 * plain[predictor]["x"]["rmse"], rel=0.01)
    assert scaled["loss"] == pytest.approx(plain["loss"], rel=0.02)


def test_persistence_and_wrapped_errors_by_hand():
    frame = oscillator()
    data = load_data(data_section(frame, horizon=[1, 3]))
    scores = score(trained("mlssvr", data)[1], data, "test")
    x, heading = frame.x.to_numpy()[513:], np.unwrap(frame.heading, period=360)[513:]
    assert scores["samples"] == 84
    assert scores["horizons"]["3"]["persistence"]["x"] == pytest.approx(
        {
            "rmse": np.sqrt(np.mean((x[3:] - x[:-3]) ** 2)),
            "mae": np.abs(x[3:] - x[:-3]).mean(),
            "cc": np.corrcoef(x[3:], x[:-3])[0, 1],
        }
    )
    assert scores["horizons"]["1"]["persistence"]["heading"]["mae"] == pytest.approx(
        np.abs(np.diff(heading[:-2])).mean()
    )


@pytest.mark.parametrize("base", ["none", "linear", "kernel"])
def test_a_model_does_not_care_which_way_north_is(base):
    frame = oscillator()
    sets = [load_data(data_section(frame.assign(heading=(frame.heading + turn) % 360))) for turn in (0, 123)]
    model = trained("mlssvr", sets[0], base=base)[1]
    assert score(model, sets[0], "test")["loss"] == pytest.approx(score(model, sets[1], "test")["loss"])


def test_the_linear_baseline_finds_a_linear_system_with_controls_far_ahead():
    frame = oscillator()
    for i in range(2, len(frame)):
        frame.loc[i, "x"] = 1.5 * frame.x[i - 1] - 0.8 * frame.x[i - 2] + frame.push[i] + 0.1
    data = load_data(data_section(frame.assign(wind=7.0), targets=["x"], angles={}, horizon=[2, 11]))
    assert score(trained("mlssvr", data)[1], data, "test")["linear"]["x"]["rmse"] < 1e-5


def test_the_linear_baseline_holds_up_with_more_inputs_than_samples():
    data = load_data(data_section(oscillator(400), window=55))
    assert score(trained("mlssvr", data)[1], data, "validation")["loss"]["linear"] < 0.3


def test_the_papers_fitness_averages_training_and_validation(data):
    losses, model = trained("mlssvr", data, metric="train_validation")
    assert losses == [pytest.approx(np.mean([score(model, data, s)["loss"]["model"] for s in ("train", "validation")]))]


def test_divergence_ends_a_training(data):
    losses, _ = trained("tcn", data, learning_rate=1e30)
    assert len(losses) == 1
    assert not np.isfinite(losses[0])


def test_a_damaged_model_file_is_named(data, tmp_path):
    (tmp_path / "cut").write_bytes(trained("mlssvr", data)[1].to_bytes()[:-10])
    with pytest.raises(InputError, match="cut is missing or is not a whole seatune model"):
        Forecaster.load(tmp_path / "cut")


def test_the_guard_keeps_a_clear_gain_and_drops_a_doubtful_one():
    frame = oscillator(3000)
    data = load_data(data_section(frame, targets=["x", "wind"], covariates=[], angles={}))  # the wind is white noise
    losses, model = trained("lssvr", data, exact_up_to=1, centres=300, window=2, p=0.03)
    scores = score(model, data, "test")
    assert scores["model"]["wind"] == scores["linear"]["wind"]
    assert scores["model"]["x"]["rmse"] < scores["linear"]["x"]["rmse"] * 0.9
    assert losses == [pytest.approx(score(model, data, "validation")["loss"]["model"])]


def test_held_examples_are_those_that_are_cut_a_batch_at_a_time(data, monkeypatch):
    held = trained("mlp", data, epochs=3)[0]
    monkeypatch.setattr("seatune.trainables.training.HELD_VALUES", 0)
    assert trained("mlp", data, epochs=3)[0] == pytest.approx(held)


@pytest.mark.parametrize("name", ["mlp", "lssvr"])
def test_cross_validation_is_the_mean_over_folds(name, data):
    training = Trainer(data, name, folds=3).start(SMALL[name] | short(name))
    losses = list(training.losses())
    assert len(losses) == training.epochs == 3
    assert losses[-1] == pytest.approx(np.mean([trained(name, fold, **short(name))[0][-1] for fold in data.folds(3)]))
    assert training.result().to_bytes() == trained(name, data, **short(name))[1].to_bytes()


def test_folds_hold_each_row_out_once_and_leave_the_test_rows_alone(data):
    def rows(fold, split):
        return [row for series in fold.of(split) for row in range(series.start, series.stop)]

    assert sorted(row for fold in data.folds(4) for row in rows(fold, "validation")) == list(range(510))
    assert all(sorted(rows(fold, "train") + rows(fold, "validation")) == list(range(510)) for fold in data.folds(4))


def test_a_bad_fixed_value_is_refused_before_any_trial(data):
    with pytest.raises(ValueError, match="epochs"):
        trainable("tcn", data, epochs=0)
