import numpy as np
import pandas as pd
import pytest
import torch

from seatune import InputError, load_data
from seatune.platform.simulation import zigzag
from seatune.trainables import score_free_run
from seatune.trainables.free_run import Runs
from seatune.trainables.losses import DIVERGED_LOSS
from tests.helpers import data_section, oscillator
from tests.models import trained

SHIP = {"time": "t", "targets": ["heading", "yaw_rate", "u"], "controls": "rudder", "angles": {"heading": "degrees"}}


def paths(model, frame, rollout=None, **section):
    data = load_data(data_section(frame, **section))
    runs = Runs.over(data, data.of("train"), model.cut.span, rollout)
    return runs, runs.simulate(model)


@pytest.fixture(scope="module")
def strided():
    return trained("lssvr", load_data(data_section()), metric="free_run", stride=2, window=3)[1]


def test_a_run_is_the_model_fed_its_own_output(strided):
    frame = oscillator()
    rows = torch.tensor(frame[["x", "heading", "push", "wind"]].to_numpy())
    for origin in range(4, 24, 2):
        past = rows[origin - 4 : origin + 1 : 2, None]
        plan = rows[origin - 2 : origin + 3 : 2, None, None, 2:3]
        rows[origin + 2, :2], rows[origin + 2, 3] = strided(past, plan)[0, 1].detach(), rows[4, 3]
    path = paths(strided, frame)[1]
    torch.testing.assert_close(path[1:20:2], rows[6:25:2, :2])
    torch.testing.assert_close(path[0:20:2], (rows[4:23:2, :2] + rows[6:25:2, :2]) / 2)


@pytest.mark.parametrize("horizon", [1, [1, 7]])
def test_it_reads_no_later_measurement_and_no_control_past_the_predicted_step(horizon):
    model = trained("lssvr", load_data(data_section(horizon=horizon)), stride=2, window=3, base="last")[1]
    altered = oscillator()
    altered.loc[5:, ["x", "heading", "wind"]] *= -3
    altered.loc[101:, "push"] = 0.3
    before, after = (paths(model, frame, horizon=horizon)[1] for frame in (oscillator(), altered))
    assert before[:96].equal(after[:96])
    assert not before[96:98].equal(after[96:98])


def test_runs_side_by_side_equal_runs_alone(strided):
    runs, together = paths(strided, oscillator(), rollout=48)
    assert runs.origins.tolist() == list(range(4, 372, 4))
    alone = Runs(load_data(data_section()), runs.origins[7:8].numpy(), np.array([48])).simulate(strided)
    torch.testing.assert_close(together[7 * 48 : 8 * 48], alone)


def test_divergence_is_reported_and_never_scored():
    growing = oscillator().assign(x=1.03 ** (np.arange(600) % 60), t=np.arange(600) % 60, run=np.arange(600) // 60)
    section = {"targets": "x", "angles": {}, "covariates": [], "window": 2}
    data = load_data(data_section(growing, series="run", split_by="series", **section))
    model = trained("lssvr", data)[1]
    long = load_data(
        data_section(oscillator().assign(x=1.03 ** np.minimum(np.arange(600), 20) + oscillator().t), **section)
    )
    scores = score_free_run(model, long, "train")
    assert (scores["diverged"]["linear"], scores["diverged"]["persistence"]) == (1, 0)
    assert scores["linear"]["x"]["rmse"] is scores["loss"]["linear"] is None
    assert trained("mlp", data, metric="free_run", learning_rate=1e4, epochs=2, base="last")[0] == [DIVERGED_LOSS] * 2


def test_a_model_without_a_step_says_so():
    data = load_data(data_section(horizon=5, controls=[]))
    with pytest.raises(InputError, match="metric: free_run"):
        score_free_run(trained("lssvr", data)[1], data, "test")


@pytest.mark.parametrize("name", ["lssvr", "mlp"])
def test_a_simulated_ship_is_identified_at_headings_it_never_saw(name):
    def manoeuvre(rudder, switch, north=0):
        frame = zigzag(rudder, switch, 100)[::5]
        return frame.assign(heading=(frame.heading + north) % 360)

    train = [manoeuvre(*pair) for pair in ((10, 10), (20, 5), (25, 20), (35, 10))]
    data = load_data({"train": train, "validation": manoeuvre(30, 5), "test": manoeuvre(20, 15, north=355), **SHIP})
    sizes = {"gamma": 1e5, "p": 0.005} if name == "lssvr" else {"epochs": 10, "units": 64, "batch_size": 64}
    losses, model = trained(name, data, metric="free_run", rollout=240, window=5, **sizes)
    assert (model.cut.stride, model.settings.base) == (2, "last" if name == "lssvr" else "kernel")
    assert losses[-1] == pytest.approx(score_free_run(model, data, "validation", 240)["loss"]["model"], rel=1e-3)
    scores = score_free_run(model, data, "test", 240)
    assert pd.Series(data.values[data.of("test")[0].start :, 0]).diff().abs().max() > 300
    assert scores["model"]["heading"]["rmse"] < scores["persistence"]["heading"]["rmse"] / 10
