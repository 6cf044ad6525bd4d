"""The optimizers by name. An entry here enrols one in the spec and in the contract tests."""

from seatune.searchers.ga import GA
from seatune.searchers.grid import Grid
from seatune.searchers.guided import Guided
from seatune.searchers.isao import ISAO
from seatune.searchers.issa import ImprovedSSA
from seatune.searchers.optimizer import Optimizer
from seatune.searchers.optuna import OptunaCMAES, OptunaGP, OptunaTPE
from seatune.searchers.pso import PSO
from seatune.searchers.random import Random
from seatune.searchers.sao import SAO
from seatune.searchers.ssa import SSA
from seatune.searchers.woa import WOA

ALGORITHMS: dict[str, type[Optimizer]] = {
    "guided": Guided,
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
RIVALS: dict[str, type[Optimizer]] = {"tpe": OptunaTPE, "gp": OptunaGP, "cmaes": OptunaCMAES}
