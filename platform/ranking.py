"""The statistics of a comparison."""

import json
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from seatune.platform.history import sign_of
from seatune.searchers.space import Array

LEVEL = 0.05


def holm(p_values: ArrayLike) -> Array:
    """Holm's step-down adjustment, which SciPy does not have."""
    p = np.asarray(p_values, dtype=float)
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def analyse(
    results: pd.DataFrame, curves: pd.DataFrame, problems: Sequence[Mapping[str, Any]], algorithms: Sequence[str]
) -> dict[str, Any]:
    """A repeat without a result counts as worse than any other."""
    rows, pairs, samples = [], [], []
    for problem in problems:
        label, sign = problem["label"], sign_of(problem["mode"])
        own, own_curves = results[results.problem == label], curves[curves.problem == label]
        losses = (sign * own.pivot(index="repeat", columns="algorithm", values="best")[list(algorithms)]).fillna(np.inf)
        target = float(np.median(losses)) if problem["target"] is None else sign * problem["target"]
        ranks = losses.mean().rank()
        for name in algorithms:
            repeats = own[own.algorithm == name]
            reached = own_curves[(own_curves.algorithm == name) & (sign * own_curves.best <= target)]
            firsts = reached.groupby("repeat").evaluations.min().reindex(losses.index).fillna(np.inf)
            rows.append(
                {
                    "problem": label,
                    "algorithm": name,
                    "mean": sign * losses[name].mean(),
                    "deviation": repeats.best.std(skipna=False),
                    "median": sign * losses[name].median(),
                    "best": sign * losses[name].min(),
                    "rank": ranks[name],
                    "regret": repeats.regret.mean(skipna=False),
                    "seconds": repeats.seconds.mean(),
                    "target": sign * target,
                    "reached": int(np.isfinite(firsts).sum()),
                    "evaluations_to_target": float(np.median(firsts)),
                    "test": repeats.filter(regex=r"^test\.").mean().dropna().to_dict(),
                }
            )
        pairs += [{"problem": label, **pair} for pair in _pairwise(losses)]
        samples.append(losses)
    # The blocks of Friedman's test are problems; with only one, its repeats.
    blocks = samples[0] if len(samples) == 1 else pd.DataFrame([losses.mean() for losses in samples])
    found = {"results": rows, "pairs": pairs, "overall": _overall(rows, pairs, blocks), "friedman": _friedman(blocks)}
    return json.loads(json.dumps(found), parse_constant=lambda _: None)  # JSON has neither NaN nor infinity


def _pairwise(losses: pd.DataFrame) -> list[dict[str, Any]]:
    """Mann-Whitney tests of all pairs on one problem, corrected together."""
    names = list(combinations(losses.columns, 2))
    ranked = pd.DataFrame(stats.rankdata(losses).reshape(losses.shape), columns=losses.columns)
    tests = [stats.mannwhitneyu(ranked[first], ranked[second]) for first, second in names]
    adjusted = holm([np.nan_to_num(test.pvalue, nan=1.0) for test in tests])
    return [
        {
            "algorithm": first,
            "against": second,
            "p": p,
            "outcome": "tie" if p >= LEVEL else "win" if test.statistic < len(losses) ** 2 / 2 else "loss",
        }
        for (first, second), test, p in zip(names, tests, adjusted.tolist(), strict=True)
    ]


def _overall(rows: list[dict[str, Any]], pairs: list[dict[str, Any]], blocks: pd.DataFrame) -> list[dict[str, Any]]:
    regrets = pd.DataFrame(rows).pivot(index="problem", columns="algorithm", values="regret")
    # Regret has each problem's own units; as a share of random search's it can be averaged.
    shares: Any = (
        regrets.div(regrets["random"].where(regrets["random"] > 0), axis=0).mean() if "random" in regrets else {}
    )
    tally = {a: {b: [0, 0, 0] for b in blocks.columns if b != a} for a in blocks.columns}
    for pair in pairs:
        place = ("win", "tie", "loss").index(pair["outcome"])
        tally[pair["algorithm"]][pair["against"]][place] += 1
        tally[pair["against"]][pair["algorithm"]][2 - place] += 1
    return [
        {"algorithm": name, "rank": rank, "relative_regret": shares.get(name), "win_tie_loss": tally[str(name)]}
        for name, rank in blocks.rank(axis=1).mean().items()
    ]


def _friedman(blocks: pd.DataFrame) -> dict[str, float] | None:
    """With Nemenyi's critical difference of mean ranks. It needs three algorithms and two blocks."""
    count, k = blocks.shape
    if k < 3 or count < 2:
        return None
    ranks = blocks.rank(axis=1)
    all_tied = (ranks.nunique(axis=1) == 1).all()
    statistic, p = (0.0, 1.0) if all_tied else stats.friedmanchisquare(*ranks.to_numpy().T)
    difference = stats.studentized_range.ppf(1 - LEVEL, k, np.inf) * np.sqrt(k * (k + 1) / (12 * count))
    return {"statistic": float(statistic), "p": float(p), "critical_difference": float(difference), "blocks": count}
