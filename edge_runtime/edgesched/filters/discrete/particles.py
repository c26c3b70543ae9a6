"""The particle filter, for models whose states are too many to list."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.errors import InputError
from edgesched.filters.base import Beliefs, Filter, Reader, sum_p_log_p
from edgesched.filters.discrete.counting import EventCounter
from edgesched.filters.discrete.events import Event
from edgesched.model import UNKNOWN, Model
from edgesched.model.sampling import Sampler

MOST_SKIPPED_STEPS = 5000
"""A longer gap is simulated for this many steps, which bounds the wait after a restart."""


@dataclass(frozen=True)
class Particles:
    """The choice of a particle filter, in a bundle."""

    count: int


def _states(beliefs: Beliefs) -> Ints:
    return cast(Ints, beliefs.states)


class ParticleFilter(Filter):
    """A bootstrap filter with systematic resampling.

    A sample cannot measure a joint distribution this large. So `entropy` is the sum of the
    variables' entropies, an upper bound, and `mode` is each variable's own most probable value.
    """

    def __init__(self, model: Model, count: int, rng: np.random.Generator) -> None:
        super().__init__(model, count)
        self._sampler = Sampler(model)
        self._rng = rng

    def start(self, batch: int) -> Beliefs:
        return self._equally_weighted(self._sampler.start((batch, self.width), self._rng))

    def predict(self, beliefs: Beliefs, controls: int | Ints) -> Beliefs:
        return self._equally_weighted(self.move(self._resample(beliefs), controls))

    def move(self, states: Ints, controls: int | Ints) -> Ints:
        """Each particle one step on. Under an unknown control each draws its own."""
        known = np.reshape(controls, (-1, 1))
        if self.model.controls and known.min() < 0:
            known = np.where(known < 0, self._sampler.controls(states.shape[:2], self._rng), known)
        return self._sampler.move(states, known, self._rng)

    def skip(self, beliefs: Beliefs, steps: int) -> Beliefs:
        states = self._resample(beliefs)
        for _ in range(min(steps, MOST_SKIPPED_STEPS)):
            states = self.move(states, UNKNOWN)
        return self._equally_weighted(states)

    def long_run(self) -> Beliefs:
        return self.skip(self.start(1), MOST_SKIPPED_STEPS)

    def spread(self, beliefs: Beliefs, variables: tuple[int, ...], tables: Floats) -> Floats:
        rows = self.model.rows(_states(beliefs), variables)
        return np.take_along_axis(tables, rows.reshape(len(rows), *(1,) * (tables.ndim - 2), -1), axis=-1)

    def forget(self, beliefs: Beliefs, variables: tuple[int, ...]) -> Beliefs:
        states = self._resample(beliefs)
        for variable in variables:
            states[..., variable] = self._rng.permutation(self.width) % self.model.sizes[variable]
        return self._equally_weighted(states)

    def reader(self, events: list[Event]) -> Reader:
        counter = EventCounter(events, self.model.sizes)
        return lambda beliefs: counter(beliefs.weights, _states(beliefs))

    def entropy(self, beliefs: Beliefs) -> Floats:
        return np.abs(sum_p_log_p(self.marginals(beliefs)))

    def mode(self, beliefs: Beliefs) -> tuple[Ints, Floats]:
        values, _ = self.marginal_modes(beliefs)
        states = self.model.visible(_states(beliefs)) if self.model.has_regimes else _states(beliefs)
        return values, np.vecdot(beliefs.weights, (states == values[:, None].astype(states.dtype)).all(axis=2))

    def joint(self, beliefs: Beliefs) -> Floats:
        raise InputError(f"{self.model.name} runs on a particle filter, which has no joint vector. Use the marginals.")

    def _equally_weighted(self, states: Ints) -> Beliefs:
        return Beliefs(np.full(states.shape[:2], 1 / self.width), states)

    def _resample(self, beliefs: Beliefs) -> Ints:
        sums = beliefs.weights.cumsum(axis=1)
        ends = np.ceil(sums / sums[:, -1:] * self.width - self._rng.random((len(sums), 1)))
        copies = np.diff(ends, prepend=0).astype(np.intp)
        chosen = np.arange(copies.size).repeat(copies.ravel()).reshape(copies.shape) % self.width
        # In memory each variable's particles lie together, which is how they are moved and read.
        by_variable = _states(beliefs).swapaxes(1, 2)
        return np.stack([each.take(row, axis=1) for each, row in zip(by_variable, chosen, strict=True)]).swapaxes(1, 2)
