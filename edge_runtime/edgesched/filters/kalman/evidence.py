"""How well a Kalman filter foresaw a reading."""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats
from edgesched.filters.kalman.errors import Errors
from edgesched.model.sensors import Grades, grade_ranks


@dataclass(slots=True)
class Surprise:
    errors: Errors
    miss: Floats  # [batch] the warped reading less its estimate
    variance: Floats  # [batch] of that
    slope: Floats | float  # of the warp at the reading
    ruled_out: Bools | None = None  # no reading is impossible

    def log_density(self) -> Floats:
        sd = np.sqrt(self.variance)
        density: Floats = self.errors.log_density(self.miss / sd) - np.log(sd * self.slope)
        return density

    def grades(self) -> Grades:
        return grade_ranks(self.errors.tail(-self.miss / np.sqrt(self.variance)))
