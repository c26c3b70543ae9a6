"""Parts that are filtered in one call. A block's beliefs have a row for each part of each belief: [batch x part]."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters.discrete.exact import ExactFilter
from edgesched.filters.discrete.gains import stack_tables
from edgesched.filters.discrete.grid import joint_table
from edgesched.filters.discrete.members import MemberFilter
from edgesched.filters.discrete.operators import Branch, Dense, Operators
from edgesched.filters.discrete.outcomes import all_outcomes, most_outcomes
from edgesched.filters.discrete.product.parts import Part
from edgesched.filters.discrete.weights import Weighted, leap, lift, sum_p_log_p
from edgesched.model import UNKNOWN, Model
from edgesched.model.objectives import Objective

MOST_STACKED_STATES = 128
_CACHED_ENTRIES = 1 << 17

Piece = tuple[int, tuple[int, ...]]
"""A part's place in its block, and some of its sensors that are read together, by the whole model's indices."""


class Block(ABC):
    def __init__(self, parts: list[Part], belief_filter: MemberFilter) -> None:
        self.parts = parts
        self.filter = belief_filter  # the first part's; it serves them all where only the shape matters
        self.variables: Ints = np.array([part.variables for part in parts])  # [part, its own variable]

    @abstractmethod
    def independent(self, chances: list[Floats], batch: int) -> Weighted:
        """`chances` is by the whole model's variables."""

    @abstractmethod
    def predict(self, beliefs: Weighted, controls: int | Ints) -> Weighted:
        """`controls` are the whole model's, by belief."""

    @abstractmethod
    def skip(self, beliefs: Weighted, steps: int) -> Weighted: ...

    @abstractmethod
    def gains(self, objective: Objective, pieces: list[Piece]) -> Callable[[Weighted], Floats]:
        """Compile a function that gives each piece's gain in its own part's objective, as [batch, piece]."""


class Single(Block):
    """A large part, with a filter of its own."""

    def __init__(self, model: Model, part: Part, belief_filter: MemberFilter) -> None:
        super().__init__([part], belief_filter)
        self._own_control = np.append(np.full(len(model.controls), len(part.controls)), UNKNOWN)
        self._own_control[list(part.controls)] = range(len(part.controls))

    def independent(self, chances: list[Floats], batch: int) -> Weighted:
        return self.filter.independent([chances[variable] for variable in self.parts[0].variables], batch)

    def predict(self, beliefs: Weighted, controls: int | Ints) -> Weighted:
        own = self._own_control[controls] if self._own_control.size > 1 else np.array(UNKNOWN)
        return self.filter.predict(beliefs, own if own.ndim else int(own))

    def skip(self, beliefs: Weighted, steps: int) -> Weighted:
        return self.filter.skip(beliefs, steps)

    def gains(self, objective: Objective, pieces: list[Piece]) -> Callable[[Weighted], Floats]:
        own = {sensor: place for place, sensor in enumerate(self.parts[0].sensors)}
        sets = [tuple(own[sensor] for sensor in sensors) for _, sensors in pieces]
        gains, is_joint = self.filter.plan_gains(objective, sets)
        read = self.filter.reader(gains.events) if gains.events else lambda beliefs: np.empty((0, 0))
        if is_joint:
            return lambda beliefs: gains(beliefs, read(beliefs))
        members = np.array([[sensor in each for each in sets] for sensor in range(len(own))], float)
        return lambda beliefs: gains(beliefs, read(beliefs)) @ members


