"""What a policy sees of some numbers: a few features of each, and what a reading would be worth."""

import math
from typing import TYPE_CHECKING

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.base import View
from edgesched.filters.kalman.beliefs import NEVER, Normals, condition, with_noise
from edgesched.model.objectives import Objective

if TYPE_CHECKING:
    from edgesched.filters.kalman.filter import KalmanFilter

_MEAN_ERROR = math.sqrt(2 / math.pi)  # in standard deviations
_WRONG_ALARM = 4.0  # a step with an alarm in the wrong state costs as much as an error of so many tolerances
_UNREAD = 300.0  # steps; a number that has never been read counts as this old
_FEATURES = ("log doubt", "log age", "passing unrest", "lasting unrest", "log slope", "trust")


class Losses:
    """[batch, number]: the expected error in tolerances, and the chance that its alarms are in the wrong state."""

    def __init__(self, belief_filter: "KalmanFilter", objective: Objective) -> None:
        self._filter, numbers = belief_filter, belief_filter.model.numbers
        counts = [index in objective.focus if objective.focus else not n.helper for index, n in enumerate(numbers)]
        self._weights = _MEAN_ERROR * np.array(counts) / [each.tolerance for each in numbers]
        self._alarms = _WRONG_ALARM * np.eye(len(numbers))[[each.variable for each in belief_filter.thresholds]]

    def __call__(self, centres: Floats, sds: Floats) -> Floats:
        losses: Floats = self._weights * sds * self._filter.system.warp.slope(centres)
        if len(self._alarms):
            losses += np.minimum(*self._filter.alarm_odds(centres, sds)).dot(self._alarms)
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
        self._filter, self._sets, self._has_view = belief_filter, sets, view is not None
        self._losses = Losses(belief_filter, objective) if objective else None
        self._watched = [each.watches[0] for each in model.sensors]
        self._shown = np.array(sorted({self._watched[sensor] for each in sets for sensor in each}), int)
        self._ages = np.zeros((len(model.numbers), len(sets)))  # averages over the numbers that a set reads
        for column, sensors in zip(self._ages.T, sets, strict=True):
            np.add.at(column, [self._watched[each] for each in sensors], 1 / (3 * len(sensors) or 1))

    def __call__(self, beliefs: Normals) -> tuple[list[Floats], Floats | None]:
        centres, covariances = self._filter.centres(beliefs), self._filter.covariances(beliefs)
        slopes = self._filter.system.warp.slope(centres)
        covariances = self._after(covariances, self._filter.model.schedule.always, slopes)
        sds, ages = _sds(covariances), np.where(beliefs.age < NEVER, beliefs.age, _UNREAD)
        features = self._features(beliefs, centres, sds, ages, slopes) if self._has_view else []
        if self._losses is None:
            return features, None
        losses, gains = self._losses(centres, sds), np.zeros((len(sds), len(self._sets)))
        for column, sensors in enumerate(self._sets):
            if sensors:
                gains[:, column] = np.vecdot(losses, 1 - _sds(self._after(covariances, sensors, slopes)) / sds)
        return features, gains * np.maximum(ages, 1).dot(self._ages)

    def _after(self, covariances: Floats, sensors: tuple[int, ...], slopes: Floats) -> Floats:
        """The [batch, number, number] covariances after these sensors have been read, whatever they read."""
        for sensor in sensors:
            index = self._watched[sensor]
            shared = covariances[:, index]
            total = with_noise(np.abs(shared[:, index]), self._filter.noises[sensor] / slopes[:, index] ** 2)
            covariances = condition(covariances, shared, total)
        return covariances

    def _features(self, beliefs: Normals, centres: Floats, sds: Floats, ages: Floats, slopes: Floats) -> list[Floats]:
        system, unrest = self._filter.system, beliefs.unrest
        doubts = np.log1p(sds / system.step_sd)
        each = np.array([doubts, np.log1p(ages), unrest[..., 0], unrest[..., 1], np.log(slopes), beliefs.trust])
        features = [each.take(self._shown, axis=2).swapaxes(0, 1).reshape(len(sds), -1)]
        if system.harmonics:
            features.append(beliefs.mean[:, :2])
        if self._filter.thresholds:
            features.append(self._filter.alarm_odds(centres, sds)[0])
        return features

    def feature_names(self) -> list[str]:
        model = self._filter.model
        names = [f"{what} of {model.numbers[index].name}" for what in _FEATURES for index in self._shown]
        clock = ["cosine of the time of day", "sine of the time of day"] if self._filter.system.harmonics else []
        return [*names, *clock, *(f"P({alarm.name})" for alarm in model.alarms)]


def _sds(covariances: Floats) -> Floats:
    sds: Floats = np.sqrt(np.maximum(covariances.diagonal(axis1=1, axis2=2), 1e-200))
    return sds
