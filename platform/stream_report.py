"""The report of a stream."""

import numpy as np
import pandas as pd

from seatune.dashboards import model_charts
from seatune.dashboards.answers import stream_answer
from seatune.dashboards.model_charts import MOST_TARGETS, POINTS
from seatune.dashboards.page import Part, Report
from seatune.dashboards.stages import stream_lines
from seatune.platform.model_report import Wording, horizon_parts, score_parts
from seatune.platform.reproduction import reproduction
from seatune.platform.stream_run import PARTS, Stream

MOST_STAGES = 2000


def stream_report(run: Stream, brief: bool = False) -> Report:
    summary = run.summary()
    wording, scores = Wording(run.spec["data"], summary["data"]), summary["test"]
    notes = list(filter(None, [summary["description"], *stream_lines(summary)]))
    report = Report(f"{run.path.name}: stream {summary['status']}", stream_answer(summary, wording.units), notes)
    report.parts += score_parts(scores, "online", wording) if scores else []
    if brief:
        return report
    targets = run.spec["data"]["targets"][:MOST_TARGETS]
    if len(paths := _latest_paths(run, summary["data"], targets)):
        chart = model_charts.forecasts(paths, wording.labels, wording.clock)
        report.parts.append(Part("forecasts", "Forecasts", f"The latest, {wording.furthest}.", chart))
    report.parts += horizon_parts(scores or {}, wording)
    if len(stages := run.stages):
        cut = f"The last {MOST_STAGES:,} stages." * bool(stages.stage.max() - stages.stage.min() >= MOST_STAGES)
        stages = stages[stages.target.isin(targets) & (stages.stage > stages.stage.max() - MOST_STAGES)]
        report.parts.append(
            Part("stage_errors", "Errors by stage", cut, model_charts.stage_errors(stages, wording.labels))
        )
        if len(trained := stages.drop_duplicates("stage").dropna(subset="seconds")):
            report.parts.append(Part("training_time", "Training time", cut, model_charts.training_time(trained)))
        correlations = {name: summary["autocorrelation"][name] for name in targets}
        chart = model_charts.autocorrelation(correlations, wording.step, f"lag, {wording.unit}")
        caption = "Of the measurements, within stages. A window need reach no further back than where it fades."
        report.parts.append(Part("autocorrelation", "Autocorrelation", caption, chart))
        shown = stages[["stage", "target", "samples", "rmse", "persistence_rmse", "linear_rmse", "epochs", "seconds"]]
        rows = shown.astype(object).where(shown.notna(), None).to_numpy().tolist()
        header = ["stage", "target", "forecasts", "RMSE", "persistence", "linear", "epochs", "seconds"]
        report.parts.append(Part("stages", "Stages", cut, rows=[header, *rows]))
    report.parts.append(reproduction(run.spec, run.versions, "stream"))
    return report


def _latest_paths(run: Stream, facts: dict, targets: list[str]) -> pd.DataFrame:
    """Only the last parts are read, however long the stream."""
    parts: list[pd.DataFrame] = []
    for file in sorted((run.path / PARTS).glob("*.parquet"), reverse=True):
        parts.insert(
            0, pd.read_parquet(file, filters=[("horizon", "==", facts["horizons"][-1])]).dropna(subset="measured")
        )
        if sum((part.target == targets[0]).sum() for part in parts) >= POINTS:
            break
    frames = []
    for target in targets if parts else ():
        own = pd.concat(parts).query("target == @target")[-POINTS:]
        since = own.time - own.time.min()
        at = since.dt.total_seconds() if facts["dated"] else own.time
        values = own[["measured", "forecast", "linear"]].to_numpy()
        if period := facts["task"]["periods"].get(target):
            values = np.unwrap(np.column_stack([np.unwrap(values[:, 0], period=period), values[:, 1:]]), period=period)
        wide = pd.DataFrame(values, columns=["measured", "model", "linear"]).assign(at=at.to_numpy(), target=target)
        frames.append(wide.drop_duplicates("at", keep="last").melt(["target", "at"], var_name="predictor"))
    return pd.concat(frames) if frames else pd.DataFrame()
