"""A model's numbers as one linear system:

    state = move @ state + trend + noise        warped numbers = start + show @ state

The state begins with the clock, as the harmonics of the time of day. Each number's level and swings follow it.
With the clock in the state, a filter that is not told the time works it out from the readings.
"""

import math
from itertools import accumulate

import numpy as np

from edgesched.arrays import Floats
from edgesched.model.numbers import DAY, Number, Warp

_CLOCK_HALF_LIFE = 30 * DAY  # of what the readings have shown of the time of day


def count_states(numbers: tuple[Number, ...]) -> int:
    return 2 * max(len(each.daily) for each in numbers) + sum(each.size for each in numbers)


def fading(half_life: float | None, period: float | None = None) -> Floats:
    """The [1, 1] move of a part that fades, or the [2, 2] move of one that also turns."""
    kept = 0.5 ** (1 / half_life) if half_life else 1.0
    if period is None:
        return np.array([[kept]])
    cos, sin = math.cos(2 * math.pi / period), math.sin(2 * math.pi / period)
    return np.array([[kept * cos, -kept * sin], [kept * sin, kept * cos]])


class System:
    def __init__(self, numbers: tuple[Number, ...], step_seconds: float) -> None:
        self.harmonics = max(len(each.daily) for each in numbers)
        self.clock = slice(0, 2 * self.harmonics)
        *levels, size = accumulate((each.size for each in numbers), initial=self.clock.stop)
        self.levels = np.array(levels)  # [number]: where its own part of the state begins
        self.move, self.show = np.zeros((size, size)), np.zeros((len(numbers), size))
        self.trend, self.noise, self.prior = np.zeros((3, size))  # the last two are variances
        self.owns = np.zeros((len(numbers), size))  # 1 for its level and swings
        self.settled = np.eye(size)  # [state, state]: where all parts come to rest, for each unit of a level

        self.warp = Warp(*np.array([(each.warp.floor, each.warp.knee) for each in numbers]).T)
        self.start = self.warp(np.array([each.start for each in numbers]))
        self._bounds = np.array([each.range for each in numbers]).T
        self._is_bounded = bool(np.isfinite(self._bounds).any())
        self.range = self.warp(self._bounds)  # [2, number]
        for turns in range(1, self.harmonics + 1):
            self._add_part(2 * turns - 2, _CLOCK_HALF_LIFE / step_seconds, DAY / turns / step_seconds, 0.5)
        for index, number in enumerate(numbers):
            self._add_number(index, number)
        self.prior_covariance: Floats = (self.settled * self.prior) @ self.settled.T
        self.step_sd: Floats = np.sqrt(self.show**2 @ self.noise + (1e-9 * self.prior[self.levels]))  # [number]

    def _add_part(self, first: int, half_life: float, period: float | None, variance: float) -> None:
        move = fading(half_life, period)
        places = slice(first, first + len(move))
        self.move[places, places] = move
        self.prior[places], self.noise[places] = variance, variance * -math.expm1(-math.log(4) / half_life)

    def _add_smooth_part(self, first: int, half_life: float, variance: float) -> None:
        """The noise goes to a hidden second part, which pushes the first just hard enough to give it this variance."""
        self._add_part(first + 1, half_life, None, variance)
        kept = fading(half_life).item()
        self.move[first, first : first + 2] = kept, (1 - kept**2) / math.sqrt(1 + kept**2)
        self.prior[first] = variance

    def _add_number(self, index: int, number: Number) -> None:
        level, show = self.levels[index], self.show[index]
        self.owns[index, level : level + number.size] = show[level] = 1
        self.move[level, level] = fading(number.half_life).item()
        self.trend[level], self.noise[level], self.prior[level] = number.trend, number.drift**2, number.spread**2
        show[: 2 * len(number.daily)] = np.ravel(number.daily)
        show += self._weighted(number.follows)
        place = level + 1
        for swing in number.swings:
            if swing.smooth:
                self._add_smooth_part(place, swing.half_life, swing.sd**2)
            else:
                self._add_part(place, swing.half_life, swing.period, swing.sd**2)
            self.move[place] += (1 - fading(swing.half_life).item()) * self._weighted(swing.follows)
            if swing.period is None:
                self.settled[place, self.levels] = self._weighted(swing.follows) @ self.settled[:, self.levels]
            show[place] = 1
            place += swing.size

    def _weighted(self, follows: dict[int, float]) -> Floats:
        row: Floats = np.array(list(follows.values())) @ self.show[list(follows)]
        return row

    def leap(self, steps: int, noise: Floats) -> tuple[Floats, Floats, Floats]:
        """The move, trend and [batch, state, state] noise of many steps, by doubling, from [batch, state] variances."""
        size = len(self.move)
        move, trend, covariance = np.eye(size), np.zeros(size), np.zeros((len(noise), size, size))
        stride = self.move, self.trend, noise[:, None] * np.eye(size)
        while steps:
            if steps & 1:
                move, trend, covariance = _then((move, trend, covariance), stride)
            stride, steps = _then(stride, stride), steps >> 1
        return move, trend, covariance

    def time_of_day(self, states: Floats) -> Floats:
        """In seconds, for [..., state] arrays that have a clock."""
        return np.arctan2(states[..., 1], states[..., 0]) * (DAY / 2 / math.pi)

    def in_units(self, warped: Floats, read: Floats | None = None) -> Floats:
        """[..., number] warped values in the user's units. They keep within range, unless what was `read` did not."""
        if not self._is_bounded:
            return self.warp.undo(warped)
        lowest, highest = self._bounds
        if read is not None:
            lowest = np.where(read < self.range[0] - self.step_sd, -np.inf, lowest)
            highest = np.where(read > self.range[1] + self.step_sd, np.inf, highest)
        values: Floats = np.minimum(np.maximum(self.warp.undo(warped), lowest), highest)
        return values


def _then(first: tuple[Floats, Floats, Floats], second: tuple[Floats, Floats, Floats]) -> tuple[Floats, Floats, Floats]:
    move = second[0]
    return move @ first[0], move @ first[1] + second[1], move @ first[2] @ move.T + second[2]
