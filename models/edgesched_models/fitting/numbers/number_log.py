"""The readings of a model's numbers on one clock, and the inputs that a number's weights apply to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from edgesched.arrays import Floats, Ints
from edgesched.model.linear import fading
from edgesched.model.numbers import Number, harmonics
from edgesched_models.recordings import Recording, joined_wall_times

LONGEST_GAP = 10_000  # steps; nothing is remembered across a longer one
_GLITCH = 8  # times a large change
_LONGEST_FILLED = 16  # steps of a gap, through which running means go on


@dataclass(frozen=True, eq=False)
class NumberLog:
    values: Floats  # [row, number] in the user's units; NaN where there is no reading
    steps: Ints  # [row], rising
    times: Floats | None  # [row] seconds on the wall clock

    def usable_rows(self, index: int, followed: list[int]) -> Ints:
        """Where the number was read. If most of those rows have all that it follows too, then only these."""
        read = ~np.isnan(self.values[:, index])
        whole = read & ~np.isnan(self.values[:, followed]).any(axis=1)
        return np.flatnonzero(whole if 2 * whole.sum() > read.sum() else read)

    def offsets(self, index: int, number: Number) -> Floats:
        """[row]: its latest warped reading, less its start. Glitches are clipped, or they would steer the weights."""
        warped = number.warp(self.values[:, index]) - number.warp(number.start)
        if np.isnan(warped).all():
            return np.zeros(len(warped))
        low, high = np.nanquantile(warped, [0.002, 0.998])
        offsets: Floats = pd.Series(warped).ffill().bfill().to_numpy().clip(2 * low - high, 2 * high - low)
        return offsets

    def lagged(self, offsets: Floats, half_life: float) -> Floats:
        """[row]: the running mean of the steps before, as a swing that follows them holds it."""
        repeats = np.minimum(np.diff(self.steps, append=self.steps[-1] + 1), _LONGEST_FILLED)
        kept = fading(half_life).item()
        means: Floats = lfilter([0, 1 - kept], [1, -kept], (offsets - offsets[0]).repeat(repeats)) + offsets[0]
        by_row: Floats = means[repeats.cumsum() - repeats]
        return by_row

    def clock(self, count: int) -> Floats:
        """[row, 2 * count] harmonics of the time of day."""
        return np.zeros((len(self.steps), 2 * count)) if self.times is None else harmonics(self.times, count)


def _without_glitches(values: Floats) -> Floats:
    """Up to two readings in a row that lie far from those around them would outweigh all others in a mean error."""
    known = pd.Series(values).dropna()
    changes = known.diff().abs()
    far = (known - known.rolling(5, center=True, min_periods=1).median()).abs() > _GLITCH * changes[
        changes > 0
    ].quantile(0.95)
    return np.where(np.isin(np.arange(len(values)), known.index[far]), np.nan, values)


def joined_log(values: Floats, steps: Ints, recordings: Sequence[Recording], timezone: str | None) -> NumberLog:
    """For the rows of these recordings, end to end."""
    steps = np.minimum(np.diff(steps, prepend=steps[0]), LONGEST_GAP).cumsum()
    values = np.column_stack([_without_glitches(each) for each in values.T])
    return NumberLog(values, steps, joined_wall_times(recordings, timezone))
