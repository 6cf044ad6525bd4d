"""Small settings for every model, and a shortcut to train one."""

from seatune.trainables import Trainer

QUICK = {"epochs": 25, "learning_rate": 0.02}
KERNEL = {"gamma": 1000, "p": 0.0005}
SMALL = {
    "bitca": QUICK | {"filters": 12, "attention_dim": 12, "lstm_units": 12},
    "bitcn": QUICK | {"filters": 12, "lstm_units": 12},
    "tcn_am": QUICK | {"filters": 12, "attention_dim": 12, "lstm_units": 12},
    "tcn": QUICK | {"filters": 16},
    "lstm": QUICK | {"units": 16},
    "transformer": QUICK | {"dim": 16, "layers": 1},
    "mlp": QUICK | {"units": 16},
    "rbf": {"centres": 100, "spread": 5},
    "mlssvr": KERNEL,
    "lssvr": KERNEL,
    "svr": KERNEL | {"gamma": 100},
}


def trained(name, data, seed=0, metric="validation", rollout=None, **params):
    training = Trainer(data, name, seed=seed, metric=metric, rollout=rollout).start(SMALL[name] | params)
    return list(training.losses()), training.forecaster
