"""What a policy sees of some numbers: a few features of each, and what a reading would be worth."""

import math
from typing import TYPE_CHECKING

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.base import View
from edgesched.filters.kalman.beliefs import AGE, LASTING, NEVER, PASSING, TRUST, Normals, condition, with_noise
from edgesched.model.objectives import Objective

if TYPE_CHECKING:
    from edgesched.filters.kalman.filter import KalmanFilter

_MEAN_ERROR = math.sqrt(2 / math.pi)  # in standard deviations
_WRONG_ALARM = 4.0  # a step with an alarm in the wrong state costs as much as an error of so many tolerances
_UNREAD = 300.0  # steps; a number that has never been read counts as this old
_FEATURES = ("log doubt", "log age", "log slope", "passing unrest", "lasting unrest", "trust")
_RECORDED = np.array([AGE, AGE, AGE, PASSING, LASTING, TRUST])  # the first three are then written over


class Losses:
    """[batch, number]: the expected error in tolerances, and the chance that its alarms are in the wrong state."""

    def __init__(self, belief_filter: "KalmanFilter", objective: Objective) -> None:
        self._filter, numbers = belief_filter, belief_filter.model.numbers
        counts = [index in objective.focus if objective.focus else not n.helper for index, n in enumerate(numbers)]
        self._weights = _MEAN_ERROR * np.array(counts) / [each.tolerance for each in numbers]
        self._alarms = _WRONG_ALARM * np.eye(len(numbers))[[each.variable for each in belief_filter.thresholds.alarms]]

    def __call__(self, centres: Floats, sds: Floats, slopes: Floats) -> Floats:
        losses: Floats = self._weights * slopes * sds
        if len(self._alarms):
            losses += self._filter.thresholds.odds(centres, sds).min(axis=0).dot(self._alarms)
        return losses


class KalmanOutlook:
    """A set's gain is the loss that its readings would remove, times the steps over which that has built up, over 3.

    For a drifting level this is Whittle's index: the price at which reading now and waiting cost the same. The loss
    alone would spend far too much on storms, since the best rate of reading grows only as the 2/3 power of the drift.
    """

    is_joint = True

    def __init__(
        self, belief_filter: "KalmanFilter", objective: Objective | None, sets: list[tuple[int, ...]], view: View | None
    ) -> None:
        model = belief_filter.model
        self._filter, self._has_view = belief_filter, view is not None
        self._places, self._ones = np.arange(len(sets)), np.ones(len(model.numbers))
        self._losses = Losses(belief_filter, objective) if objective else None
        watched = np.array([each.watches[0] for each in model.sensors])
        self._watched, self._shown = watched, np.unique(watched[[sensor for each in sets for sensor in each]])
        # All sets are worked out at once, a sensor of each at a time. A short set is padded with endless noise.
        depth = max(1, *map(len, sets))
        layers = np.array([(*each, *[-1] * (depth - len(each))) for each in sets]).T
        self._layers = [(each, watched[each], np.where(each < 0, np.inf, 0)) for each in layers]
        self._needs_centres = bool(belief_filter.thresholds) or not belief_filter.system.warp.is_straight
        self._ages = np.zeros((len(model.numbers), len(sets)))  # averages over the numbers that a set reads
        for column, sensors in zip(self._ages.T, sets, strict=True):
            np.add.at(column, watched[list(sensors)], 1 / (3 * len(sensors) or 1))

    def __call__(self, beliefs: Normals) -> tuple[list[Floats], Floats | None]:
        kalman, slopes = self._filter, self._ones
        covariances, centres = kalman.covariances(beliefs), kalman.centres(beliefs) if self._needs_centres else slopes
        noises = kalman.noises
        if not kalman.system.warp.is_straight:
            slopes = kalman.system.warp.slope(centres)
            noises = noises / slopes.take(self._watched, axis=1) ** 2
        for sensor in kalman.model.schedule.always:  # they will be read whatever is chosen
            index = self._watched[sensor]
            shared = covariances[:, index]
            covariances = condition(covariances, shared, with_noise(abs(shared[:, index]), noises[..., sensor]))
        variances = np.maximum(covariances.diagonal(axis1=1, axis2=2), 1e-200)
        sds, ages = np.sqrt(variances), beliefs.record[..., AGE]
        ages = np.where(ages < NEVER, ages, _UNREAD)
        features = self._features(beliefs, centres, sds, ages, slopes) if self._has_view else []
        if self._losses is None:
            return features, None
        removed = sds[:, None] - np.sqrt(abs(self._left(covariances, variances, noises)))
        worth = self._losses(centres, sds, slopes) / sds
        return features, np.vecdot(removed, worth[:, None]) * ages.dot(self._ages)

    def _left(self, covariances: Floats, variances: Floats, noises: Floats) -> Floats:
        """[batch, set, number]: the variance that a set's readings would leave, whatever they were."""
        left, taken = variances[:, None], list[Floats]()  # each layer subtracts the outer square of what it takes
        for sensors, numbers, padding in self._layers:
            shared, own = covariances.take(numbers, axis=1), variances.take(numbers, axis=1)
            for each in taken:
                part = each[:, self._places, numbers]
                shared, own = shared - each * part[..., None], abs(own - part**2)
            taken.append(shared / np.sqrt(with_noise(own, noises.take(sensors, axis=-1) + padding))[..., None])
            left = left - taken[-1] ** 2
        return left

    def _features(self, beliefs: Normals, centres: Floats, sds: Floats, ages: Floats, slopes: Floats) -> list[Floats]:
        system, each = self._filter.system, beliefs.record.take(_RECORDED, axis=2)
        each[..., 0], each[..., 1], each[..., 2] = np.log1p(sds / system.step_sd), np.log1p(ages), np.log(slopes)
        features = [each.take(self._shown, axis=1).reshape(len(sds), -1)]
        if system.harmonics:
            features.append(beliefs.mean[:, :2])
        if self._filter.thresholds:
            features.append(self._filter.thresholds.odds(centres, sds)[0])
        return features

    def feature_names(self) -> list[str]:
        model = self._filter.model
        names = [f"{what} of {model.numbers[index].name}" for index in self._shown for what in _FEATURES]
        clock = ["cosine of the time of day", "sine of the time of day"] if self._filter.system.harmonics else []
        return [*names, *clock, *(f"P({alarm.name})" for alarm in model.alarms)]
