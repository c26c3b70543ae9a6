"""What could follow a reading of numbers: three surprises that stand for all, and the features after each."""

import math

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters import KalmanFilter
from edgesched.filters.kalman.beliefs import Normals
from edgesched_train.simulation.goals import Score
from edgesched_train.spaces.base import Branches

# Gauss-Hermite quadrature, in standard deviations.
_SURPRISES, _CHANCES = np.array([-math.sqrt(3), 0, math.sqrt(3)]), np.array([1, 4, 1]) / 6


class NumberSuccessors:
    """The sensors of a set are taken to be equally surprising, and those that are always read not at all."""

    outcomes = len(_SURPRISES)
    gains_are_changes = False

    def __init__(self, belief_filter: KalmanFilter, sets: list[tuple[int, ...]]) -> None:
        self._filter, model = belief_filter, belief_filter.model
        sets = [tuple(sensor for sensor in each if sensor not in model.schedule.always) for each in sets]
        self._outlook = belief_filter.outlook(None, sets, "moments")
        self._members = np.array([np.isin(np.arange(len(model.sensors)), each) for each in sets])  # [set, sensor]
        self.microseconds = 3 + 0.02 * len(belief_filter.system.move) ** 2

    def __call__(self, predicted: Normals, sets: Ints, score: Score | None) -> Branches:
        shape = (*sets.shape, self.outcomes)
        for sensor in self._filter.model.schedule.always:
            predicted = self._read(predicted, sensor, 0.0)
        beliefs = predicted[np.arange(len(sets)).repeat(shape[1] * shape[2])]
        reading, surprises = self._members[sets.ravel().repeat(self.outcomes)], np.tile(_SURPRISES, sets.size)
        for sensor in np.flatnonzero(reading.any(axis=0)).tolist():
            rows = np.flatnonzero(reading[:, sensor])
            beliefs[rows] = self._read(beliefs[rows], sensor, surprises[rows])
        scores = score(beliefs).reshape(shape) @ _CHANCES if score else None
        return Branches(np.broadcast_to(_CHANCES, shape), self.summarise(beliefs).reshape(*shape, -1), scores)

    def _read(self, beliefs: Normals, sensor: int, surprises: Floats | float) -> Normals:
        kalman = self._filter
        index = kalman.model.sensors[sensor].watches[0]
        warp, centres = kalman.model.numbers[index].warp, kalman.centres(beliefs)[:, index]
        sds = np.sqrt(kalman.variances(beliefs)[:, index] + kalman.noises[sensor] / warp.slope(centres) ** 2)
        return kalman.update(beliefs, sensor, warp.undo(centres + surprises * sds))[0]

    def summarise(self, posteriors: Normals, renewed: Ints | None = None) -> Floats:
        return np.concatenate(self._outlook(posteriors)[0], axis=1)
