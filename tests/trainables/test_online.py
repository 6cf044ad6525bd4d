import numpy as np
import pytest
import torch

from seatune.platform.seakeeping import sea
from seatune.platform.stream_state import online_state, to_bytes
from seatune.trainables.replay import ReplayPool, ReplaySettings, spectrum
from seatune.trainables.samples import Batch
from tests.streams import lockstep, setup

SMALL = {"window": 20, "filters": 8, "epochs": 3}
ROLL = sea([4, 6], 150).roll.to_numpy()


def lessons(values, model=SMALL, **stage):
    given = []
    online = lockstep(setup(4, model, **{"segment": 100} | stage), values, given.append)[1]
    return given, online


def test_a_stage_is_the_papers_evenly_spaced_samples_after_the_thinned_pool():
    replay = {"interval": 4, "stages": 2, "policy": "fifo"}
    given, _ = lessons(np.arange(500.0), samples=12, replay=replay)
    targets = given[-1].samples.truth.flatten().tolist()
    assert targets == [200, 236, 272, 300, 336, 372, *range(400, 500, 9)]
    assert given[-1].samples.past[:, -1, 0].tolist() == list(range(476, 496))
    assert len(lessons(np.arange(500.0), samples=12, replay=False)[0][-1].samples.truth) == 12


def test_the_pool_replays_the_stages_that_resemble_the_present():
    pool = ReplayPool(ReplaySettings(stages=2))
    for number, (height, period) in enumerate([(1, 8), (1.1, 8), (5, 8), (1, 30), (5, 8), (0.9, 8)]):
        past = height * torch.sin(2 * torch.pi * torch.arange(64.0) / period + torch.rand(9, 1)).t()[..., None]
        if number < 5:
            pool.add(Batch(past, past, torch.full((9, 1, 1), number)), spectrum(past))
    assert [int(batch.truth[0]) for batch in pool.replayed(spectrum(past))] == [0, 1]
    assert pool.replayed(spectrum(past * 100)) == []


@pytest.mark.parametrize("warm_start", [True, False])
def test_a_warm_start_goes_on_from_the_weights_in_use(warm_start):
    given, _ = lessons(ROLL[:200], SMALL | {"base": "last"})
    still = setup(4, SMALL | {"base": "last", "learning_rate": 1e-12}, warm_start=warm_start).learner()
    still.learn(given[1])
    assert bool(still._forecaster.model.head.weight.abs().max() > 1e-6) == warm_start


def test_a_worse_model_is_not_swapped_in():
    given, _ = lessons(ROLL[:300], SMALL | {"base": "last"})
    outcome = setup(4, SMALL | {"base": "last", "learning_rate": 1e3}).learner().learn(given[-1])
    assert (outcome.weights, outcome.facts["swapped"]) == (None, False)


def test_following_scaling_carries_a_model_to_a_rougher_sea_and_another_level():
    given, online = lessons(ROLL[:400], SMALL | {"base": "last", "epochs": 20})
    past, plan, _ = given[-1].samples
    with torch.no_grad():
        torch.testing.assert_close(
            online.forecaster(7 * past + 50, plan), 7 * online.forecaster(past, plan) + 50, atol=1e-3, rtol=0
        )


def test_the_papers_scaling_is_the_largest_value_so_far():
    _, online = lessons(ROLL, SMALL | {"base": "none", "epochs": 8})
    assert 0.5 * abs(ROLL).max() < online.forecaster.input_scale[0] <= abs(ROLL).max()


@pytest.mark.parametrize(
    "model", [{"name": "lstm", "units": [8, 4]}, {"name": "transformer", "dim": 8, "heads": [2, 4]}]
)
def test_other_backbones_learn(model):
    forecasts = lockstep(
        setup(4, {"window": 20, "epochs": 10, "base": "none", "learning_rate": 0.02} | model, segment=100), ROLL[:600]
    )[0]
    errors = forecasts.values[-100:, :, 0, 0] - forecasts.truth[-100:, 0]
    assert errors[:, 0].std() < 0.8 * errors[:, 1].std()


def test_a_useless_correction_is_not_trusted_and_a_useful_one_is():
    noise = np.random.default_rng(0).normal(size=2000)
    logistic = [0.3]
    for _ in noise:
        logistic.append(3.9 * logistic[-1] * (1 - logistic[-1]))
    model = {"name": "mlp", "window": 4, "epochs": 20, "scaling": "standard", "learning_rate": 0.01}
    for values, limit in (noise, 1.02), (np.array(logistic), 0.3):
        forecasts = lockstep(setup(1, model, segment=200), values)[0]
        errors = forecasts.values[-1500:, :, 0, 0] - forecasts.truth[-1500:, 0]
        assert errors[:, 0].std() < limit * errors[:, 2].std()


def test_the_state_stops_growing():
    values, tiny = (
        np.sin(np.arange(4000) / 3),
        setup(1, {"name": "mlp", "window": 4, "epochs": 1, "units": 2}, segment=20),
    )
    early, late = (len(to_bytes(online_state(lockstep(tiny, values[:rows])[1]))) for rows in (600, 4000))
    assert late == pytest.approx(early, rel=0.01)


@pytest.mark.parametrize("row", [3, 30])
def test_a_wild_value_among_the_first_is_forgotten(row):
    spoilt = ROLL[:600].copy()
    spoilt[row] = 1e9
    clean, after = (lockstep(setup(4, SMALL, segment=100), values)[0] for values in (ROLL[:600], spoilt))
    errors = [(one.values[-200:, 0] - one.truth[-200:]).std() for one in (clean, after)]
    assert errors[1] < 1.2 * errors[0]
