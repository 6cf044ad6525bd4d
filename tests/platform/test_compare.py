import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import seatune
from seatune.platform.comparison_spec import ProblemSpec
from seatune.platform.problems import problems_of
from tests.helpers import ROOT, SEATUNE, command, events, oscillator, wait_until

BOWL = {"objective": lambda p: (p["x"] - 0.8) ** 2, "space": {"x": {"float": [0, 1]}}, "optimum": 0, "label": "bowl"}
ODD_NAME = "=<b>$x_1$ | 50% & \\input"


def compare(out, **section):
    return seatune.compare({"compare": {"trials": 20, "repeats": 3} | section}, out, progress=False)


@pytest.fixture(scope="module")
def comparison(cluster, tmp_path_factory):
    pytest.importorskip("minionpy"), pytest.importorskip("hpo_benchmarks"), pytest.importorskip("optuna")
    algorithms = ["guided", "tpe", "isao", {"name": "pso", "population": 4, "social": 1.5, "label": ODD_NAME}, "random"]
    problems = [{"cec2017": [1, 5], "dimension": 10}, {"table": "cifar10"}, {"table": "car", "noise": True}, BOWL]
    return compare(tmp_path_factory.mktemp("comparison"), algorithms=algorithms, problems=problems, trials=27)


def test_every_repeat_has_the_same_budget_and_seeds(comparison):
    results = pd.read_parquet(comparison.path / "results.parquet")
    assert list(results)[:4] == ["problem", "algorithm", "repeat", "best"]
    assert len(results.drop_duplicates(["problem", "algorithm", "repeat"])) == len(results) == 5 * 5 * 3
    assert (results.evaluations == 27).all()
    assert results.seed.equals(results.repeat)
    assert (results.regret >= 0).all()
    curves = pd.read_parquet(comparison.path / "curves.parquet")
    assert curves.best[curves.evaluations == 27].tolist() == results.best.tolist()
    assert curves[curves.problem == "cifar10"].groupby(["algorithm", "repeat"]).best.is_monotonic_increasing.all()


def test_whole_generations_give_what_one_trial_at_a_time_does(comparison):
    (problem,) = problems_of(ProblemSpec(cec2017=[5], dimension=10), ROOT)
    found = seatune.minimize(
        problem.function(0), problem.space, algorithm="isao", schedule="generational", trials=27, seed=2
    )
    assert comparison.results.set_index(["problem", "algorithm", "repeat"]).best[
        "F5 (10-D)", "isao", 2
    ] == pytest.approx(found.best.loss)


def test_the_summary_and_the_tables(comparison):
    summary = json.loads(command("show", comparison.path, "--json").stdout)
    means = comparison.results.groupby(["problem", "algorithm"], sort=False).best.mean().tolist()
    assert [row["mean"] for row in summary["results"]] == pytest.approx(means)
    assert pd.read_csv(comparison.path / "tables" / "results.csv")["mean"].tolist() == pytest.approx(means)
    assert "Friedman's test" in command("show", comparison.path).stdout
    assert "not of a search" in command("predict", comparison.path, "a.csv").stderr


def test_a_label_stays_text_everywhere(comparison):
    tables = comparison.path / "tables"
    assert f"'{ODD_NAME}" in pd.read_csv(tables / "overall.csv").algorithm.tolist()
    assert (
        r"=\textless{}b\textgreater{}\$x\_1\$ \textbar{} 50\% \& \textbackslash{}input"
        in (tables / "results.tex").read_text()
    )
    assert r"=\<b\>\$x\_1\$ \| 50% \& \\input" in (tables / "results.md").read_text()
    figures = [path for path in (comparison.path / "figures").iterdir() if path.stem not in ("boxes", "significance")]
    assert len(figures) == 3  # those two cut long labels short
    assert all(ODD_NAME in "".join(ElementTree.parse(path).getroot().itertext()) for path in figures)


def test_cec2017_matches_the_organisers_values(measured):
    pytest.importorskip("minionpy")
    path = measured.parent / "reference" / "cec2017_reference.json"
    if not path.exists():
        pytest.skip("the reference values are not beside the measured data")
    for point in json.loads(path.read_text())["points"]:
        (problem,) = problems_of(ProblemSpec(cec2017=[point["function"]], dimension=point["dim"]), ROOT)
        assert problem.at_points(np.array([point["x"]]) / 100) == [pytest.approx(point["value"], rel=1e-9)]


def test_a_table_is_read_as_its_package_reads_it():
    package = pytest.importorskip("hpo_benchmarks")
    (problem,) = problems_of(ProblemSpec(table=["protein_structure"]), ROOT)
    benchmark = package.HPOLib("protein_structure", seed=0)
    levels = {name: values[1] for name, values in benchmark.search_space.items()}
    params = {name: value if isinstance(value, str) else 1 for name, value in levels.items()}
    assert problem.true_value(params) == pytest.approx(
        np.mean(list({benchmark(levels)["val_loss"] for _ in range(99)}))
    )


