"""Forecasts each sample of a stream as it arrives, and only then learns from it."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from seatune.trainables.forecaster import Forecaster
from seatune.trainables.learner import Lesson, Outcome, StageSettings
from seatune.trainables.linear import Moments
from seatune.trainables.replay import ReplayPool, joined, spectrum
from seatune.trainables.samples import Batch

REFITS_PER_STAGE = 5
FEWEST_SAMPLES = 5
SAMPLES_PER_INPUT = 8
"""Early on, the linear baseline reads less of the window: with few samples, it would fit their noise."""
DWARFED = 1e4
TRUST_STAGES = 3
"""How long the evidence for trusting the correction is remembered."""
NOT_LEARNT = ("linear.weight", "linear.bias", "trusted")


class Rows(NamedTuple):
    """Samples at an even step."""

    values: NDArray[np.float64]
    times: NDArray[np.float64]
    measured: NDArray[np.bool_]
    """False for a row that bridges a short hole: it is an input, but never an origin or a truth."""
    unbroken: NDArray[np.int64]
    """The rows since the last gap, this one included."""

    def part(self, index: Any) -> "Rows":
        return Rows(*(column[index] for column in self))


class Forecasts(NamedTuple):
    stages: NDArray[np.int64]
    origins: NDArray[np.float64]
    times: NDArray[np.float64]
    """(forecasts, horizons)."""
    values: NDArray[np.float64]
    """(forecasts, predictors, horizons, targets), for the model, persistence and the linear baseline."""
    truth: NDArray[np.float64]
    """(forecasts, horizons, targets); NaN until it is known, and where it never will be."""
    unbroken: NDArray[np.int64]


class OnlineForecaster:
    SAVED = ("seen", "digested", "settled", "ready", "recent", "made", "evidence", "prior_trust")

    def __init__(self, forecaster: Forecaster, settings: StageSettings, step: float, ready: bool = False) -> None:
        """A forecaster that is not `ready` has no trained model, and its linear baseline forecasts."""
        self.forecaster, self.settings, self._step, self.ready = forecaster, settings, step, ready
        self.moments, self.pool = Moments(forecaster.linear), ReplayPool(settings.replay)
        self._cut, self._ahead = forecaster.cut, np.array(forecaster.cut.outputs)
        self.seen = self.digested = self.settled = 0
        """Counts of rows: all so far; those that the baseline has learnt from; those whose forecasts are scored."""
        columns = len(forecaster.task.columns)
        self.recent = Rows(np.empty((0, columns)), np.empty(0), np.empty(0, bool), np.empty(0, int))._asdict()
        self.made = np.empty((0, 4, *forecaster.trusted.shape))
        """For each recent row, its forecasts by the three predictors, and the model's whole correction."""
        self.evidence = np.zeros((3, *forecaster.trusted.shape))
        self.prior_trust = forecaster.trusted.numpy() * ready
        self._refit_every = max(settings.segment // REFITS_PER_STAGE, 10)
        self._guarded = forecaster.settings.guard and forecaster.settings.base == "linear"

    @property
    def stage(self) -> int:
        return self.seen // self.settings.segment

    @property
    def room(self) -> int:
        """The most rows that `forecast` may be given before `digest` must be called."""
        into = self.seen % self.settings.segment
        return min(self.settings.segment - into, self._refit_every - into % self._refit_every)

    @torch.no_grad()
    def forecast(self, rows: Rows) -> Forecasts:
        self.recent = {name: np.concatenate([self.recent[name], new]) for name, new in rows._asdict().items()}
        self.made = np.concatenate([self.made, np.full((len(rows.times), *self.made.shape[1:]), np.nan)])
        self.seen += len(rows.times)
        origins = self._origins(self.seen - len(rows.times), self.seen)
        if len(origins):
            model, (past, plan) = self.forecaster, self._windows(origins)
            channels, last = model.features(past, plan), model.features.last(past)
            linear = last + model.linear(channels)
            forecast, correction = linear, torch.zeros_like(linear)
            if self.ready:
                correction = model.correction(channels)
                base = linear if self._guarded else last + model.base(past, plan, channels, model.settings.base)
                forecast = base + model.trusted * correction
            self.made[origins] = torch.stack([forecast, last, linear, correction], dim=1).numpy()
        return self._forecasts(origins, with_truth=False)

    def digest(self) -> tuple[Forecasts | None, Lesson | None]:
        """Learns what is cheap to learn. Gives the forecasts whose truth is in, and at a stage's end its lesson."""
        if self.seen == self.digested or (self.seen % self.settings.segment) % self._refit_every:
            return None, None
        samples, weight = self._samples(self.digested), self.forecaster.linear.weight
        if len(samples.truth):
            rows = self.forecaster.linear.rows(self.forecaster.features, samples)
            self.moments.add(rows, 0 if self._spoilt(rows) else np.exp(-len(rows) / self.settings.linear_memory))
            # A baseline that came with the model stays until this one has had enough samples to do as well.
            enough = min(4 * len(weight), self.settings.linear_memory / 2) if self.prior_trust.any() else FEWEST_SAMPLES
            if self.moments.count >= enough:
                self.forecaster.linear.solve(self.moments, int(self.moments.count / SAMPLES_PER_INPUT) + 2)
        self.digested = self.seen
        settled = self.settle(self.seen - int(self._ahead.max()))
        lesson = None if self.seen % self.settings.segment else self._lesson()
        kept = slice(-(self.settings.segment + self._cut.span + int(self._ahead.max())), None)
        self.recent, self.made = Rows(**self.recent).part(kept)._asdict(), self.made[kept]
        return settled, lesson

    def unsettled(self) -> Forecasts:
        """The latest forecasts, with as much of their truth as is known."""
        return self._forecasts(self._origins(self.settled, self.seen), with_truth=True)

    def settle(self, until: int) -> Forecasts:
        origins, self.settled = self._origins(self.settled, until), max(until, self.settled)
        if self._guarded and self.ready:
            self._weigh_trust(origins)
        return self._forecasts(origins, with_truth=True)

    def errors(self, forecasts: Forecasts) -> NDArray[np.float64]:
        values, truth = torch.from_numpy(forecasts.values), torch.from_numpy(forecasts.truth[:, None])
        return self.forecaster.features.error(values, truth).numpy()

    def adopt(self, outcome: Outcome) -> None:
        if outcome.weights:
            own = self.forecaster.state_dict()
            self.forecaster.load_state_dict(outcome.weights | {name: own[name] for name in NOT_LEARNT})
            if self._guarded and not self.ready:
                self.forecaster.trusted.zero_()
            self.ready = True

    def updated(self, lesson: Lesson) -> Lesson:
        """With the weights that are in use now."""
        weights = {name: value.clone() for name, value in self.forecaster.state_dict().items()}
        return lesson._replace(weights=weights, first=not self.ready)

    def _spoilt(self, rows: torch.Tensor) -> bool:
        """Whether the baseline remembers changes that dwarf today's: a wild value from before any range was known."""
        changes = slice(self.forecaster.features.levels, None)
        remembered = self.moments.scatter.diagonal()[changes].sum() / self.moments.count
        return bool(remembered > DWARFED * rows[:, changes].square().mean(0).sum() > 0)

    def _lesson(self) -> Lesson | None:
        new = self._samples(self.seen - self.settings.segment, self.settings.samples)
        if len(new.truth) < FEWEST_SAMPLES:
            return None
        features = self.forecaster.features
        present = spectrum(features(new.past, new.plan)[..., features.levels :][..., features.targets])
        samples = joined([*self.pool.replayed(present), new])
        self.pool.add(new, present)
        return self.updated(Lesson(self.stage - 1, samples, {}, False))

    def _weigh_trust(self, origins: NDArray[np.int64]) -> None:
        """Trusts the correction as far as it has lately explained the linear baseline's errors on unseen samples."""
        truth, linear = (torch.from_numpy(part) for part in (self._truth(origins)[0], self.made[origins, 2]))
        missed, correction = self.forecaster.features.error(truth, linear).numpy(), self.made[origins, 3]
        known, segment = np.isfinite(missed) & (correction != 0), self.settings.segment
        self.evidence *= np.exp(-len(origins) / (TRUST_STAGES * segment))
        self.evidence += [np.where(known, term, 0).sum(0) for term in (1, missed * correction, correction**2)]
        count, explained, offered = self.evidence
        share = count / (count + segment / 2)
        trust = share * (explained / offered.clip(1e-300)).clip(0, 1) + (1 - share) * self.prior_trust
        self.forecaster.trusted.copy_(torch.from_numpy(trust))

    def _origins(self, start: int, stop: int) -> NDArray[np.int64]:
        """Of the stream's rows from `start` up to `stop`, where those that start a forecast lie in `recent`."""
        offset = self.seen - len(self.made)
        rows = np.arange(max(start - offset, self._cut.span - 1), stop - offset)
        return rows[self.recent["measured"][rows] & (self.recent["unbroken"][rows] >= self._cut.span)]

    def _windows(self, origins: NDArray[np.int64]) -> tuple[torch.Tensor, torch.Tensor]:
        past = torch.from_numpy(self.recent["values"][origins + np.array(self._cut.lags)[:, None]])
        return past, past.new_empty(*past.shape[:2], len(self._cut.leads), 0)

    def _truth(self, origins: NDArray[np.int64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """What was measured at each output's row, or NaN; and that row's time, or the time that it should have."""
        values, times, measured, unbroken = Rows(**self.recent)
        rows = np.minimum(origins[:, None] + self._ahead, len(times) - 1)
        known = measured[rows] & (unbroken[rows] == unbroken[origins, None] + self._ahead)
        truth = np.where(known[..., None], values[rows, self.forecaster.features.targets], np.nan)
        return truth, np.where(known, times[rows], times[origins, None] + self._step * self._ahead)

    def _samples(self, start: int, at_most: int | None = None) -> Batch:
        """Those that rows from `start` on have completed."""
        furthest = int(self._ahead.max())
        origins = self._origins(start - furthest, self.seen - furthest)
        origins = origins[np.isfinite(self._truth(origins)[0]).all(axis=(1, 2))]
        if at_most and len(origins) > at_most:
            origins = origins[np.linspace(0, len(origins) - 1, at_most).round().astype(int)]
        return Batch(*self._windows(origins), torch.from_numpy(self._truth(origins)[0]))

    def _forecasts(self, origins: NDArray[np.int64], with_truth: bool) -> Forecasts:
        horizons, started = len(self.forecaster.task.horizons), self.recent["times"][origins]
        values = self.made[origins, :3, :horizons]
        truth, times = np.full_like(values[:, 0], np.nan), started[:, None] + self._step * self._ahead
        if with_truth:
            truth, times = self._truth(origins)
        stages = (origins + self.seen - len(self.made)) // self.settings.segment
        unbroken = self.recent["unbroken"][origins]
        return Forecasts(stages, started, times[:, :horizons], values, truth[:, :horizons], unbroken)
