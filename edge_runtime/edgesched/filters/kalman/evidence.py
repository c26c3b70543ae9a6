"""How well a Kalman filter foresaw a reading."""

import math
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats
from edgesched.filters.kalman.errors import Errors
from edgesched.model.responses import Grades, grade_ranks

_MOST_EXCUSED = math.log(5)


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
        """The noise scale would swallow a sensor that has turned to noise, so here it counts only up to a point."""
        excess = self.unrest - _MOST_EXCUSED
        variance = self.variance * (1 + self.share * (math.e ** -(excess + abs(excess)) - 1))
        return grade_ranks(self.errors.tail(-self.miss / variance**0.5).reshape(-1))
