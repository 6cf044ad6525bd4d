"""What a journal's events add up to: the trials, the best of them, and how the search stands."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from seatune.platform.journal import Event

if TYPE_CHECKING:
    import pandas as pd

STATUSES = ("complete", "pruned", "failed")
INTERRUPTED, OUT_OF_TIME = "interrupted", "time limit"


def sign_of(mode: str) -> int:
    """What a loss is multiplied by, so that lower is better."""
    return -1 if mode == "max" else 1


class Trial(NamedTuple):
    trial: int
    params: dict[str, Any]
    status: str
    curve: list[float | None]
    """The loss after each epoch; None where it was not finite."""
    seconds: float
    error: str | None
    worker: str | None
    time: float
    """When it ended."""

    @property
    def loss(self) -> float | None:
        return None if self.status == "failed" else self.curve[-1]


class History:
    def __init__(self, mode: str, events: Iterable[Event] = ()) -> None:
        self.sign = sign_of(mode)
        self.budget = 0
        self.waiting: dict[int, dict[str, Any]] = {}
        """The hyperparameters of trials that are suggested and not finished."""
        self.trials: dict[int, Trial] = {}
        """In order of completion."""
        self.counts = Counter(dict.fromkeys(STATUSES, 0))
        self.best: Trial | None = None
        self.results = 0
        """Retried failures included."""
        self.seconds = 0.0
        self.elapsed: dict[int, float] = {}
        """The search's `seconds` when each trial ended. Time spent stopped does not count."""
        self.end: Event | None = None
        self._clock = 0.0
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        kind = event["event"]
        if "time" in event:
            self.seconds += 0 if kind == "start" else event["time"] - self._clock
            self._clock = event["time"]
        self.end = event if kind == "end" else None
        if kind == "budget":
            self.budget = event["trials"]
        elif kind == "suggest":
            self.waiting[event["trial"]] = event["params"]
        elif kind == "retry":
            for trial in [trial for trial in self.trials.values() if trial.status == "failed"]:
                self.waiting[trial.trial] = self.trials.pop(trial.trial).params
            self.counts["failed"] = 0
        elif kind == "result":
            fields = {key: value for key, value in event.items() if key != "event"}
            trial = self.trials[event["trial"]] = Trial(params=self.waiting.pop(event["trial"]), **fields)
            self.counts[trial.status] += 1
            self.results += 1
            self.elapsed[trial.trial] = self.seconds
            self.best = self.better(self.best, trial)

    def standing(self, trial: Trial) -> tuple[float, int]:
        """Orders complete trials. A tie goes to the earlier suggestion, whichever finished first."""
        return self.sign * (trial.loss or 0), trial.trial

    def better(self, best: Trial | None, trial: Trial) -> Trial | None:
        wins = trial.status == "complete" and (best is None or self.standing(trial) < self.standing(best))
        return trial if wins else best

    def failures(self) -> dict[str, int]:
        """Each reason and its count, the most common first."""
        return dict(Counter(trial.error for trial in self.trials.values() if trial.error).most_common())

    def why_no_best(self) -> str:
        reason, times = next(iter(self.failures().items()), (None, 0))
        if reason is None:
            return "no trial was completed"
        which = f"all {len(self.trials)} trials" if not self.counts["pruned"] else "all unpruned trials"
        return f"{which} failed, {times} of them with: {reason}"

    def frame(self, names: Iterable[str]) -> "pd.DataFrame":
        """A row a trial."""
        import pandas as pd

        trials = list(self.trials.values())
        columns = {
            "trial": pd.Series([trial.trial for trial in trials], dtype="int64"),
            "status": pd.Series([trial.status for trial in trials], dtype="str"),
            "loss": pd.Series([trial.loss for trial in trials], dtype="float64"),
            "seconds": pd.Series([trial.seconds for trial in trials], dtype="float64"),
            "epochs": pd.Series([len(trial.curve) for trial in trials], dtype="int64"),
            "error": pd.Series([trial.error for trial in trials], dtype="string"),
            "worker": pd.Series([trial.worker for trial in trials], dtype="string"),
        }
        for name in names:
            columns[f"params.{name}"] = of_one_type([trial.params.get(name) for trial in trials])
        return pd.DataFrame(columns)


def of_one_type(values: Iterable[Any]) -> "pd.Series":
    """Values of mixed types become text, since Parquet needs one type."""
    import pandas as pd

    values = list(values)
    if pd.api.types.infer_dtype(values) in ("mixed", "mixed-integer"):
        values = [None if value is None else str(value) for value in values]
    return pd.Series(values)
