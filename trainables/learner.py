"""One stage of online learning. It keeps nothing between stages, so a learner that dies takes nothing with it."""

import time
from typing import Any, NamedTuple

import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, field_validator
from torch import Tensor

from seatune.trainables.forecaster import Forecaster
from seatune.trainables.losses import mean_ratio
from seatune.trainables.model import Held
from seatune.trainables.network import Network
from seatune.trainables.replay import ReplaySettings, taken
from seatune.trainables.samples import Batch

VALIDATION_SHARE = 0.2
SCALES = ("input_scale", "output_scale")


class StageSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    segment: int = Field(default=300, ge=10, le=1_000_000)
    samples: int = Field(default=300, ge=5)
    """Of a segment's samples, this many evenly spaced ones are trained on."""
    replay: ReplaySettings = ReplaySettings()
    warm_start: bool = True
    time_limit: PositiveFloat = 7.5
    linear_memory: PositiveInt = 2400
    """The samples after which the linear baseline has forgotten all but 1/e of one."""

    @field_validator("replay", mode="before")
    @classmethod
    def _switch(cls, given: Any) -> Any:
        return {} if given is True else {"stages": 0} if given is False else given


class Lesson(NamedTuple):
    stage: int
    samples: Batch
    """The replayed ones and then the new, of which the last are for validation."""
    weights: dict[str, Tensor]
    """Of the forecaster in use."""
    first: bool
    """Whether that has no trained model yet."""


class Outcome(NamedTuple):
    weights: dict[str, Tensor] | None
    """None if the model in use is better."""
    facts: dict[str, Any]


class Learner:
    def __init__(self, forecaster: Forecaster, settings: StageSettings, seed: int) -> None:
        """It trains `forecaster` in place, so that must be a copy of the one in use."""
        self._forecaster, self._settings, self._seed = forecaster, settings, seed
        assert isinstance(forecaster.model, Network)

    def learn(self, lesson: Lesson) -> Outcome:
        began, forecaster = time.perf_counter(), self._forecaster
        samples = Batch(*(part.to(forecaster.trusted.device) for part in lesson.samples))
        count = len(samples.truth) - max(round(VALIDATION_SHARE * len(samples.truth)), 1)
        train, validation = taken(samples, slice(count)), taken(samples, slice(count, None))
        forecaster.load_state_dict(lesson.weights)
        forecaster.trusted.fill_(1)
        best = in_use = torch.inf if lesson.first else self._loss(validation)
        torch.manual_seed(self._seed + lesson.stage)
        model = self._restarted(samples) if lesson.first or not self._settings.warm_start else self._rescaled(samples)

        last_look, longest_wait = began, 0.0

        def out_of_time() -> bool:
            """Leaves room for one more step and validation, as long as the slowest so far."""
            nonlocal last_look, longest_wait
            now = time.perf_counter()
            last_look, longest_wait = now, max(longest_wait, now - last_look)
            return now + 3 * longest_wait > began + self._settings.time_limit

        weights, epochs = None, 0
        for _ in model.carry_on(Held(*(part.float() for part in forecaster.example(train))), out_of_time):
            epochs += 1
            if (model.keeps_best_epoch or epochs == model.epochs or out_of_time()) and (
                loss := self._loss(validation)
            ) <= best:
                best, weights = loss, {key: value.cpu().clone() for key, value in forecaster.state_dict().items()}
        facts = {
            "trained": count,
            "epochs": epochs,
            "seconds": time.perf_counter() - began,
            "validation_loss": best if best < torch.inf else None,
            "previous_loss": in_use if in_use < torch.inf else None,
            "swapped": weights is not None,
        }
        return Outcome(weights, facts)

    def _restarted(self, samples: Batch) -> Network:
        forecaster = self._forecaster
        model = forecaster.attach(forecaster.name, type(forecaster.model), forecaster.model.shape.samples).model
        assert isinstance(model, Network)
        forecaster.fit_scales([samples])
        if forecaster.settings.base != "none":
            model.start_as_base()
        return model

    def _rescaled(self, samples: Batch) -> Network:
        """The paper divides by the largest value of all. Online, that can only be the largest so far."""
        forecaster = self._forecaster
        if forecaster.settings.scaling == "maxabs":
            earlier = [forecaster.get_buffer(name) for name in SCALES]
            forecaster.fit_scales([samples])
            for name, scale in zip(SCALES, earlier, strict=True):
                forecaster.get_buffer(name).clamp_(min=scale)
        assert isinstance(forecaster.model, Network)
        return forecaster.model

    @torch.no_grad()
    def _loss(self, validation: Batch) -> float:
        past, plan, truth = validation
        model, last = (
            self._forecaster.features.squared_error(self._forecaster(past, plan, name), truth).sum(0)
            for name in ("model", "persistence")
        )
        return float(mean_ratio(model, last).nan_to_num(torch.inf, torch.inf))
