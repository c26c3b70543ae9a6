"""A sensor whose readings have a normal distribution in each state."""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.model.responses import Grades, Response, grade_ranks

if TYPE_CHECKING:
    from edgesched.model import Model

_GAUSSIAN_OFFSETS = np.linspace(-2.5, 2.5, 11)  # bin edges round each mean, in standard deviations
_MOST_GAUSSIAN_EDGES = 31
_LEAST_LOG_DENSITY = -115.0  # e^-115 is 1e-50: an outlier must not underflow a state to impossible
_OUTLYING_SDS = 6.0
# The normal distribution function by interpolation: numpy has none, and the misfit test needs only a few digits.
_SCORES = np.linspace(-8, 8, 1025)
_NORMAL_CDF = np.array([0.5 * math.erfc(-score / math.sqrt(2)) for score in _SCORES.tolist()])


def normal_cdf(scores: Floats) -> Floats:
    """To about five decimals."""
    chances: Floats = np.interp(scores, _SCORES, _NORMAL_CDF)
    return chances


@dataclass(frozen=True, eq=False)
class Gaussian(Response):
    """Numbers with a normal distribution in each row."""

    kind = "gaussian"
    readings = ()
    mean: Floats  # [row]
    sd: Floats  # [row]

    @cached_property
    def table(self) -> Floats:  # type: ignore[override]
        """Over fine bins. The filter uses the exact density."""
        edges = np.unique(self.mean[:, None] + self.sd[:, None] * _GAUSSIAN_OFFSETS)
        edges = edges[np.unique(np.linspace(0, len(edges) - 1, _MOST_GAUSSIAN_EDGES).round().astype(int))]
        table: Floats = np.diff(self.below(edges), prepend=0.0, append=1.0)
        return table

    def below(self, codes: Floats) -> Floats:
        """[row, code]: the chance of a lower reading."""
        scores = (codes - self.mean[:, None]) / (self.sd[:, None] * math.sqrt(2))
        chances: Floats = 0.5 * np.vectorize(math.erfc)(-scores)
        return chances

    @cached_property
    def _reach(self) -> tuple[list[float], list[float]]:
        """Where each row's plausible readings begin, in rising order, and the furthest that any so far extends."""
        lows, highs = self.mean - _OUTLYING_SDS * self.sd, self.mean + _OUTLYING_SDS * self.sd
        order = lows.argsort()
        return lows[order].tolist(), np.maximum.accumulate(highs[order]).tolist()

    def stand_in(self, code: float) -> float | None:
        lows, highs = self._reach
        begun = bisect_right(lows, code)
        if begun and code <= highs[begun - 1]:
            return None
        # Nearest is by the means: far out, the density favours the widest state, on whichever side that lies.
        row = np.abs(np.clip(code, self.mean.min(), self.mean.max()) - self.mean).argmin()
        tried = self.mean[row] + math.copysign(self.sd[row], code - self.mean[row]) * np.arange(4.0)
        likelihood = self.likelihood(tried)
        return float(tried[(likelihood[:, row] / likelihood.sum(axis=1)).argmax()])

    @cached_property
    def _columns(self) -> tuple[Floats, Floats, Floats, Floats]:
        sd = self.sd[:, None]
        return self.mean[:, None], sd, 1e150 * sd, np.log(sd) + 0.5 * math.log(2 * math.pi)

    def log_likelihood(self, codes: Floats) -> Floats:
        mean, sd, furthest, log_sd = self._columns  # with the readings last in memory, numpy is three times quicker
        log: Floats = -0.5 * (np.minimum(np.abs(codes - mean), furthest) / sd) ** 2 - log_sd
        return log.T

    def likelihood(self, codes: Floats) -> Floats:
        """Densities, scaled so that the largest for each reading is 1."""
        log = self.log_likelihood(codes)
        scaled: Floats = np.exp(np.maximum(log - log.max(axis=1, keepdims=True), _LEAST_LOG_DENSITY))
        return scaled

    def log_scale(self, codes: Floats) -> Floats:
        scale: Floats = self.log_likelihood(codes).max(axis=1)
        return scale

    def likelihood_by(self, rows: Ints) -> Callable[[Floats], Floats]:
        return lambda codes: self.likelihood(codes).take(rows, axis=1)

    def grade(self, codes: Floats, chances: Floats, predicted: Callable[[], Floats]) -> Grades:
        return grade_ranks(np.vecdot(predicted(), normal_cdf((codes[:, None] - self.mean) / self.sd)))

    def draw(self, rows: Ints, uniform: Floats, valid: tuple[float, float]) -> Floats:
        normal = np.sqrt(-2 * np.log1p(-uniform[:, 0])) * np.cos(2 * np.pi * uniform[:, 1])
        drawn: Floats = np.clip(self.mean[rows] + self.sd[rows] * normal, *valid)
        return drawn

    def fits(self, model: "Model", watches: tuple[int, ...]) -> bool:
        return self.mean.shape == self.sd.shape == (model.combinations(watches),) and bool(self.sd.min() >= 1e-100)