class Stack(Block):
    """Small parts of one shape, each with its own dense matrix."""

    def __init__(self, model: Model, parts: list[Part]) -> None:
        self._model = model
        order = tuple(range(len(parts[0].variables)))
        plain, changes = [], defaultdict[int, dict[int, Floats]](dict)
        for place, own in enumerate(part.model for part in parts):
            plain.append(joint_table(own, [variable.table for variable in own.variables], order, order))
            if own.controls:
                matrices = [joint_table(own, own.tables(control), order, order) for control in range(len(own.controls))]
                for control, matrix in zip(parts[place].controls, matrices, strict=False):
                    changes[control][place] = matrix
                changes[UNKNOWN][place] = np.tensordot([each.probability for each in own.controls], matrices, 1)
        self._plain = np.array(plain)  # [part, from, to]
        self._changes = {key: (np.array([*each]), np.array([*each.values()])) for key, each in changes.items()}
        operators = Operators(order, (Dense(plain[0]),), ((0,),), (Branch(1.0, (0,)),))
        self.filter: ExactFilter
        super().__init__(parts, ExactFilter(parts[0].model, operators))

    def independent(self, chances: list[Floats], batch: int) -> Weighted:
        weights = np.ones((len(self.parts), self.filter.width))
        for own, variables in enumerate(self.variables.T.tolist()):
            weights *= np.array([chances[variable] for variable in variables])[:, self.filter.grid.digit(own)]
        return Weighted(np.tile(weights, (batch, 1)))

    def predict(self, beliefs: Weighted, controls: int | Ints) -> Weighted:
        weights = self._by_part(beliefs)
        moved = weights @ self._plain
        for control in self._changes and self._changes.keys() & np.ravel(controls).tolist():
            places, matrices = self._changes[control]
            where = np.ix_(places, np.broadcast_to(controls == control, weights.shape[1]))
            moved[where] = weights[where] @ matrices
        return self._by_row(lift(moved))

    def skip(self, beliefs: Weighted, steps: int) -> Weighted:
        matrices = self._plain.copy()
        if UNKNOWN in self._changes:
            matrices[self._changes[UNKNOWN][0]] = self._changes[UNKNOWN][1]
        return self._by_row(leap(self._by_part(beliefs), matrices, steps))

    def gains(self, objective: Objective, pieces: list[Piece]) -> Callable[[Weighted], Floats]:
        """By forming every posterior. States go first in memory, where numpy reduces so short an axis fastest."""
        sets, tables = [sensors for _, sensors in pieces], []
        groups = all_outcomes(self._model, tuple(sets), most_outcomes(self._model, sets))
        for (place, _), group in zip(pieces, groups, strict=True):
            watches = tuple(map(self.parts[place].variables.index, group.watches))
            tables.append(self.filter.spread(Weighted(np.empty(0)), watches, group.table.T).T)
        by_piece = np.ascontiguousarray(stack_tables(tables).mT)  # [piece, state, outcome]
        likelihoods = np.ascontiguousarray(by_piece.transpose(1, 2, 0))[:, :, None]  # [state, outcome, 1, piece]
        places, score = np.array([place for place, _ in pieces]), self.filter.scorer(objective)
        width, at_once = self.filter.width, max(1, _CACHED_ENTRIES // likelihoods.size)

        def expected(weights: Floats) -> Floats:
            joint = np.multiply(likelihoods, weights.take(places, axis=2)[:, None], order="C")
            total: Floats = score(Weighted(joint.reshape(width, -1).T)).reshape(joint.shape[1:]).sum(axis=0)
            return total

        if objective.kind == "entropy" and objective.covers_state(self.filter.model):
            return partial(self._information, places, by_piece, sum_p_log_p(by_piece)[..., None])

        def gains(beliefs: Weighted) -> Floats:
            weights = self._by_part(beliefs).T  # [state, batch, part]
            after = [expected(weights[:, start : start + at_once]) for start in range(0, weights.shape[1], at_once)]
            gained: Floats = np.concatenate(after) - score(beliefs).reshape(-1, len(self.parts)).take(places, axis=1)
            return gained

        return gains

    def _information(self, places: Ints, tables: Floats, noise: Floats, beliefs: Weighted) -> Floats:
        """The fall in a part's entropy needs no posteriors: it is H(reading) - H(reading | state)."""
        weights = self._by_part(beliefs).take(places, axis=0)
        gains: Floats = (weights @ noise)[..., 0] - sum_p_log_p(weights @ tables)
        return gains.T

    def _by_part(self, beliefs: Weighted) -> Floats:
        """[part, batch, state]."""
        return beliefs.weights.reshape(-1, len(self.parts), self.filter.width).swapaxes(0, 1)

    def _by_row(self, weights: Floats) -> Weighted:
        return Weighted(weights.swapaxes(0, 1).reshape(-1, self.filter.width))
