"""What every model must do, and what the loss and the scores mean."""

import numpy as np
import pytest
import torch
from ray import tune

from seatune import InputError, load_data
from seatune.searchers import ISAOSearch, parse_space, to_param_space
from seatune.trainables import MODELS, Forecaster, Trainer, score, trainable
from seatune.trainables.samples import Samples
from tests.helpers import data_section, oscillator

SMALL = {
    "bitca": {"filters": 12, "attention_dim": 12, "lstm_units": 12, "epochs": 30, "learning_rate": 0.02},
    "tcn": {"filters": 16, "epochs": 30, "learning_rate": 0.02},
    "mlssvr": {"gamma": 1000, "p": 0.0005},
}
every_model = pytest.mark.parametrize("name", MODELS)


def trained(name, data, seed=0, metric="validation", **params):
    training = Trainer(data, name, seed=seed, metric=metric).start(SMALL[name] | params)
    return list(training.losses()), training.forecaster


def short(name):
    return {"epochs": 3} if "epochs" in SMALL[name] else {}


@pytest.fixture(scope="module")
def data():
    return load_data(data_section())


@every_model
@pytest.mark.parametrize("base", ["none", "last", "linear"])
def test_it_learns_and_its_loss_is_that_of_the_saved_model(name, base, data, tmp_path):
    losses, forecaster = trained(name, data, base=base)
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


@every_model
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


@pytest.mark.parametrize("name", ["bitca", "tcn"])
def test_a_network_step_stays_on_its_device(name, data):
    """On the meta device, any tensor left behind on the CPU is an error, as it would be on a GPU."""
    training = Trainer(data, name).start(SMALL[name] | {"epochs": 1})
    training.forecaster.to("meta")
    training.train = Samples.of(data, "train", 4, torch.as_tensor(data.values, device="meta"))
    x, y = training[torch.arange(8, device="meta")]
    model = training.forecaster.model.train()
    model.step(torch.optim.SGD(model.parameters()), x, y)
    assert {parameter.grad.device.type for parameter in model.parameters()} == {"meta"}


@every_model
@pytest.mark.parametrize("scaling", ["standard", "minmax", "maxabs"])
def test_nothing_is_fitted_to_validation_or_test_rows(name, scaling):
    frame, changed = oscillator(), oscillator()
    changed.loc[420:, ["x", "push", "wind"]] *= 1000
    options = {"scaling": scaling} | ({"epochs": 2, "keep": "last"} if short(name) else {})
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


@pytest.mark.parametrize("base", ["none", "linear"])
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