def test_a_search_spec_is_a_problem_with_test_scores(cluster, tmp_path):
    oscillator().to_csv(tmp_path / "log.csv")
    (tmp_path / "ship.yaml").write_text(
        "data: {files: log.csv, targets: x}\nmodel: mlssvr\nsearch: {trials: 99, workers: 1}"
    )
    found = compare(
        tmp_path / "run",
        algorithms=["isao", "ga"],
        problems=[{"spec": str(tmp_path / "ship.yaml")}],
        trials=5,
        repeats=1,
    )
    inner = seatune.load(tmp_path / "run" / "runs" / "0-1-0").summary()
    row = found.results.iloc[1]
    assert (inner["algorithm"], inner["budget"]) == ("ga", 5)
    assert (row.problem, row.best, row["test.x.rmse"]) == (
        "ship",
        inner["best"]["loss"],
        inner["test"]["model"]["x"]["rmse"],
    )
    assert "Test scores" in str(found)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Holds the optimizer that the docs show, and its tests."""
    optimizer, tests = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "architecture.md").read_text(), re.DOTALL)
    (tmp_path / "mine.py").write_text(optimizer)
    (tmp_path / "test_mine.py").write_text(tests)
    (tmp_path / "slow.py").write_text("import time\ndef f(p):\n    time.sleep(0.01)\n    return abs(p['x'] - 0.8)")
    (tmp_path / "compare.yaml").write_text(
        "compare:\n  algorithms: ['mine.py:Climber', random]\n  trials: 20\n  repeats: 12\n"
        "  problems: [{objective: 'slow.py:f', space: {x: {float: [0, 1]}}}]"
    )
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_optimizer_in_the_docs_passes_the_contract(project):
    result = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.slow
def test_a_killed_comparison_resumes_to_the_same_results(project, cluster):
    with subprocess.Popen([*SEATUNE, "compare", "compare.yaml", "--out", "run", "--quiet"]) as process:
        try:
            wait_until(lambda: len(events("run", "repeat")) >= 4)
        finally:
            process.kill()
    before = events("run", "repeat")
    assert seatune.load("run").summary()["status"] == "stopped"
    resumed = seatune.resume("run", progress=False)
    assert events("run", "repeat")[: len(before)] == before
    assert (
        resumed.results.best.tolist() == seatune.compare("compare.yaml", "whole", progress=False).results.best.tolist()
    )
    assert resumed.algorithms == ["Climber", "random"]


def test_failures_say_why(cluster, tmp_path):
    class Broken(seatune.searchers.Optimizer):
        def move(self, members):
            raise IndexError("off by one")

    with pytest.raises(seatune.SearchFailed, match="Broken broke down on bowl: IndexError: off by one"):
        compare(tmp_path / "a", algorithms=[Broken], problems=[BOWL])
    with pytest.raises(seatune.SearchFailed, match=r"no repeat gave a result.*ZeroDivisionError"):
        compare(tmp_path / "b", algorithms=["ga"], problems=[BOWL | {"objective": lambda p: 1 / 0}])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"algorithms": ["iaso"]}, "did you mean 'isao'"),
        ({"algorithms": ["pso", {"name": "pso", "population": 20}]}, "'pso' is listed twice"),
        ({"algorithms": [{"name": "pso", "populaton": 20}]}, "no option 'populaton'"),
        ({"algorithms": ["absent.py:Mine"]}, "there is no file"),
        ({"problems": [{"cec2017": 31}]}, "less than or equal to 30"),
        ({"problems": [{"cec2017": 1, "dimension": 7}]}, "10, 30, 50 or 100"),
        ({"problems": [{"cec2017": 1, "noise": True}]}, "noise does not go with cec2017"),
        ({"problems": [{"tabel": "car"}]}, "did you mean 'table'"),
        ({"problems": [{"spec": "absent.yaml"}]}, "there is no spec file"),
        ({"problems": [{"spec": {"data": {"files": "absent.csv", "targets": "x"}}}]}, "there is no data file"),
        ({"repeats": 10**9}, "over the limit"),
    ],
)
def test_mistakes_are_named_before_anything_is_made(changes, message, tmp_path):
    with pytest.raises(seatune.InputError, match=message):
        compare(tmp_path / "run", **{"algorithms": ["ga"], "problems": [BOWL]} | changes)
    assert not (tmp_path / "run").exists()


def test_a_spec_for_the_other_job_is_named():
    with pytest.raises(seatune.InputError, match="this spec is for `seatune compare`"):
        seatune.search(ROOT / "examples" / "cec2017.yaml")


@pytest.mark.parametrize("name", ["cec2017", "continuous", "tuning_tables"])
def test_the_examples_run(name, comparison, tmp_path):
    short = {"compare.trials": 3, "compare.repeats": 1, "resources.cpus": 4}
    found = seatune.compare(ROOT / "examples" / f"{name}.yaml", tmp_path, overrides=short, progress=False)
    assert found.results.best.notna().all()
