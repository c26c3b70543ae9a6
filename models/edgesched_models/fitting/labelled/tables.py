"""The arithmetic of likelihood tables. Each has an axis for each watched variable, and then the bins."""

import numpy as np

from edgesched.arrays import Floats
from edgesched_models.fitting.counting import balance, normalised

PRIOR_ROWS = 5.0  # what a coarser table counts for, against the rows of a finer one
_STRAYS = 0.02  # the share of any state's readings that may look like another state's


def pooled(counts: Floats) -> Floats:
    """[bin]: the readings of all states, weighed equally."""
    rows = counts.reshape(-1, counts.shape[-1])
    totals = rows.sum(axis=1, keepdims=True)
    return normalised((rows * balance(totals) / np.maximum(totals, 1e-9)).sum(axis=0) + 1e-4)


def with_strays(table: Floats, pool: Floats) -> Floats:
    return (1 - _STRAYS) * table + _STRAYS * pool


def without(table: Floats, axis: int, rows: Floats) -> Floats:
    """The table of a sensor that does not see one variable. `rows` counts the readings behind each row."""
    return normalised((table * (balance(rows) + 1e-6)).sum(axis=axis, keepdims=True))


def tempered(table: Floats, blind: Floats, temper: float) -> Floats:
    """Pulled toward the `blind` table, so that its evidence counts for `temper` times as much."""
    return normalised(blind * (table / blind) ** temper)
