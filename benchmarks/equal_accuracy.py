"""Trains each network beside its textbook form, from the same weights on the same batches of KVLCC2.

Rounding sends two such trainings apart, so equal accuracy shows as equal spread over seeds.
"""

import statistics

import torch

from benchmarks.common import EXAMPLES, heading, row
from seatune.platform.data import read_dataset
from seatune.platform.spec import Spec
from seatune.platform.spec_files import read_spec
from seatune.trainables import Trainer
from seatune.trainables.training import Training
from tests import textbook

SEEDS = range(5)
BITCA = {"kernel_size": 3, "filters": 32, "attention_dim": 32, "lstm_units": 32}
TCN = {"kernel_size": 5, "filters": 32, "dilations": [1, 5]}
CASES = [
    ("bitca", BITCA, textbook.BITCA, {}),
    ("bitca", BITCA, None, {"precision": "float32"}),
    ("bitca", BITCA, None, {"precision": "bfloat16"}),
    ("tcn", TCN, textbook.TCN, {}),
    ("tcn", TCN, None, {}),
]


def final_loss(data, name, sizes, plain_kind, options, seed):
    training = Trainer(data, name, seed=seed).start(sizes | options | {"base": "last", "epochs": 5})
    network = training.forecaster.model
    with torch.random.fork_rng():
        plain = getattr(textbook, type(network).__name__)(network.shape.channels, network.shape.outputs, **sizes)
    textbook.copy_weights(plain, network)
    if plain_kind:  # seatune's loop then drives the textbook's layers
        network.plain, network.head = plain, plain.head
        network.forward = lambda x: plain(x.float().transpose(0, 1))
        training = Training(training.forecaster, training.examples, training.judges)
    return list(training.losses())[-1]


def main():
    torch.set_num_threads(1)
    spec, folder = read_spec(EXAMPLES / "kvlcc2.yaml", {}, Spec)
    data, _ = read_dataset(spec.data, folder)
    heading(f"Validation loss after 5 epochs, {len(SEEDS)} seeds", "Network", "Form", "Mean", "Deviation")
    for name, sizes, plain_kind, options in CASES:
        losses = [final_loss(data, name, sizes, plain_kind, options, seed) for seed in SEEDS]
        form = "textbook" if plain_kind else f"seatune, {options.get('precision', 'float32')}"
        row(name.upper(), form, f"{statistics.mean(losses):.4f}", f"{statistics.stdev(losses):.4f}")


if __name__ == "__main__":
    main()
