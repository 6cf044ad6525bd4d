"""A model with its features, scaling and baselines: windows in original units go in, forecasts come out."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from seatune.errors import InputError
from seatune.trainables.catalog import find_model
from seatune.trainables.dataset import Task
from seatune.trainables.features import Features, UnevenFeatures, join, pick
from seatune.trainables.kernel_base import KernelBase
from seatune.trainables.linear import Autoregression
from seatune.trainables.model import Model, Settings, Shape
from seatune.trainables.own_module import OwnModule
from seatune.trainables.samples import Batch, Cut, Samples
from seatune.trainables.scaling import fit_scaling
from seatune.trainables.tracks import TrackFeatures

FORMAT = 1
MODEL_FILE = "model.safetensors"
SCALED_SAMPLES, SCALED_VALUES = 20_000, 10_000_000


class Forecaster(nn.Module):
    model: Model
    name: str
    input_offset: Tensor
    input_scale: Tensor
    output_offset: Tensor
    output_scale: Tensor
    trusted: Tensor
    """1 for each output that the model corrects, and 0 where the guard has left the base alone."""
    reach: Tensor
    """Each target's range in training; for an angle, its largest step."""

    def __init__(self, task: Task, settings: Settings, cut: Cut) -> None:
        """Without a model until `attach`: the rest is fitted once, and shared by many trials."""
        super().__init__()
        self.task, self.settings, self.cut = task, settings, cut
        self.features = (TrackFeatures if task.position else UnevenFeatures if task.uneven else Features)(task, cut)
        self.predictors = ("model", *self.features.baselines)
        outputs = len(cut.outputs), len(task.targets)
        self.linear = Autoregression(self.features, outputs)
        self._read = None if settings.changes and settings.base != "none" else self.features.without_changes
        self._channels = len(self._read) if self._read else self.features.channels
        self.kernel = self.denoiser = None
        if settings.base == "kernel":
            self.kernel = KernelBase(self.features.steps, self._channels, outputs[0] * outputs[1])
        if settings.denoise:
            from seatune.trainables.denoising import Denoiser

            self.denoiser = Denoiser(settings.denoise, settings.denoise_strength, self.features.steps, self._channels)
        for side, shape in ("input", (self.features.channels,)), ("output", outputs):
            self.register_buffer(f"{side}_offset", torch.zeros(shape, dtype=torch.float64))
            self.register_buffer(f"{side}_scale", torch.ones(shape, dtype=torch.float64))
        self.register_buffer("trusted", torch.ones(outputs, dtype=torch.float64))
        self.register_buffer("reach", torch.ones(outputs[1], dtype=torch.float64))

    def attach(self, name: str, kind: type[Model], samples: int) -> "Forecaster":
        shape = Shape(self.features.steps, self._channels, self.trusted.numel(), samples)
        self.name, self.model = name, kind(shape, self.settings).to(self.trusted.device)
        return self.eval()

    def prepare(self, train: Samples) -> None:
        """Fits all but the model."""
        self.linear.fit(self.features, train)
        self.fit_scales(
            list(train.chunks(min(SCALED_SAMPLES, SCALED_VALUES // self.cut.window // self._channels + 64)))
        )

    def fit_scales(self, batches: Sequence[Batch]) -> None:
        scaling = "standard" if self.settings.scaling == "following" else self.settings.scaling
        typical = (self.features(past, plan)[self.features.typical].flatten(0, 1) for past, plan, _ in batches)
        self.input_offset, self.input_scale = fit_scaling(typical, scaling, self.features.resolution)
        if self.denoiser:
            self.denoiser.fit(torch.cat([self._scaled(self.features(*batch[:2]))[0] for batch in batches], dim=1))
        self.output_offset, self.output_scale = torch.zeros_like(self.trusted), torch.ones_like(self.trusted)
        missed = (self._example(batch)[1].unflatten(1, self.trusted.shape) for batch in batches)
        self.output_offset, self.output_scale = fit_scaling(missed, scaling if self.settings.base == "none" else "rms")
        if self.kernel:
            inputs, outputs = zip(*map(self._example, batches), strict=True)
            self.kernel.learn(torch.cat(inputs, dim=1), torch.cat(outputs))
        truth = torch.cat([batch.truth.flatten(0, 1) for batch in batches])
        steps = torch.cat([self.features.change(*batch).flatten(0, 1) for batch in batches]).abs().amax(0)
        self.reach = torch.where(self.features.periods[: len(steps)] > 0, steps, truth.amax(0) - truth.amin(0))

    def forward(self, past: Tensor, plan: Tensor, predictor: str = "model") -> Tensor:
        """(batch, outputs, targets). Angles continue from their last value, and may leave their usual range."""
        if predictor == "persistence":
            return self.features.last(past)
        channels = self.features(past, plan)
        base = {"model": self.settings.base, "dead_reckoning": "last"}.get(predictor, predictor)
        change = self.base(past, plan, channels, base)
        if predictor == "model":
            change = change + self.trusted * self.correction(channels)
        return self.features.after(past, plan, change)

    def correction(self, channels: Tensor) -> Tensor:
        """What the model adds to its base, in original units."""
        inputs, amplitude = self._inputs(channels)
        scaled = self.model(inputs)
        if self.kernel:
            scaled = self.kernel(inputs) + self.kernel.left * scaled
        return amplitude * (self.output_offset + self.output_scale * scaled.unflatten(1, self.trusted.shape))

    @torch.no_grad()
    def predict(self, samples: Samples, predictor: str = "model") -> tuple[Tensor, Tensor]:
        """Forecasts at the task's horizons, and the truth beside them."""
        parts = [(self(past, plan, predictor), truth) for past, plan, truth in samples.chunks()]
        forecasts, truths = (torch.cat(part)[:, : len(self.task.horizons)] for part in zip(*parts, strict=True))
        return forecasts, truths

    def example(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """What the model reads and what it should answer, both scaled."""
        inputs, outputs = self._example(batch)
        return inputs, (outputs - self.kernel(inputs)) / self.kernel.left if self.kernel else outputs

    def _example(self, batch: Batch) -> tuple[Tensor, Tensor]:
        channels = self.features(batch.past, batch.plan)
        missed = self.features.change(*batch) - self.base(batch.past, batch.plan, channels, self.settings.base)
        inputs, amplitude = self._inputs(channels)
        return inputs, ((missed / amplitude - self.output_offset) / self.output_scale).flatten(1)

    def _scaled(self, channels: Tensor) -> tuple[Tensor, Tensor | float]:
        """The channels that the model reads, and the amplitude that they and its outputs are divided by."""
        if self.settings.scaling != "following":
            return self._chosen((channels - self.input_offset) / self.input_scale), 1.0
        split, scaled = self.features.levels, channels / self.input_scale
        levels, changes = scaled[..., :split], scaled[..., split:]
        amplitude = changes[..., self.features.targets].square().mean((0, 2)).sqrt().clamp(min=1e-2)[:, None]
        return self._chosen(join([levels - levels.mean(0), changes], dim=2) / amplitude), amplitude[..., None]

    def _chosen(self, channels: Tensor) -> Tensor:
        return pick(channels, self._read) if self._read else channels

    def _inputs(self, channels: Tensor) -> tuple[Tensor, Tensor | float]:
        scaled, amplitude = self._scaled(channels)
        return self.denoiser(scaled) if self.denoiser else scaled, amplitude

    def base(self, past: Tensor, plan: Tensor, channels: Tensor, base: str) -> Tensor:
        if base in ("last", "kernel"):
            return torch.zeros_like(self.features.last(past))
        return self.linear(channels) if base == "linear" else self.features.change_to_zero(past, plan)

    def to_bytes(self) -> bytes:
        """A safetensors file, which loads without unpickling."""
        description: dict[str, Any] = {
            "format": FORMAT,
            "task": asdict(self.task),
            "name": self.name,
            "settings": self.settings.model_dump(mode="json", by_alias=True),
            "cut": self.cut,
            "samples": self.model.shape.samples,
        }
        if isinstance(self.model, OwnModule):
            description["fingerprint"] = self.model.fingerprint()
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
        kind, (window, stride, outputs) = find_model(saved["name"]), saved["cut"]
        changed = InputError(f"{saved['name']} has changed since {path} was trained with it; restore that class")
        try:
            settings = kind.Settings.model_validate(saved["settings"])
            forecaster = cls(Task(**saved["task"]), settings, Cut(window, stride, tuple(outputs)))
            with torch.random.fork_rng([]):  # the initial weights are thrown away; leave the caller's seed alone
                forecaster.attach(saved["name"], kind, saved["samples"]).load_state_dict(tensors)
        except (ValueError, RuntimeError) as error:
            raise (changed if "fingerprint" in saved else error) from None
        model = forecaster.model
        if isinstance(model, OwnModule) and not np.allclose(model.fingerprint(), saved["fingerprint"], 1e-2, 1e-3):
            raise changed
        return forecaster
