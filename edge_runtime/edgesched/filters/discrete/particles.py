"""The particle filter, for models whose states are too many to list."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.errors import InputError, require
from edgesched.filters.discrete.base import LOOSENING
from edgesched.filters.discrete.counting import EventCounter
from edgesched.filters.discrete.events import Event
from edgesched.filters.discrete.members import MemberFilter
from edgesched.filters.discrete.weights import Reader, Weighted, sum_p_log_p
from edgesched.model import UNKNOWN, Model
from edgesched.model.sampling import Sampler

MOST_PARTICLES = 100_000
MOST_SKIPPED_STEPS = 5000
"""A longer gap is simulated for this many steps, which bounds the wait after a restart."""


@dataclass(frozen=True)
class Particles:
    """The choice of a particle filter, in a bundle."""

    count: int

    @property
    def name(self) -> str:
        return f"particles ({self.count})"

    def build(self, model: Model, seed: int = 0) -> "ParticleFilter":
        return ParticleFilter(model, self.count, np.random.default_rng(seed))

    def check(self, model: Model) -> None:
        require(model.variables and 1 <= self.count <= MOST_PARTICLES, "the number of particles")

    def belief_bytes(self, model: Model) -> int:
        return self.count * (8 + len(model.variables))

    def describe(self) -> dict[str, Any]:
        method = f"particles ({self.count:,}); entropy and the most probable state are by variable"
        return {"filter": "particles", "method": method, "particles": self.count}


def _states(beliefs: Weighted) -> Ints:
    return cast(Ints, beliefs.states)


class ParticleFilter(MemberFilter):
    """A bootstrap filter with systematic resampling.

    A sample cannot measure a joint distribution this large. So `entropy` is the sum of the
    variables' entropies, an upper bound, and `mode` is each variable's own most probable value.
    """

    def __init__(self, model: Model, count: int, rng: np.random.Generator) -> None:
        super().__init__(model, count)
        self._sampler = Sampler(model)
        self._rng = rng

    @property
    def arrangement(self) -> object:
        return self.width

    def independent(self, chances: list[Floats], batch: int) -> Weighted:
        return self._equally_weighted(self._sampler.draw(chances, (batch, self.width), self._rng))

    def fixed_belief(self, weights: Floats) -> Weighted:
        pattern = np.arange(self.width)[:, None] // (1 + np.arange(len(self.model.sizes)) % 11)
        return Weighted(weights, (pattern % self.model.sizes)[None].astype(self._sampler.dtype))

    def fixed_move(self, beliefs: Weighted, control: int) -> Weighted:
        return beliefs

    def predict(self, beliefs: Weighted, controls: int | Ints, time: float | Floats | None = None) -> Weighted:
        return self._equally_weighted(self.move(self._resample(beliefs), controls))

    def move(self, states: Ints, controls: int | Ints) -> Ints:
        """Each particle one step on. Under an unknown control each draws its own."""
        known = np.reshape(controls, (-1, 1))
        if self.model.controls and known.min() < 0:
            known = np.where(known < 0, self._sampler.controls(states.shape[:2], self._rng), known)
        return self._sampler.move(states, known, self._rng)

    def skip(self, beliefs: Weighted, steps: int) -> Weighted:
        states = self._resample(beliefs)
        for _ in range(min(steps, MOST_SKIPPED_STEPS)):
            states = self.move(states, UNKNOWN)
        return self._equally_weighted(states)

    def loosen(self, beliefs: Weighted) -> Weighted:
        states = self._resample(beliefs)
        anything = self._rng.integers(self.model.sizes, size=states.shape, dtype=states.dtype)
        return self._equally_weighted(np.where(self._rng.random(states.shape) < LOOSENING, anything, states))

    def spread(self, beliefs: Weighted, variables: tuple[int, ...], tables: Floats) -> Floats:
        rows = self.model.rows(_states(beliefs), variables)
        return np.take_along_axis(tables, rows.reshape(len(rows), *(1,) * (tables.ndim - 2), -1), axis=-1)

    def forget(self, beliefs: Weighted, watches: tuple[int, ...]) -> Weighted:
        states = self._resample(beliefs)
        for variable in watches:
            states[..., variable] = self._rng.permutation(self.width) % self.model.sizes[variable]
        return self._equally_weighted(states)

    def reader(self, events: list[Event]) -> Reader:
        counter = EventCounter(events, self.model.sizes)
        return lambda beliefs: counter(beliefs.weights, _states(beliefs))

    def entropy(self, beliefs: Weighted) -> Floats:
        return np.abs(sum_p_log_p(self.marginals(beliefs)))

    def mode(self, beliefs: Weighted) -> tuple[Ints, Floats]:
        values, _ = self.marginal_modes(beliefs)
        states = self.model.visible(_states(beliefs)) if self.model.has_regimes else _states(beliefs)
        return values, np.vecdot(beliefs.weights, (states == values[:, None].astype(states.dtype)).all(axis=2))

    def joint(self, beliefs: Weighted) -> Floats:
        raise InputError(f"{self.model.name} runs on a particle filter, which has no joint vector. Use the marginals.")

    def _equally_weighted(self, states: Ints) -> Weighted:
        return Weighted(np.full(states.shape[:2], 1 / self.width), states)

    def _resample(self, beliefs: Weighted) -> Ints:
        sums = beliefs.weights.cumsum(axis=1)
        ends = np.ceil(sums / sums[:, -1:] * self.width - self._rng.random((len(sums), 1)))
        copies = np.diff(ends, prepend=0).astype(np.intp)
        chosen = np.arange(copies.size).repeat(copies.ravel()).reshape(copies.shape) % self.width
        # In memory each variable's particles lie together, which is how they are moved and read.
        by_variable = _states(beliefs).swapaxes(1, 2)
        return np.stack([each.take(row, axis=1) for each, row in zip(by_variable, chosen, strict=True)]).swapaxes(1, 2)
