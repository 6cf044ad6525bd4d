"""A stage of the SS-ILER-TCN paper's network against the textbook TCN, a forecast's latency, and memory."""

import tempfile
import threading
import time
from pathlib import Path

import psutil
import torch

import seatune
from benchmarks.common import EXAMPLES, heading, row
from benchmarks.online_accuracy import METHODS
from seatune.platform.seakeeping import sea
from tests import textbook
from tests.streams import lockstep, setup


def stage():
    heading("A stage of 30 epochs, one thread", "Window", "Samples", "Textbook", "seatune", "Ratio")
    (model, settings), roll = METHODS["SS-ILER-TCN"], sea([5], 450).roll.to_numpy()
    for window in 100, 150:
        chosen, lessons = setup(10, model | {"window": window}, **settings | {"time_limit": 600}), []
        lockstep(setup(10, model | {"window": window, "epochs": 1}, **settings), roll, lessons.append)
        lesson = lessons[-1]._replace(first=True)
        own = chosen.learner().learn(lesson).facts
        x, y = lesson.samples.past.transpose(0, 1).float() / 10, lesson.samples.truth[:, 0].float() / 10
        plain = textbook.TCN(1, 1, **{key: model[key] for key in ("kernel_size", "filters", "dilations")})
        optimizer, count, began = torch.optim.Adam(plain.parameters()), own["trained"], time.perf_counter()
        for _ in range(own["epochs"]):
            for batch in torch.randperm(count).split(64):
                optimizer.zero_grad()
                torch.nn.functional.mse_loss(plain(x[batch]), y[batch]).backward()
                optimizer.step()
            with torch.no_grad():
                torch.nn.functional.mse_loss(plain(x[count:]), y[count:])
        theirs = time.perf_counter() - began
        row(window, count, f"{theirs:.1f} s", f"{own['seconds']:.2f} s", f"{theirs / own['seconds']:.1f}×")


def latency():
    heading("A forecast, while the learner trains without a pause", "Spec", "Median", "99th percentile")
    for name in "sea_paper.yaml", "sea.yaml":
        busy = {"stream.speed": 25, "stream.segment": 200, "stream.time_limit": 3, "model.epochs": 10**6}
        with tempfile.TemporaryDirectory() as out:
            run = seatune.stream(EXAMPLES / name, out, overrides=busy | {"data.files": sea([5], 600)}, progress=False)
            row(name, *(f"{value:.2f} ms" for value in run.summary()["latency_ms"].values()))


def memory():
    heading("Resident memory in MB", "Stage", "Driver", "Learner", "Source")
    spec = {"data": {"files": sea([4, 6, 5, 4], 1300), "targets": "roll"}, "model": {"epochs": 2}}
    with tempfile.TemporaryDirectory() as out:

        def watch():
            for wanted in 30, 100, 200:
                while not Path(out, "parts", f"{wanted:08d}.parquet").exists():
                    time.sleep(0.05)
                children = psutil.Process().children(recursive=True)
                actors = [
                    c for name in ("StreamLearner", "StreamSource") for c in children if name in "".join(c.cmdline())
                ]
                row(wanted, *(one.memory_info().rss >> 20 for one in (psutil.Process(), *actors)))

        threading.Thread(target=watch, daemon=True).start()
        seatune.stream(spec | {"stream": {"segment": 100}}, out, progress=False)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for measure in stage, latency, memory:
        measure()
