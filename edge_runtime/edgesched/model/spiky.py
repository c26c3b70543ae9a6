"""A Gaussian sensor that now and then gives a spike, so that no lone reading says much."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.model.gaussian import Gaussian, normal_cdf
from edgesched.model.responses import Grades, grade_ranks

if TYPE_CHECKING:
    from edgesched.model import Model

MOST_SPIKES = 0.5
_SPIKE_WIDTH = 10.0
_LEAST_LOG_DENSITY = -115.0  # as for a Gaussian


@dataclass(frozen=True, eq=False)
class Spiky(Gaussian):
    spikes: float  # the share of readings that have ten times the standard deviation

    @cached_property
    def _distinct(self) -> tuple[Gaussian, Gaussian, Ints]:
        """The narrow and the wide part of each distinct row, and each row's place among those.

        A model of healthy running has hundreds of rows, of which a dozen differ.
        """
        (mean, sd), places = np.unique([self.mean, self.sd], axis=1, return_inverse=True)
        return Gaussian(mean, sd), Gaussian(mean, _SPIKE_WIDTH * sd), places.ravel()

    def _distinct_logs(self, codes: Floats) -> Floats:
        narrow, wide = (each.log_likelihood(codes) for each in self._distinct[:2])
        logs: Floats = np.logaddexp(narrow + math.log1p(-self.spikes), wide + math.log(self.spikes))
        return logs

    def log_likelihood(self, codes: Floats) -> Floats:
        return self._distinct_logs(codes).T.take(self._distinct[2], axis=0).T

    def likelihood(self, codes: Floats) -> Floats:
        logs = self._distinct_logs(codes)
        scaled: Floats = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), _LEAST_LOG_DENSITY))
        return scaled.take(self._distinct[2], axis=1)

    def below(self, codes: Floats) -> Floats:
        narrow, wide, places = self._distinct
        return ((1 - self.spikes) * narrow.below(codes) + self.spikes * wide.below(codes)).take(places, axis=0)

    def grade(self, codes: Floats, chances: Floats, predicted: Callable[[], Floats]) -> Grades:
        narrow, wide, places = self._distinct
        own, far = (normal_cdf((codes[:, None] - each.mean) / each.sd) for each in (narrow, wide))
        return grade_ranks(np.vecdot(predicted(), (own + self.spikes * (far - own)).take(places, axis=1)))

    def draw(self, rows: Ints, uniform: Floats, valid: tuple[float, float]) -> Floats:
        # The later digits of a uniform number are as good as another.
        is_spike = uniform[:, 1] * (1 << 20) % 1 < self.spikes
        narrow, wide = (each.draw(self._distinct[2][rows], uniform, valid) for each in self._distinct[:2])
        return np.where(is_spike, wide, narrow)

    def fits(self, model: "Model", watches: tuple[int, ...]) -> bool:
        return super().fits(model, watches) and 0 < self.spikes <= MOST_SPIKES
