"""The textbook BITCA as a model of the user's own, for the race without seatune's training step."""

from torch import nn

from tests import textbook


class Textbook(textbook.BITCA):
    def __init__(self, channels, outputs, kernel_size: int, filters: int, attention_dim: int, lstm_units: int):
        sizes = {"kernel_size": kernel_size, "filters": filters, "attention_dim": attention_dim}
        super().__init__(channels, outputs, lstm_units=lstm_units, **sizes)
        for parameter in self.head.parameters():  # as seatune's own begins
            nn.init.zeros_(parameter)
