"""The grid of all states of a model, and how to read events off weights on it."""

import math
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters.discrete.events import Event, number
from edgesched.filters.discrete.weights import Reader, Weighted
from edgesched.model import Model, align

_ONE_MATRIX_ENTRIES = 1 << 14  # below this, one states x events matrix beats two smaller products
_ONE_BLOCK_ENTRIES = 1 << 12  # of weights; with so few, the number of calls is what counts


@dataclass(frozen=True)
class Grid:
    """All combinations of the states of `variables`, the last changing fastest."""

    variables: tuple[int, ...]
    sizes: tuple[int, ...]

    @property
    def width(self) -> int:
        return math.prod(self.sizes)

    def digit(self, variable: int) -> Ints:
        """[state]: the variable's own state in each state of the grid."""
        axis = self.variables.index(variable)
        return np.arange(self.width) // math.prod(self.sizes[axis + 1 :]) % self.sizes[axis]

    def rows(self, variables: tuple[int, ...]) -> Ints:
        """[state]: each state's row in a table over `variables`."""
        rows = np.zeros(self.width, np.intp)
        for variable in variables:
            rows = rows * self.sizes[self.variables.index(variable)] + self.digit(variable)
        return rows

    def halves(self) -> tuple["Grid", "Grid"]:
        """Two grids of about equal width whose product is this one."""
        cut = min(range(len(self.sizes) + 1), key=lambda at: math.prod(self.sizes[:at]) + math.prod(self.sizes[at:]))
        return Grid(self.variables[:cut], self.sizes[:cut]), Grid(self.variables[cut:], self.sizes[cut:])

    def indicators(self, events: list[Event]) -> Floats:
        """[state, event]: 1 where the event holds."""
        digits = {variable: self.digit(variable) for variable in self.variables}
        holds = np.ones((len(events), self.width), bool)
        for row, event in zip(holds, events, strict=True):
            for variable, low, high in event:
                row &= (low <= digits[variable]) & (digits[variable] < high)
        return np.ascontiguousarray(holds.T, float)

    def reader(self, events: list[Event]) -> Reader:
        """Nothing of size states x events is built, unless that is tiny."""
        if self.width * len(events) <= _ONE_MATRIX_ENTRIES:
            matrix = self.indicators(events)
            return lambda beliefs: beliefs.weights.dot(matrix)
        if len(self.variables) == 1 and all(len(event) == 1 and event[0][2] == event[0][1] + 1 for event in events):
            states = np.array([event[0][1] for event in events])
            return lambda beliefs: beliefs.weights.take(states, axis=1)
        # Events within one half need only that half's marginal, so they get a product of their own.
        left = set(self.halves()[0].variables)
        blocks: dict[frozenset[bool], list[int]] = {}
        for place, event in enumerate(events):
            blocks.setdefault(frozenset(condition[0] in left for condition in event), []).append(place)
        readers = [self._two_sided([events[place] for place in block]) for block in blocks.values()]
        order = np.argsort(np.concatenate(list(blocks.values())))

        def by_blocks(beliefs: Weighted) -> Floats:
            return np.concatenate([each(beliefs) for each in readers], axis=1).take(order, axis=1)

        return self._two_sided(events, by_blocks) if self.width <= _ONE_BLOCK_ENTRIES else by_blocks

    def _two_sided(self, events: list[Event], for_many: Reader | None = None) -> Reader:
        """With the weights as a matrix W over the two halves, every probability is in U' W V."""
        left, right = self.halves()
        lefts, rows = number([tuple(part for part in event if part[0] in left.variables) for event in events])
        rights, columns = number([tuple(part for part in event if part[0] in right.variables) for event in events])
        u, v = np.ascontiguousarray(left.indicators(lefts).T), right.indicators(rights)
        places = np.array(rows) * len(rights) + np.array(columns)
        height, width, right_first = left.width, right.width, len(rights) <= len(lefts)

        def read(beliefs: Weighted) -> Floats:
            weights, batch = beliefs.weights, len(beliefs.weights)
            if batch == 1 and right_first:  # dot is quicker to call than matmul
                both = u.dot(weights.reshape(height, width).dot(v))
            elif for_many and weights.size > _ONE_BLOCK_ENTRIES:
                return for_many(beliefs)
            elif right_first:
                both = u @ weights.reshape(-1, width).dot(v).reshape(batch, height, -1)
            else:
                both = (u @ weights.reshape(batch, height, width)).reshape(-1, width).dot(v)
            probabilities: Floats = both.reshape(batch, -1).take(places, 1)
            return probabilities

        return read


def joint_table(model: Model, tables: list[Floats], moved: tuple[int, ...], over: tuple[int, ...]) -> Floats:
    """[old states of `over`, new states of `moved`]."""
    joint = np.ones((model.combinations(over), 1))
    for variable in moved:
        table = align(tables[variable], model.variables[variable].parents, over, model.sizes)
        joint = (joint[:, :, None] * table[:, None, :]).reshape(len(joint), -1)
    return joint
