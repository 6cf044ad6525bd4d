"""Reports of real runs, in a real browser."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from ruamel.yaml import YAML

import seatune
from seatune.dashboards.charts import styles
from seatune.dashboards.search_charts import Axis
from seatune.platform.importance import importances
from tests.helpers import command, data_section, oscillator, track_section

ODD = '<script>alert("$x")</script>\'\\'
RELEASED = Path(__file__).parent.parent / "platform" / "released" / "format1"
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def opened(browser):
    page, complaints = browser.new_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    for event in "pageerror", "dialog":
        page.on(event, lambda what: complaints.append(what))
    page.on("request", lambda request: request.is_navigation_request() or complaints.append(request.url))

    def open_report(path):
        page.goto((Path(path) if str(path).endswith(".html") else Path(path, "report.html")).as_uri())
        page.wait_for_selector("body[data-drawn]")
        assert page.locator("figure").count() == page.locator("figure svg.marks").count()
        return page

    yield open_report
    page.close()
    assert not complaints


def marks(page, section, kind):
    return page.locator(f"#{section} .role-mark.mark-{kind} > *")


def texts(page, selector):
    return [text.strip() for text in page.locator(selector).all_text_contents()]


@pytest.fixture(scope="module")
def ship(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ship")
    oscillator().rename(columns={"x": ODD}).to_csv(folder / "log.csv", index=False)
    data = data_section(str(folder / "log.csv"), targets=[ODD, "heading"], horizon=[1, 3], units={ODD: "m"})
    search = {"trials": 12, "workers": 1, "algorithm": "random"}
    return seatune.search({"data": data, "model": {"name": "mlp", "epochs": 4}, "search": search}, folder / "ship")


def test_a_search_opens_with_its_answer_and_draws_every_trial(ship, opened):
    page, summary = opened(ship), ship.summary()
    rmse = summary["test"]["model"][ODD]["rmse"]
    assert page.inner_text(".answer").startswith(
        f"The best of 12 trials, mlp, has a test RMSE of {rmse:.3g} m for {ODD}"
    )
    assert "below persistence" in page.inner_text(".answer")
    assert marks(page, "convergence", "symbol").count() == 2 * 12
    assert marks(page, "slices", "symbol").count() == 3 * 12
    assert marks(page, "timeline", "rect").count() == marks(page, "learning", "line").count() == 12
    assert marks(page, "learning", "symbol").count() == summary["trials"]["pruned"] > 0
    assert sorted(line.get_attribute("stroke-width") for line in marks(page, "learning", "line").all())[-2:] == [
        "1",
        "3",
    ]
    assert marks(page, "importance", "rect").count() == 3
    assert marks(page, "horizons", "symbol").count() == 2 * 3 * 2
    assert marks(page, "forecasts", "line").count() == 2 * 4
    assert marks(page, "free_run", "line").count() == 2 * 3
    assert {f"{ODD}, m", "heading, deg", "time, s"} <= set(texts(page, "#forecasts .role-axis-title"))
    lines = marks(page, "parallel", "line").count()
    page.fill("#parallel input", "0")
    page.wait_for_function(f"document.querySelectorAll('#parallel .mark-line > *').length == {lines - 11}")


def test_the_table_sorts_and_gives_the_reasons_for_failures(cluster, opened, tmp_path):
    def objective(params):
        if params[ODD] == [1, "b"]:
            raise ValueError(ODD)
        return 10.0 ** -params.get("n", 1.5)

    space = {ODD: {"choice": [ODD, None, [1, "b"]]}, "n": {"int": [-2, 12], "when": {ODD: ODD}}}
    page = opened(seatune.search({"objective": objective, "space": space, "search": {"workers": 1}}, tmp_path))
    assert page.inner_text(".answer") == f"The best of 17 trials has a loss of 1e-12, with {ODD} = {ODD}, n = 12."
    assert texts(page, "#trials tr:last-child td")[-1] == f"ValueError: {ODD}"
    for falling in False, True:
        page.click("#trials th:nth-child(3)")
        *losses, none = texts(page, "#trials td:nth-child(3)")
        assert (list(map(float, losses)), none) == (sorted(map(float, losses), reverse=falling), "-")
    assert "not used" in texts(page, "#parallel text")


def test_the_spec_in_the_report_reproduces_the_run(ship, opened, tmp_path):
    spec = YAML(typ="safe").load(opened(ship).inner_text("#reproduce pre"))
    again = seatune.search(spec, tmp_path, progress=False).history().trials
    # Which trials are pruned depends on when their pack set out, but not the loss of any epoch.
    assert {number: (one.params, one.curve[0]) for number, one in again.items()} == {
        number: (one.params, one.curve[0]) for number, one in ship.history().trials.items()
    }


@pytest.mark.slow
def test_tracks_of_several_models(cluster, opened, tmp_path):
    spec = {"data": track_section(), "model": ["lssvr", "rbf"], "search": {"trials": 1}}
    run = seatune.search(spec, tmp_path, progress=False)
    page = opened(run)
    assert f"a mean test error of {run.summary()['test']['model']['position']['mae']:.3g} m" in page.inner_text(
        ".answer"
    )
    assert marks(page, "tracks", "symbol").count() > run.summary()["test"]["samples"]
    assert {"longitude, °E", "north, m"} <= set(texts(page, "#tracks .role-axis-title"))
    assert marks(page, "rivals", "line").count() == 2 * 2


def test_a_comparison(cluster, opened, tmp_path):
    algorithms = ["pso", {"name": "isao", "label": ODD}, "random"]
    problems = [{"cec2017": [1, 5], "dimension": 10}]
    run = seatune.compare({"compare": {"algorithms": algorithms, "problems": problems, "repeats": 5}}, tmp_path)
    page, first = opened(run), min(run.summary()["overall"], key=lambda row: row["rank"])
    assert page.inner_text(".answer").startswith(first["algorithm"])
    assert marks(page, "convergence_evaluations", "area").count() == marks(page, "significance", "rect").count() == 6
    for section in "convergence_seconds", "critical_difference":
        drawn = {line.get_attribute("stroke") for line in marks(page, section, "line").all()}
        assert drawn == set(styles(["pso", ODD, "random"])[0].values())
    assert ODD in texts(page, "#convergence_evaluations text")
    assert marks(page, "boxes", "rect").count() == 2 * 3 * 2
    assert styles(["random", "pso"])[0].items() <= styles(["pso", "mine", "tpe", "random"])[0].items()
    assert YAML(typ="safe").load(page.inner_text("#reproduce pre"))["compare"]["problems"] == problems

    lines = (tmp_path / "journal.jsonl").read_text().splitlines(True)
    for kept, wanted in (3, "too few to rank"), (len(lines) - 2, "first"):
        (tmp_path / "journal.jsonl").write_text("".join(lines[:kept]))
        assert wanted in opened(seatune.report(run)).inner_text(".answer")


def test_a_stream(cluster, opened, tmp_path):
    data = {"files": oscillator().rename(columns={"x": ODD}), "time": "t", "targets": [ODD, "heading"], "window": 4}
    spec = {"data": data | {"angles": {"heading": "degrees"}}, "model": "mlp", "stream": {"segment": 150}}
    run = seatune.stream(spec, tmp_path, progress=False)
    page = opened(run)
    assert page.inner_text(".answer").startswith(f"Over {run.summary()['test']['samples']} forecasts")
    assert marks(page, "training_time", "symbol").count() == run.summary()["stages"]["trained"] == 4
    assert marks(page, "stage_errors", "line").count() == 2 * 3
    assert marks(page, "forecasts", "line").count() == 2 * 4
    assert marks(page, "autocorrelation", "line").count() == 2


def test_runs_of_any_kind_and_release_stand_side_by_side(ship, opened, tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    runs = [ship, *(tmp_path / kind for kind in ("search", "compare", "stream"))]
    page = opened(seatune.report(*runs, out=tmp_path / "all.html"))
    assert texts(page, "#runs th") == ["", "ship", "search", "compare", "stream"]
    assert "not ranked" in page.inner_text(".answer")
    assert len({column.bounding_box()["y"] for column in page.locator(".beside main").all()}) == 1
    (tmp_path / "mine.html").write_text("my own")
    with pytest.raises(seatune.InputError, match="no report of seatune's"):
        seatune.report(ship, out=tmp_path / "mine.html")


def test_figures_and_tables_for_a_paper(ship, opened, tmp_path):
    assert command("report", ship.path, "--figures", tmp_path, "--format", "pdf").stdout == f"{ship.path}/report.html\n"
    seatune.report(ship, figures=tmp_path)
    page = opened(ship)
    for ending, holder in ("pdf", "figure"), ("svg", "figure"), ("csv", "table"), ("tex", "table"):
        names = {section.get_attribute("id") for section in page.locator(f"section:has({holder})").all()}
        assert {file.stem for file in tmp_path.glob(f"*.{ending}")} == names
    assert (tmp_path / "slices.pdf").read_bytes().startswith(b"%PDF")
    assert f"{ODD}, m" in ElementTree.parse(tmp_path / "forecasts.svg").getroot().itertext()
    assert sorted(pd.read_csv(tmp_path / "trials.csv").loss) == pytest.approx(sorted(ship.trials.loss))


def test_in_a_notebook_a_run_is_a_table(ship, browser):
    page = browser.new_page()
    page.set_content(ship._repr_html_())
    assert texts(page, "table td")[0] == f"{ODD}, m"
    assert not page.locator("script").count()


@pytest.mark.parametrize("seed", range(3))
def test_importance_finds_what_mattered_and_owns_up_to_noise(seed):
    rng = np.random.default_rng(seed)
    idle, rate, kind = rng.random(80), 10 ** rng.uniform(-5, 0, 80), rng.choice(["a", "b"], 80)
    axes = [
        Axis(name, pd.Series(values), name == "rate")
        for name, values in (("idle", idle), ("rate", rate), ("kind", kind))
    ]
    shares, explained = importances(axes, pd.Series((np.log10(rate) + 2.5) ** 2 + 1.5 * (kind == "a")).rank())
    assert (list(shares), explained > 0.8, shares["idle"] < 0.03) == (["rate", "kind", "idle"], True, True)
    assert importances(axes, pd.Series(rng.permutation(80)))[1] < 0.2
