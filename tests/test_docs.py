"""The docs' commands, programs and specs, and the examples, run as they are written but for smaller budgets."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import click
import pandas as pd
import pytest
from click.testing import CliRunner

import seatune
from seatune.platform import spec_files
from seatune.platform.cli import cli
from seatune.platform.spec import Spec
from tests.helpers import ROOT, fleet, oscillator

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SUPPORT = """
class Model:
    def __init__(self, rate, seed): self.loss = rate
    def train_one_epoch(self): self.loss /= 2
    def save(self, path): path.write_text(str(self.loss))
    def validation_loss(self): return self.loss
"""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def commands(text):
    return [shlex.split(command, comments=True) for command in re.findall(r"\bseatune ([^&|\n]+)", text)]


def follow(text):
    for arguments in commands(text):
        if arguments[0] != "board":  # it serves until it is interrupted
            assert CliRunner().invoke(cli, arguments, catch_exceptions=False).exit_code == 0


@pytest.fixture(autouse=True)
def briefly(tmp_path, monkeypatch):
    """One trial of one epoch, and of several models the last."""
    given_spec = spec_files.given_spec

    def shortened(*arguments):
        given, folder = given_spec(*arguments)
        if "compare" in given:
            return spec_files.overridden(given, {"compare.trials": 1, "compare.repeats": 1}), folder
        changes = {"search.trials": 1, "search.workers": 1}
        if "data" in given:
            name = given.get("model", {}).get("name", "tcn")
            changes |= {"model.name": name[-1:]} if isinstance(name, list) and "space" not in given else {}
            changes |= {} if "svr" in str(changes.get("model.name", name)) else {"model.epochs": 1}
        return spec_files.overridden(given, changes), folder

    monkeypatch.setattr(spec_files, "given_spec", shortened)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def log():
    frame = oscillator().rename(columns={"x": "roll", "push": "rudder", "wind": "yaw_rate"})
    Path("logs").mkdir()
    for name in "log.csv", "new.csv", "logs/a.csv":
        frame.to_csv(name, index=False)
    return frame


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere_and_every_command_parses(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    for arguments in commands("".join(blocks(page, "sh"))):
        command = cli
        while isinstance(command, click.Group):
            command = command.commands[arguments.pop(0)]
        assert not command.make_parser(click.Context(command)).parse_args(arguments)[1]


def test_the_readme_and_the_report_page(cluster, log):
    (_, steps), (spec,) = blocks("README.md", "sh"), blocks("README.md", "yaml")
    follow(steps.splitlines()[0])
    Path("seatune.yaml").write_text(spec)
    follow("\n".join(line.partition("#")[0] for line in steps.splitlines()[1:]))
    assert {"heading", "roll_upper"} <= set(pd.read_csv("forecasts.csv"))
    follow(*blocks("docs/reports.md", "sh"))
    assert Path("paper/forecasts.pdf").exists()


def test_the_data_page_and_the_python_calls(cluster, log):
    follow(*blocks("docs/data.md", "sh"))
    assert len(pd.read_parquet("log.parquet")) == len(log)
    Path("mine.py").write_text(blocks("docs/models.md", "python")[0])
    Path("ship.yaml").write_text(
        "data: {files: log.csv, targets: roll}\nmodel: {name: 'mine.py:Net'}\nsearch: {workers: 1}"
    )
    exec("\n".join(blocks("docs/runs.md", "python")), names := {"frame": log})
    assert len(names["run"].trials) == 40
    assert names["found"].best.params["x"] == pytest.approx(3, abs=0.1)


def test_the_spec_page(cluster, log):
    models, space, objective = blocks("docs/spec.md", "yaml")
    assert spec_files.read_spec(spec_files.parse_yaml(f"data: {{files: a, targets: b}}\n{models}", ""), {}, Spec)
    Path("space.yaml").write_text(f"data: {{files: log.csv, targets: roll}}\n{space}")
    assert seatune.search("space.yaml").best.params["batch_size"] == 64
    Path("train.py").write_text(SUPPORT + blocks("docs/spec.md", "python")[0])
    Path("own.yaml").write_text(objective)
    best = seatune.search("own.yaml").best
    assert float((best.checkpoint_dir / "weights").read_text()) == best.loss


def test_the_plain_tuners(cluster, log, monkeypatch):
    monkeypatch.setattr("ray.train.constants.DEFAULT_STORAGE_PATH", str(Path.cwd()))
    for program in blocks("docs/models.md", "python")[1], *blocks("docs/searchers.md", "python"):
        exec(re.sub(r"(num_samples|epochs)=\d+", r"\1=1", program), {})
    assert len(list(Path().glob("*/*/result.json"))) == 2


@pytest.mark.slow
def test_the_comparison_and_track_pages(cluster, log):
    Path("mine.py").write_text(blocks("docs/architecture.md", "python")[0].replace("Climber", "Mine"))
    Path("train.py").write_text(SUPPORT + blocks("docs/spec.md", "python")[0])
    spec = spec_files.parse_yaml(*blocks("docs/comparing.md", "yaml"), "")
    Path("ship.yaml").write_text("objective: train.py:loss\nspace: {rate: {float: [0, 1]}}")
    assert seatune.compare(spec | {"resources": {"cpus": 4}}).results.best.notna().sum() == 6 * 6
    fleet().assign(VesselType=70).to_csv(
        "AIS_2023_01_01.zip", index=False, compression={"method": "zip", "archive_name": "a.csv"}
    )
    assert (
        "dead_reckoning"
        in seatune.search(spec_files.parse_yaml(*blocks("docs/tracks.md", "yaml"), "")).summary()["test"]
    )


def test_the_stream_page(cluster, measured, monkeypatch):
    shutil.copy(measured / "waves/palmer.csv", ".")
    for name, spec in zip(("heave.yaml", "live.yaml"), blocks("docs/streams.md", "yaml"), strict=True):
        Path(name).write_text(spec)
    replay, live = blocks("docs/streams.md", "sh")
    follow(replay)
    pd.read_csv("palmer.csv")[["roll", "pitch", "heave"]][:100].to_csv("sensor", header=False, index=False)
    with Path("sensor").open() as sensor:
        monkeypatch.setattr(sys, "stdin", sensor)
        assert (
            seatune.stream(commands(live)[0][1], overrides={"stream.output": "f.csv"}).summary()["samples"]["samples"]
            == 100
        )


def test_the_cluster_files_and_the_free_run_page(cluster, measured):
    follow(blocks("docs/clusters.md", "sh")[-1])
    assert len(list(Path("cluster").iterdir())) == 3
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns("data"))
    for name in "zigzag.dat", "plan.csv":
        shutil.copy(measured / "kvlcc2_hsva/HSVA_CPMC_KVLCC2_Z_30_05.dat", name)
    follow(re.sub("#.*", "", *blocks("docs/free-run.md", "sh")))
    assert pd.read_csv("path.csv").heading.notna().any()


ELSEWHERE = {"demo", "kvlcc2", "kvlcc2_free_run", "cec2017", "continuous", "tuning_tables"}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted({path.stem for path in (ROOT / "examples").glob("*.yaml")} - ELSEWHERE))
def test_the_other_examples_run(name, cluster, measured):
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns("data"))
    text = (spec := Path("examples", f"{name}.yaml")).read_text()
    if "First: " in text:
        follow(text.partition("\n")[0].replace("--seconds 1200", ""))
    if "\ncompare:" in text:
        assert seatune.compare(spec, overrides={"compare.algorithms": ["isao"]}).results.best.notna().all()
    else:
        assert seatune.search(spec).summary()["trials"]["complete"] >= 1
