"""The rival of the race: `tune.Tuner` with OptunaSearch, ASHA, reused actors and a trial on each core.

It trains the textbook network with default Adam, or scikit-learn's SVR. It is handed seatune's scaled examples and
scored by seatune's own judge, so both sides learn the same target and report the same loss.

    python -m benchmarks.stock_stack SPEC.json SECONDS BEGAN CURVE.jsonl
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import ray
import torch
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

import seatune
from seatune.clusters.session import ray_session
from seatune.searchers import to_param_space
from seatune.trainables.tcn import covering_dilations
from seatune.trainables.training import Trainer
from tests import textbook

BATCH = 128


class Judged(torch.nn.Module):
    """Stands in a forecaster's place for its model."""

    def __init__(self, predict):
        super().__init__()
        self.predict = predict

    def forward(self, x):
        return self.predict(x.transpose(0, 1))


def examples(data, name, device="cpu"):
    """Batch first, and the function that scores a predictor."""
    training = Trainer(data, name, device=device).start_plain({"base": "last"})
    x, y = training.examples[:]
    own = len(data.origins(data.of("train"), data.window))  # a track's mirror images would only slow an exact SVR

    def loss(predict):
        training.forecaster.model = Judged(predict)
        return training.judges[0](training.forecaster)

    return x.transpose(0, 1)[:own].contiguous(), y[:own], loss


def train_network(config, data, name, epochs, device="cpu"):
    torch.set_num_threads(1)
    x, y, loss = examples(data, name, device)
    sizes = {key: value for key, value in config.items() if key != "learning_rate"}
    if name == "tcn":
        sizes["dilations"] = covering_dilations(sizes["kernel_size"], x.shape[1])
    model = getattr(textbook, name.upper())(x.shape[2], y.shape[1], **sizes).to(device)
    optimizer = torch.optim.Adam(model.parameters(), config["learning_rate"])
    for _ in range(epochs):
        for batch in torch.randperm(len(y), device=device).split(BATCH):
            textbook.step(model, optimizer, x[batch], y[batch])
        tune.report({"loss": loss(lambda windows: model(windows.float()))})


def train_svr(config, data, name, epochs):
    from sklearn.multioutput import MultiOutputRegressor
    from sklearn.svm import SVR

    x, y, loss = examples(data, name)
    model = MultiOutputRegressor(SVR(C=config["gamma"], gamma=config["p"], epsilon=config["epsilon"], cache_size=1000))
    model.fit(x.flatten(1).numpy(), y.numpy())
    tune.report({"loss": loss(lambda windows: torch.from_numpy(model.predict(windows.flatten(1).numpy())))})


class Curve(tune.Callback):
    def __init__(self, path, began):
        self.path, self.began = path, began

    def on_trial_result(self, iteration, trials, trial, result, **info):
        with self.path.open("a") as file:
            print(json.dumps([time.time() - self.began, result["loss"], trial.trial_id]), file=file)


def main(spec, seconds, began, curve):
    name, epochs = spec["model"]["name"], spec["model"].get("epochs", 1)
    data = seatune.load_data(spec["data"])
    with ray_session(), tempfile.TemporaryDirectory() as storage:
        tune.Tuner(
            tune.with_parameters(train_svr if name == "svr" else train_network, data=data, name=name, epochs=epochs),
            param_space=to_param_space(spec["space"]),
            tune_config=tune.TuneConfig(
                metric="loss",
                mode="min",
                search_alg=OptunaSearch(seed=spec["search"]["seed"]),
                scheduler=ASHAScheduler(max_t=epochs, grace_period=1, reduction_factor=3),
                num_samples=-1,
                time_budget_s=seconds - (time.time() - began),
                reuse_actors=True,
                max_concurrent_trials=int(ray.cluster_resources()["CPU"]),
            ),
            run_config=tune.RunConfig(storage_path=storage, verbose=0, callbacks=[Curve(curve, began)]),
        ).fit()


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()), float(sys.argv[2]), float(sys.argv[3]), Path(sys.argv[4]))
