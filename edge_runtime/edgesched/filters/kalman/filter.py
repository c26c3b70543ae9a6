"""The Kalman filter."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters.base import Estimate, Filter, SavedBelief, View
from edgesched.filters.kalman import adapting, saving
from edgesched.filters.kalman.beliefs import (
    AGE,
    HELD,
    LASTING,
    NEVER,
    PASSING,
    TRUST,
    Normals,
    condition,
    outer,
    with_noise,
)
from edgesched.filters.kalman.errors import NORMAL, STUDENT
from edgesched.filters.kalman.evidence import Surprise
from edgesched.filters.kalman.outlook import KalmanOutlook, Losses
from edgesched.filters.kalman.thresholds import Thresholds
from edgesched.model import Model
from edgesched.model.linear import System
from edgesched.model.numbers import harmonics, sensor_sd
from edgesched.model.objectives import Objective

_OUTLYING_SDS, _DOUBTFUL_SDS = 12.0, 6.0  # the second where a reading could move an alarm, or errors are normal
_FURTHEST = 1e9  # spreads from the start; a wilder reading would round away all else that the state holds


def _centres(means: Floats, records: Floats) -> Floats:
    """The means, drawn toward the held values where the model has done worse than those."""
    centres: Floats = means + (records[..., TRUST] - 1) * (means - records[..., HELD])
    return centres


class KalmanFilter(Filter):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        system = self.system = System(model.numbers, model.step_seconds)
        self.errors = [STUDENT if each.adapts else NORMAL for each in model.numbers]
        self.noises = np.array([sensor_sd(each.response) ** 2 for each in model.sensors])
        self.thresholds = Thresholds(model, self.errors)
        self._reaches = np.multiply.outer([0, -1, 1], [each.reach for each in self.errors])[:, None]
        self._own_noise, self._clock_noise = system.owns * system.noise, system.noise * (1 - system.owns.sum(axis=0))
        self._moved, self._shown = system.move.T.copy(), system.show.T.copy()
        self._half_move, self._log_variance = system.move / 2, np.zeros(self.start(1).record.shape[2])
        self._log_variance[[PASSING, LASTING]] = 2
        self._squared = outer(system.show).reshape(len(model.numbers), -1).T.copy()
        self._limits = [self._limits_of(index) for index in range(len(model.sensors))]

    def _limits_of(self, index: int) -> tuple[float, float]:
        """The readings are clipped to these."""
        sensor = self.model.sensors[index]
        number = self.model.numbers[sensor.watches[0]]
        far = _FURTHEST * (number.spread + self.system.step_sd[sensor.watches[0]] + math.sqrt(self.noises[index]))
        return number.start - far, number.start + far

    def start(self, batch: int) -> Normals:
        system = self.system
        one = np.zeros(len(system.prior)), system.prior_covariance, adapting.first_records(system.start, system.step_sd)
        return Normals(*(each[None].repeat(batch, axis=0) for each in one))

    def _noise(self, records: Floats) -> Floats:
        """[batch, state] variances of one step."""
        noise: Floats = np.exp(records.dot(self._log_variance)).dot(self._own_noise) + self._clock_noise
        return noise

    def predict(self, beliefs: Normals, controls: int | Ints, time: float | Floats | None = None) -> Normals:
        system, records = self.system, adapting.aged(beliefs.record)
        mean = beliefs.mean.dot(self._moved) + system.trend
        half = self._half_move @ beliefs.covariance @ self._moved
        covariance = half + half.swapaxes(1, 2)  # no later step would undo the asymmetry that rounding leaves
        covariance.reshape(len(mean), -1)[:, :: mean.shape[1] + 1] += self._noise(records)
        if system.harmonics and time is not None:
            self.set_clock(mean, covariance, time)
        return Normals(mean, covariance, records)

    def set_clock(self, mean: Floats, covariance: Floats, time: float | Floats) -> None:
        """In place, in the rows whose time is known."""
        rows: Ints | slice = slice(None)
        if not (is_known := np.isfinite(time)).all():
            rows = np.flatnonzero(np.broadcast_to(is_known, len(mean)))
            time = np.broadcast_to(time, len(mean))[rows]
        clock = self.system.clock
        mean[rows, clock] = harmonics(time, self.system.harmonics)
        covariance[rows, clock] = covariance[rows, :, clock] = 0

    def skip(self, beliefs: Normals, steps: int) -> Normals:
        if steps < 1:
            return beliefs
        move, trend, noise = self.system.leap(steps, self._noise(adapting.aged(beliefs.record, (steps + 1) / 2)))
        covariance = move @ beliefs.covariance @ move.T + noise
        return Normals(beliefs.mean @ move.T + trend, covariance, adapting.aged(beliefs.record, steps))

    def update(self, beliefs: Normals, sensor: int, codes: Floats, again: bool = False) -> tuple[Normals, Surprise]:
        # Vectors are [state, batch] here. A lone row drops that axis: scalars are ten times as quick as arrays.
        rows, index = 0 if len(codes) == 1 else slice(None), self.model.sensors[sensor].watches[0]
        number, show, records = self.model.numbers[index], self.system.show[index], beliefs.record.copy()
        record, (reading, slope) = records[rows, index].T, self._warped(sensor, codes[rows])
        shared = beliefs.covariance[rows].dot(show).T
        variance = abs(show.dot(shared))
        total = with_noise(variance, self.noises[sensor] / slope**2)
        expected = beliefs.mean[rows].dot(show) + self.system.start[index]
        gain, covariance = shared / total, condition(beliefs.covariance[rows], shared.T, total)
        miss = innovation = reading - expected

        if number.adapts and not number.helper:
            # This is the update with `jump` added to the level's variance, in a form that subtracts nothing large.
            jump, rest = adapting.jump_variance(innovation**2 / total, variance), -gain
            share = jump / (total + jump)
            rest[self.system.levels[index]] += 1
            gain += share * rest
            covariance += outer((rest * (share * total) ** 0.5).T)
            modelled, actual = expected - record[HELD], reading - record[HELD]
            miss = actual - record[TRUST] * modelled
            adapting.judge(record, modelled, actual)
        surprise = Surprise(self.errors[index], miss, total, slope, record[PASSING] + record[LASTING], variance / total)
        if number.adapts:
            adapting.stir(record, miss**2 / total, surprise.share)
        record[AGE], record[HELD] = 0, expected + show.dot(gain) * innovation
        mean = beliefs.mean + (gain * innovation).T
        return Normals(mean, covariance.reshape(beliefs.covariance.shape), records), surprise

    def _warped(self, sensor: int, codes: Any) -> tuple[Floats, Floats | float]:
        """The readings on their number's scale, and the slope of its warp there."""
        warp, (low, high) = self.model.numbers[self.model.sensors[sensor].watches[0]].warp, self._limits[sensor]
        warped = warp(codes * ((low <= codes) & (codes <= high)) + low * (codes < low) + high * (codes > high))
        return warped, warp.slope(warped)

    def stand_in(self, beliefs: Normals, row: int, sensor: int, code: float) -> float | None:
        """A number may really jump to anything, so an outlier that repeats is believed as it is."""
        index = self.model.sensors[sensor].watches[0]
        number, alarms = self.model.numbers[index], self.thresholds.on(index)
        if number.helper and not alarms:  # switching on a light is no outlier, and the next reading undoes a glitch
            return None
        show, record, (reading, slope) = self.system.show[index], beliefs.record[row, index], self._warped(sensor, code)
        variance = beliefs.covariance[row].dot(show).dot(show) + self.noises[sensor] / slope**2
        centre = _centres(beliefs.mean[row].dot(show) + self.system.start[index], record)
        sds = abs(reading - centre) / variance**0.5
        if sds <= _DOUBTFUL_SDS:
            return None
        values = number.warp.undo(np.array([reading, centre, record[HELD]]))
        crosses = any(len(set(each.holds(values).tolist())) > 1 for each in alarms)
        return code if sds > _OUTLYING_SDS or crosses or not number.adapts else None

    def forget(self, beliefs: Normals, watches: tuple[int, ...]) -> Normals:
        levels, covariance = self.system.levels[list(watches)], beliefs.covariance.copy()
        covariance[:, levels, levels] += self.system.prior[levels]
        return replace(beliefs, covariance=covariance)

    def loosen(self, beliefs: Normals) -> Normals:
        return replace(beliefs, covariance=beliefs.covariance + self.system.prior_covariance)

    def centres(self, beliefs: Normals) -> Floats:
        """[batch, number] warped estimates."""
        return _centres(beliefs.mean.dot(self._shown) + self.system.start, beliefs.record)

    def covariances(self, beliefs: Normals) -> Floats:
        """[batch, number, number], warped."""
        covariances: Floats = self.system.show @ beliefs.covariance @ self._shown
        return covariances

    def variances(self, beliefs: Normals) -> Floats:
        variances: Floats = np.maximum(beliefs.covariance.reshape(len(beliefs), -1).dot(self._squared), 1e-200)
        return variances

    def intervals(self, beliefs: Normals) -> Floats:
        """[3, batch, number] in the user's units: the estimates, and the low and high ends of their 90% intervals."""
        ends = self.centres(beliefs) + self._reaches * np.sqrt(self.variances(beliefs))
        return self.system.in_units(ends, beliefs.record[..., HELD])

    def estimates(self, beliefs: Normals) -> list[dict[str, Estimate]]:
        figures, ages = self.intervals(beliefs).transpose(1, 2, 0).tolist(), beliefs.record[..., AGE].tolist()
        return [
            {
                number.name: Estimate(value, low, high, number.unit, int(age) if age < NEVER else None)
                for number, (value, low, high), age in zip(self.model.numbers, *row, strict=True)
                if not number.helper
            }
            for row in zip(figures, ages, strict=True)
        ]

    def alarm_log_odds(self, beliefs: Normals) -> Floats:
        holds, fails = self.thresholds.odds(self.centres(beliefs), np.sqrt(self.variances(beliefs)))
        odds: Floats = np.log(np.maximum(holds, 1e-300) / np.maximum(fails, 1e-300))
        return odds

    def entropy(self, beliefs: Normals) -> Floats:
        """The sum over the tracked numbers. It depends on their units, and may be below 0."""
        variances = self.variances(beliefs) * self.system.warp.slope(self.centres(beliefs)) ** 2
        entropy: Floats = np.log(2 * math.pi * math.e * variances) @ [0.5 * (not n.helper) for n in self.model.numbers]
        return entropy

    def scorer(self, objective: Objective) -> Callable[[Normals], Floats]:
        losses = Losses(self, objective)

        def score(beliefs: Normals) -> Floats:
            centres = self.centres(beliefs)
            each = losses(centres, np.sqrt(self.variances(beliefs)), self.system.warp.slope(centres))
            total: Floats = -each.sum(axis=1)
            return total

        return score

    def outlook(self, objective: Objective | None, sets: list[tuple[int, ...]], view: View | None) -> KalmanOutlook:
        return KalmanOutlook(self, objective, sets, view)

    def save(self, beliefs: Normals) -> list[SavedBelief]:
        return saving.save(self, beliefs)

    def load(self, saved: SavedBelief) -> Normals:
        return saving.load(self, saved)

    def rehearse(self) -> Iterator[tuple[Normals, Normals, Floats]]:
        beliefs, system = self.start(1), self.system
        sizes = np.sqrt(system.prior[system.levels]) + system.step_sd
        for step in range(4):
            before, predicted = beliefs, self.predict(beliefs, -1, step * self.model.step_seconds)
            beliefs, values = predicted, system.in_units(system.start + system.step_sd * math.cos(step))
            for sensor in range(step % 2, len(self.model.sensors), 2):
                beliefs, _ = self.update(beliefs, sensor, values[list(self.model.sensors[sensor].watches)])
            figures = np.concatenate([self.centres(beliefs) - system.start, np.sqrt(self.variances(beliefs))]) / sizes
            yield predicted, before, figures.ravel()
