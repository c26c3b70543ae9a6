"""What a policy is for: a score of the posterior, where higher is better."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters import Beliefs, ExactFilter, Filter
from edgesched.filters.base import sum_p_log_p
from edgesched.filters.discrete.events import Event, value_events
from edgesched.model import Model

ObjectiveKind = Literal["entropy", "map", "marginal"]

_IMPOSSIBLE: Event = ((0, 0, 0),)


@dataclass(frozen=True)
class Objective:
    """Minus the entropy, the top probability, or minus the expected number of wrong variables."""

    kind: ObjectiveKind
    focus: tuple[int, ...] = ()  # the variables that count; none means all

    def blocks(self, model: Model) -> list[tuple[int, ...]]:
        """The groups of variables whose joint distributions are scored, and the scores summed."""
        variables = self.focus or tuple(range(len(model.variables)))
        return [(variable,) for variable in variables] if self.kind == "marginal" else [variables]

    def covers_state(self, model: Model) -> bool:
        """Whether the score is of the filter's own weights, with nothing summed out."""
        return not model.has_regimes and len(self.blocks(model)[0]) == len(model.variables)

    def events(self, model: Model) -> tuple[list[Event], tuple[int, int]]:
        """The events to score and their shape, (cell, block); short blocks are padded."""
        blocks = [value_events(model, block) for block in self.blocks(model)]
        cells = max(map(len, blocks))
        events = [block[cell] if cell < len(block) else _IMPOSSIBLE for cell in range(cells) for block in blocks]
        return events, (cells, len(blocks))

    def weighted_score(self, tables: Floats) -> Floats:
        """For [..., cell, block] tables that each sum to some p: p times the normalised tables' score."""
        score: Floats
        if self.kind == "entropy":
            table = tables[..., 0]
            score = sum_p_log_p(table) - sum_p_log_p(table.sum(axis=-1, keepdims=True))
        elif self.kind == "map":
            score = tables[..., 0].max(axis=-1)
        else:
            score = (tables.max(axis=-2) - tables.sum(axis=-2)).sum(axis=-1)
        return score


class Scorer:
    """An objective bound to a filter. Weights that sum to p give p times their score."""

    def __init__(self, objective: Objective, belief_filter: Filter) -> None:
        self._objective = objective
        self._read = None
        if not (isinstance(belief_filter, ExactFilter) and objective.covers_state(belief_filter.model)):
            events, self._shape = objective.events(belief_filter.model)
            self._read = belief_filter.reader(events)

    def __call__(self, beliefs: Beliefs) -> Floats:
        if self._read is None:
            return self._objective.weighted_score(beliefs.weights[..., np.newaxis])
        return self._objective.weighted_score(self._read(beliefs).reshape(-1, *self._shape))
