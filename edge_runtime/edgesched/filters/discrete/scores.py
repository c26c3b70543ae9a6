"""An objective's score of a discrete belief."""

from edgesched.arrays import Floats
from edgesched.filters.discrete.events import Event, value_events
from edgesched.filters.discrete.weights import sum_p_log_p
from edgesched.model import Model
from edgesched.model.objectives import Objective

_IMPOSSIBLE: Event = ((0, 0, 0),)


def scored_events(objective: Objective, model: Model) -> tuple[list[Event], tuple[int, int]]:
    """The events to score and their shape, (cell, block); short blocks are padded."""
    blocks = [value_events(model, block) for block in objective.blocks(model)]
    cells = max(map(len, blocks))
    events = [block[cell] if cell < len(block) else _IMPOSSIBLE for cell in range(cells) for block in blocks]
    return events, (cells, len(blocks))


def weighted_score(objective: Objective, tables: Floats) -> Floats:
    """For [..., cell, block] tables that each sum to some p: p times the normalised tables' score."""
    score: Floats
    if objective.kind == "entropy":
        table = tables[..., 0]
        score = sum_p_log_p(table) - sum_p_log_p(table.sum(axis=-1, keepdims=True))
    elif objective.kind == "map":
        score = tables[..., 0].max(axis=-1)
    else:
        score = (tables.max(axis=-2) - tables.sum(axis=-2)).sum(axis=-1)
    return score
