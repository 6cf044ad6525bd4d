"""A training step and a prediction on one thread: seatune's networks against their textbook forms with default Adam."""

from functools import partial

import torch
from torch import nn

from benchmarks.common import QUICK, heading, race, row
from seatune.trainables.bitca import processor_has_bfloat16
from seatune.trainables.catalog import MODELS
from seatune.trainables.model import Shape
from tests import textbook

SHORT = Shape(window=10, channels=5, outputs=4, samples=256)


class Plain(nn.Module):
    """torch's own layers, batch first, and a linear layer on their last step."""

    def __init__(self, kind, channels, outputs, window, width=64):
        super().__init__()
        self.kind, self.head = kind, nn.Linear(width, outputs)
        if kind == "lstm":
            self.layers = nn.LSTM(channels, width, batch_first=True)
        elif kind == "mlp":
            self.layers = nn.Sequential(
                nn.Linear(window * channels, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU()
            )
        else:
            self.embedding, self.positions = nn.Linear(channels, width), nn.Parameter(torch.randn(window, width))
            self.layers = nn.TransformerEncoder(nn.TransformerEncoderLayer(width, 2, 2 * width, 0, batch_first=True), 2)

    def forward(self, x):
        if self.kind == "mlp":
            return self.head(self.layers(x.flatten(1)))
        steps = self.layers(x)[0] if self.kind == "lstm" else self.layers(self.embedding(x) + self.positions)
        return self.head(steps[:, -1])


def bitca(*sizes, name="bitca"):
    settings = dict(zip(("kernel_size", "filters", "attention_dim", "lstm_units"), sizes, strict=True))
    plain = partial(textbook.BITCA, 5, 4, backwards=name != "tcn_am", **settings)
    return f"`{name}` {sizes}", name, plain, {key: size for key, size in settings.items() if size}, SHORT


def tcn(kernel_size, filters, dilations, window):
    settings = {"kernel_size": kernel_size, "filters": filters, "dilations": dilations}
    label = f"`tcn` ({kernel_size}, {filters}), dilations {dilations}"
    return label, "tcn", partial(textbook.TCN, 1, 1, **settings), settings, Shape(window, 1, 1, 64)


def other(name, **settings):
    return f"`{name}`, 64 wide", name, partial(Plain, name, 5, 4, 10), settings, SHORT


CASES = [
    bitca(3, 64, 64, 64),
    tcn(5, 64, [1, 5, 25, 125, 150], 150),
    bitca(5, 35, 100, 74),
    bitca(3, 32, 32, 32),
    bitca(3, 32, 128, 128),
    bitca(4, 90, 45, 110),
    bitca(6, 128, 128, 128),
    bitca(3, 64, 0, 64, name="bitcn"),
    bitca(3, 64, 64, 64, name="tcn_am"),
    tcn(5, 64, [1, 5, 25, 125, 150], 300),
    tcn(3, 32, [1, 2, 4, 8, 16], 128),
    other("lstm"),
    other("mlp"),
    other("transformer", dim=64),
]


def main():
    torch.set_num_threads(1)
    title = f"A training step, {'with' if processor_has_bfloat16() else 'without'} bfloat16"
    heading(title, "Network", "Window", "Batch", "Textbook", "seatune", "Ratio", "Ratio in prediction")
    for label, name, make_plain, settings, shape in CASES[: 2 if QUICK else None]:
        torch.manual_seed(0)
        plain, ours = make_plain(), MODELS[name](shape, MODELS[name].Settings(learning_rate=1e-3, **settings))
        if not isinstance(plain, Plain):
            textbook.copy_weights(plain, ours)
        x, y = torch.randn(shape.samples, shape.window, shape.channels), torch.randn(shape.samples, shape.outputs)
        by_time = x.transpose(0, 1).contiguous()
        theirs, own = race(
            partial(textbook.step, plain, torch.optim.Adam(plain.parameters()), x, y),
            partial(ours.step, ours.make_optimizer(), by_time, y),
        )
        with torch.no_grad():
            slow, quick = race(partial(plain.eval(), x), partial(ours.eval(), by_time), seconds=0.1)
        times = f"{theirs * 1e3:.1f} ms", f"{own * 1e3:.1f} ms", f"{theirs / own:.1f}×", f"{slow / quick:.1f}×"
        row(label, shape.window, shape.samples, *times)


if __name__ == "__main__":
    main()
