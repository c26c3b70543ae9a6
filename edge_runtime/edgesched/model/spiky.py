"""A Gaussian sensor that now and then gives a spike, so that no lone reading says much."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.model.sensors import Gaussian

if TYPE_CHECKING:
    from edgesched.model import Model

MOST_SPIKES = 0.5
_SPIKE_WIDTH = 10.0


@dataclass(frozen=True, eq=False)
class Spiky(Gaussian):
    spikes: float  # the share of readings that have ten times the standard deviation

    @cached_property
    def _wide(self) -> Gaussian:
        return Gaussian(self.mean, _SPIKE_WIDTH * self.sd)

    def below(self, codes: Floats) -> Floats:
        return (1 - self.spikes) * super().below(codes) + self.spikes * self._wide.below(codes)

    def log_likelihood(self, codes: Floats) -> Floats:
        narrow, wide = super().log_likelihood(codes), self._wide.log_likelihood(codes)
        log: Floats = np.logaddexp(narrow + math.log1p(-self.spikes), wide + math.log(self.spikes))
        return log

    def draw(self, rows: Ints, uniform: Floats, valid: tuple[float, float]) -> Floats:
        # The later digits of a uniform number are as good as another.
        is_spike = uniform[:, 1] * (1 << 20) % 1 < self.spikes
        return np.where(is_spike, self._wide.draw(rows, uniform, valid), super().draw(rows, uniform, valid))

    def fits(self, model: "Model", watches: tuple[int, ...]) -> bool:
        return super().fits(model, watches) and 0 < self.spikes <= MOST_SPIKES
