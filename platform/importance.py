"""Which hyperparameters made the difference in a search."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from seatune.dashboards.search_charts import Axis
from seatune.searchers.space import Array

RIDGES = 0.1, 0.3, 1, 3, 10
MOST_LEVELS = 30


def importances(axes: Sequence[Axis], ranks: pd.Series) -> tuple[dict[str, float], float]:
    """Each one's share, largest first, and how much of the ranks' variance they explain in trials left out.

    The model is a sum of one curve for each hyperparameter, fitted by ridge regression.
    """
    knots = int(np.clip(len(ranks) / len(axes) / 4, 3, 9))
    blocks = [_basis(axis, ranks.index, knots) for axis in axes]
    x = np.hstack(blocks := [block - block.mean(0) for block in blocks])
    y = (ranks - ranks.mean()).to_numpy(float)
    left, singular, right = np.linalg.svd(x, full_matrices=False)

    def left_out(ridge: float) -> float:
        shrunk = left * (singular**2 / (singular**2 + ridge))
        return float(np.mean(((y - shrunk @ (left.T @ y)) / (1 - 1 / len(y) - (shrunk * left).sum(1))) ** 2))

    ridge = min(RIDGES, key=left_out)
    weights = right.T @ (singular / (singular**2 + ridge) * (left.T @ y))
    own = np.split(weights, np.cumsum([block.shape[1] for block in blocks])[:-1])
    variances = np.array([np.var(block @ part) for block, part in zip(blocks, own, strict=True)])
    shares = variances / (variances.sum() or 1)
    return {axes[i].name: float(shares[i]) for i in np.argsort(-shares)}, max(1 - left_out(ridge) / (y.var() or 1), 0)


def _basis(axis: Axis, trials: pd.Index, knots: int) -> Array:
    values = axis.values[trials]
    if axis.numeric:
        columns = (1 - abs(axis.unit(values).to_numpy(float)[:, None] * (knots - 1) - np.arange(knots))).clip(0)
    else:
        columns = np.column_stack(
            [values == level for level in values.value_counts().index[:MOST_LEVELS]] or [values.isna()]
        )
    return np.column_stack([np.nan_to_num(columns), values.isna()]).astype(float)
