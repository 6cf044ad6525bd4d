import numpy as np
import pandas as pd
import pytest
from scipy import stats

from seatune.platform.ranking import analyse, holm


def analysed(bests, mode="min", target=None):
    """`bests` is by problem, algorithm and repeat. Each repeat reaches its best at its second evaluation."""
    sign = 1 if mode == "min" else -1
    rows = [
        {"problem": f"p{p}", "algorithm": name, "repeat": r, "best": sign * best, "regret": best, "seconds": 1.0}
        for p, problem in enumerate(bests)
        for name, repeats in problem.items()
        for r, best in enumerate(repeats)
    ]
    results = pd.DataFrame(rows)
    curves = pd.concat([results.assign(evaluations=1, best=results.best + sign * 100), results.assign(evaluations=2)])
    problems = [{"label": f"p{p}", "mode": mode, "target": target} for p in range(len(bests))]
    return analyse(results, curves, problems, list(bests[0]))


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


@pytest.mark.parametrize("mode", ["min", "max"])
def test_a_table_worked_by_hand(mode):
    base, sign = np.arange(1.0, 9), 1 if mode == "min" else -1
    found = analysed([{"a": base, "b": base + 0.5, "random": base + 20}] * 4, mode, target=sign * 5)
    a, b, random = found["results"][:3]
    assert (a["mean"], a["median"], a["best"], a["rank"]) == (sign * 4.5, sign * 4.5, sign * 1, 1)
    assert a["deviation"] == pytest.approx(6**0.5)
    assert [(row["reached"], row["evaluations_to_target"]) for row in (a, b, random)] == [(5, 2), (4, None), (0, None)]
    assert [pair["outcome"] for pair in found["pairs"][:3]] == ["tie", "win", "win"]
    assert found["pairs"][1]["p"] == pytest.approx(3 * stats.mannwhitneyu(base, base + 20).pvalue)
    assert found["overall"][2]["win_tie_loss"] == {"a": [0, 0, 4], "b": [0, 0, 4]}
    assert found["overall"][0]["relative_regret"] == pytest.approx(4.5 / 24.5)
    # Three algorithms always in one order on four problems; 2.343 is the tabulated Nemenyi value.
    assert found["friedman"] == pytest.approx(
        {"statistic": 8, "p": np.exp(-4), "critical_difference": 2.343 * 0.5**0.5, "blocks": 4}, rel=1e-3
    )


@pytest.mark.filterwarnings("error")
def test_ties_and_repeats_without_a_result():
    tied = analysed([{"a": [1.0] * 5, "b": [1.0] * 5, "c": [1.0] * 5}])
    assert {pair["outcome"] for pair in tied["pairs"]} == {"tie"}
    assert tied["friedman"]["p"] == 1
    lucky, steady = analysed([{"lucky": [0.0, np.nan, np.nan], "steady": [5.0] * 3}])["results"]
    assert (lucky["mean"], lucky["best"], lucky["rank"], steady["rank"]) == (None, 0, 2, 1)
