"""The adapter, driven by hand and under a plain Tuner."""

import math
import os
import pickle
import signal
import time

import numpy as np
import pytest
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import ConcurrencyLimiter, Searcher

from seatune import InputError, searchers
from seatune.searchers import GASearch, ISAOSearch, PSOSearch, to_param_space
from tests.helpers import most_at_once

SEARCHERS = [
    getattr(searchers, f"{name}Search")
    for name in ("Guided", "ISAO", "SAO", "SSA", "ISSA", "PSO", "GA", "WOA", "Random", "Grid")
]
every_searcher = pytest.mark.parametrize("kind", SEARCHERS)
PLANE = {"x": tune.uniform(-5, 5), "y": tune.uniform(-5, 5)}


def bowl(config):
    return (config["x"] - 3) ** 2 + (config["y"] + 2) ** 2


def ready(searcher, space=PLANE, mode="min", samples=60):
    assert searcher.set_search_properties("loss", mode, space, num_samples=samples)
    return searcher


def by_hand(searcher, loss, limit=10**6, prefix="t"):
    configs = []
    while len(configs) < limit and (config := searcher.suggest(name := f"{prefix}{len(configs)}")) != Searcher.FINISHED:
        configs.append(config)
        searcher.on_trial_complete(name, {"loss": loss(config)})
    return configs


def fit(function, space, searcher, folder, samples, run=None, **options):
    config = tune.TuneConfig(
        search_alg=searcher, metric="loss", mode="min", num_samples=samples, **{"reuse_actors": True} | options
    )
    run_config = tune.RunConfig(name="run", storage_path=str(folder), verbose=0, **run or {})
    return tune.Tuner(function, param_space=space, tune_config=config, run_config=run_config).fit()


@pytest.mark.parametrize(
    ("domain", "values"),
    [
        (tune.randint(1, 4), [1, 2, 3]),
        (tune.lograndint(1, 5), [1, 2, 3, 4]),
        (tune.qrandint(1, 10, 5), [5, 10]),
        (tune.qrandint(1, 3, 1), [1, 2]),
        (tune.qlograndint(2, 8, 2), [2, 4, 6, 8]),
        (tune.quniform(0.1, 0.4, 0.1), [0.1, 0.2, 0.3, 0.4]),
        (tune.qloguniform(0.5, 2, 0.5), [0.5, 1.0, 1.5, 2.0]),
        (tune.qrandn(0, 1, 2), [-4.0, -2.0, 0.0, 2.0, 4.0]),
        (tune.choice([3, 1, 3]), [1, 3]),
        (tune.grid_search([2, 4]), [2, 4]),
        (tune.choice([0, tune.randint(5, 7)]), [0, 5, 6]),
    ],
)
def test_each_discrete_domain_gives_each_of_its_values_once(domain, values):
    found = sorted(config["v"] for config in by_hand(ready(ISAOSearch(seed=0), {"v": domain}), lambda c: c["v"]))
    assert repr(found) == repr(values)


@every_searcher
def test_maximising_the_negative_is_minimising(kind):
    low = by_hand(ready(kind(seed=1)), bowl)
    assert low == by_hand(ready(kind(seed=1), mode="max"), lambda config: -bowl(config))
    assert len(low) == 60


@every_searcher
def test_unknown_and_repeated_completions_change_nothing(kind):
    searcher = ready(kind(seed=0))
    by_hand(searcher, bowl, 25)
    before = pickle.dumps(searcher._state)
    for name in "never issued", "t3":
        searcher.on_trial_result(name, {"loss": -1, "training_iteration": 1})
        searcher.on_trial_complete(name, {"loss": -1})
        searcher.on_trial_complete(name, None, error=True)
    assert pickle.dumps(searcher._state) == before


@every_searcher
def test_save_and_restore(kind, tmp_path):
    searcher, restored = ready(kind(seed=0), mode="max"), kind()
    by_hand(searcher, bowl, 25)
    searcher.save(tmp_path / "state")
    restored.restore(tmp_path / "state")
    rest = by_hand(restored, bowl, prefix="u")
    assert rest == by_hand(searcher, bowl, prefix="u")
    assert len(rest) == 35


def test_under_a_new_tuner_unfinished_trials_run_first():
    searcher = ready(GASearch(seed=0, schedule="generational"), samples=10)
    by_hand(searcher, bowl, 9)
    unfinished = searcher.suggest("lost")
    more = by_hand(ready(searcher, samples=15), bowl, prefix="u")
    assert (more[0], len(more)) == (unfinished, 15)


