"""How well a Kalman filter foresaw a reading."""

import math
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats
from edgesched.filters.kalman.errors import Errors
from edgesched.model.sensors import Grades, grade_ranks

_MOST_EXCUSED = math.log(5)


@dataclass(slots=True)
class Surprise:
    errors: Errors
    miss: Floats  # [batch] the warped reading less its estimate
    variance: Floats  # [batch] of that
    slope: Floats | float  # of the warp at the reading
    unrest: Floats  # [batch, 2] before it
    share: Floats  # [batch] of the variance that is the number's own, and not the sensor's
    ruled_out: Bools | None = None  # no reading is impossible

    def log_density(self) -> Floats:
        sd = np.sqrt(self.variance)
        density: Floats = self.errors.log_density(self.miss / sd) - np.log(sd * self.slope)
        return density

    def grades(self) -> Grades:
        """The noise scale would swallow a sensor that has turned to noise, so here it counts only up to a point."""
        excused = np.exp(2 * np.minimum(_MOST_EXCUSED - self.unrest.sum(axis=1), 0))
        return grade_ranks(self.errors.tail(-self.miss / np.sqrt(self.variance * (1 + self.share * (excused - 1)))))
