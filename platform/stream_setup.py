"""From a spec with a `stream` section to its forecaster and its learner."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch

from seatune.errors import InputError
from seatune.platform.run import Run, open_search
from seatune.platform.sampling import STEP_TOLERANCE
from seatune.platform.sections import validated
from seatune.platform.spec import Spec
from seatune.references import anchored, described
from seatune.trainables.catalog import find_model
from seatune.trainables.dataset import Task
from seatune.trainables.defaults import usual_online_settings
from seatune.trainables.forecaster import Forecaster
from seatune.trainables.learner import Learner, StageSettings
from seatune.trainables.network import Network
from seatune.trainables.online import OnlineForecaster
from seatune.trainables.samples import Cut

LARGEST_LESSON = 50_000_000
"""Values in the windows of one stage."""


class Setup(NamedTuple):
    """It holds no weights, so it can be sent to a worker."""

    task: Task
    name: Any
    model: dict[str, Any]
    stage: StageSettings
    step: float
    seed: int

    @classmethod
    def of(cls, spec: Spec, task: Task, window: int, step: float = 1.0, params: Mapping[str, Any] = {}) -> "Setup":
        """`params` are a trial's, of the model and of the stages alike."""
        assert spec.model
        stage, model = split_params(spec, params)
        return cls(task, spec.model.name, usual_online_settings(window, model), stage, step, spec.search.seed)

    def forecaster(self) -> Forecaster:
        kind = find_model(self.name)
        if not issubclass(kind, Network):
            raise InputError(f"model: a stream goes on training a network, which {self.name} is not; try tcn")
        settings = validated(kind.Settings, self.model, "model")
        cut, replay = Cut.of(self.task, settings.window or 1, settings.stride), self.stage.replay
        samples = min(self.stage.samples, self.stage.segment) * (
            1 + max(replay.stages, replay.memory) / replay.interval
        )
        if samples * cut.window * len(self.task.columns) > LARGEST_LESSON:
            raise InputError(f"stream: a stage and its pool would hold over {LARGEST_LESSON:,} values; lower samples")
        with torch.random.fork_rng([]):
            return Forecaster(self.task, settings, cut).attach(described(self.name), kind, self.stage.samples)

    def online(self, start: Forecaster | None = None) -> OnlineForecaster:
        forecaster = self.forecaster()
        if start:
            try:
                forecaster.load_state_dict(start.state_dict())
            except RuntimeError:
                raise InputError("stream.start_from: its model has another shape; leave out model's sizes") from None
        return OnlineForecaster(forecaster, self.stage, self.step, ready=bool(start))

    def learner(self, device: str = "cpu") -> Learner:
        return Learner(self.forecaster().to(device), self.stage, self.seed)


def split_params(spec: Spec, params: Mapping[str, Any]) -> tuple[StageSettings, dict[str, Any]]:
    """A searched setting of the stages prevails over the spec's, and a fixed one of the model over the search's."""
    assert spec.model and spec.stream
    given = dict(spec.stream.model_extra or {})
    given |= {name: value for name, value in params.items() if name in StageSettings.model_fields}
    if dotted := {name.removeprefix("replay."): value for name, value in params.items() if name.startswith("replay.")}:
        given["replay"] = dict(validated(StageSettings, given, "stream").replay) | dotted
    model = {name: value for name, value in params.items() if name.partition(".")[0] not in StageSettings.model_fields}
    return validated(StageSettings, given, "stream"), model | (spec.model.model_extra or {})


def earlier_run(spec: Spec, base: Path) -> Run | None:
    """The one that the stream starts from; of several models, the winner's."""
    if not (spec.stream and spec.stream.start_from):
        return None
    run = open_search(base / Path(spec.stream.start_from).expanduser())
    return getattr(run, "winner", run)


def starting_model(spec: Spec, base: Path, run: Run | None) -> Forecaster | None:
    """Also gives the spec that model's settings, wherever it has none of its own."""
    assert spec.model and spec.stream
    if run is None:
        spec.model.name = anchored(spec.model.name, base)
        return None
    model = run.model
    if "name" in spec.model.model_fields_set and anchored(spec.model.name, base) != model.name:
        raise InputError(
            f"stream.start_from: its best model is {model.name}, not {spec.model.name}; leave out the name"
        )
    settings = model.settings.model_dump(by_alias=True) | (spec.model.model_extra or {})
    spec.model = type(spec.model)(name=model.name, **settings)
    if run.spec.get("stream"):
        stage = split_params(validated(Spec, run.spec), run.best.params)[0]
        spec.stream = type(spec.stream)(**stage.model_dump() | spec.stream.model_dump(exclude_unset=True))
    return model


def check_start(earlier: Run, trained_for: Task, task: Task, step: float | None) -> None:
    """`step` is None for a stream without times."""
    for key in "targets", "controls", "covariates", "horizons", "periods", "uneven":
        if (theirs := getattr(trained_for, key)) != (ours := getattr(task, key)):
            raise InputError(f"stream.start_from: its model has {key} {theirs}, and this stream has {ours}")
    if step and earlier.spec["data"]["time"]:
        theirs = earlier.summary()["data"]["step"]
        if abs(theirs / step - 1) > STEP_TOLERANCE:
            raise InputError(f"stream.start_from: its model has a time step of {theirs:g}, and this stream {step:g}")
