"""Counting how variables move from step to step, and what their parents and the controls do to that."""

import math

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched_models.fitting.counting import leaning, normalised, shrunk, totals
from edgesched_models.fitting.dataset import Dataset
from edgesched_models.fitting.labelled.channels import FOLDS, folds_of
from edgesched_models.fitting.labelled.tables import PRIOR_ROWS

_MOST_PARENT_ENTRIES = 1 << 14
_PARENT_EVIDENCE = 5.0  # nats, on held-out time


def count_moves(data: Dataset, states: list[Ints], sizes: list[int], counted: Floats) -> Floats:
    """[control, parents' row, next state], from each parent's [labelled row] states, the variable's own being last.

    The last control is the unknown one.
    """
    (linked,), controls = np.nonzero(data.gaps), len(data.control_names) + 1
    shape, own = (controls, math.prod(sizes), sizes[-1]), states[-1]
    before = np.asarray(np.ravel_multi_index([each[linked - 1] for each in states], sizes))
    control, weights = data.controls[data.labelled[linked]] % controls, counted[linked]
    unknown = np.full_like(control, controls - 1)  # across a short gap, the state is taken to have stayed
    stayed = totals((unknown, before, own[linked - 1]), shape, weights * (data.gaps[linked] - 1))
    return totals((control, before, own[linked]), shape, weights) + stayed


def choose_parents(data: Dataset, variable: int, states: list[int]) -> tuple[int, ...]:
    """The other variables that help to predict this one on held-out time, and then itself.

    `states` counts each variable's states, regimes included.
    """
    size, labels, folds = data.sizes[variable], data.labels[data.labelled].T, folds_of(data)

    def table(counts: Floats) -> Floats:
        own = normalised(counts.reshape(-1, size, size).sum(axis=0) + 0.5 / size)
        return shrunk(counts, np.tile(own, (len(counts) // size, 1)), PRIOR_ROWS)

    def fit(parents: tuple[int, ...]) -> float:
        columns, sizes = [folds, *(labels[at] for at in parents)], [FOLDS, *(data.sizes[at] for at in parents)]
        counts = count_moves(data, columns, sizes, np.ones(len(folds))).sum(axis=0).reshape(FOLDS, -1, size)
        return sum(float((fold * np.log(table(counts.sum(axis=0) - fold))).sum()) for fold in counts)

    parents: tuple[int, ...] = (variable,)
    for other in range(len(states)):
        wider = (other, *parents)
        small = math.prod(states[each] for each in wider) * states[variable] <= _MOST_PARENT_ENTRIES
        if other != variable and small and fit(wider) > fit(parents) + _PARENT_EVIDENCE:
            parents = wider
    return parents


def controlled(counts: Floats, table: Floats, values: int) -> Floats:
    """A control's table, from its [parents' row, next state] counts and the `table` of all moves.

    What it does to each value is judged from all of that value's rows, as a rare control is seen in few of them.
    """
    regimes = table.shape[1] // values
    if len(table) == values:
        return leaning(counts, table)
    shape = (-1, values, regimes, values, regimes)
    moves, seen = table.reshape(shape), counts.reshape(shape)
    to_value = moves.sum(axis=4)
    visits = seen.sum(axis=(3, 4))[..., None] + 1e-9
    expected = normalised((visits * to_value).sum(axis=(0, 2)))  # [value, next value], had it done nothing
    found = leaning(seen.sum(axis=(0, 2, 4)), expected)
    unchanged = (found / expected).min(axis=1)[:, None, None]  # the share of moves that it leaves alone
    shifted = np.maximum(found[:, None] - unchanged * expected[:, None], 0) + unchanged * to_value
    return shrunk(counts, (moves * (shifted / to_value)[..., None]).reshape(table.shape), PRIOR_ROWS)
