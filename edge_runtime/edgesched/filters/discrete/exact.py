"""The exact filter: a float64 weight for every state."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.filters.base import FLOOR, Beliefs, Filter, Reader, Update, lift, sum_p_log_p
from edgesched.filters.discrete.events import Event
from edgesched.filters.discrete.grid import Grid
from edgesched.filters.discrete.operators import Operators
from edgesched.model import UNKNOWN, Model, align

_INDEXED_STATES = 1 << 14  # up to here, each sensor keeps the row of every state
_PREPARED_ENTRIES = 1 << 18  # of likelihoods kept for every state
_SQUARING_STATES = 2048
_SETTLED = 1e-14  # total change in a step that counts as none
_MOST_SKIP_WORK = 1 << 30  # states x steps; only models too large to square can reach it
_LONG_RUN_STEPS = 1 << 40


class ExactFilter(Filter):
    def __init__(self, model: Model, operators: Operators) -> None:
        super().__init__(model, model.state_count)
        self.operators = operators
        self.grid = Grid(operators.layout, tuple(model.sizes[variable] for variable in operators.layout))
        self._value_counts = [len(model.variables[variable].values) for variable in operators.layout]
        self._axis_of = np.argsort(operators.layout)
        self._counts_in_order = np.array(self._value_counts)[self._axis_of]
        self._value_strides = np.array([math.prod(self._value_counts[axis + 1 :]) for axis in self._axis_of])
        # Where every state can follow every other, a move leaves no weight that needs lifting.
        least = [variable.table.min() for variable in model.variables]
        for control in model.controls:
            for index, table in control.tables.items():
                least[index] = min(least[index], table.min())
        self._never_faint = math.prod(map(float, least)) >= FLOOR
        self._room = _PREPARED_ENTRIES
        self._rows: dict[tuple[int, ...], Ints] = {}

    def start(self, batch: int) -> Beliefs:
        initials = (self.model.variables[variable].initial for variable in self.grid.variables)
        return Beliefs(reduce(np.multiply.outer, initials).reshape(1, -1).repeat(batch, axis=0))

    def predict(self, beliefs: Beliefs, controls: int | Ints) -> Beliefs:
        if isinstance(controls, int):
            weights = self.operators.apply(beliefs.weights, controls)
            return Beliefs(weights if self._never_faint else lift(weights))
        if len(self.operators.routes) == 1:
            return self.predict(beliefs, 0)
        moved = np.empty_like(beliefs.weights)
        for control in np.unique(controls).tolist():
            rows = np.flatnonzero(controls == control)
            moved[rows] = self.predict(beliefs[rows], control).weights
        return Beliefs(moved)

    def skip(self, beliefs: Beliefs, steps: int) -> Beliefs:
        return self._repeat(lambda weights: self.operators.apply(weights, UNKNOWN), beliefs, steps)

    def long_run(self) -> Beliefs:
        # Standing still half the time keeps the long-run distribution, and ends any cycling.
        def lazy_step(weights: Floats) -> Floats:
            mean: Floats = (weights + self.operators.apply(weights, UNKNOWN)) / 2
            return mean

        return self._repeat(lazy_step, self.start(1), _LONG_RUN_STEPS)

    def _repeat(self, step: Callable[[Floats], Floats], beliefs: Beliefs, steps: int) -> Beliefs:
        """Step until done or settled. A small model that is slow to settle squares its matrix."""
        weights = beliefs.weights
        can_square = self.width <= _SQUARING_STATES
        one_by_one = min(steps, 4 * self.width if can_square else _MOST_SKIP_WORK // self.width)
        for _ in range(one_by_one):
            weights, before = lift(step(weights)), weights
            if one_by_one > 1024 and np.abs(weights - before).sum() < _SETTLED:
                return Beliefs(weights)
        remaining = steps - one_by_one
        if remaining and can_square:
            matrix = step(np.eye(self.width))
            while remaining:
                if remaining & 1:
                    weights = lift(weights @ matrix)
                remaining >>= 1
                matrix = matrix @ matrix
                matrix = lift(matrix / matrix.sum(axis=1, keepdims=True))
        return Beliefs(weights)

    def spread(self, beliefs: Beliefs, variables: tuple[int, ...], tables: Floats) -> Floats:
        if self.width > _INDEXED_STATES:
            columns = align(tables.reshape(-1, tables.shape[-1]).T, variables, self.grid.variables, self.model.sizes)
            return np.array(columns.T, order="C").reshape(*tables.shape[:-1], -1)
        if variables not in self._rows:
            self._rows[variables] = self.grid.rows(variables)
        return tables.take(self._rows[variables], axis=-1)

    def updater(self, variables: tuple[int, ...], likelihood: Floats) -> Update:
        in_general = super().updater(variables, likelihood)
        self._room -= self.width
        if self._room < 0:
            return in_general
        by_state = self.spread(Beliefs(likelihood), variables, likelihood)
        column = by_state[0]

        def update(beliefs: Beliefs) -> tuple[Beliefs, Bools | None]:
            total = beliefs.weights.dot(column).item()
            if total < FLOOR:
                return in_general(beliefs)
            weights = beliefs.weights * by_state
            weights *= 1 / total
            return Beliefs(weights), None

        return update

    def forget(self, beliefs: Beliefs, variables: tuple[int, ...]) -> Beliefs:
        weights = beliefs.weights.reshape(-1, *self.grid.sizes)
        rest = weights.mean(axis=tuple(1 + self._axis_of[variable] for variable in variables), keepdims=True)
        return Beliefs(np.broadcast_to(rest, weights.shape).reshape(-1, self.width).copy())

    def reader(self, events: list[Event]) -> Reader:
        return self.grid.reader(events)

    def entropy(self, beliefs: Beliefs) -> Floats:
        return 0.0 - sum_p_log_p(self._visible(beliefs))

    def mode(self, beliefs: Beliefs) -> tuple[Ints, Floats]:
        visible = self._visible(beliefs)
        best = visible.argmax(axis=1)
        return best[:, None] // self._value_strides % self._counts_in_order, visible[np.arange(len(best)), best]

    def joint(self, beliefs: Beliefs) -> Floats:
        visible = self._visible(beliefs)
        return visible.reshape(-1, *self._value_counts).transpose(0, *(1 + self._axis_of)).reshape(visible.shape)

    def _visible(self, beliefs: Beliefs) -> Floats:
        """[batch, visible state] in the grid's order: the hidden regimes are summed out."""
        weights = beliefs.weights
        if self.model.has_regimes:
            before = len(weights)
            for index in self.grid.variables:
                variable = self.model.variables[index]
                before *= len(variable.values)
                weights = weights.reshape(before, variable.regimes, -1).sum(axis=1)
            weights = weights.reshape(len(beliefs.weights), -1)
        return weights
