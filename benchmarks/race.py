"""How soon `seatune search` has a model as good as the one that the stock stack ends with.

The stock stack runs for a fixed time, and its best validation loss after any epoch is the target. seatune's time is
that of its first epoch at or below the target. Both count from the start of the process. Each run's curve is kept
under --out, and given that folder again it goes on from there, since the whole takes over an hour.
"""

import argparse
import json
import math
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.tensorflow_stub.errors import OpError

from benchmarks.common import EXAMPLES, QUICK, heading, row
from seatune.dashboards import charts
from seatune.platform.spec_files import parse_yaml
from seatune.trainables import SVR, TCN

EPOCHS = 27
PAPERS_SPACE = {
    "kernel_size": {"int": [3, 6]},
    "filters": {"int": [32, 128]},
    "attention_dim": {"int": [32, 128]},
    "lstm_units": {"int": [32, 128]},
    "learning_rate": {"float": [1e-4, 1e-2], "log": True},
}
RACES = {  # the example with the data, changes to them, the model, its space, and the stock stack's seconds
    "bitca": ("kvlcc2", {}, {"name": "bitca", "epochs": EPOCHS}, PAPERS_SPACE, 360),
    "tcn": ("palmer", {"window": 40}, {"name": "tcn", "epochs": EPOCHS}, TCN.space, 100),
    "svr": ("virginia_beach", {}, {"name": "svr"}, SVR.space, 100),
}
WITHOUT = {
    "its searcher": {"search": {"algorithm": "tpe"}},
    "pruning": {"search": {"prune": False}},
    "its training step": {"model": {"name": "benchmarks.textbook_bitca:Textbook"}},
    "a decaying learning rate": {"model": {"decay": "none"}},
}


def spec_of(race, seed, changes):
    example, more, model, space, _ = RACES[race]
    data = parse_yaml((EXAMPLES / f"{example}.yaml").read_text(), example)["data"] | more
    spec = {"data": data, "model": model | {"base": "last"}, "space": space, "search": {"seed": seed, "trials": 1000}}
    return {section: keys | changes.get(section, {}) for section, keys in spec.items()}


def run_stock(spec, seconds, folder):
    arguments = spec, seconds, time.time(), folder / "curve"
    subprocess.run([sys.executable, "-m", "benchmarks.stock_stack", *map(str, arguments)], check=True, stdout=2)
    lines = (folder / "curve").read_text().splitlines() if (folder / "curve").exists() else []
    return [point[:2] for point in map(json.loads, lines) if point[0] <= seconds]


