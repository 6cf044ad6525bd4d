"""Streams an array through the online learner in this process, training between stages."""

import numpy as np

from seatune.platform.feeds import Portion
from seatune.platform.stream_search import in_lockstep
from seatune.platform.stream_setup import Setup
from seatune.trainables.dataset import Task
from seatune.trainables.defaults import usual_online_settings
from seatune.trainables.learner import StageSettings
from seatune.trainables.online import Forecasts


def setup(horizon, model, seed=0, **stage):
    settings = {key: value for key, value in model.items() if key != "name"}
    task = Task(["x"], horizons=np.atleast_1d(horizon).tolist())
    return Setup(task, model.get("name", "tcn"), usual_online_settings(1, settings), StageSettings(**stage), 1.0, seed)


class Watched:
    def __init__(self, learner, before, after):
        self.learner, self.before, self.after = learner, before, after

    def learn(self, lesson):
        self.before(lesson)
        self.after(outcome := self.learner.learn(lesson))
        return outcome


def lockstep(chosen, values, each_lesson=id, each_outcome=id):
    online, rows = chosen.online(), np.column_stack([values, 1 + np.arange(len(values))])
    parts = list(in_lockstep(online, Watched(chosen.learner(), each_lesson, each_outcome), Portion(rows, len(rows))))
    return Forecasts(*map(np.concatenate, zip(*parts, strict=True))), online