def test_under_a_new_tuner_with_another_space_it_starts_afresh():
    searcher = ready(GASearch(seed=0))
    by_hand(searcher, bowl)
    assert all(config["x"] >= 10 for config in by_hand(ready(searcher, PLANE | {"x": tune.uniform(10, 11)}), bowl))


def test_points_to_evaluate_come_first_and_exactly():
    space = {"rate": tune.loguniform(1e-5, 1), "net": {"kind": tune.choice([{"units": tune.randint(1, 9)}, "none"])}}
    whole = {"rate": 0.003, "net": {"kind": {"units": 7}}}
    searcher = ready(ISAOSearch(seed=0, points_to_evaluate=[whole, whole, {"net/kind": "none"}]), space)
    first, second = by_hand(searcher, lambda config: 0, 2)
    assert (first, second["net"]) == (whole, {"kind": "none"})
    for outside in {"rate": 2.0}, {"net": {"kind": "other"}}, {"rat": 0.1}:
        with pytest.raises(InputError, match="outside the search space"):
            ready(ISAOSearch(points_to_evaluate=[outside]), space)


def test_a_space_given_to_the_searcher():
    searcher = PSOSearch(PLANE | {"fixed": 1}, metric="loss", mode="min", seed=0)
    assert min(map(bowl, by_hand(searcher, bowl, 300))) < 0.01
    assert searcher.suggest("next")["fixed"] == 1
    assert not searcher.set_search_properties("loss", "min", PLANE)
    with pytest.raises(InputError, match="needs a space, a metric and a mode"):
        PSOSearch().suggest("first")


def test_a_spec_space_as_a_param_space():
    space = to_param_space({"n": {"int": [1, 3], "log": True}, "m": {"int": [2, 4], "step": 2}, "c": {"choice": ["a"]}})
    found = by_hand(ready(GASearch(seed=0), space), lambda config: 0)
    assert sorted(tuple(config.values()) for config in found) == [(n, m, "a") for n in (1, 2, 3) for m in (2, 4)]


@pytest.mark.slow
def test_nested_spaces_objects_and_derived_values_reach_the_trainable(cluster, tmp_path):
    def train(config):
        assert config["double"] == 2 * config["net"]["layers"][0]
        assert config["activation"] in (math.sin, math.cos)
        assert (config["net"]["layers"][1], config["net"]["name"]) == (8, "n")
        assert 0 <= config["optimizer"].get("momentum", 0) <= 1
        return {"loss": config["pair"][0] + config["noise"] + config["size"]}

    space = {
        "net": {"layers": [tune.randint(1, 4), 8], "name": "n"},
        "pair": (tune.loguniform(1e-3, 1), 2),
        "noise": tune.randn(0, 1),
        "size": tune.choice(np.array([16, 32])),
        "activation": tune.choice([math.sin, math.cos]),
        "optimizer": tune.choice([{"name": "adam"}, {"name": "sgd", "momentum": tune.uniform(0, 1)}]),
        "double": tune.sample_from(lambda config: 2 * config["net"]["layers"][0]),
    }
    results = fit(train, space, ISAOSearch(seed=0), tmp_path, 25)
    assert (len(results), results.errors) == (25, [])
    assert {result.config["optimizer"]["name"] for result in results} == {"adam", "sgd"}
    assert "TUNE_MAX_PENDING_TRIALS_PG" not in os.environ


@every_searcher
def test_a_plain_tuner_fills_every_slot_and_no_more_are_drawn(kind, cluster, tmp_path):
    def train(config):
        start = time.time()
        (tmp_path / f"worker-{os.getpid()}").touch()
        while len(list(tmp_path.glob("worker-*"))) < 4 and time.time() < start + 40:
            time.sleep(0.02)
        time.sleep(0.1)
        return {"loss": (config["x"] - 3) ** 2, "span": (start, time.time())}

    class Watch(tune.Callback):
        most_unanswered = 0

        def on_step_end(self, iteration, trials, **info):
            Watch.most_unanswered = max(Watch.most_unanswered, sum(not trial.is_finished() for trial in trials))

    results = fit(train, PLANE, kind(seed=0, population=4), tmp_path, 16, run={"callbacks": [Watch()]})
    assert most_at_once([result.metrics["span"] for result in results]) == 4
    assert len(results) == 16
    assert Watch.most_unanswered <= 6


