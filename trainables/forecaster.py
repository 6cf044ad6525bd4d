"""A model with its features, scaling and baselines: windows in original units go in, forecasts come out."""

import json
from dataclasses import asdict
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from seatune.errors import InputError
from seatune.trainables.catalog import find_model
from seatune.trainables.dataset import Task
from seatune.trainables.features import Features
from seatune.trainables.linear import Autoregression
from seatune.trainables.model import Settings, Shape
from seatune.trainables.samples import Batch, Samples

FORMAT = 1
MODEL_FILE = "model.safetensors"
PREDICTORS = ("model", "persistence", "linear")


class Forecaster(nn.Module):
    input_offset: Tensor
    input_scale: Tensor
    output_offset: Tensor
    output_scale: Tensor

    def __init__(self, task: Task, name: str, settings: Settings, samples: int) -> None:
        super().__init__()
        assert settings.window
        self.task, self.name, self.settings, self.window = task, name, settings, settings.window
        self.features = Features(task, self.window)
        self.linear = Autoregression(task, self.features, self.window)
        self._read = self.features.without_changes if settings.base == "none" else slice(None)
        channels = len(torch.arange(self.features.channels)[self._read])
        outputs = len(task.horizons), len(task.targets)
        self.model = find_model(name)(Shape(self.window, channels, outputs[0] * outputs[1], samples), settings)
        for side, shape in ("input", (self.features.channels,)), ("output", outputs):
            self.register_buffer(f"{side}_offset", torch.zeros(shape, dtype=torch.float64))
            self.register_buffer(f"{side}_scale", torch.ones(shape, dtype=torch.float64))
        self.eval()

    def forward(self, past: Tensor, plan: Tensor, predictor: str = "model") -> Tensor:
        """(batch, horizons, targets). Angles continue from their last value, and may leave their usual range."""
        channels = self.features(past, plan)
        if predictor != "model":
            return self._base(past, channels, "last" if predictor == "persistence" else "linear")
        correction = self.model(self._scaled(channels)).unflatten(1, self.output_scale.shape)
        return self._base(past, channels, self.settings.base) + self.output_offset + self.output_scale * correction

    @torch.no_grad()
    def predict(self, samples: Samples, predictor: str = "model") -> tuple[Tensor, Tensor]:
        """Forecasts, and the truth beside them."""
        parts = [(self(past, plan, predictor), truth) for past, plan, truth in samples.chunks()]
        forecasts, truths = zip(*parts, strict=True)
        return torch.cat(forecasts), torch.cat(truths)

    def example(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """What the model reads and what it should answer, both scaled."""
        channels = self.features(batch.past, batch.plan)
        missed = self.features.error(batch.truth, self._base(batch.past, channels, self.settings.base))
        return self._scaled(channels), ((missed - self.output_offset) / self.output_scale).flatten(1)

    def _scaled(self, channels: Tensor) -> Tensor:
        return ((channels - self.input_offset) / self.input_scale)[..., self._read]

    def _base(self, past: Tensor, channels: Tensor, base: str) -> Tensor:
        last = past[-1, :, None, self.features.targets].expand(-1, len(self.task.horizons), -1)
        if base == "none":  # an angle has no level to predict, so it is always a change
            return last * (self.features.periods[self.features.targets] > 0)
        return last + self.linear(channels) if base == "linear" else last

    def to_bytes(self) -> bytes:
        """A safetensors file, which loads without unpickling."""
        description = {
            "format": FORMAT,
            "task": asdict(self.task),
            "name": self.name,
            "settings": self.settings.model_dump(by_alias=True),
            "samples": self.model.shape.samples,
        }
        tensors = {key: value.cpu().contiguous().clone() for key, value in self.state_dict().items()}
        return safetensors.torch.save(tensors, {"seatune": json.dumps(description)})

    @classmethod
    def load(cls, path: str | Path) -> "Forecaster":
        try:
            with safetensors.safe_open(path, "pt") as file:
                saved = json.loads((file.metadata() or {})["seatune"])
                tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
            raise InputError(f"{path} is missing or is not a whole seatune model ({error})") from None
        if saved["format"] > FORMAT:
            raise InputError(f"{path} was written by a newer seatune; upgrade to open it")
        settings = find_model(saved["name"]).Settings.model_validate(saved["settings"])
        with torch.random.fork_rng([]):  # the initial weights are thrown away; leave the caller's seed alone
            forecaster = cls(Task(**saved["task"]), saved["name"], settings, saved["samples"])
        forecaster.load_state_dict(tensors)
        return forecaster
