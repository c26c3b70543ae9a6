"""Time series of any length, kept in a fixed number of bins."""

from array import array

import numpy as np

from edgesched.arrays import Floats

_MOST_BINS = 800
_MOST_WAITING_NUMBERS = 1 << 18


class BinnedSeries:
    """Each bin has the mean, least and greatest of every column, so that a brief spike stays visible."""

    def __init__(self, columns: int) -> None:
        self.bin_steps = 1
        self._columns = columns
        self._counts = np.zeros(0)
        self._sums = self._lows = self._highs = np.zeros((0, columns))
        self._bins = np.zeros(0, np.int64)  # those that hold any step
        self._positions: list[int] = []
        self._rows = array("d")

    def add(self, position: int, row: "array[float]") -> None:
        """Positions never fall. Call `settle` after the last."""
        self._positions.append(position)
        self._rows.extend(row)
        if len(self._rows) >= _MOST_WAITING_NUMBERS:
            self.settle()

    def settle(self) -> None:
        if not self._positions:
            return
        positions = np.concatenate([self._bins * self.bin_steps, self._positions])
        rows = np.array(self._rows).reshape(-1, self._columns)
        while positions[-1] // self.bin_steps >= _MOST_BINS:
            self.bin_steps *= 2
        self._bins, starts = np.unique(positions // self.bin_steps, return_index=True)
        self._counts = np.add.reduceat(np.concatenate([self._counts, np.ones(len(rows))]), starts)
        self._sums = np.add.reduceat(np.concatenate([self._sums, rows]), starts)
        self._lows = np.minimum.reduceat(np.concatenate([self._lows, rows]), starts)
        self._highs = np.maximum.reduceat(np.concatenate([self._highs, rows]), starts)
        self._positions, self._rows = [], array("d")

    @property
    def overall(self) -> Floats:
        """[column]: the mean of all steps."""
        means: Floats = self._sums.sum(axis=0) / self._counts.sum()
        return means

    def grids(self) -> tuple[Floats, Floats, Floats]:
        """Means, lows and highs as [column, bin], with NaN where no step was logged."""
        grids = np.full((3, self._bins[-1] + 1, self._columns), np.nan)
        grids[:, self._bins] = self._sums / self._counts[:, None], self._lows, self._highs
        return grids[0].T, grids[1].T, grids[2].T
