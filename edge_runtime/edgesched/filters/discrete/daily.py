"""Moves that depend on the time of day. Each hour has a dense matrix, which is made when it is first needed."""

from functools import lru_cache, reduce

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters.discrete.grid import Grid, joint_table
from edgesched.model import HOURS, Model

_KEPT_MATRICES = 4 * HOURS


def hours_of(times: float | Floats) -> Ints:
    """From `Model.wall_clock`. An unknown time gives HOURS."""
    return np.where(np.isfinite(times), np.nan_to_num(times) // 3600 % HOURS, HOURS).astype(int)


def _at_hour(model: Model, index: int, table: Floats, hour: int) -> Floats:
    """A variable's table, with the odds of a change to each value multiplied by that value's factor."""
    variable = model.variables[index]
    if variable.daily is None or hour == HOURS:
        return table
    parents = Grid(variable.parents, tuple(model.sizes[each] for each in variable.parents))
    after = np.arange(variable.size) // variable.regimes
    before = parents.digit(index)[:, None] // variable.regimes if index in variable.parents else -1
    odds = table * np.where(before == after, 1, variable.daily[after, hour])
    scaled: Floats = odds / odds.sum(axis=1, keepdims=True)
    return scaled


class DailyMoves:
    def __init__(self, model: Model, layout: tuple[int, ...]) -> None:
        self._model, self._layout = model, layout
        self._matrix = lru_cache(_KEPT_MATRICES)(self._make_matrix)

    def _make_matrix(self, control: int, hour: int) -> Floats:
        model = self._model
        if control < 0 and model.controls:
            return reduce(np.add, (each.probability * self._matrix(at, hour) for at, each in enumerate(model.controls)))
        tables = [_at_hour(model, index, table, hour) for index, table in enumerate(model.tables(control))]
        return joint_table(model, tables, self._layout, self._layout)

    def __call__(self, weights: Floats, controls: int | Ints, times: float | Floats) -> Floats:
        """[batch, state] weights, one step on. The control and the time may each be given by row."""
        keys = np.broadcast_to(controls * (HOURS + 1) + hours_of(times), len(weights))
        moved = np.empty_like(weights)
        for key in set(keys.tolist()):
            rows = keys == key
            moved[rows] = weights[rows].dot(self._matrix(*divmod(key, HOURS + 1)))
        return moved