def run_ours(spec, seconds, folder, target, whole):
    """Until it reaches the target; if `whole`, with a complete trial."""
    run, began, curve = folder / "run", time.time(), []
    command = [sys.executable, "-m", "seatune", "search", spec, "--out", run, "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and time.time() < began + seconds and reached(curve, target, whole) == math.inf:
            time.sleep(1)
            curve = sorted([when - began, loss, last] for when, loss, last in epochs_of(run) if loss is not None)
        process.send_signal(signal.SIGINT)
    assert process.returncode in (0, 130)
    return [point for point in curve if point[0] <= seconds]


def epochs_of(run):
    """When each ended, its loss, and whether it completed a trial. A trial's epochs take equally long."""
    for file in run.glob("tensorboard/*/*.running"):
        with suppress(OpError):  # it has ended since
            yield from (
                (e.wall_time, e.summary.value[0].simple_value, False) for e in LegacyEventFileLoader(str(file)).Load()
            )
    journal = run / "journal.jsonl"
    for event in map(json.loads, journal.read_bytes().split(b"\n")[:-1] if journal.exists() else []):
        for left, loss in enumerate(reversed(event.get("curve", []))):
            when = event["time"] - event["seconds"] * left / len(event["curve"])
            yield when, loss, event["status"] == "complete" and not left


def reached(curve, target, whole=False):
    return next((seconds for seconds, loss, last in curve if loss <= target and (last or not whole)), math.inf)


def draw(curves, path):
    """Each seed's best loss so far, on both sides."""
    panels = []
    for race, sides in curves.items():
        rows = [
            (side, seed, *point[:2])
            for side, seeds in sides.items()
            for seed, curve in seeds.items()
            for point in curve
        ]
        frame = pd.DataFrame(rows, columns=["side", "seed", "time", "loss"])
        frame["loss"] = frame.groupby(["side", "seed"]).loss.cummin()
        low, high = frame.loss.min(), frame.groupby(["side", "seed"]).loss.min().max()
        y = charts.amount(
            "loss", "best validation loss", domain=[low * 0.995, high + max(2 * (high - low), 0.04 * low)]
        )
        colours = charts.coloured("side", {"seatune": charts.BLUE, "stock stack": charts.VERMILION})
        encoding = {
            "x": charts.amount("time", "time, s", zero=True),
            "y": y,
            "color": colours,
            "detail": {"field": "seed"},
        }
        mark = {"type": "line", "interpolate": "step-after", "clip": True, "point": bool(len(frame) < 60)}
        ends = frame.groupby(["side", "seed"]).tail(1)
        steps = pd.concat([frame.drop_duplicates(["side", "seed", "loss"]), ends])
        panels.append({"title": race, "data": charts.data(steps), "mark": mark, "encoding": encoding})
    path.write_bytes(charts.printed(charts.grid(panels, 3, 220), "svg"))


def curve_of(out, race, side, seed, seconds, target=None):
    kept = out / f"{race}, {side}, {seconds:g} s, seed {seed}.json"
    if not kept.exists():
        with tempfile.TemporaryDirectory() as folder:
            spec = Path(folder, "spec.json")
            spec.write_text(json.dumps(spec_of(race, seed, WITHOUT.get(side.removeprefix("without "), {}))))
            arguments = spec, seconds, Path(folder)
            curve = run_stock(*arguments) if side == "stock" else run_ours(*arguments, target, side == "seatune")
            kept.write_text(json.dumps(curve))
    return json.loads(kept.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=time.strftime("runs/race-%Y%m%d-%H%M%S"))
    parser.add_argument("--races", nargs="+", choices=RACES, default=list(RACES))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--without", nargs="*", choices=WITHOUT, default=list(WITHOUT), help="ablations, on BITCA")
    parser.add_argument("--ablated-seeds", type=int, default=3, help="how many of the seeds")
    parser.add_argument("--seconds", type=float, help="for the stock stack, in place of each race's own")
    if QUICK:
        parser.set_defaults(races=["tcn"], seeds=[0], seconds=30)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    heading("Seconds to the stock stack's last loss", "Race", "Side", *(f"Seed {n}" for n in options.seeds), "Median")
    drawn = {}
    for race in options.races:
        seconds = options.seconds or RACES[race][-1]
        stock = {seed: curve_of(options.out, race, "stock", seed, seconds) for seed in options.seeds}
        targets = {seed: min((loss for _, loss in curve), default=math.inf) for seed, curve in stock.items()}
        row(race, f"the loss at {seconds:g} s", *(f"{loss:.4g}" for loss in targets.values()), "")
        times = {"stock stack": [reached([[*point, True] for point in stock[seed]], targets[seed]) for seed in stock]}
        for side in ["seatune", *(f"without {part}" for part in options.without if race == "bitca")]:
            seeds = options.seeds[: None if side == "seatune" else options.ablated_seeds]
            curves = {seed: curve_of(options.out, race, side, seed, seconds, targets[seed]) for seed in seeds}
            times[side] = [reached(curves[seed], targets[seed]) for seed in seeds]
            if side == "seatune":
                times["its trial complete"] = [reached(curves[seed], targets[seed], whole=True) for seed in seeds]
                drawn[race] = {"stock stack": stock, "seatune": curves}
        for side, taken in times.items():
            cells, median = [f"{one:.0f}" for one in taken], statistics.median(taken)
            row(race, side, *cells, *[""] * (len(targets) - len(cells)), f"{median:.0f} ({seconds / median:.1f}×)")
    draw(drawn, options.out / "race.svg")


if __name__ == "__main__":
    main()
