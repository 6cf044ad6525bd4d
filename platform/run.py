"""A run, opened for reading. Its summary needs neither torch, pandas nor Ray, so `show` starts at once."""

import json
import os
from copy import deepcopy
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from seatune.dashboards.summary import render_summary
from seatune.errors import InputError
from seatune.platform.folder import RunFolder, replacing
from seatune.platform.history import History, Trial
from seatune.platform.journal import read_events

if TYPE_CHECKING:
    import pandas as pd

    from seatune.platform.prediction import Predictor
    from seatune.trainables.dataset import Dataset
    from seatune.trainables.forecaster import Forecaster

    Source = str | os.PathLike | pd.DataFrame

KINDS = {"search": "a search", "lineup": "a search of several models", "compare": "a comparison", "stream": "a stream"}


@dataclass(frozen=True)
class Best:
    trial: int
    params: dict[str, Any]
    loss: float
    seconds: float
    checkpoint_dir: Path | None
    """Holds the model, or what the objective saved; None if it saved nothing."""


class OpenedRun:
    """Each attribute reads the folder as it is now, so it may be used while the job runs."""

    kind: ClassVar[str]

    def __init__(self, path: str | os.PathLike) -> None:
        self._folder = RunFolder(path)
        self._manifest = self._folder.manifest()
        self.path = self._folder.path
        if self._manifest["kind"] != self.kind:
            raise InputError(f"{self.path} is the run of {KINDS[self._manifest['kind']]}, not of {KINDS[self.kind]}")
        self.spec: dict[str, Any] = self._manifest["spec"]
        self.versions: dict[str, str] = self._manifest["versions"]

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"

    def _repr_html_(self) -> str:
        from seatune.dashboards.page import as_notebook_table
        from seatune.platform.reporting import content_of

        return as_notebook_table(content_of(self, brief=True))

    def _derived(self, path: Path) -> dict[str, Any]:
        """A JSON file that is worked out from the journal."""
        try:
            return json.loads(path.read_bytes())
        except FileNotFoundError:
            return {}
        except ValueError:
            raise InputError(f"{path} is damaged; `seatune resume` writes it anew") from None


class Run(OpenedRun):
    kind = "search"
    _last_read: tuple[object, History] | None = None

    def __str__(self) -> str:
        return render_summary(self.summary())

    @property
    def best(self) -> Best:
        best = self.history().best
        if best is None or best.loss is None:
            raise InputError(f"{self.path} has no complete trial yet; see `seatune show`")
        kept = self._folder.kept(best.trial)
        return Best(best.trial, deepcopy(best.params), best.loss, best.seconds, kept if kept.exists() else None)

    @property
    def trials(self) -> "pd.DataFrame":
        return self.history().frame(self.spec["space"])

    @property
    def model(self) -> "Forecaster":
        from seatune.trainables.forecaster import MODEL_FILE, Forecaster

        if not self.spec["model"]:
            raise InputError(f"{self.path} tuned your own objective, so it has no model to predict with")
        return Forecaster.load(self._folder.kept(self.best.trial) / MODEL_FILE)

    def predict(
        self,
        *sources: "Source",
        model: str = "model",
        free_run: bool = False,
        resample: bool = False,
        interval: float | None = 0.9,
    ) -> "pd.DataFrame":
        """Forecasts in original units, a row for each origin and horizon, to beyond the last row.

        Args:
            model: A baseline's name, or in a run of several models one of their labels.
            free_run: Runs the model on its own output, from the first window and the controls alone.
            resample: Brings data with another time step to the model's.
            interval: The share of values that the intervals should cover; None for none. A free run has none.
        """
        predictor = self._predictor(model, resample)
        return predictor.free_run(sources) if free_run else predictor.forecast(sources, interval)

    def evaluate(
        self,
        *sources: "Source",
        model: str = "model",
        free_run: bool = False,
        resample: bool = False,
        rollout: int | str | None = None,
    ) -> dict[str, Any]:
        """Scores on other data, in the form of the summary's `test`.

        A free run covers each whole series. With a `rollout`, in rows or such as "60s", many of that length do.
        """
        return self._predictor(model, resample).evaluate(sources, free_run, rollout)

    def export(self, out: str | os.PathLike, *, model: str = "model") -> Path:
        """Writes the model, or a baseline, as ONNX."""
        from seatune.trainables.export import to_onnx

        path, predictor = Path(out).expanduser(), self._predictor(model)
        if path.suffix.lower() != ".onnx":
            raise InputError(f"the file's name must end in .onnx; got {path}")
        content = to_onnx(predictor.model, predictor.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(content)
        return path

    def summary(self) -> dict[str, Any]:
        """What `seatune show --json` prints."""
        running = self._folder.is_locked()
        history = self.history()
        best, end = (history.best, history.end or {"status": "running" if running else "stopped", "reason": None})
        scores = self._derived(self._folder.scores) if history.end else {}
        scores = scores if best and scores.get("trial") == best.trial else {}
        return {
            "status": end["status"],
            "reason": end["reason"],
            "description": self.spec["description"],
            "algorithm": Path(self.spec["search"]["algorithm"]).name,
            "subject": Path(self.spec["model"]["name"] if self.spec["model"] else self.spec["objective"]).name,
            "metric": self.spec["search"]["metric"],
            "folds": self.spec["search"]["folds"],
            "budget": history.budget,
            "trials": dict(history.counts),
            "failures": history.failures(),
            "seconds": history.seconds,
            "best": best and {key: deepcopy(getattr(best, key)) for key in ("trial", "params", "loss", "seconds")},
            "data": self._manifest["data"],
            "validation": scores.get("validation"),
            "test": scores.get("test"),
        }

    def leaders(self, count: int) -> list[Trial]:
        """The best complete trials, best first."""
        history = self.history()
        complete = [trial for trial in history.trials.values() if trial.status == "complete"]
        return sorted(complete, key=history.standing)[:count]

    def history(self) -> History:
        """The same object for as long as the journal has not changed."""
        journal = self._folder.journal
        version = journal.exists() and attrgetter("st_size", "st_ctime_ns")(journal.stat())
        if not self._last_read or self._last_read[0] != version:
            try:
                self._last_read = version, History(self.spec["search"]["mode"], read_events(journal))
            except (KeyError, TypeError):
                raise InputError(f"{journal} is damaged; restore it from a copy") from None
        return self._last_read[1]

    def dataset(self) -> "Dataset":
        from seatune.platform.stored_data import open_dataset

        return open_dataset(self._folder.data)

    def _predictor(self, name: str, resample: bool = False) -> "Predictor":
        from seatune.platform.prediction import Predictor

        return Predictor(self.model, name, self._manifest, self.dataset, resample)


def open_search(path: str | os.PathLike) -> Run:
    """Of one model or of several."""
    from seatune.platform.lineup_run import Lineup

    return Lineup(path) if RunFolder(path).manifest()["kind"] == Lineup.kind else Run(path)
