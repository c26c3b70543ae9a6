"""Events: statements about a few variables, whose probabilities a filter can read off a belief."""

from itertools import product

import numpy as np

from edgesched.arrays import Ints
from edgesched.model import Model

Condition = tuple[int, int, int]
"""(variable, low, high): the variable's state is in range(low, high)."""

Event = tuple[Condition, ...]
"""Conditions that all hold. The empty event is certain."""


def state_events(model: Model, variables: tuple[int, ...]) -> list[Event]:
    """One event per row of a table over these variables' states."""
    return list(product(*([(each, state, state + 1) for state in range(model.sizes[each])] for each in variables)))


def value_events(model: Model, variables: tuple[int, ...]) -> list[Event]:
    """One event per combination of these variables' visible values."""

    def conditions(index: int) -> list[Condition]:
        variable = model.variables[index]
        return [(index, low, low + variable.regimes) for low in range(0, variable.size, variable.regimes)]

    return list(product(*map(conditions, variables)))


def number(events: list[Event]) -> tuple[list[Event], list[int]]:
    """The distinct events, and the place of each given event among them."""
    places: dict[Event, int] = {}
    numbers = [places.setdefault(event, len(places)) for event in events]
    return list(places), numbers


def padded(rows: list[list[int]], filler: int) -> Ints:
    """[depth, row]: lists of unequal length as columns, each filled up with `filler`."""
    depth = max(1, *map(len, rows))
    return np.array([row + [filler] * (depth - len(row)) for row in rows], np.intp).T.copy()
