"""Random search: uniform on each dimension's own scale."""

from seatune.searchers.optimizer import Members, Optimizer
from seatune.searchers.space import Array


class Random(Optimizer):
    def move(self, members: Members) -> Array:
        return self.uniform(len(members))
