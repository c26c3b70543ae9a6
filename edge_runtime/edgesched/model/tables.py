"""Every variable's tables as one list of rows, so that all variables can be drawn at once."""

import numpy as np

from edgesched.arrays import Floats, Ints

_CACHED_ENTRIES = 1 << 15  # states are drawn in pieces of this size, which stay in the cache


class Tables:
    def __init__(self, tables: list[Floats]) -> None:
        """One [row, state] table for each variable."""
        self.tables = tables
        sizes, heights = np.array([table.shape[1] for table in tables]), list(map(len, tables))
        self.state_dtype, self.row_dtype = np.min_scalar_type(sizes.max()), np.min_scalar_type(max(heights))
        widths = sizes.repeat(heights)
        self._first_row: Ints = (np.cumsum(heights) - heights)[:, None]  # [variable, 1]
        self._first_entry: Ints = np.cumsum(widths) - widths  # [row]
        self._chance_of_first = np.concatenate([table[:, 0] for table in tables])

        # Variables of more than two states search one rising list of (row + running sum).
        self._wide = np.flatnonzero(sizes > 2)
        if self._wide.size:
            sums = [table.cumsum(axis=1) for table in tables]
            self._ladder = np.concatenate([(each / each[:, -1:]).ravel() for each in sums])
            self._ladder += np.repeat(np.arange(len(widths)), widths)

    def draw(self, rows: Ints, rng: np.random.Generator) -> Ints:
        """[variable, count] states, each from that row of its variable's own table."""
        states, at_once = np.empty(rows.shape, self.state_dtype), max(1, _CACHED_ENTRIES // len(rows))
        for start in range(0, rows.shape[1], at_once):
            some = rows[:, start : start + at_once] + self._first_row
            uniform, drawn = rng.random(some.shape), states[:, start : start + at_once]
            np.greater_equal(uniform, self._chance_of_first.take(some), out=drawn)
            if self._wide.size:
                some = some[self._wide]
                heights = np.minimum(some + uniform[self._wide], np.nextafter(some + 1.0, 0))
                drawn[self._wide] = self._ladder.searchsorted(heights, side="right") - self._first_entry[some]
        return states
