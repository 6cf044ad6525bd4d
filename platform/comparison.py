"""A comparison's run, opened for reading."""

import os
from typing import TYPE_CHECKING, Any

from seatune.dashboards.standings import render_comparison
from seatune.platform.journal import Event, read_events
from seatune.platform.run import OpenedRun

if TYPE_CHECKING:
    import pandas as pd

KEYS = ("problem", "algorithm", "repeat")


class Comparison(OpenedRun):
    kind = "compare"

    def __init__(self, path: str | os.PathLike) -> None:
        super().__init__(path)
        self.problems: list[dict[str, Any]] = self._manifest["problems"]
        self.algorithms: list[str] = list(self._manifest["contenders"])

    def __str__(self) -> str:
        return render_comparison(self.summary())

    @property
    def results(self) -> "pd.DataFrame":
        """A row for each finished repeat."""
        return self.tables()[0]

    @property
    def curves(self) -> "pd.DataFrame":
        """Each repeat's best so far, by evaluations and by seconds."""
        return self.tables()[1]

    def tables(self) -> tuple["pd.DataFrame", "pd.DataFrame"]:
        """`results` and `curves`, from one reading of the journal."""
        import numpy as np
        import pandas as pd

        repeats, columns = (
            self.finished(),
            [*KEYS, "best", "regret", "seed", "evaluations", "failed", "seconds", "error"],
        )
        frame = pd.DataFrame(repeats, columns=columns).astype({"best": float, "regret": float, "error": "string"})
        curves = frame[list(KEYS)].take(np.repeat(frame.index, [len(one["curve"]["best"]) for one in repeats]))
        for key, kind in ("evaluations", int), ("seconds", float), ("best", float):
            curves[key] = np.array([value for one in repeats for value in one["curve"][key]], kind)
        results = frame.join(pd.DataFrame([repeat.get("test", {}) for repeat in repeats], dtype=float))
        return results, curves.reset_index(drop=True)

    def finished(self) -> list[Event]:
        """The journal's repeats, in the spec's order."""
        problems = [problem["label"] for problem in self.problems]
        repeats = [event for event in read_events(self._folder.journal) if event["event"] == "repeat"]
        return sorted(
            repeats, key=lambda e: (problems.index(e["problem"]), self.algorithms.index(e["algorithm"]), e["repeat"])
        )

    def summary(self) -> dict[str, Any]:
        """What `seatune show --json` prints. The statistics come once every repeat has finished."""
        running, events = self._folder.is_locked(), read_events(self._folder.journal)
        section, ended = self.spec["compare"], events[-1]["event"] == "end"
        return {
            "status": events[-1]["status"] if ended else "running" if running else "stopped",
            "description": self.spec["description"],
            "algorithms": self.algorithms,
            "problems": [problem["label"] for problem in self.problems],
            "trials": section["trials"],
            "repeats": section["repeats"],
            "finished": sum(event["event"] == "repeat" for event in events),
            "total": len(self.algorithms) * len(self.problems) * section["repeats"],
            **(self._derived(self._folder.statistics) if ended else {}),
        }