def test_large_trials_are_not_drawn_up_front(cluster, tmp_path):
    unanswered = []

    class Watch(tune.Callback):
        def on_trial_complete(self, iteration, trials, trial, **info):
            unanswered.append(sum(not one.is_finished() for one in trials))

    train = tune.with_resources(lambda config: {"loss": config["x"]}, {"cpu": 4})
    fit(train, PLANE, ISAOSearch(seed=0, population=2), tmp_path, 12, run={"callbacks": [Watch()]})
    assert len(unanswered) == 12
    assert max(unanswered) <= 3


def test_through_tune_each_swarm_beats_random(cluster, tmp_path):
    """One Tuner carries every searcher and seed, since starting one costs more than all its trials."""
    searches = [
        (kind, ready(kind(seed=seed, population=6), samples=48)) for kind in SEARCHERS[:-1] for seed in range(4)
    ]
    best = [math.inf] * len(searches)

    class All(Searcher):
        def suggest(self, trial_id):
            return {"configs": [searcher.suggest(trial_id) for _, searcher in searches]}

        def on_trial_complete(self, trial_id, result=None, error=False):
            for i, (_, searcher) in enumerate(searches):
                searcher.on_trial_complete(trial_id, {"loss": result["losses"][i]})
                best[i] = min(best[i], result["losses"][i])

    def train(config):
        return {"loss": 0, "losses": [(c["x"] - 3) ** 2 + (c["y"] + 2) ** 2 for c in config["configs"]]}

    fit(train, {}, ConcurrencyLimiter(All("loss", "min"), 1), tmp_path, 48)
    *swarms, random = np.log(best).reshape(-1, 4).mean(axis=1)
    assert (np.array(swarms) < random).all()


def test_a_limiter_failures_and_a_used_up_space(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("TUNE_DISABLE_STRICT_METRIC_CHECKING", "1")  # or Tune itself aborts on a missing metric

    def train(config):
        start = time.time()
        time.sleep(0.05 * config["b"])
        if config["b"] == 1 and config["a"]:
            raise ValueError("bad")
        if config["b"] != 2:
            tune.report(
                {"loss": {3: math.nan, 4: math.inf}.get(config["b"], config["b"]), "span": (start, time.time())}
            )

    space = {"a": tune.choice([0, 1]), "b": tune.randint(1, 6)}
    searcher = ConcurrencyLimiter(GASearch(seed=0, population=4, schedule="generational"), 2)
    results = fit(train, space, searcher, tmp_path, 50)
    assert (len(results), len(results.errors)) == (10, 1)
    assert results.get_best_result().config == {"a": 0, "b": 1}
    assert most_at_once([result.metrics["span"] for result in results if "span" in result.metrics]) <= 2


def test_a_trial_that_asha_stopped_does_not_lead(cluster, tmp_path):
    def train(config):  # losses rise, so a stopped trial's last one looks better than any final one
        for epoch in range(9):
            tune.report({"loss": abs(config["x"] - 3) + 10 * epoch})

    scheduler = ASHAScheduler(max_t=9, reduction_factor=3)
    results = fit(
        train, PLANE, ISAOSearch(seed=0, population=4), tmp_path, 20, scheduler=scheduler, max_concurrent_trials=1
    )
    finals = [result.metrics["loss"] for result in results if result.metrics["training_iteration"] == 9]
    searcher = ISAOSearch()
    searcher.restore_from_dir(tmp_path / "run")
    assert len(finals) < 20
    assert searcher._state.search.optimizer.best_loss == min(finals)


def test_tuner_restore_keeps_the_searcher_and_the_budget(cluster, tmp_path):
    def train(config):
        with (tmp_path / "calls").open("a") as calls:
            print(config["x"], file=calls)
        return {"loss": config["x"]}

    class Interrupt(tune.Callback):
        def on_trial_complete(self, iteration, trials, trial, **info):
            if len(trials) >= 7 and not (tmp_path / "interrupted").exists():
                (tmp_path / "interrupted").touch()
                os.kill(os.getpid(), signal.SIGUSR1)

    searcher = PSOSearch(seed=0, population=4, schedule="generational")
    first = fit(train, PLANE, searcher, tmp_path, 14, run={"callbacks": [Interrupt()]}, max_concurrent_trials=1)
    assert len(first) < 14
    tune.Tuner.restore(str(tmp_path / "run"), train, param_space=PLANE).fit()
    expected = by_hand(ready(PSOSearch(seed=0, population=4, schedule="generational"), samples=14), lambda c: c["x"])
    assert list(map(float, (tmp_path / "calls").read_text().split())) == [config["x"] for config in expected]
