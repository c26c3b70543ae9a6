"""The posterior as users see it. Each figure is computed when it is first asked for."""

from edgesched.arrays import Floats, Value
from edgesched.filters import Beliefs, Filter


class Posterior:
    """The belief after one step's readings. It does not change when the scheduler moves on."""

    __slots__ = ("_beliefs", "_filter", "_marginals", "_mode", "flags", "step")

    def __init__(self, belief_filter: Filter, beliefs: Beliefs, step: int, flags: tuple[str, ...]) -> None:
        self._filter, self._beliefs = belief_filter, beliefs
        self._marginals: dict[str, list[float]] | None = None
        self._mode: tuple[dict[str, Value], float] | None = None
        self.step = step
        self.flags = flags

    @property
    def degraded(self) -> bool:
        """Whether some sensor is dead, stuck or out of range, and is not being believed."""
        return "degraded" in self.flags

    @property
    def entropy(self) -> float:
        """In nats."""
        entropy: float = self._filter.entropy(self._beliefs).item()
        return entropy

    @property
    def marginal_lists(self) -> dict[str, list[float]]:
        """Variable -> probabilities, in the order of its values."""
        if self._marginals is None:
            flat = self.marginal_vector.tolist()
            places = zip(self._filter.model.variable_index, self._filter.value_slices, strict=True)
            self._marginals = {name: flat[place] for name, place in places}
        return self._marginals

    @property
    def marginal_vector(self) -> Floats:
        """The probability of every value of every variable, in the model's order."""
        vector: Floats = self._filter.marginals(self._beliefs)[0]
        return vector

    @property
    def marginals(self) -> dict[str, dict[Value, float]]:
        """Variable -> value -> probability."""
        lists = self.marginal_lists
        return {
            each.name: dict(zip(each.values, lists[each.name], strict=True)) for each in self._filter.model.variables
        }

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
        return (
            f"Posterior(step={self.step}, entropy={self.entropy:.3f}, map_state={self.map_state}, "
            f"map_probability={self.map_probability:.3f}, flags={self.flags})"
        )
