"""The exact filter: a float64 weight for every state."""

import math
from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters.discrete.base import LOOSENING, Heard
from edgesched.filters.discrete.daily import DailyMoves
from edgesched.filters.discrete.events import Event
from edgesched.filters.discrete.gains import Method, grid_methods
from edgesched.filters.discrete.gaps import hastened, sweep
from edgesched.filters.discrete.grid import Grid
from edgesched.filters.discrete.members import MemberFilter
from edgesched.filters.discrete.scores import weighted_score
from edgesched.filters.discrete.weights import FLOOR, Reader, Weighted, condition, leap, lift, sum_p_log_p
from edgesched.model import UNKNOWN, Model, align
from edgesched.model.objectives import Objective

if TYPE_CHECKING:
    from edgesched.filters.discrete.operators import Operators

_INDEXED_STATES = 1 << 14  # up to here, each sensor keeps the row of every state
_PREPARED_ENTRIES = 1 << 18  # of likelihoods kept for every state
_SQUARING_STATES = 2048
_SETTLED = 1e-14  # total change in a step that counts as none
_MOST_SKIP_WORK = 1 << 30  # states x steps; only models too large to square can reach it
_FEWEST_ROUNDS, _MOST_ROUNDS = 16, 256  # of hastened steps


class ExactFilter(MemberFilter):
    def __init__(self, model: Model, operators: "Operators") -> None:
        super().__init__(model, model.state_count)
        self.operators, self._has_regimes = operators, model.has_regimes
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
        self._daily = DailyMoves(model, operators.layout) if model.follows_clock else None
        self._room = _PREPARED_ENTRIES
        self._prepared: dict[int, Callable[[Floats], Floats]] = {}
        self._rows: dict[tuple[int, ...], Ints] = {}

    @property
    def arrangement(self) -> object:
        return self.grid.variables

    def independent(self, chances: list[Floats], batch: int) -> Weighted:
        joint = reduce(np.multiply.outer, (chances[variable] for variable in self.grid.variables))
        return Weighted(joint.reshape(1, -1).repeat(batch, axis=0))

    def fixed_belief(self, weights: Floats) -> Weighted:
        return Weighted(weights)

    def predict(self, beliefs: Weighted, controls: int | Ints, time: float | Floats | None = None) -> Weighted:
        if time is not None and self._daily:
            return Weighted(lift(self._daily(beliefs.weights, controls, time)))
        if isinstance(controls, int):
            weights = self.operators.apply(beliefs.weights, controls)
            return Weighted(weights if self._never_faint else lift(weights))
        if len(self.operators.routes) == 1:
            return self.predict(beliefs, 0)
        moved = np.empty_like(beliefs.weights)
        for control in np.unique(controls).tolist():
            rows = np.flatnonzero(controls == control)
            moved[rows] = self.predict(beliefs[rows], control).weights
        return Weighted(moved)

    def skip(self, beliefs: Weighted, steps: int) -> Weighted:
        """Step until done or settled. For more steps, a small model squares its matrix and a large one is hastened."""
        weights = beliefs.weights
        can_square = self.width <= _SQUARING_STATES
        one_by_one = min(steps, 4 * self.width if can_square else _MOST_SKIP_WORK // self.width)
        if not can_square and steps > one_by_one:
            rounds = min(max(one_by_one // 64, _FEWEST_ROUNDS), _MOST_ROUNDS)
            length = (steps - one_by_one // 2) // rounds
            quick = hastened(self.model, length)
            for _ in range(rounds):
                weights = lift(sweep(quick, self.grid.variables, weights))
            one_by_one = steps - length * rounds
        for _ in range(one_by_one):
            weights, before = lift(self.operators.apply(weights, UNKNOWN)), weights
            if one_by_one > 1024 and np.abs(weights - before).sum() < _SETTLED:
                return Weighted(weights)
        remaining = steps - one_by_one
        if remaining and can_square:
            weights = leap(weights, self.operators.apply(np.eye(self.width), UNKNOWN), remaining)
        return Weighted(weights)

    def spread(self, beliefs: Weighted, variables: tuple[int, ...], tables: Floats) -> Floats:
        if self.width > _INDEXED_STATES:
            columns = align(tables.reshape(-1, tables.shape[-1]).T, variables, self.grid.variables, self.model.sizes)
            return np.array(columns.T, order="C").reshape(*tables.shape[:-1], -1)
        if variables not in self._rows:
            self._rows[variables] = self.grid.rows(variables)
        return tables.take(self._rows[variables], axis=-1)

    def update(self, beliefs: Weighted, sensor: int, codes: Floats, again: bool = False) -> tuple[Weighted, Heard]:
        """With likelihoods that are kept for every state, while there is room for them."""
        chosen = self.model.sensors[sensor]
        if prepared := self._prepared.get(sensor) or self._prepare(sensor):
            weights, chances = condition(lift(beliefs.weights.copy()) if again else beliefs.weights, prepared(codes))
            if weights is not None:
                return Weighted(weights), Heard(self, beliefs, chosen, codes, chances, None)
        return super().update(beliefs, sensor, codes, again)

    def _prepare(self, sensor: int) -> Callable[[Floats], Floats] | None:
        chosen = self.model.sensors[sensor]
        if (entries := self.width * chosen.response.table.shape[1]) <= self._room:
            self._room -= entries
            self._prepared[sensor] = chosen.response.likelihood_by(self.grid.rows(chosen.watches))
        return self._prepared.get(sensor)

    def loosen(self, beliefs: Weighted) -> Weighted:
        for variable in self.grid.variables:
            beliefs = Weighted(
                (1 - LOOSENING) * beliefs.weights + LOOSENING * self.forget(beliefs, (variable,)).weights
            )
        return beliefs

    def forget(self, beliefs: Weighted, watches: tuple[int, ...]) -> Weighted:
        weights = beliefs.weights.reshape(-1, *self.grid.sizes)
        rest = weights.mean(axis=tuple(1 + self._axis_of[variable] for variable in watches), keepdims=True)
        return Weighted(np.broadcast_to(rest, weights.shape).reshape(-1, self.width).copy())

    def reader(self, events: list[Event]) -> Reader:
        return self.grid.reader(events)

    def scorer(self, objective: Objective) -> Callable[[Weighted], Floats]:
        if objective.covers_state(self.model):
            return lambda beliefs: weighted_score(objective, beliefs.weights[..., np.newaxis])
        return super().scorer(objective)

    def gain_methods(self, objective: Objective, watches: list[tuple[int, ...]], outcomes: int) -> list[Method]:
        return super().gain_methods(objective, watches, outcomes) + grid_methods(self, objective, watches, outcomes)

    def entropy(self, beliefs: Weighted) -> Floats:
        return abs(sum_p_log_p(self._visible(beliefs) if self._has_regimes else beliefs.weights))

    def mode(self, beliefs: Weighted) -> tuple[Ints, Floats]:
        visible = self._visible(beliefs)
        best = visible.argmax(axis=1)
        return best[:, None] // self._value_strides % self._counts_in_order, visible[np.arange(len(best)), best]

    def joint(self, beliefs: Weighted) -> Floats:
        visible = self._visible(beliefs)
        return visible.reshape(-1, *self._value_counts).transpose(0, *(1 + self._axis_of)).reshape(visible.shape)

    def _visible(self, beliefs: Weighted) -> Floats:
        """[batch, visible state] in the grid's order: the hidden regimes are summed out."""
        weights = beliefs.weights
        if self._has_regimes:
            before = len(weights)
            for index in self.grid.variables:
                variable = self.model.variables[index]
                before *= len(variable.values)
                weights = weights.reshape(before, variable.regimes, -1).sum(axis=1)
            weights = weights.reshape(len(beliefs.weights), -1)
        return weights
