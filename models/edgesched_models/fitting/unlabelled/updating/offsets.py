"""Drift as an offset in all of a sensor's readings, which changes now and then.

Time is cut into periods. Each period scores every offset on a grid, and the best path through the periods pays for
each change. A model for today takes the path's last offset, not its average.
"""

import math
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.model.responses import Response
from edgesched_models.fitting.counting import totals
from edgesched_models.fitting.unlabelled.series import Series
from edgesched_models.fitting.unlabelled.updating.densities import log_shape

_PERIODS, _FEWEST_ROWS = 80, 12  # rows with a reading, in a period
_REACH = 8.0  # spreads either way
_SPACING = 0.125  # spreads
_MOST_CELLS = 400
_MIXING_ROUNDS = 8
_LEAST_LOG_RATIO = -12.0  # the most that one reading counts against an offset
_STENCIL = 4  # places on the grid, either side of a path, from which its scores' curve is taken
_MOST_STAIRS = 12
_NEAR = 0.5  # spreads


@dataclass(frozen=True, eq=False)
class Periods:
    of_row: Ints
    begins: Bools  # [period] whether it is an asset's first

    @classmethod
    def of(cls, series: Series) -> "Periods":
        read = series.read
        size, parts, begins = max(_FEWEST_ROWS, int(read.sum()) // _PERIODS), [], list[bool]()
        for own in np.split(read, np.flatnonzero(np.diff(series.assets)) + 1):
            count = max(1, min(max(own.sum() // size, 8), own.sum() // _FEWEST_ROWS))
            parts.append(len(begins) + np.maximum(own.cumsum() - 1, 0) * count // max(own.sum(), 1))
            begins += [True] + [False] * (count - 1)
        return cls(np.concatenate(parts), np.array(begins))

    @property
    def ends(self) -> Ints:
        """Each asset's last period."""
        return np.flatnonzero(np.roll(self.begins, -1))


class OffsetSearch:
    """For one sensor. Its `response` has a row for each group of like rows."""

    def __init__(self, codes: Floats, periods: Periods, spread: float) -> None:
        """`codes` is [row], with NaN for none."""
        read, unit = ~np.isnan(codes), _SPACING * spread
        self._periods, self._period, self._spread = periods, periods.of_row[read], spread
        self._offsets = unit * np.arange(-round(_REACH / _SPACING), round(_REACH / _SPACING) + 1)
        while len((cells := np.unique(np.rint(codes[read] / unit), return_inverse=True))[0]) > _MOST_CELLS:
            unit *= 1.5
        self._cell = cells[1]
        self._centres = np.bincount(self._cell, codes[read]) / np.bincount(self._cell)
        self._counts = self._histogram(None)

    def _histogram(self, weights: Floats | None) -> Floats:
        return totals((self._period, self._cell), (len(self._periods.begins), len(self._centres)), weights)

    def _log_densities(self, response: Response) -> Floats:
        """[offset, cell, group]"""
        codes = (self._centres - self._offsets[:, None]).ravel()
        logs = response.log_likelihood(codes) + log_shape(response, codes)[:, None]
        logs = np.maximum(logs, logs.max(axis=0) + _LEAST_LOG_RATIO)
        by_offset: Floats = logs.reshape(len(self._offsets), len(self._centres), -1)
        return by_offset

    def scores_given(self, response: Response, weights: Floats) -> Floats:
        """[period, offset] log-likelihoods, where [reading, group] weights say what the state was."""
        counts = np.stack([self._histogram(each) for each in weights.T], axis=2)
        scores: Floats = (
            counts.reshape(len(counts), -1) @ self._log_densities(response).reshape(len(self._offsets), -1).T
        )
        return scores

    def scores_blind(self, response: Response) -> Floats:
        """The same with the states unknown: each period and offset takes the mix of them that suits it best.

        So a long spell in a known state scores no better as a drift than as that state.
        """
        densities = np.exp(self._log_densities(response))
        mix = np.ones((len(self._offsets), len(self._counts), densities.shape[2]))
        for _ in range(_MIXING_ROUNDS):
            mix *= (self._counts / (mix @ densities.mT)) @ densities
            mix = (mix + 1e-9) / (mix + 1e-9).sum(axis=2, keepdims=True)
        scores: Floats = np.vecdot(np.log(mix @ densities.mT), self._counts).T
        return scores

    def path(self, scores: Floats, least_gain: float) -> Floats:
        """[period] offsets. Any but 0 must gain `least_gain` nats a reading. Of equals, the smallest is taken."""
        toll = least_gain * (self._offsets != 0) + 1e-4 * np.abs(self._offsets) / self._spread
        scores, jump = scores - self._counts.sum(axis=1)[:, None] * toll, math.log(len(self._cell) + 1) + 3
        best, path = np.empty_like(scores), np.empty(len(scores), int)
        for period, begins in enumerate(self._periods.begins):
            before = np.where(self._offsets == 0, 0, -np.inf) if begins else best[period - 1]
            best[period] = scores[period] + np.maximum(before, before.max() - jump)
        for period in reversed(range(len(scores))):
            last = period + 1 == len(scores) or self._periods.begins[period + 1]
            stays = not last and best[period, path[period + 1]] >= best[period].max() - jump
            path[period] = path[period + 1] if stays else best[period].argmax()
        cuts = np.flatnonzero(self._periods.begins)[1:]
        parts = zip(np.split(path, cuts), np.split(scores, cuts), strict=True)
        offsets: Floats = self._offsets[np.concatenate([_with_trend(*each, jump) for each in parts])]
        return offsets


def _with_trend(path: Ints, scores: Floats, jump: float) -> Ints:
    """Stairs lag behind a steady drift. So the last few give way to a straight line, where that scores better."""
    periods, last = np.arange(len(path)), scores.shape[1] - 1
    if path[-1] == last // 2:  # no offset
        return path
    below, at, above = (scores[periods, np.clip(path + each, 0, last)] for each in (-_STENCIL, 0, _STENCIL))
    weights = np.maximum(2 * at - below - above, 0)
    peaks = path + np.clip(_STENCIL * (above - below) / (2 * weights + 1e-9), -3 * _STENCIL, 3 * _STENCIL)
    telling = np.flatnonzero(weights > 0.1 * weights.mean())
    best, most = path, 0.0
    for stairs, start in enumerate(np.flatnonzero(np.diff(path, prepend=-1))[::-1][:_MOST_STAIRS]):
        if len(own := telling[telling >= start]) >= 4:
            fitted = np.polyfit(own, peaks[own], 1, w=np.sqrt(weights[own]))
            line = np.clip(np.rint(np.polyval(fitted, np.minimum(periods[start:], own[-1]))), 0, last).astype(int)
            if (gain := (scores[periods[start:], line] - at[start:]).sum() + (stairs - 0.5) * jump) > most:
                best, most = np.append(path[:start], line), gain
    return best


def latest(paths: Floats, periods: Periods) -> Floats:
    """[sensor] from [sensor, period]. Of several assets it is the median, so that no faulty one can move it."""
    ends = np.sort(paths[:, periods.ends], axis=1)
    lower, upper = ends[:, (ends.shape[1] - 1) // 2], ends[:, ends.shape[1] // 2]
    return np.where(np.abs(lower) < np.abs(upper), lower, upper)


def current(paths: Floats, periods: Periods, spreads: Floats) -> Bools:
    """[row]: whether the sensors then read about as they do now."""
    distances = np.abs(paths - latest(paths, periods)[:, None]) / np.where(spreads > 0, spreads, 1)[:, None]
    furthest = distances.max(axis=0)
    near: Bools = (furthest <= max(_NEAR, furthest[periods.ends].min()))[periods.of_row]
    return near
