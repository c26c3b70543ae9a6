"""The expected fall in the entropy of visible values, where each stands for many hidden states, as in fitted models."""

from typing import TYPE_CHECKING

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.discrete.events import Event
from edgesched.filters.discrete.outcomes import Outcomes
from edgesched.filters.discrete.scores import scored_events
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
        members = exact.reader(scored_events(objective, exact.model)[0])(Weighted(np.eye(exact.width)))
        self._states = np.array([np.flatnonzero(cell) for cell in members.T])  # [cell, member]; all have as many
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
        """[row, outcome]: its chance, times minus the entropy that it leaves."""
        joint = weights @ self._likelihoods
        joint += 1e-100  # for the logarithm
        chances, terms = joint.sum(axis=0), np.log(joint)
        terms *= joint
        scores: Floats = terms.sum(axis=0) - chances * np.log(chances)
        return scores
