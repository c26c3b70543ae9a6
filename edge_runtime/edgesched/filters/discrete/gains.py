"""The expected gain in an objective from one reading (equations 28 and 29), for many sensors at once.

Several methods give the same numbers; each filter offers those that apply to it. Each names the
events whose probabilities it needs, so that a caller can read those and its own in one pass.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.discrete import value_gains
from edgesched.filters.discrete.events import Event, state_events
from edgesched.filters.discrete.grid import Grid
from edgesched.filters.discrete.outcomes import Outcomes
from edgesched.filters.discrete.scores import scored_events, weighted_score
from edgesched.filters.discrete.weights import Weighted, sum_p_log_p
from edgesched.model import Model
from edgesched.model.objectives import Objective

if TYPE_CHECKING:
    from edgesched.filters.discrete.exact import ExactFilter

_CACHED_ENTRIES = 1 << 17  # intermediate arrays are cut to about this size
_ONE_MATRIX_ENTRIES = 1 << 15
_FEW_STATES = 64
_EVENT_WORK = 8  # an event costs about this many multiplications


class Gains(Protocol):
    events: list[Event]

    def __call__(self, beliefs: Weighted, probabilities: Floats) -> Floats:
        """[batch, group], given the [batch, event] probabilities of `events`."""


Method = tuple[float, Callable[[list[Outcomes]], Gains]]
"""The work for one belief, in multiplications, and a function that builds the method."""


def stack_tables(tables: list[Floats]) -> Floats:
    """[row, outcome] tables stacked as [group, outcome, row], padded with zeros."""
    stack = np.zeros((len(tables), max(t.shape[1] for t in tables), max(map(len, tables))))
    for layer, table in zip(stack, tables, strict=True):
        layer[: table.shape[1], : len(table)] = table.T
    return stack


class _Channels:
    """Maps the probabilities of the watched variables' states to those of each group's outcomes."""

    def __init__(self, model: Model, groups: list[Outcomes]) -> None:
        self.events: list[Event] = []
        first: dict[tuple[int, ...], int] = {}
        for watches in dict.fromkeys(group.watches for group in groups):
            first[watches] = len(self.events)
            self.events += state_events(model, watches)
        self.tables = stack_tables([group.table for group in groups])
        starts = np.array([first[group.watches] for group in groups])
        self.places = np.minimum(starts[:, None] + np.arange(self.tables.shape[2]), len(self.events) - 1)

    def __call__(self, probabilities: Floats) -> Floats:
        """[event, column] to [group, outcome, column]."""
        outcomes: Floats = self.tables @ probabilities[self.places]
        return outcomes


class InformationGains:
    """The fall in the whole state's entropy is H(reading) - H(reading | state)."""

    def __init__(self, model: Model, groups: list[Outcomes]) -> None:
        self._channels = _Channels(model, groups)
        self.events = self._channels.events
        count, outcomes, _ = self._channels.tables.shape
        self._noise = np.zeros((len(self.events), count))  # minus H(reading | state)
        noise = sum_p_log_p(self._channels.tables.swapaxes(1, 2))
        np.add.at(self._noise, (self._channels.places, np.arange(count)[:, None]), noise)
        self._matrix = None
        if max(len(self.events), count) * count * outcomes <= _ONE_MATRIX_ENTRIES:
            # The tiny term keeps every outcome's probability positive, for the logarithm.
            self._matrix = self._channels(np.eye(len(self.events))).reshape(count * outcomes, -1).T + 1e-100
            self._sums = np.eye(count).repeat(outcomes, axis=0)

    def __call__(self, beliefs: Weighted, probabilities: Floats) -> Floats:
        gains: Floats = probabilities.dot(self._noise)
        if self._matrix is None:
            outcomes = self._channels(probabilities.T)
            outcomes += 1e-100
            gains -= np.einsum("gob,gob->bg", outcomes, np.log(outcomes))
        else:
            outcomes = probabilities.dot(self._matrix)
            outcomes *= np.log(outcomes)
            gains -= outcomes.dot(self._sums)
        return gains


class TableGains:
    """Any objective over few cells, from the joint table of each group's outcomes and those cells."""

    def __init__(self, model: Model, objective: Objective, groups: list[Outcomes]) -> None:
        self._objective = objective
        self._channels = _Channels(model, [*groups, Outcomes((), np.ones((1, 1)))])
        targets, self._shape = scored_events(objective, model)
        self.events = [watched + target for watched in self._channels.events for target in targets]

    def __call__(self, beliefs: Weighted, probabilities: Floats) -> Floats:
        batch, watched = len(probabilities), len(self._channels.events)
        # The batch goes last, where reductions over the few cells run fastest.
        joint = self._channels(probabilities.T.reshape(watched, -1))
        joint = joint.reshape(*joint.shape[:2], *self._shape, batch).transpose(0, 1, 4, 2, 3)
        expected = weighted_score(self._objective, joint).sum(axis=1)
        gains: Floats = (expected[:-1] - expected[-1]).T
        return gains


