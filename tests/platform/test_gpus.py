"""What can be known of the GPU path without one."""

import gc
import math
import weakref
from functools import partial

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import seatune
from seatune.clusters.resources import Demand, Request
from seatune.platform.checkpoints import Checkpoint
from seatune.platform.messages import Order, Result
from seatune.platform.model_attempt import ModelAttempt
from seatune.platform.runner import TrialRunner
from seatune.searchers.search import Suggestion
from seatune.trainables.catalog import MODELS
from seatune.trainables.model import Held, Shape
from seatune.trainables.training import Trainer
from tests.helpers import data_section
from tests.models import SMALL

NETWORKS = [name for name, model in MODELS.items() if model.uses_gpu]


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.tuples(st.integers(1, 96), st.integers(1, 8)), min_size=1, max_size=5), st.integers(1, 4))
def test_with_no_setting_every_gpu_gets_the_same_number_of_trials(machines, each):
    nodes = [{"CPU": 4}, *({"CPU": cpus, "GPU": gpus} for cpus, gpus in machines)]
    gpus = sum(gpus for _, gpus in machines)
    assert Demand(None, None, 4).request(nodes, each * gpus).slots(nodes) == each * gpus
    assert Demand(None, None, 4).request(nodes, 1000).slots(nodes) == 4 * gpus


def test_the_specs_resources_prevail_and_still_spread():
    nodes = [{"CPU": 8, "GPU": 2}]
    assert Demand(4, None, 4).request(nodes, 60) == Request(4, 1)
    assert Demand(None, 0, 4).request(nodes, 60) == Request(1, 0)
    assert Demand(None, 2, 1).request(nodes, 60) == Request(1, 2)
    assert Demand(None, None, 0).request(nodes, 60) == Demand(None, None, 4).request([{"CPU": 8}], 60) == Request(1, 0)
    assert Demand(None, None, 4).roomier(Request(1, 0.25)).request(nodes, 60) == Request(1, 0.5)
    assert Demand(None, 0.3, 1).roomier(Request(1, 0.3)).request(nodes, 60) == Request(1, 1)


@pytest.mark.parametrize("name", NETWORKS)
def test_an_epoch_stays_on_the_device_and_never_reads_from_it(name):
    """Reading a value from the meta device raises, as does mixing it with the CPU."""
    model = MODELS[name]
    network = model(Shape(6, 3, 2, 20), model.Settings(**SMALL[name] | {"batch_size": 8})).to("meta")
    adam = network.make_optimizer()
    next(network.fit(Held(torch.empty(6, 20, 3, device="meta"), torch.empty(20, 2, device="meta")), adam))
    assert adam.steps == 3
    assert all(parameter.grad.is_meta for parameter in network.parameters())


def runner_of(name, saving=math.inf, **options):
    trainer = Trainer(seatune.load_data(data_section()), name, **options)
    return TrialRunner(partial(ModelAttempt, trainer, SMALL[name]), "min", print, saving)


def test_thirty_trials_stopped_early_leave_no_model_behind():
    runner, models = runner_of("tcn"), weakref.WeakSet()
    runner.update(Order([], {1: -1.0}, (), math.inf))
    with torch.nn.modules.module.register_module_forward_hook(
        lambda module, *_: models.add(module) if isinstance(module, MODELS["tcn"]) else None
    ):
        gc.disable()  # a GPU's memory must not wait for a collection
        try:
            results = [list(runner.run(Suggestion(number, {})))[-1] for number in range(30)]
            assert not models
        finally:
            gc.enable()
    assert {result.status for result in results} == {"pruned"}


@pytest.mark.parametrize(("name", "folds"), [("bitca", None), ("mlp", 2), ("lssvr", 3)])
def test_a_model_that_goes_on_from_a_checkpoint_ends_as_if_it_had_never_stopped(name, folds):
    suggestion = Suggestion(0, {})
    *progress, whole = runner_of(name, saving=0, folds=folds).run(suggestion)
    checkpoints = [one for one in progress if isinstance(one, Checkpoint)]
    assert len(checkpoints) == len(whole.curve) - 1 > 0
    runner = runner_of(name, folds=folds)
    runner.update(Order([], {}, (), math.inf, {0: Checkpoint.from_bytes(checkpoints[-1].to_bytes())}))
    (continued,) = runner.run(suggestion)
    assert isinstance(continued, Result)
    assert (continued.curve, continued.files) == (whole.curve, whole.files)
