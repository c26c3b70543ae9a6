"""Beliefs as weights on states, and the arithmetic of those."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edgesched.arrays import Floats, Ints

FLOOR = 1e-150
"""The least weight of a possible state. It leaves room for a reading and a move before underflow."""
# numpy takes an array with no axes quicker than a float.
_FLOOR, _TINY, _TINY_32 = np.array(FLOOR), np.array(1e-300), np.array(1e-30, np.float32)


@dataclass(slots=True)
class Weighted:
    """A batch of distributions. A product of parts lays its parts' arrays side by side."""

    weights: Floats  # [batch, member]; each row sums to 1
    states: Ints | None = None  # [batch, member, variable]; None when the members are all states

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: Ints | slice) -> "Weighted":
        return Weighted(self.weights[rows], None if self.states is None else self.states[rows])

    def __setitem__(self, rows: Ints | slice, other: "Weighted") -> None:
        self.weights[rows] = other.weights
        if self.states is not None:
            self.states[rows] = other.states


Reader = Callable[[Weighted], Floats]
"""Beliefs to [batch, event] probabilities. It is linear in the weights."""


@lru_cache(maxsize=16)
def _ones(width: int) -> Floats:
    """A product with these is the quickest way to sum rows."""
    return np.ones(width)


def condition(predicted: Floats, likelihood: Floats) -> tuple[Floats | None, Floats]:
    """Bayes' rule on [batch, member] arrays: the posterior, and p(reading) for each row.

    The posterior is written over `likelihood`. There is none if any row rules its reading out.
    """
    likelihood *= predicted
    totals = likelihood.dot(_ones(likelihood.shape[1]))
    if not totals[totals.argmin()]:
        return None, totals
    by_member = likelihood.T
    by_member /= totals.squeeze()
    return likelihood, totals


def lift(weights: Floats) -> Floats:
    """Keep every positive weight above FLOOR, in place, and every zero at zero."""
    positive = np.ceil(weights)
    positive *= _FLOOR
    weights += positive
    return weights


def leap(weights: Floats, matrix: Floats, steps: int) -> Floats:
    """[..., batch, state] weights after many steps by [..., from, to] matrices, by repeated squaring."""
    while steps:
        if steps & 1:
            weights = lift(weights @ matrix)
        if steps := steps >> 1:
            matrix = matrix @ matrix
            matrix = lift(matrix / matrix.sum(axis=-1, keepdims=True))
    return weights


def sum_p_log_p(weights: Floats) -> Floats:
    """The sum of p log p along the last axis, with 0 log 0 = 0."""
    logs = weights + (_TINY if weights.itemsize == 8 else _TINY_32)
    np.log(logs, logs)
    # vecdot makes a call for each row, which is slow for many short ones.
    is_wide = weights.size < 256 or weights.shape[-1] > 64
    total: Floats = np.vecdot(weights, logs) if is_wide else np.einsum("...i,...i->...", weights, logs)
    return total
