"""What could follow a reading, where beliefs are weights on states: each outcome's chance and summary.

The summary is the expectation of a fixed function of the state: the chance, one step later, of
each of the features' events. Being linear in the weights, it is one matrix product for all outcomes.
"""

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters import ExactFilter, Filter
from edgesched.filters.discrete.events import Event
from edgesched.filters.discrete.gains import stack_tables
from edgesched.filters.discrete.moments import Moments
from edgesched.filters.discrete.outcomes import all_outcomes, most_outcomes
from edgesched.filters.discrete.weights import Weighted
from edgesched.model import Model
from edgesched_train.simulation.goals import Score
from edgesched_train.spaces.base import Branches

_MOST_SUMMARIES = 256  # more are projected onto this many random directions
_MOST_OUTCOMES = 16
_MOST_KEPT_ENTRIES = 1 << 25
_CHUNK_ENTRIES = 1 << 17


class _Ahead:
    """From [..., variable] states to [..., summary]; the last column is all ones."""

    def __init__(self, model: Model, events: list[Event]) -> None:
        self._model = model
        chances = [control.probability for control in model.controls] or [1.0]
        by_control = [model.tables(control) for control in range(len(chances))]
        self._tables = [
            np.float32(np.tensordot(chances, [tables[index] for tables in by_control], 1))
            for index in range(len(model.variables))
        ]
        first, depth = np.cumsum([0, *model.sizes]), max(1, *map(len, events))
        places = [[first[variable] + state for variable, state, _ in event] for event in events]
        self._places = np.array([each + [-1] * (depth - len(each)) for each in [*places, []]]).T
        self._projection = None
        if len(events) > _MOST_SUMMARIES:
            self._projection = np.random.default_rng(0).normal(size=(len(events) + 1, _MOST_SUMMARIES // 2 + 1))
            self._projection[-1], self._projection[:, -1] = 0, np.arange(len(events) + 1) == len(events)

    def __call__(self, states: Ints) -> Floats:
        pairs = zip(self._tables, self._model.variables, strict=True)
        columns = [table.take(self._model.rows(states, variable.parents), axis=0) for table, variable in pairs]
        chances = np.concatenate([*columns, np.ones((*states.shape[:-1], 1), np.float32)], axis=-1)
        ahead: Floats = chances.take(self._places[0], axis=-1)
        for places in self._places[1:]:
            ahead *= chances.take(places, axis=-1)
        return ahead if self._projection is None else ahead @ np.float32(self._projection)


class WeightedSuccessors:
    gains_are_changes = True

    def __init__(self, belief_filter: Filter, sets: list[tuple[int, ...]]) -> None:
        model = belief_filter.model
        groups = all_outcomes(model, tuple(sets), min(most_outcomes(model, sets), _MOST_OUTCOMES))
        self._tables = stack_tables([group.table for group in groups]).astype(np.float32)  # [set, outcome, row]
        self.outcomes = self._tables.shape[1]
        # states @ strides[set] is each state's row in the set's table.
        self._strides = np.array(
            [model.rows(np.eye(len(model.sizes), dtype=int), g.watches) for g in groups], np.float32
        )
        self._moments = Moments(model)
        self._ahead = _Ahead(model, self._moments.events)
        self._grid = self._grid_ahead = self._grid_likelihoods = None
        if isinstance(belief_filter, ExactFilter):
            self._grid = np.stack([belief_filter.grid.digit(each) for each in range(len(model.sizes))], axis=1)
            self._grid_ahead = self._ahead(self._grid)
            if len(sets) * self.outcomes * len(self._grid) <= _MOST_KEPT_ENTRIES:
                self._grid_likelihoods = self._likelihoods(self._grid[None], np.arange(len(sets))[None])[0]
        self.width = self._ahead(np.zeros((1, len(model.sizes)), int)).shape[1] - 1
        sample = belief_filter.start(1)
        assert isinstance(sample, Weighted)
        self._last_ahead = self._ahead_of(sample)
        self.microseconds = 0.6 + sample.weights.size * (6e-4 + 2e-5 * self.width)

    def _likelihoods(self, states: Ints, sets: Ints) -> Floats:
        """[batch, tried, outcome, member], for [batch or 1, member, variable] states and [batch, tried] sets."""
        rows = (self._strides[sets] @ states.astype(np.float32).swapaxes(1, 2)).astype(np.intp)
        _, outcomes, width = self._tables.shape
        first = (sets[..., None] * outcomes + np.arange(outcomes)) * width
        likelihoods: Floats = self._tables.take(first[..., None] + rows[:, :, None])
        return likelihoods

    def _ahead_of(self, beliefs: Weighted) -> Floats:
        """[member, summary + 1] on an exact filter, and [batch, member, summary + 1] for particles."""
        return self._ahead(beliefs.states) if self._grid_ahead is None else self._grid_ahead  # type: ignore[arg-type]

    def summarise(self, posteriors: Weighted, renewed: Ints | None = None) -> Floats:
        ahead = self._ahead_of(posteriors) if renewed is None else self._last_ahead
        if renewed is not None and renewed.size and ahead.ndim == 3:  # a reading leaves the others' particles alone
            ahead[renewed] = self._ahead_of(posteriors[renewed])
        weights = posteriors.weights.astype(np.float32)
        summaries = weights @ ahead if ahead.ndim == 2 else (weights[:, None] @ ahead)[:, 0]
        return np.concatenate(self._moments(summaries[:, :-1]), axis=1)

    def __call__(self, predicted: Weighted, sets: Ints, score: Score | None) -> Branches:
        batch, tried = sets.shape
        ahead = self._last_ahead = self._ahead_of(predicted)
        weights, members = predicted.weights.astype(np.float32), predicted.weights.shape[1]
        sums = np.empty((batch, tried * self.outcomes, self.width + 1), np.float32)
        scores = np.empty((batch, tried))
        at_once = max(1, _CHUNK_ENTRIES // (tried * self.outcomes * members))
        for rows in (slice(start, start + at_once) for start in range(0, batch, at_once)):
            states = None if predicted.states is None else predicted.states[rows]
            if self._grid_likelihoods is not None:
                joint = self._grid_likelihoods.take(sets[rows], axis=0)
            else:
                joint = self._likelihoods(self._grid[None] if states is None else states, sets[rows])  # type: ignore[index]
            joint = joint.reshape(len(joint), -1, members)
            joint *= weights[rows, None]
            if states is None:
                np.matmul(joint.reshape(-1, members), ahead, out=sums[rows].reshape(-1, self.width + 1))
            else:
                np.matmul(joint, ahead[rows], out=sums[rows])
            if score is not None:
                each = Weighted(
                    joint.reshape(-1, members), None if states is None else states.repeat(joint.shape[1], 0)
                )
                scores[rows] = score(each).reshape(len(joint), tried, -1).sum(axis=2)
        sums = sums.reshape(batch, tried, self.outcomes, -1)
        chances = sums[..., -1]
        summaries = np.concatenate(self._moments(sums[..., :-1] / np.maximum(chances[..., None], 1e-30)), axis=3)
        return Branches(chances, summaries, scores if score else None)
