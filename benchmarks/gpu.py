"""On a machine with a GPU: that training there agrees with the CPU, and the trials an hour against stock Tune's.

Every side trains the same unpruned configurations of BITCA on simulated zigzags. Times include starting the workers.
"""

import tempfile
import time
from pathlib import Path

import torch
from ray import tune

import seatune
from benchmarks.common import EXAMPLES, QUICK, heading, row
from benchmarks.race import PAPERS_SPACE
from benchmarks.stock_stack import train_network
from seatune.clusters.session import ray_session
from seatune.platform.simulation import write_zigzags
from seatune.platform.spec_files import parse_yaml
from seatune.trainables import Trainer

TRIALS, EPOCHS = (8, 3) if QUICK else (48, 10)


def agreement(data):
    heading(
        "The largest relative difference of a validation loss from the CPU's, over 3 epochs", "Model", "Eager", "Graphs"
    )
    torch.backends.cudnn.allow_tf32 = False
    for name in "bitca", "tcn", "lstm", "mlp", "transformer":
        settings = {"base": "last", "epochs": 3, "learning_rate": 1e-4, "keep": "last"}
        settings |= {"precision": "float32"} if name == "bitca" else {}
        cpu, *others = (
            torch.tensor(list(Trainer(data, name, device=device).start(settings | {"cuda_graphs": graphs}).losses()))
            for device, graphs in (("cpu", False), ("cuda", False), ("cuda", True))
        )
        differences = [float((other / cpu - 1).abs().max()) for other in others]
        row(name, *(f"{difference:.1e}" for difference in differences))
        assert max(differences) < 1e-2


def ours(section, graphs):
    model = {"name": "bitca", "base": "last", "epochs": EPOCHS, "cuda_graphs": graphs}
    search = {"algorithm": "random", "trials": TRIALS, "prune": False}
    with tempfile.TemporaryDirectory() as folder:
        spec, began = {"data": section, "model": model, "space": PAPERS_SPACE, "search": search}, time.perf_counter()
        trials = seatune.search(spec, folder, progress=False).history().trials.values()
        assert all(trial.status == "complete" for trial in trials)
        return time.perf_counter() - began, [trial.params for trial in trials]


def stock(data, configurations, share):
    train = tune.with_parameters(train_network, data=data, name="bitca", epochs=EPOCHS, device="cuda")
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        results = tune.Tuner(
            tune.with_resources(lambda config: train(configurations[config["number"]]), {"cpu": 1, "gpu": share}),
            param_space={"number": tune.grid_search(list(range(TRIALS)))},
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig(storage_path=folder, verbose=0),
        ).fit()
        assert not results.errors
        return time.perf_counter() - began


def main():
    if not torch.cuda.is_available():
        return print("\nThere is no GPU, so the GPU benchmark is left out.")
    with tempfile.TemporaryDirectory() as folder:
        write_zigzags(Path(folder), seconds=200, seed=0, overwrite=False)
        section = parse_yaml((EXAMPLES / "demo.yaml").read_text().replace("data/simulated", folder), "demo")["data"]
        agreement(data := seatune.load_data(section))
        with ray_session():
            (eager, configurations), (graphs, _) = ours(section, False), ours(section, True)
            times = {f"stock Tune, {count} to a GPU": stock(data, configurations, 1 / count) for count in (1, 4, 8, 16)}
    heading(f"Trials an hour on {torch.cuda.get_device_name()}", "Side", "Trials an hour", "Of the first")
    for side, seconds in (times | {"seatune": eager, "seatune, cuda_graphs": graphs}).items():
        row(side, f"{3600 * TRIALS / seconds:.0f}", f"{next(iter(times.values())) / seconds:.1f}×")
    return None


if __name__ == "__main__":
    main()
