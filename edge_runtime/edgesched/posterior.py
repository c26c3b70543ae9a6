"""The posterior as users see it. Each figure is computed when it is asked for."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from edgesched.arrays import Floats, Value
from edgesched.filters.base import Estimate
from edgesched.step.findings import Findings


class Posterior:
    """One asset's belief after a step's readings. It does not change when the scheduler moves on."""

    __slots__ = ("_beliefs", "_filter", "_findings", "_mode", "_row")

    def __init__(self, findings: Findings, row: int | None = None) -> None:
        """A batch of one needs no `row`."""
        self._findings, self._filter, self._row = findings, findings.filter, row or 0
        self._beliefs = findings.beliefs if row is None else findings.beliefs[row : row + 1]
        self._mode: tuple[dict[str, Value], float] | None = None

    @property
    def step(self) -> int:
        return self._findings.step

    @property
    def flags(self) -> tuple[str, ...]:
        return self._findings.flags(self._row)

    @property
    def alarms(self) -> tuple[str, ...]:
        """The names of those that stand raised."""
        return self._findings.raised(self._row)

    @property
    def alarm_chances(self) -> dict[str, float]:
        """For each alarm, the probability of what it is about."""
        chances = np.exp(-np.logaddexp(0, -self._filter.alarm_log_odds(self._beliefs)[0])).tolist()
        return {alarm.name: chance for alarm, chance in zip(self._filter.model.alarms, chances, strict=True)}

    @property
    def accepted(self) -> list[str]:
        """The sensors whose readings were believed."""
        return list(self._findings.accepted.get(self._row, ()))

    @property
    def degraded(self) -> bool:
        """Whether some sensor is dead, stuck or out of range, or does not fit the model."""
        return "degraded" in self.flags

    @property
    def entropy(self) -> float:
        """In nats."""
        entropy: float = self._filter.entropy(self._beliefs).item()
        return entropy

    @property
    def estimates(self) -> dict[str, Estimate]:
        """Of each tracked number."""
        return self._filter.estimates(self._beliefs)[0]

    @property
    def marginal_vector(self) -> Floats:
        """The probability of every value of every variable, in the model's order."""
        vector: Floats = self._filter.marginals(self._beliefs)[0]
        return vector

    @property
    def marginals(self) -> dict[str, dict[Value, float]]:
        """Variable -> value -> probability."""
        return self._filter.named(self.marginal_vector.tolist())

    @property
    def marginal_lists(self) -> dict[str, list[float]]:
        """Variable -> probabilities, in the order of its values."""
        flat, places = self.marginal_vector.tolist(), self._filter.value_slices
        return {name: flat[place] for name, place in zip(self._filter.model.variable_index, places, strict=True)}

    @property
    def map_state(self) -> dict[str, Value]:
        """The most probable joint state."""
        return self._most_probable()[0]

    @property
    def map_probability(self) -> float:
        return self._most_probable()[1]

    @property
    def joint(self) -> Floats:
        """The probability of every combination of values, the last variable changing fastest."""
        joint: Floats = self._filter.joint(self._beliefs)[0].copy()
        return joint

    def _most_probable(self) -> tuple[dict[str, Value], float]:
        if self._mode is None:
            values, probability = self._filter.mode(self._beliefs)
            self._mode = self._filter.model.named(values[0]), probability.item()
        return self._mode

    def __repr__(self) -> str:
        state = self.estimates or f"map_state={self.map_state}, map_probability={self.map_probability:.3f}"
        watched = f"alarms={self.alarms}, flags={self.flags}"
        return f"Posterior(step={self.step}, entropy={self.entropy:.3f}, {state}, {watched})"


class Posteriors(Mapping[str, Posterior]):
    """Asset -> posterior, for a site. None is built until it is looked up."""

    def __init__(
        self, places: Mapping[str, tuple[int, int]], batches: Sequence[tuple[Sequence[str], Findings]]
    ) -> None:
        self._places = places  # asset -> (batch, row)
        self.batches = batches  # for each bundle: its assets, and the arrays of all their findings

    def __getitem__(self, asset: str) -> Posterior:
        batch, row = self._places[asset]
        return Posterior(self.batches[batch][1], row)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        return f"Posteriors({len(self):,} assets, of_note={reprlib.repr(self.of_note)})"

    @property
    def of_note(self) -> list[str]:
        """The assets that have a flag or a raised alarm."""
        return [names[row] for names, findings in self.batches for row in findings.rows_of_note()]
