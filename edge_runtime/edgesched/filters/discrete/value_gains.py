"""Expected gains where each visible value stands for many hidden states, as in fitted models."""

from typing import TYPE_CHECKING

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.discrete.events import Event, value_events
from edgesched.filters.discrete.outcomes import Outcomes
from edgesched.filters.discrete.scores import scored_events, weighted_score
from edgesched.filters.discrete.weights import Weighted
from edgesched.model.objectives import Objective

if TYPE_CHECKING:
    from edgesched.filters.discrete.exact import ExactFilter

MOST_STATES = 512
_CACHED_ENTRIES = 1 << 15


class ValueGains:
    """One product gives the joint of every outcome and cell, a cell being a combination of the values in focus."""

    def __init__(self, exact: "ExactFilter", objective: Objective, groups: list[Outcomes]) -> None:
        self.events: list[Event] = []
        self._objective, every_state = objective, Weighted(np.eye(exact.width))
        scored, self._shape = scored_events(objective, exact.model)
        in_focus = tuple(variable for block in objective.blocks(exact.model) for variable in block)
        members = exact.reader(value_events(exact.model, in_focus))(every_state)
        self._states = np.array([np.flatnonzero(cell) for cell in members.T])  # [cell, member]; all have as many
        self._to_blocks = exact.reader(scored)(every_state)[self._states[:, 0]].T  # [scored event, cell]
        tables = [exact.spread(Weighted(np.empty(0)), group.watches, group.table.T) for group in groups]
        tables.append(np.ones((1, exact.width)))  # reading nothing
        self._likelihoods = np.concatenate(tables).T[self._states]  # [cell, member, outcome]
        self._starts = np.cumsum([0, *map(len, tables[:-1])])
        self._rows = max(1, _CACHED_ENTRIES // (len(self._states) * self._likelihoods.shape[2]))

    def __call__(self, beliefs: Weighted, probabilities: Floats) -> Floats:
        weights, rows = beliefs.weights[:, self._states].swapaxes(0, 1), self._rows
        parts = [self._scores(weights[:, start : start + rows]) for start in range(0, weights.shape[1], rows)]
        expected = np.add.reduceat(np.concatenate(parts), self._starts, axis=1)
        gains: Floats = expected[:, :-1] - expected[:, -1:]
        return gains

    def _scores(self, weights: Floats) -> Floats:
        """[row, outcome]: its chance, times the score that it leaves."""
        joint = weights @ self._likelihoods
        if self._shape[1] > 1:
            joint = np.tensordot(self._to_blocks, joint, 1)
        # The cells stay first in memory, where numpy reduces over them fastest.
        return weighted_score(self._objective, joint.reshape(*self._shape, *joint.shape[1:]).transpose(2, 3, 0, 1))
