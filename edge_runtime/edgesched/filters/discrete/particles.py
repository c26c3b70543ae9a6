"""The particle filter, for models whose states are too many to list."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.errors import InputError, require
from edgesched.filters.discrete.base import LOOSENING
from edgesched.filters.discrete.counting import EventCounter
from edgesched.filters.discrete.events import Event
from edgesched.filters.discrete.gaps import hastened
from edgesched.filters.discrete.members import MemberFilter
from edgesched.filters.discrete.strata import RARE, Strata
from edgesched.filters.discrete.thinning import lost_chances, restored
from edgesched.filters.discrete.walls import Walls
from edgesched.filters.discrete.weights import Reader, Weighted, sum_p_log_p
from edgesched.model import UNKNOWN, Model
from edgesched.model.sampling import Sampler
from edgesched.model.tables import Tables

MOST_PARTICLES = 100_000
_MOST_SKIP_WORK, _FEWEST_SKIP_STEPS = 1 << 26, 64  # particles x variables x steps; it bounds the wait after a restart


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
    """A bootstrap filter that keeps some of its particles for rare moves; see `Strata`.

    A sample cannot measure a joint distribution this large. So `entropy` is the sum of the
    variables' entropies, an upper bound, and `mode` is each variable's own most probable value.
    """

    def __init__(self, model: Model, count: int, rng: np.random.Generator) -> None:
        super().__init__(model, count)
        self._sampler = Sampler(model)
        self._rng = rng
        chances = np.array([control.probability for control in model.controls])
        self._rare_controls = np.flatnonzero((chances > 0) & (chances * len(chances) < RARE))
        touched = {variable for control in self._rare_controls for variable in model.controls[control].tables}
        self._strata = Strata(self._sampler.tables, touched)
        self._floors = [table.min(axis=0) for table in self._sampler.tables.tables]
        self._walls = Walls(model, set(self._strata.watched.tolist()))

    @property
    def arrangement(self) -> object:
        return self.width

    def independent(self, chances: list[Floats], batch: int) -> Weighted:
        rows = np.zeros((len(chances), batch), np.uint8)
        return Strata(Tables([each[None] for each in chances])).draw(np.ones((batch, 1)), rows, self.width, self._rng)

    def fixed_belief(self, weights: Floats) -> Weighted:
        pattern = np.arange(self.width)[:, None] // (1 + np.arange(len(self.model.sizes)) % 11)
        return Weighted(weights, (pattern % self.model.sizes)[None].astype(self._sampler.dtype))

    def fixed_move(self, beliefs: Weighted, control: int) -> Weighted:
        return beliefs

    def predict(self, beliefs: Weighted, controls: int | Ints, time: float | Floats | None = None) -> Weighted:
        weights, states, known = beliefs.weights, _states(beliefs), np.reshape(controls, (-1, 1))
        if self.model.controls and known.min() < 0:
            weights, states, known = self._guess_controls(beliefs, known)
        return self._strata.draw(weights, self._sampler.rows(states, known), self.width, self._rng)

    def _guess_controls(self, beliefs: Weighted, known: Ints) -> tuple[Floats, Ints, Ints]:
        """Weights, states and controls. Each particle draws its own control, and some more are added for rare ones."""
        weights, states, rare = beliefs.weights, _states(beliefs), self._rare_controls
        chances = np.array([control.probability for control in self.model.controls])
        rare_chances, chances[rare] = chances[rare], 0
        controls = np.where(known < 0, self._rng.choice(len(chances), weights.shape, p=chances / chances.sum()), known)
        if not rare.size:
            return weights, states, controls
        copies = 1 + self.width // (8 * rare.size)
        parents = np.array([self._rng.choice(len(row), copies, p=row) for row in weights])
        extra = np.take_along_axis(states, parents[..., None], axis=1)
        extra_weights = (known < 0) * np.broadcast_to(
            rare_chances.repeat(copies) / copies, (len(weights), rare.size * copies)
        )
        return (
            np.hstack([weights * (1 - extra_weights.sum(axis=1, keepdims=True)), extra_weights]),
            np.hstack([states, *[extra] * rare.size]),
            np.hstack([controls, np.broadcast_to(rare.repeat(copies), extra_weights.shape)]),
        )

    def skip(self, beliefs: Weighted, steps: int) -> Weighted:
        """Of a long gap, only the end is taken step by step."""
        most = max(_FEWEST_SKIP_STEPS, _MOST_SKIP_WORK // (self.width * len(self.model.sizes) + 20_000))
        if steps > most:
            length = (steps - most // 2) // (most // 2)
            quick = ParticleFilter(hastened(self.model, length), self.width, self._rng)
            for _ in range(most // 2):
                beliefs = quick.predict(beliefs, UNKNOWN)
            steps -= length * (most // 2)
        for _ in range(steps):
            beliefs = self.predict(beliefs, UNKNOWN)
        return beliefs

    def loosen(self, beliefs: Weighted) -> Weighted:
        return self._scramble(beliefs, [LOOSENING] * len(self.model.sizes))

    def forget(self, beliefs: Weighted, watches: tuple[int, ...]) -> Weighted:
        return self._scramble(beliefs, [float(variable in watches) for variable in range(len(self.model.sizes))])

    def _scramble(self, beliefs: Weighted, chances: list[float]) -> Weighted:
        """Each variable takes a random state with its own chance."""
        tables = [(1 - p) * np.eye(size) + p / size for p, size in zip(chances, self.model.sizes, strict=True)]
        states = _states(beliefs)
        rows = states.transpose(2, 0, 1).reshape(states.shape[2], -1)
        return Strata(Tables(tables)).draw(beliefs.weights, rows, self.width, self._rng)

    def condition(
        self, beliefs: Weighted, variables: tuple[int, ...], likelihood: Floats, again: bool = False
    ) -> tuple[Weighted, Floats]:
        if again and (lost := lost_chances(self.model, beliefs, variables, self._floors) * likelihood).any():
            posterior, chances = super().condition(beliefs, variables, likelihood + lost.sum(axis=1)[:, None], again)
            posterior.states = restored(self.model, beliefs, variables, likelihood, lost, self._rng)
        else:
            posterior, chances = super().condition(beliefs, variables, likelihood, again)
        rows = zip(beliefs.weights, posterior.weights, _states(posterior), strict=True)
        if any(shelters := [self._walls.shelter(*each, variables) for each in rows]):
            states = posterior.states = _states(posterior).copy(order="K")
            for row, shelter in enumerate(shelters):
                if shelter and chances[row]:
                    shelter.apply(beliefs.weights[row], posterior.weights[row], states[row], self._rng)
        return posterior, chances

    def fixed_update(self, beliefs: Weighted, variables: tuple[int, ...], likelihood: Floats) -> Weighted:
        return super().condition(beliefs, variables, likelihood)[0]

    def spread(self, beliefs: Weighted, variables: tuple[int, ...], tables: Floats) -> Floats:
        rows = self.model.rows(_states(beliefs), variables)
        return np.take_along_axis(tables, rows.reshape(len(rows), *(1,) * (tables.ndim - 2), -1), axis=-1)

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
