"""The run of a search of several models, opened for reading."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any

from seatune.errors import InputError
from seatune.platform.history import History
from seatune.platform.run import Best, Run

if TYPE_CHECKING:
    import pandas as pd

    from seatune.platform.prediction import Predictor
    from seatune.trainables.forecaster import Forecaster


class Lineup(Run):
    """It stands for the run of the model with the lowest loss. `runs` has them all."""

    kind = "lineup"

    @cached_property
    def runs(self) -> dict[str, Run]:
        return {label: Run(self._folder.member(i).path) for i, label in enumerate(self._manifest["labels"])}

    @property
    def winner(self) -> Run:
        return self.runs[self._ranking()[0]]

    @property
    def best(self) -> Best:
        return self.winner.best

    @property
    def model(self) -> "Forecaster":
        return self.winner.model

    @property
    def trials(self) -> "pd.DataFrame":
        import pandas as pd

        from seatune.platform.history import of_one_type

        frames = {label: run.trials for label, run in self.runs.items()}
        frame = pd.concat(frames, names=["model", None]).reset_index("model").reset_index(drop=True)
        mixed = [name for name in frame if frame[name].dtype == object]
        return frame.assign(**{str(name): of_one_type(frame[name].where(frame[name].notna(), None)) for name in mixed})

    def history(self) -> History:
        return self.winner.history()

    def summary(self) -> dict[str, Any]:
        runs = self.runs
        members = {label: runs[label].summary() for label in self._ranking()}
        label, winner = next(iter(members.items()))
        unfinished = next((one for one in members.values() if one["status"] in ("running", "stopped")), winner)
        statuses = list(winner["trials"])
        return winner | {
            "status": "running" if self._folder.is_locked() else unfinished["status"],
            "reason": unfinished["reason"] if unfinished["status"] == "stopped" else None,
            "algorithm": ", ".join(dict.fromkeys(one["algorithm"] for one in members.values())),
            "subject": f"{len(members)} models",
            "budget": sum(one["budget"] for one in members.values()),
            "trials": {status: sum(one["trials"][status] for one in members.values()) for status in statuses},
            "failures": dict(sum((Counter(one["failures"]) for one in members.values()), Counter()).most_common()),
            "seconds": sum(one["seconds"] for one in members.values()),
            "best": winner["best"] and {"model": label, **winner["best"]},
            "models": [{"model": label, **one} for label, one in members.items()],
        }

    def _ranking(self) -> list[str]:
        bests = {label: run.history().best for label, run in self.runs.items()}
        return sorted(bests, key=lambda label: (bests[label] is None, getattr(bests[label], "loss", 0)))

    def _predictor(self, name: str, resample: bool = False) -> "Predictor":
        if name in (runs := self.runs):
            return runs[name]._predictor("model", resample)
        try:
            return self.winner._predictor(name, resample)
        except InputError as error:
            raise InputError(f"{error}; this run's tuned models are {', '.join(runs)}") from None
