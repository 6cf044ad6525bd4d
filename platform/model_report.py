"""The parts of a report that show a model's scores and forecasts."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from seatune.dashboards import model_charts
from seatune.dashboards.answers import score_rows
from seatune.dashboards.page import Part
from seatune.platform.names import unit_of

if TYPE_CHECKING:
    from seatune.trainables.dataset import Dataset
    from seatune.trainables.forecaster import Forecaster


class Wording:
    """How axes are named, going by a run's `data` section and the facts about its data."""

    def __init__(self, section: Mapping[str, Any], facts: Mapping[str, Any]) -> None:
        angles = {name: {"degrees": "deg", "radians": "rad"}[unit] for name, unit in section["angles"].items()}
        self.units = {name: unit for name, unit in (angles | section.get("units", {})).items() if not unit_of(name)}
        self.labels = {
            name: f"{name}, {self.units[name]}" if name in self.units else name for name in section["targets"]
        }
        self.unit = "s" if section["time"] or section["step"] else "rows"
        self.step, self._horizons = facts["step"], facts["horizons"]
        self.clock = f"time, {self.unit}"

    def lead(self, horizon: int | str) -> float:
        return float(str(horizon)[:-1]) if str(horizon).endswith("s") else round(int(horizon) * self.step, 9)

    @property
    def furthest(self) -> str:
        return f"{self.lead(self._horizons[-1]):g} {self.unit} ahead"


def score_parts(scores: Mapping[str, Any], split: str, wording: Wording) -> Iterator[Part]:
    caption = (
        f"{scores['samples']:,} forecasts from rolling origins. Errors are in original units, beside each baseline's."
    )
    yield Part("scores", f"{split.capitalize()} scores", caption, rows=score_rows(scores, wording.units))
    if free := scores.get("free_run"):
        lost = "".join(f" The {name} diverged in {count:,}." for name, count in free["diverged"].items() if count)
        caption = f"{free['runs']:,} runs of up to {free['rows']:,} rows.{lost.replace('linear', 'linear baseline')}"
        yield Part("free_run_scores", "Free-run scores", caption, rows=score_rows(free, wording.units))


def horizon_parts(scores: Mapping[str, Any], wording: Wording) -> Iterator[Part]:
    if horizons := scores.get("horizons"):
        by_lead = {wording.lead(name): own for name, own in horizons.items()}
        chart = model_charts.by_horizon(by_lead, wording.labels, f"horizon, {wording.unit}")
        yield Part("horizons", "Error against horizon", chart=chart)


def forecast_parts(
    model: "Forecaster", data: "Dataset", split: str, wording: Wording, free_run: bool
) -> Iterator[Part]:
    from seatune.platform.excerpts import Excerpts

    excerpts = Excerpts(model, data, split, wording.step)
    if data.task.position:
        caption = (
            f"Left, the {split} reports, coloured by the model's error. Right, forecasts around the report at the "
            "98th percentile of dead reckoning's error."
        )
        yield Part("tracks", "Tracks", caption, model_charts.tracks(*excerpts.tracks()))
    if shown := excerpts.forecasts():
        caption = f"From the start of the longest {split} series, {shown.series}; {wording.furthest}."
        yield Part(
            "forecasts", "Forecasts", caption, model_charts.forecasts(shown.paths, wording.labels, wording.clock)
        )
    if free_run:
        shown = excerpts.free_run()
        caption = f"Each model on its own output, from the first window of {shown.series} and the controls alone."
        yield Part("free_run", "Free run", caption, model_charts.free_run(shown.paths, wording.labels, wording.clock))
