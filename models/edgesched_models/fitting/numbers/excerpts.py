"""Short runs of a column's readings, thinned as a budget would thin them.

A model that is fitted from one row to the next can be far off over the gaps that a budget leaves. So it is fitted to,
and judged by, how well each reading of an excerpt is foreseen from the ones before it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from edgesched.arrays import Floats, Ints

FOLDS = 5
_READINGS = 20  # in an excerpt
_FEWEST, _MOST = 100, 800  # excerpts; between these there is one for three rows, as more would only repeat them
_UNEVENNESS = 0.7  # each gap is within this share of its excerpt's usual one


@dataclass(frozen=True, eq=False)
class Excerpts:
    rows: Ints  # [excerpt, reading]
    steps: Floats  # [excerpt, reading] since its first
    folds: Ints  # [excerpt]: which unbroken part of the time its middle lies in

    def changes(self, values: Floats) -> Floats:
        """[excerpt, reading - 1, ...]: how far [row, ...] values have moved since the excerpt began."""
        changes: Floats = values[self.rows[:, 1:]] - values[self.rows[:, :1]]
        return changes

    @cached_property
    def _lags(self) -> tuple[Floats, Ints]:
        """The few distinct steps between two readings, and the [excerpt, reading, reading] places in them."""
        lags = np.abs(self.steps[:, :, None] - self.steps[:, None])
        places, distinct = pd.factorize(lags.ravel())
        return distinct, places.reshape(lags.shape)

    def covariance(self, half_life: float | None, period: float | None = None, smooth: bool = False) -> Floats:
        """[excerpt, reading - 1, reading - 1] of the changes of a swing of sd 1, or of a level with a drift of 1."""
        lags, places = self._lags
        if half_life is None:
            apart = lags / 2
        elif smooth:
            apart = 1 - 0.5 ** (lags / half_life) * (1 + lags * np.tanh(np.log(2) / half_life))
        else:
            apart = 1 - 0.5 ** (lags / half_life) * (np.cos(2 * np.pi * lags / period) if period else 1)
        apart = apart[places]
        covariance: Floats = apart[:, 1:, :1] + apart[:, :1, 1:] - apart[:, 1:, 1:]
        return covariance


def draw_excerpts(rows: Ints, steps: Ints, gaps: tuple[float, float], rng: np.random.Generator) -> Excerpts:
    """From these usable rows, with usual gaps spread evenly in ratio between two numbers of steps."""
    length, count = min(_READINGS, len(rows) // 3), min(max(len(rows) // 3, _FEWEST), _MOST)
    spacing = np.median(np.diff(steps[rows]))
    widest = max(1.0, min(gaps[1] / spacing, len(rows) / (3 * length)))
    usual = np.geomspace(np.clip(gaps[0] / spacing, 1, widest), widest, count)[:, None]
    strides = np.rint(usual * (1 + _UNEVENNESS * rng.uniform(-1, 1, (count, length)))).astype(int)
    places = np.maximum(strides, 1).cumsum(axis=1)
    places -= places[:, :1]
    places += rng.integers(len(rows) - places[:, -1])[:, None]
    chosen = rows[places]
    folds = places[:, length // 2] * FOLDS // len(rows)
    return Excerpts(chosen, (steps[chosen] - steps[chosen[:, :1]]).astype(float), folds)
