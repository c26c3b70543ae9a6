"""How well a Kalman filter foresaw a reading."""

import math
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats
from edgesched.filters.kalman.errors import Errors
from edgesched.model.responses import Grades, grade_ranks

_MOST_EXCUSED = math.log(5)
_MIDDLE = 0.35  # to either side of the median rank
_MIDDLE_CELL = grade_ranks(np.array([0.5]))[0].item()


@dataclass(slots=True)
class Surprise:
    """Each figure is a [batch] array or, for a batch of one, a scalar."""

    errors: Errors
    miss: Floats  # the warped reading less its estimate
    variance: Floats  # of that
    slope: Floats | float  # of the warp at the reading
    unrest: Floats  # the logarithm of the noise scale before it
    share: Floats  # of the variance that is the number's own, and not the sensor's
    ruled_out: Bools | None = None  # no reading is impossible

    def log_density(self) -> Floats:
        sd = self.variance**0.5
        return np.atleast_1d(self.errors.log_density(self.miss / sd) - np.log(sd * self.slope))

    def grades(self) -> Grades:
        """The noise scale would swallow a sensor that has turned to noise, so here it counts only up to a point.

        A sensor that is calmer than its `sd` is not at fault: a data sheet's accuracy is often many times the noise.
        So where that is most of the variance, the middle ranks are one cell, which no rival can foresee better.
        """
        excess = self.unrest - _MOST_EXCUSED
        variance = self.variance * (1 + self.share * (math.e ** -(excess + abs(excess)) - 1))
        cells, chances = grade_ranks(ranks := self.errors.tail(-self.miss / variance**0.5).reshape(-1))
        is_middle = (abs(ranks - 0.5) < _MIDDLE) & (self.share < 0.5)
        cells[is_middle], chances[is_middle] = _MIDDLE_CELL, 1
        return cells, chances
