"""What the exact and particle filters share: both hold weighted sets of states."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.filters.discrete.events import Event, value_events
from edgesched.model import Model

FLOOR = 1e-150
"""The least weight of a possible state. It leaves room for a reading and a move before underflow."""


@dataclass(slots=True)
class Beliefs:
    """A batch of distributions."""

    weights: Floats  # [batch, member]; each row sums to 1
    states: Ints | None = None  # [batch, member, variable]; None when the members are all states

    def __getitem__(self, rows: Ints | slice) -> "Beliefs":
        return Beliefs(self.weights[rows], None if self.states is None else self.states[rows])

    def __setitem__(self, rows: Ints | slice, other: "Beliefs") -> None:
        self.weights[rows] = other.weights
        if self.states is not None:
            self.states[rows] = other.states


Reader = Callable[[Beliefs], Floats]
"""Beliefs to [batch, event] probabilities. It is linear in the weights."""

Update = Callable[[Beliefs], tuple[Beliefs, Bools | None]]


def lift(weights: Floats) -> Floats:
    """Keep every positive weight above FLOOR, in place, and every zero at zero."""
    positive = np.ceil(weights)
    positive *= FLOOR
    weights += positive
    return weights


def sum_p_log_p(weights: Floats) -> Floats:
    """The sum of p log p along the last axis, with 0 log 0 = 0."""
    logs = weights + (1e-300 if weights.itemsize == 8 else 1e-30)
    total: Floats = np.vecdot(weights, np.log(logs, out=logs))
    return total


class Filter(ABC):
    """Pure functions from beliefs to new beliefs, for one model."""

    def __init__(self, model: Model, width: int) -> None:
        self.model = model
        self.width = width  # members in a belief
        self._ones = np.ones((width, 1))

    @abstractmethod
    def start(self, batch: int) -> Beliefs:
        """The initial belief, `batch` times."""

    @abstractmethod
    def predict(self, beliefs: Beliefs, controls: int | Ints) -> Beliefs:
        """One step on, under one control index or one for each row. A negative one is unknown."""

    @abstractmethod
    def skip(self, beliefs: Beliefs, steps: int) -> Beliefs:
        """Many steps on, under unknown controls."""

    @abstractmethod
    def long_run(self) -> Beliefs:
        """One belief: where the model spends its time in the long run."""

    @abstractmethod
    def spread(self, beliefs: Beliefs, variables: tuple[int, ...], tables: Floats) -> Floats:
        """Look up each member in [batch, ..., row] tables over `variables`: [batch, ..., member]."""

    @abstractmethod
    def forget(self, beliefs: Beliefs, variables: tuple[int, ...]) -> Beliefs:
        """Make these variables uniform, and keep the joint distribution of the rest."""

    @abstractmethod
    def reader(self, events: list[Event]) -> Reader:
        """Compile a function that gives the probabilities of these events."""

    @abstractmethod
    def entropy(self, beliefs: Beliefs) -> Floats:
        """[batch] entropy of the visible state, in nats."""

    @abstractmethod
    def mode(self, beliefs: Beliefs) -> tuple[Ints, Floats]:
        """The most probable visible state as [batch, variable] value indices, and its probability."""

    @abstractmethod
    def joint(self, beliefs: Beliefs) -> Floats:
        """[batch, visible state], with variables in the model's order, the last changing fastest."""

    @cached_property
    def marginals(self) -> Reader:
        """[batch, value]: every value of every variable, in the model's order."""
        indices = range(len(self.model.variables))
        return self.reader([event for index in indices for event in value_events(self.model, (index,))])

    @cached_property
    def value_slices(self) -> list[slice]:
        """Where each variable's values lie in `marginals`."""
        ends = np.cumsum([0, *(len(variable.values) for variable in self.model.variables)]).tolist()
        return [slice(start, end) for start, end in pairwise(ends)]

    def marginal_modes(self, beliefs: Beliefs) -> tuple[Ints, Floats]:
        """Each variable's most probable value and that value's probability, both [batch, variable]."""
        marginals = self.marginals(beliefs)
        modes = marginals.take(self._value_grid, axis=1).argmax(axis=2)
        return modes, np.take_along_axis(marginals, self._value_grid[:, 0] + modes, axis=1)

    @cached_property
    def _value_grid(self) -> Ints:
        """[variable, value] places in `marginals`. A variable with fewer values repeats its last."""
        starts, stops = np.array([(each.start, each.stop) for each in self.value_slices]).T[..., None]
        grid: Ints = np.minimum(starts + np.arange((stops - starts).max()), stops - 1)
        return grid

    def updater(self, variables: tuple[int, ...], likelihood: Floats) -> Update:
        """`condition` on one belief, prepared for a [1, row] likelihood that will come again."""
        return lambda beliefs: self.condition(beliefs, variables, likelihood)

    def condition(
        self, beliefs: Beliefs, variables: tuple[int, ...], likelihood: Floats
    ) -> tuple[Beliefs, Bools | None]:
        """Bayes' rule, for [batch, row] likelihoods over `variables`.

        Where a belief rules its reading out, those variables are forgotten first. The second
        result marks such rows, and is None if there are none. A reading that no state could give
        is marked too, and leaves the belief as it was.
        """
        weights = self.spread(beliefs, variables, likelihood)
        weights *= beliefs.weights
        totals = weights.dot(self._ones)
        if np.count_nonzero(totals) == len(totals):
            weights /= totals
            return Beliefs(weights, beliefs.states), None

        ruled_out = totals[:, 0] == 0
        mended = beliefs[np.arange(len(totals))]
        rows = np.flatnonzero(ruled_out & likelihood.any(axis=1))
        if rows.size:
            mended[rows] = self.forget(mended[rows], variables)
        weights = self.spread(mended, variables, likelihood) * mended.weights
        weights = np.where(weights.any(axis=1, keepdims=True), weights, mended.weights)
        return Beliefs(weights / weights.dot(self._ones), mended.states), ruled_out