class PeakGains:
    """The top probability, when each group watches one half of the grid: only that half's maxima matter."""

    def __init__(self, halves: tuple[Grid, Grid], groups: list[Outcomes]) -> None:
        self.events: list[Event] = []
        self._shape = (-1, halves[0].width, halves[1].width)
        self._side = np.array([not set(group.watches) <= set(halves[0].variables) for group in groups], int)
        sides = zip(groups, self._side, strict=True)
        self._tables = stack_tables([group.table[halves[side].rows(group.watches)] for group, side in sides])[..., None]

    def __call__(self, beliefs: Weighted, probabilities: Floats) -> Floats:
        weights = np.ascontiguousarray(beliefs.weights.T).reshape(*self._shape[1:], -1)
        peaks = np.zeros((2, max(self._shape), weights.shape[2]))
        peaks[0, : self._shape[1]] = weights.max(axis=1)
        peaks[1, : self._shape[2]] = weights.max(axis=0)
        expected = (self._tables * peaks[self._side, None, : self._tables.shape[2]]).max(axis=2).sum(axis=1)
        gains: Floats = (expected - peaks[0].max(axis=0)).T
        return gains


class PosteriorGains:
    """Any objective on the exact filter, by forming every posterior."""

    def __init__(self, belief_filter: "ExactFilter", objective: Objective, groups: list[Outcomes]) -> None:
        self.events: list[Event] = []
        self._score = belief_filter.scorer(objective)
        self._starts = np.cumsum([0, *(group.table.shape[1] for group in groups)])[:-1]
        self._filter, self._groups = belief_filter, groups
        self._likelihoods = None
        if belief_filter.width * self._starts[-1] <= 16 * _CACHED_ENTRIES:
            likelihoods = np.concatenate([self._spread(group) for group in groups])
            self._likelihoods = np.asfortranarray(likelihoods) if belief_filter.width <= _FEW_STATES else likelihoods

    def _spread(self, group: Outcomes) -> Floats:
        return self._filter.spread(Weighted(np.empty(0)), group.watches, group.table.T)

    def __call__(self, beliefs: Weighted, probabilities: Floats) -> Floats:
        parts = map(self._spread, self._groups) if self._likelihoods is None else [self._likelihoods]
        expected = np.concatenate([self._scores(beliefs.weights, part) for part in parts], axis=1)
        gains: Floats = np.add.reduceat(expected, self._starts, axis=1) - self._score(beliefs)[:, None]
        return gains

    def _scores(self, weights: Floats, likelihoods: Floats) -> Floats:
        rows, width, scores = max(1, _CACHED_ENTRIES // likelihoods.size), weights.shape[1], []
        for start in range(0, len(weights), rows):
            if width <= _FEW_STATES:  # numpy reduces a short axis far faster when it is the slow one in memory
                joint = np.multiply(weights.T[:, start : start + rows, None], likelihoods.T[:, None], order="C")
                joint = joint.reshape(width, -1).T
            else:
                joint = (weights[start : start + rows, None] * likelihoods).reshape(-1, width)
            scores.append(self._score(Weighted(joint)))
        return np.concatenate(scores).reshape(len(weights), -1)


def event_methods(model: Model, objective: Objective, watches: list[tuple[int, ...]], outcomes: int) -> list[Method]:
    """The method that needs only the probabilities of events."""
    watched = sum(map(model.combinations, set(watches)))
    channel_work = len(watches) * outcomes * max(map(model.combinations, watches))
    if objective.kind == "entropy" and objective.covers_state(model):
        return [(channel_work + _EVENT_WORK * watched, lambda groups: InformationGains(model, groups))]
    blocks = objective.blocks(model)
    cells = len(blocks) * max(math.prod(len(model.variables[each].values) for each in block) for block in blocks)
    return [(cells * (channel_work / 4 + _EVENT_WORK * watched), lambda groups: TableGains(model, objective, groups))]


def grid_methods(
    exact: "ExactFilter", objective: Objective, watches: list[tuple[int, ...]], outcomes: int
) -> list[Method]:
    """The methods that need a weight for every state."""
    covers_state, halves = objective.covers_state(exact.model), exact.grid.halves()
    if objective.kind == "entropy" and covers_state:
        return []
    if exact.model.has_regimes and exact.width <= value_gains.MOST_STATES:
        work = len(watches) * outcomes * exact.width / 16
        return [(work, lambda groups: value_gains.ValueGains(exact, objective, groups))]
    # The constant stands for the overhead of their many small calls.
    work = len(watches) * outcomes * exact.width + 2000
    methods: list[Method] = [(work, lambda groups: PosteriorGains(exact, objective, groups))]
    if covers_state and all(any(set(each) <= set(half.variables) for half in halves) for each in watches):
        work = len(watches) * outcomes * max(half.width for half in halves) + 2 * exact.width + 2000
        methods.append((work, lambda groups: PeakGains(halves, groups)))
    return methods
