"""A stream's run, opened for reading."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from seatune.dashboards.stages import render_stream
from seatune.errors import InputError
from seatune.platform.journal import read_events
from seatune.platform.run import OpenedRun

if TYPE_CHECKING:
    import pandas as pd

FORECASTS, STAGES, PROGRESS = "forecasts.parquet", "stages.parquet", "progress.json"
PARTS = "parts"
"""Holds a file of forecasts for each checkpoint."""


class Stream(OpenedRun):
    kind = "stream"

    def __str__(self) -> str:
        return render_stream(self.summary())

    @property
    def forecasts(self) -> "pd.DataFrame":
        """A row for each origin, horizon and target. While the stream runs, those up to its last checkpoint."""
        import pandas as pd

        if self.summary()["status"] == "finished":
            return pd.read_parquet(self.path / FORECASTS)
        parts = sorted((self.path / PARTS).glob("*.parquet"))
        return pd.read_parquet(parts) if parts else pd.DataFrame()  # type: ignore[call-overload]

    @property
    def stages(self) -> "pd.DataFrame":
        """A row for each stage and target: the errors of its forecasts, and the training on its samples."""
        import pandas as pd

        scored, trained = {}, {}
        for event in read_events(self._folder.journal):  # a stage that was done again after a crash counts once
            if event["event"] == "scored":
                scored[event["stage"]] = event["scores"]
            elif event["event"] == "trained":
                trained[event["stage"]] = event["facts"]
        rows = [
            {"stage": stage, "target": target, "samples": scores["samples"], **measures}
            | {f"{name}_{key}": scores[name][target][key] for name in ("persistence", "linear") for key in measures}
            | dict.fromkeys(("trained", "epochs", "seconds", "validation_loss", "previous_loss", "swapped"))
            | trained.get(stage, {})
            for stage, scores in sorted(scored.items())
            for target, measures in scores["model"].items()
        ]
        return pd.DataFrame(rows)

    def summary(self) -> dict[str, Any]:
        """What `seatune show --json` prints."""
        running, progress = self._folder.is_locked(), self._derived(self.path / PROGRESS)
        status = "running" if running else "finished" if progress.pop("finished", False) else "stopped"
        return {
            "status": status,
            "description": self.spec["description"],
            "subject": self.spec["model"]["name"],
            "data": self._manifest["data"],
            "test": None,
        } | {key: value for key, value in progress.items() if key != "finished"}


def check_replay(stream: Mapping[str, Any]) -> None:
    if stream["source"] != "replay" or stream["output"] not in (None, "forecasts.csv"):
        raise InputError(
            "a submitted stream replays files, and keeps its forecasts in its run; for a live source or "
            "stream.output, run `seatune stream --address auto` on the node that has them"
        )
