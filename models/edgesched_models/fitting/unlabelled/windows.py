"""Cutting time into windows, which the filter runs side by side as one batch."""

from collections.abc import Iterator

import numpy as np

from edgesched.arrays import Ints

_CELLS_AT_ONCE = 1 << 21  # steps x windows x the size of a belief
_MOST_GAP = 1000
_BRIDGED_GAP = 50  # times the usual one; after a longer gap, a new window begins


def usual_gap(steps: Ints) -> int:
    """The steps from one row to the next."""
    gaps = np.diff(steps)
    return int(np.median(near)) if len(near := gaps[gaps < _MOST_GAP]) else 1


class Windows:
    def __init__(self, steps: Ints, length: int) -> None:
        """`steps` is each row's step. A window has up to about `length` rows, and gaps keep their place in it."""
        gap = usual_gap(steps)
        length *= gap
        begins = np.append(True, np.diff(steps) > _BRIDGED_GAP * gap)
        stretch, first = begins.cumsum() - 1, np.flatnonzero(begins)
        spans = steps[np.append(first[1:], len(steps)) - 1] - steps[first] + 1
        length = min(length, 2 * int(spans.mean()))  # or many short stretches would be mostly padding
        lengths = -(-spans // -(-spans // length))
        part, self._place = np.divmod(steps - steps[first][stretch], lengths[stretch])
        self.of_row: Ints = (begins | (np.diff(part, prepend=0) != 0)).cumsum() - 1
        self.count = int(self.of_row[-1]) + 1

    def grids(self, width: int) -> Iterator[Ints]:
        """[step, window] rows, with -1 for none, for as many windows at a time as beliefs of `width` allow."""
        length = int(self._place.max()) + 1
        at_once = max(1, _CELLS_AT_ONCE // (length * width))
        for first in range(0, self.count, at_once):
            rows = np.arange(*self.of_row.searchsorted([first, first + at_once]))
            grid = np.full((self._place[rows].max() + 1, min(at_once, self.count - first)), -1)
            grid[self._place[rows], self.of_row[rows] - first] = rows
            yield grid

    def sample(self, rows: int) -> Ints:
        """About so many rows, in whole windows that are spread evenly and include the last."""
        count = min(max(1, round(self.count * rows / len(self.of_row))), self.count)
        chosen = np.zeros(self.count, bool)
        chosen[np.linspace(self.count - 1, 0, count).round().astype(int)] = True
        return np.flatnonzero(chosen[self.of_row])
