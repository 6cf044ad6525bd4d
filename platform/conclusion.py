"""How a search ends: its table of trials, the winner's scores, the report, and what the caller gets."""

import shutil
import time
from typing import Any

from seatune.errors import SearchFailed
from seatune.platform.coordinator import Coordinator
from seatune.platform.folder import RunFolder, replacing, write_json
from seatune.platform.history import INTERRUPTED
from seatune.platform.reporting import reported
from seatune.platform.run import Run, open_search
from seatune.platform.spec import Spec
from seatune.trainables.dataset import Dataset


def picture(data: Dataset, folder: RunFolder) -> bytes | None:
    from seatune.dashboards.charts import printed
    from seatune.platform.model_report import Wording, forecast_parts

    manifest = folder.manifest()
    wording = Wording(manifest["spec"]["data"], manifest["data"])
    part = next(forecast_parts(Run(folder.path).model, data, "validation", wording, free_run=False), None)
    return printed(part.chart, "png") if part and part.chart else None


def conclude(
    spec: Spec, data: Dataset | None, folder: RunFolder, coordinator: Coordinator, stopped: str | None
) -> None:
    history = coordinator.history
    coordinator.commit()
    folder.discard_all_but(history.best.trial if history.best else None)
    if not stopped:
        shutil.rmtree(folder.checkpoints, ignore_errors=True)
    with replacing(folder.trials) as file:
        history.frame(spec.space or ()).to_parquet(file, index=False)
    if data and history.best and stopped != INTERRUPTED:
        write_json(folder.scores, {"trial": history.best.trial, **_best_scores(spec, data, Run(folder.path))})
    status = "stopped" if stopped else "finished" if history.best else "failed"
    reason = stopped or ("every configuration was tried" if len(history.trials) < history.budget else None)
    coordinator.record("end", status=status, reason=reason, time=time.time())
    coordinator.commit()


def _best_scores(spec: Spec, data: Dataset, run: Run) -> dict[str, Any]:
    from seatune.platform.scoring import scores_of
    from seatune.platform.stream_search import stream_scores

    if spec.stream:
        assert run.best.checkpoint_dir
        return stream_scores(spec, data, run.best.params, run.best.checkpoint_dir)
    model, settings = run.model, dict(spec.search)
    return {split: scores_of(model, data, split, settings) for split in ("validation", "test") if data.of(split)}


def outcome(folder: RunFolder) -> Run:
    """The run that has just ended, unless it was interrupted or gave no result."""
    run = open_search(folder.path)
    history = run.history()
    if history.end and history.end["reason"] == INTERRUPTED:
        raise KeyboardInterrupt(folder.path)
    reported(run)
    if history.best is None and history.counts["failed"]:
        log = f"; see {folder.output}" if folder.output.exists() else ""
        raise SearchFailed(f"{history.why_no_best()}{log}; once it is mended, resume with --retry-failed")
    return run
