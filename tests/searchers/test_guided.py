import math

import numpy as np
import pytest
import scipy

from seatune.searchers import ISAO, Guided, Search, parse_space
from seatune.searchers.catalog import RIVALS
from seatune.searchers.contract import BOX, MIXED, drive, sphere
from seatune.searchers.encoding import Encoding
from seatune.searchers.pruning import Outlook
from seatune.searchers.shortlist import Shortlist
from seatune.searchers.surrogate import GaussianProcess


def fitted(rng):
    x = rng.uniform(-1, 1, (30, 3))
    model, y = GaussianProcess(np.arange(3), 3), np.sin(3 * x[:, 0])
    for _ in range(5):
        model.tune(x, y)
    model.fit(x)
    return model, x, y


def test_the_surrogate_learns_which_dimension_matters():
    rng = np.random.default_rng(0)
    model, _, y = fitted(rng)
    new = rng.uniform(-0.9, 0.9, (50, 3))
    mean, variance, _ = model.predict(new, y)
    assert np.abs(mean - np.sin(3 * new[:, 0])).max() < 0.1
    assert (np.abs(mean - np.sin(3 * new[:, 0])) < 4 * np.sqrt(variance)).all()


def test_the_surrogates_gradient_is_that_of_its_cost(monkeypatch):
    errors, minimize = [], scipy.optimize.minimize

    def checking(cost, theta, **options):
        errors.append(scipy.optimize.check_grad(lambda t: cost(t)[0], lambda t: cost(t)[1], theta, epsilon=1e-5))
        return minimize(cost, theta, **options)

    monkeypatch.setattr(scipy.optimize, "minimize", checking)
    fitted(np.random.default_rng(0))
    assert max(errors) < 0.01


def test_picking_from_one_fit_equals_refitting_with_the_picks():
    rng = np.random.default_rng(1)
    model, x, y = fitted(rng)
    points = rng.uniform(-1, 1, (40, 3))
    shortlist = Shortlist(model, y, y.min(), set())
    shortlist.add(points, points)
    for _ in range(4):
        afresh = Shortlist(refit := fitted(np.random.default_rng(1))[0], y, y[:30].min(), {p.tobytes() for p in x})
        refit.fit(x)
        afresh.add(points, points)
        pick = shortlist.pick()
        np.testing.assert_array_equal(pick, afresh.pick())
        x, y = np.vstack([x, pick]), np.append(y, max(refit.predict(pick[None], y)[0][0], y[:30].min()))


def test_encoding_snaps_to_real_values_and_orders_only_numbers():
    entries = MIXED | {"size": {"choice": [64, 8, 16]}, "extra": {"float": [0, 1], "when": {"kind": "a"}}}
    space = parse_space(entries)
    points, features = Encoding(space)(np.random.default_rng(0).uniform(-1, 1, (200, len(space))))
    np.testing.assert_allclose(points, [space.point(space.codes_at(point)) for point in points], atol=1e-12)
    owners, params = Encoding(space).owners, [space.params(space.codes_at(point)) for point in points]
    assert (owners == space.names.index("kind")).sum() == 3
    (size,) = features[:, owners == space.names.index("size")].T
    assert scipy.stats.spearmanr(size, [one["size"] for one in params]).statistic == pytest.approx(1)


@pytest.mark.parametrize("workers", [1, 8])
def test_it_is_far_ahead_of_isao_on_a_mixed_conditional_space(workers):
    space = MIXED | {"momentum": {"float": [0, 1], "when": {"kind": "a"}}}

    def loss(p):
        return (math.log10(p["rate"]) + 2) ** 2 + abs(p["layers"] - 4) + (p.get("momentum", 2) - 0.8) ** 2

    def typical(algorithm):
        searches = [Search(parse_space(space), algorithm, budget=60, seed=seed) for seed in range(5)]
        return np.median([min(map(loss, drive(search, loss, workers))) for search in searches])

    assert typical(Guided) < typical(ISAO) / 10


def test_the_opening_favours_no_category():
    space = parse_space({"kind": {"choice": list("abcdef")}, "x": {"float": [-1, 1]}})
    opening = drive(Search(space, Guided, budget=6, seed=0), lambda params: 0)
    assert sorted(params["kind"] for params in opening) == list("abcdef")
    assert max(abs(params["x"]) for params in opening) <= 0.7


def test_its_work_is_bounded_as_trials_pile_up(monkeypatch):
    sizes, tune = [], GaussianProcess.tune
    monkeypatch.setattr(GaussianProcess, "tune", lambda self, x, y: (sizes.append(len(y)), tune(self, x, y)))
    drive(Search(parse_space(BOX), Guided, budget=3000, seed=0), sphere)
    assert max(sizes) == 100
    assert len(sizes) < 600


def test_it_begins_afresh_once_a_valley_is_used_up():
    tried = drive(Search(parse_space(BOX), Guided, budget=400, seed=0), lambda params: 1 + sphere(params))
    distances = np.array(list(map(sphere, tried)))
    restart = 100 + np.argmax(np.minimum.accumulate(distances)[:-100] - np.minimum.accumulate(distances)[100:] < 1e-4)
    assert distances[:restart].min() < 1e-4
    assert (distances[restart - 5 : restart + 15] > 0.1).sum() >= 6
    assert distances[restart + 15 :].min() < 1e-4


def test_a_pruned_trial_keeps_its_place_among_complete_ones():
    outlook = Outlook()
    assert outlook.estimate([5.0]) is None
    for curve in [10, 9, 1], [20, 9, 3], [30, 9, 2]:
        outlook.record(curve)
    assert [outlook.estimate([loss]) for loss in (25, 40)] == [2.5, 4]
    assert 1 < outlook.estimate([0]) < 1.0001


@pytest.mark.parametrize("name", RIVALS)
def test_a_rival_makes_the_same_trials_as_optuna_by_itself(name):
    optuna = pytest.importorskip("optuna")

    def objective(trial):
        rate = trial.suggest_float("0", 1e-4, 1, log=True)
        return (
            abs(math.log(rate) + 3) + trial.suggest_int("1", 1, 9) + "bac".index(trial.suggest_categorical("2", "abc"))
        )

    space = parse_space({"0": {"float": [1e-4, 1], "log": True}, "1": {"int": [1, 9]}, "2": {"choice": list("abc")}})
    ours = drive(Search(space, RIVALS[name], budget=14, seed=3), lambda p: objective(optuna.trial.FixedTrial(p)))
    study = optuna.create_study(sampler=getattr(optuna.samplers, RIVALS[name].sampler)(seed=3))
    study.optimize(objective, 14)
    assert ours == [trial.params | {"0": pytest.approx(trial.params["0"], rel=1e-4)} for trial in study.trials]
