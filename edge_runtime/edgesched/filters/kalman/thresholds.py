"""How likely it is that numbers lie beyond their alarms' limits."""

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.kalman.errors import Errors
from edgesched.model import Model
from edgesched.model.numbers import Threshold

_FURTHEST = 1e50  # standard deviations


class Thresholds:
    def __init__(self, model: Model, errors: list[Errors]) -> None:
        self.alarms = [each for each in model.alarms if isinstance(each, Threshold)]
        self._errors = errors
        self._limits = [
            model.numbers[each.variable].warp(np.array([[each.above], [each.below]])) for each in self.alarms
        ]

    def __len__(self) -> int:
        return len(self.alarms)

    def on(self, number: int) -> list[Threshold]:
        return [each for each in self.alarms if each.variable == number]

    def odds(self, centres: Floats, sds: Floats) -> Floats:
        """[2, batch, alarm]: the chances that each condition holds and that it does not, both exact when tiny."""
        odds = np.empty((2, len(centres), len(self.alarms)))
        for place, (alarm, limits) in enumerate(zip(self.alarms, self._limits, strict=True)):
            index = alarm.variable
            scores = np.minimum(np.maximum((limits - centres[:, index]) / sds[:, index], -_FURTHEST), _FURTHEST)
            over, under = scores[0], -scores[1]
            near = np.minimum(over, under)
            tails = self._errors[index].tail(np.array([near, np.maximum(over, under), -near]))
            odds[0, :, place], odds[1, :, place] = tails[0] + tails[1], tails[2] - tails[1]
        return odds
