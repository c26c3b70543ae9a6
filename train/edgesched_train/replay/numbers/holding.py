"""What people do without a model: read on a timer, or at an interval that adapts, and hold the last value."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats, Ints

_PHASES = 5
_STRETCH = 1.25
_FURTHEST = (2.0, 6.0)  # the interval stays within such a factor of its mean
_BISECTIONS = 14


@dataclass(frozen=True, eq=False)
class Holder:
    """One sensor's column, with the logs end to end."""

    readings: Floats  # [row]; NaN where a read would bring nothing
    given: Bools  # [row] where scoring begins in each log; that reading is given to every policy

    def held(self, rows: Ints) -> Floats:
        """[row] estimates, after reads in these rows."""
        is_read = self.given.copy()
        is_read[rows] = True
        is_there = ~np.isnan(self.readings)
        return self.readings[
            np.maximum.accumulate(np.where(is_read & is_there, np.arange(len(is_read)), is_there.argmax()))
        ]

    def timers(self, gap: float) -> Iterator[Ints]:
        """The rows of a timer in several phases, since one may be lucky. The gap need not be whole."""
        for phase in np.arange(_PHASES) * (gap / _PHASES):
            yield np.arange(phase, len(self.readings) - 1e-6, gap).astype(int)

    def halving(self, gap: float) -> Iterator[Ints]:
        """The rows of intervals that halve after a large change and stretch after a small one, within a few bounds.

        What counts as large is tuned on this very log, to read as often as a timer with this gap.
        """
        sizes, wanted = np.abs(np.diff(self.readings[~np.isnan(self.readings)])), len(self.readings) / gap
        for furthest in _FURTHEST:
            low, high = (sizes[sizes > 0].min() / 2, sizes.sum()) if sizes.any() else (1.0, 1.0)
            tried: list[Ints] = []
            for _ in range(_BISECTIONS):
                tried.append(self._halving(gap, middle := math.sqrt(low * high), furthest))
                low, high = (middle, high) if len(tried[-1]) > wanted else (low, middle)
            yield min(tried, key=lambda rows: abs(len(rows) - wanted))

    def _halving(self, gap: float, large: float, furthest: float) -> Ints:
        rows, at, interval, last = [], 0.0, gap, math.nan
        while at < len(self.readings):
            rows.append(int(at))
            reading = self.readings.item(rows[-1])
            if reading == reading:
                interval *= 0.5 if abs(reading - last) > large else _STRETCH
                interval, last = min(max(interval, gap / furthest, 1), gap * furthest), reading
            at += interval
        return np.array(rows)
