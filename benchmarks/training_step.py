"""One training step on one thread: seatune's networks against their textbook forms with default Adam."""

from functools import partial

import torch

from benchmarks.common import heading, race, row
from seatune.trainables import BITCA, TCN
from seatune.trainables.bitca import processor_has_bfloat16
from seatune.trainables.model import Shape
from tests import textbook


def bitca(*sizes):
    settings = dict(zip(("kernel_size", "filters", "attention_dim", "lstm_units"), sizes, strict=True))
    return f"BITCA {sizes}", BITCA, textbook.BITCA, settings, Shape(window=10, channels=5, outputs=4, samples=256)


def tcn(kernel_size, filters, dilations, window):
    settings = {"kernel_size": kernel_size, "filters": filters, "dilations": dilations}
    name = f"TCN ({kernel_size}, {filters}), dilations {dilations}"
    return name, TCN, textbook.TCN, settings, Shape(window=window, channels=1, outputs=1, samples=64)


CASES = [
    bitca(3, 64, 64, 64),
    bitca(5, 35, 100, 74),
    bitca(3, 32, 32, 32),
    bitca(4, 90, 45, 110),
    bitca(6, 128, 128, 128),
    tcn(5, 64, [1, 5, 25, 125, 150], 150),
    tcn(5, 64, [1, 5, 25, 125, 150], 300),
    tcn(3, 32, [1, 2, 4, 8, 16], 128),
]


def main():
    torch.set_num_threads(1)
    precision = "with" if processor_has_bfloat16() else "without"
    heading(f"A training step, {precision} bfloat16", "Network", "Window", "Batch", "Textbook", "seatune", "Ratio")
    for name, kind, plain_kind, settings, shape in CASES:
        torch.manual_seed(0)
        plain, ours = (
            plain_kind(shape.channels, shape.outputs, **settings),
            kind(shape, kind.Settings(learning_rate=1e-3, **settings)),
        )
        textbook.copy_weights(plain, ours)
        x, y = torch.randn(shape.samples, shape.window, shape.channels), torch.randn(shape.samples, shape.outputs)
        theirs, own = race(
            partial(textbook.step, plain, torch.optim.Adam(plain.parameters()), x, y),
            partial(ours.step, ours.make_optimizer(), x.transpose(0, 1).contiguous(), y),
        )
        row(name, shape.window, shape.samples, f"{theirs * 1e3:.1f} ms", f"{own * 1e3:.1f} ms", f"{theirs / own:.1f}×")


if __name__ == "__main__":
    main()
