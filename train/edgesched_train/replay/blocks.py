"""Intervals from resampling blocks of time. All policies share the resamples, so that their differences are paired."""

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched_train.evaluation.intervals import Measurement

_RESAMPLES = 2000
_FEWEST, _MOST = 12, 400


class Blocks:
    def __init__(self, rows: int, wanted: int, seed: int) -> None:
        """About `wanted` blocks of equal length."""
        self._rows, self.count = rows, min(int(np.clip(wanted, _FEWEST, _MOST)), rows)
        resamples = np.random.default_rng(seed).multinomial(self.count, np.full(self.count, 1 / self.count), _RESAMPLES)
        self._weights = np.column_stack([np.ones(self.count), resamples.T])

    def mean(self, rows: Ints, values: Floats) -> Floats:
        """[2, block]: the sums above and below the line, for the mean of these rows' values."""
        blocks = rows * self.count // self._rows
        return np.array([np.bincount(blocks, values, self.count), np.bincount(blocks, None, self.count)], float)

    def estimate(self, sums: Floats, less: Floats | None = None) -> Measurement:
        """The ratio of [2, block] sums, less that of others, with the half-width of its 95% interval."""
        with np.errstate(invalid="ignore", divide="ignore"):
            ratios = np.divide(*(sums @ self._weights)) - (0 if less is None else np.divide(*(less @ self._weights)))
        resampled = ratios[1:][np.isfinite(ratios[1:])]
        if np.count_nonzero(sums[1]) < 2 or not len(resampled):
            return Measurement(float(ratios[0]), np.nan)
        return Measurement(float(ratios[0]), float(np.ptp(np.quantile(resampled, (0.025, 0.975))) / 2))
