"""What a policy is for: a score of the posterior, where higher is better."""

from dataclasses import dataclass
from typing import Literal

from edgesched.arrays import are_places
from edgesched.model import Model

ObjectiveKind = Literal["entropy", "map", "marginal", "error"]


@dataclass(frozen=True)
class Objective:
    """Minus the entropy, the top probability, minus the expected number of wrong variables, or minus numbers' error."""

    kind: ObjectiveKind
    focus: tuple[int, ...] = ()  # the variables that count; none means all

    def blocks(self, model: Model) -> list[tuple[int, ...]]:
        """The groups of variables whose joint distributions are scored, and the scores summed."""
        variables = self.focus or tuple(range(len(model.variables)))
        return [(variable,) for variable in variables] if self.kind == "marginal" else [variables]

    def covers_state(self, model: Model) -> bool:
        """Whether the score is of the filter's own weights, with nothing summed out."""
        return not model.has_regimes and len(self.blocks(model)[0]) == len(model.variables)

    def fits(self, model: Model) -> bool:
        return are_places(self.focus, model.part_count) and (self.kind == "error") == bool(model.numbers)
