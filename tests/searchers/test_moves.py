"""Each optimizer's own rule, checked on members placed by hand."""

import numpy as np
import pytest

from seatune.searchers import GA, ISAO, PSO, SAO, SSA, WOA, Grid, ImprovedSSA, Search, parse_space
from seatune.searchers.isao import SIGMA
from seatune.searchers.pruning import Rungs
from seatune.searchers.search import rank_value


def placed(algorithm, points, losses, budget=1000, **options):
    points = np.array(points, dtype=float)
    space = parse_space({f"x{i}": {"float": [-1, 1]} for i in range(points.shape[1])})
    optimizer = algorithm(space, budget=budget, population=len(points), schedule="generational", seed=0, **options)
    start = optimizer.ask(100)
    copies = len(start.slots) // len(points)
    optimizer.tell(start._replace(points=np.tile(points, (copies, 1))), [*losses, *[1e9] * len(points) * (copies - 1)])
    return optimizer


def test_isao_starts_with_opposites_and_keeps_the_better_half():
    optimizer = ISAO(parse_space({"x": {"float": [0, 1]}}), budget=100, population=5, schedule="generational", seed=1)
    start = optimizer.ask(100)
    x, opposite = start.points[:5], start.points[5:]
    assert len(opposite) == 5
    assert (np.abs(opposite) <= np.abs(x)).all()
    optimizer.tell(start, start.points[:, 0])
    assert sorted(optimizer.losses) == sorted(start.points[:, 0])[:5]
    assert pytest.approx(0.6965745026) == SIGMA


@pytest.mark.parametrize(("algorithm", "after"), [(ISAO, [0.5, 2]), (SAO, [0.5, 9]), (WOA, [0.5, 9]), (GA, [1, 0.5])])
def test_which_results_replace_members(algorithm, after):
    optimizer = placed(algorithm, [[0.1], [0.2]], [1, 2])
    optimizer.tell(optimizer.ask(2), [0.5, 9])
    assert optimizer.losses.tolist() == after


def test_sao_exploiters_melt_towards_the_origin_and_explorers_take_over():
    optimizer = placed(SAO, [[0.8]] * 4, [1] * 4, budget=16)  # no spread, so no random drift
    melt = (0.35 + 0.25 * (np.exp(0.5) - 1) / (np.e - 1)) * np.exp(-0.5)
    assert sorted(optimizer.move(np.arange(4))[:, 0]) == pytest.approx([0.8 * melt] * 2 + [0.8] * 2)
    optimizer.generation = 2
    assert optimizer.move(np.arange(4)) == pytest.approx(0.8)


def test_salps_follow_their_predecessors_new_position():
    optimizer = placed(SSA, [[0.5], [0.1], [-0.3], [0.9]], [1, 2, 3, 4])
    moved = optimizer.move(np.arange(4))[:, 0]
    assert np.abs(moved[:2] - 0.5).max() <= 2 * np.exp(-((4 * 8 / 1000) ** 2))
    assert moved[2:] == pytest.approx([(-0.3 + moved[1]) / 2, (0.9 + moved[2]) / 2])


def test_improved_salps_are_ranked_and_weighted():
    optimizer = placed(ImprovedSSA, [[0.5], [0.1], [-0.3], [0.9]], [7, 1, 3, 2])
    assert optimizer.weights == pytest.approx([0.9, 0.4, 0.4 + 0.5 * 2 / 2.25, 0.4 + 0.5 / 2.25])
    moved = optimizer.move(np.arange(4))[:, 0]
    assert moved[2] == pytest.approx(-0.3 + optimizer.weights[2] * (moved[3] + 0.3) / 2)


def test_a_particle_keeps_its_momentum_within_the_speed_limit():
    optimizer = placed(PSO, [[0.9], [-0.9]], [1, 2], social=1e6)
    first = optimizer.ask(2)
    assert first.points[:, 0] == pytest.approx([0.9, -0.5])
    optimizer.tell(first, [1, 5])
    optimizer.social = optimizer.cognitive = 0
    assert optimizer.ask(2).points[1, 0] == pytest.approx(-0.5 + 0.4 * (0.9 - 0.5 * 6 / 1000))


def test_the_grid_is_whole_before_it_is_refined():
    search = Search(parse_space({"a": {"float": [0, 1]}, "b": {"choice": ["x", "y"]}}), Grid, budget=7, seed=0)
    tried = [tuple(search.ask().params.values()) for _ in range(7)]
    assert sorted(tried[:6]) == [(a, b) for a in (0, 0.5, 1) for b in "xy"]
    assert round(tried[6][0] * 3, 9) in (1, 2)


def test_rungs_cut_at_the_best_third():
    rungs = Rungs()
    for loss in range(1, 7):
        rungs.record([loss, 0, loss / 10][: 3 if loss < 3 else 2])
    assert rungs.cutoffs() == {1: 3}
    rungs.record([6, 0, 0.05], known=2)
    assert rungs.cutoffs() == {1: 3, 3: 0.1}


def test_trials_pruned_at_one_rung_rank_by_loss():
    values = [rank_value(1e300), rank_value(1e9, 9), rank_value(-1e9, 3), rank_value(0.1, 3), rank_value(0.1001, 3)]
    assert values == sorted(set(values))
