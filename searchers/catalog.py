"""The optimizers by name. An entry here enrols one in the spec and in the contract tests."""

from seatune.searchers.ga import GA
from seatune.searchers.grid import Grid
from seatune.searchers.isao import ISAO
from seatune.searchers.issa import ImprovedSSA
from seatune.searchers.optimizer import Optimizer
from seatune.searchers.pso import PSO
from seatune.searchers.random import Random
from seatune.searchers.sao import SAO
from seatune.searchers.ssa import SSA
from seatune.searchers.woa import WOA

ALGORITHMS: dict[str, type[Optimizer]] = {
    "isao": ISAO,
    "sao": SAO,
    "ssa": SSA,
    "issa": ImprovedSSA,
    "pso": PSO,
    "ga": GA,
    "woa": WOA,
    "random": Random,
    "grid": Grid,
}
