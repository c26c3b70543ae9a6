"""The Kalman filter."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.errors import require
from edgesched.filters.base import Estimate, Filter, SavedBelief, View
from edgesched.filters.kalman import adapting, saving
from edgesched.filters.kalman.beliefs import NEVER, Normals, condition, outer, replaced, with_noise
from edgesched.filters.kalman.errors import NORMAL, STUDENT
from edgesched.filters.kalman.evidence import Surprise
from edgesched.filters.kalman.outlook import KalmanOutlook, Losses
from edgesched.model import Model
from edgesched.model.linear import System, count_states
from edgesched.model.numbers import MOST_STATES, Threshold, harmonics, sensor_sd
from edgesched.model.objectives import Objective

_OUTLYING_SDS = 40.0  # real storms reach half of this
_FURTHEST = 1e9  # spreads from the start; a wilder reading would round away all else that the state holds


@dataclass(frozen=True)
class Kalman:
    """The model's numbers say all there is to say, so this holds nothing."""

    @property
    def name(self) -> str:
        return "kalman"

    def build(self, model: Model, seed: int = 0) -> "KalmanFilter":
        return KalmanFilter(model)

    def check(self, model: Model) -> None:
        sound = all(number.fits(place) for place, number in enumerate(model.numbers))
        require(sound and model.tracked and not (model.variables or model.controls), "a number")
        require(
            count_states(model.numbers) <= MOST_STATES and len(set(model.part_names)) == model.part_count, "a number"
        )

    def belief_bytes(self, model: Model) -> int:
        return 8 * (count_states(model.numbers) + 5) ** 2

    def describe(self) -> dict[str, Any]:
        return {"filter": self.name, "method": "a Kalman filter"}


class KalmanFilter(Filter):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        system = self.system = System(model.numbers, model.step_seconds)
        self.errors = [STUDENT if each.adapts else NORMAL for each in model.numbers]
        self.noises = np.array([sensor_sd(each.response) ** 2 for each in model.sensors])
        self.thresholds = [each for each in model.alarms if isinstance(each, Threshold)]
        self._reaches = np.multiply.outer([0, -1, 1], [each.reach for each in self.errors])[:, None]
        self._own_noise, self._clock_noise = system.owns * system.noise, system.noise * (1 - system.owns.sum(axis=0))
        self._moved, self._shown = system.move.T.copy(), system.show.T.copy()
        self._is_straight = [each.warp.is_straight for each in model.numbers]
        self._limits = [self._limits_of(index) for index in range(len(model.sensors))]

    def _limits_of(self, index: int) -> tuple[float, float]:
        """The readings are clipped to these."""
        sensor = self.model.sensors[index]
        number = self.model.numbers[sensor.watches[0]]
        far = _FURTHEST * (number.spread + self.system.step_sd[sensor.watches[0]] + math.sqrt(self.noises[index]))
        return number.start - far, number.start + far

    def start(self, batch: int) -> Normals:
        system, count = self.system, len(self.model.numbers)
        one = (np.zeros(len(system.prior)), system.prior_covariance, np.full(count, NEVER), np.zeros((count, 2)))
        habits = (system.start, adapting.first_misses(system.step_sd), np.ones(count))
        return Normals(*(each[None].repeat(batch, axis=0) for each in (*one, *habits)))

    def noise(self, unrest: Floats) -> Floats:
        """[batch, state] variances of one step."""
        noise: Floats = np.exp(2 * (unrest[..., 0] + unrest[..., 1])).dot(self._own_noise) + self._clock_noise
        return noise

    def predict(self, beliefs: Normals, controls: int | Ints, time: float | Floats | None = None) -> Normals:
        system, unrest = self.system, adapting.calmed(beliefs.unrest)
        mean = beliefs.mean.dot(self._moved) + system.trend
        half = (0.5 * system.move) @ beliefs.covariance @ self._moved
        covariance = half + half.swapaxes(1, 2)  # no later step would undo the asymmetry that rounding leaves
        covariance.reshape(len(mean), -1)[:, :: mean.shape[1] + 1] += self.noise(unrest)
        if system.harmonics and time is not None:
            self.set_clock(mean, covariance, time)
        return Normals(mean, covariance, beliefs.age + 1, unrest, beliefs.held, beliefs.misses, beliefs.trust)

    def set_clock(self, mean: Floats, covariance: Floats, time: float | Floats) -> None:
        """In place, in the rows whose time is known."""
        rows: Ints | slice = slice(None)
        if isinstance(time, np.ndarray):
            rows = np.flatnonzero(np.isfinite(np.broadcast_to(time, len(mean))))
            time = np.broadcast_to(time, len(mean))[rows]
        elif not math.isfinite(time):
            return
        clock = self.system.clock
        mean[rows, clock] = harmonics(time, self.system.harmonics)
        covariance[rows, clock] = covariance[rows, :, clock] = 0

    def skip(self, beliefs: Normals, steps: int) -> Normals:
        if steps < 1:
            return beliefs
        move, trend, noise = self.system.leap(steps, self.noise(adapting.calmed(beliefs.unrest, (steps + 1) / 2)))
        return replace(
            beliefs,
            mean=beliefs.mean @ move.T + trend,
            covariance=move @ beliefs.covariance @ move.T + noise,
            age=beliefs.age + steps,
            unrest=adapting.calmed(beliefs.unrest, steps),
        )

    def update(self, beliefs: Normals, sensor: int, codes: Floats, again: bool = False) -> tuple[Normals, Surprise]:
        index = self.model.sensors[sensor].watches[0]
        number, show, start = self.model.numbers[index], self.system.show[index], self.system.start[index]
        reading, slope = self._warped(sensor, codes)
        shared = beliefs.covariance.dot(show)
        variance = np.maximum(shared.dot(show), 0)
        total = with_noise(variance, self.noises[sensor] / slope**2)
        expected, gain = beliefs.mean.dot(show) + start, shared / total[:, None]
        covariance, innovation = condition(beliefs.covariance, shared, total), reading - expected
        miss, unrest, held, misses, trust = innovation, beliefs.unrest, beliefs.held, beliefs.misses, beliefs.trust

        if number.adapts and not number.helper:
            jump = adapting.jump_variance(innovation**2 / total, variance)
            # This is the update with `jump` added to the level's variance, in a form that subtracts nothing large.
            share, rest = jump / (total + jump), -gain
            rest[:, self.system.levels[index]] += 1
            gain += share[:, None] * rest
            covariance += outer(rest * np.sqrt(share * total)[:, None])
            modelled, actual = expected - held[:, index], reading - held[:, index]
            miss = actual - trust[:, index] * modelled
            record, earned = adapting.scored(misses[:, index], modelled, actual)
            misses, trust = replaced(misses, index, record), replaced(trust, index, earned)
            held = replaced(held, index, expected + gain.dot(show) * innovation)
        own_share = variance / total
        if number.adapts:
            unrest = replaced(unrest, index, adapting.stirred(unrest[:, index], miss**2 / total, own_share))

        mean, age = beliefs.mean + gain * innovation[:, None], replaced(beliefs.age, index, 0)
        after = Normals(mean, covariance, age, unrest, held, misses, trust)
        return after, Surprise(self.errors[index], miss, total, slope, beliefs.unrest[:, index], own_share)

    def _warped(self, sensor: int, codes: Floats) -> tuple[Floats, Floats | float]:
        """The readings on their number's scale, and the slope of its warp there."""
        index, (low, high) = self.model.sensors[sensor].watches[0], self._limits[sensor]
        codes = np.minimum(np.maximum(codes, low), high)
        if self._is_straight[index]:
            return codes, 1.0
        warp = self.model.numbers[index].warp
        warped = warp(codes)
        return warped, warp.slope(warped)

    def stand_in(self, beliefs: Normals, row: int, sensor: int, code: float) -> float | None:
        """A number may really jump to anything, so an outlier that repeats is believed as it is."""
        index, one = self.model.sensors[sensor].watches[0], beliefs[row : row + 1]
        if self.model.numbers[index].helper:  # switching on a light is no outlier, and the next reading undoes a glitch
            return None
        reading, slope = self._warped(sensor, np.array([code]))
        variance = self.variances(one)[:, index] + self.noises[sensor] / slope**2
        return code if (reading - self.centres(one)[:, index]) ** 2 > _OUTLYING_SDS**2 * variance else None

    def forget(self, beliefs: Normals, watches: tuple[int, ...]) -> Normals:
        levels, covariance = self.system.levels[list(watches)], beliefs.covariance.copy()
        covariance[:, levels, levels] += self.system.prior[levels]
        return replace(beliefs, covariance=covariance)

    def loosen(self, beliefs: Normals) -> Normals:
        return replace(beliefs, covariance=beliefs.covariance + self.system.prior_covariance)

    def centres(self, beliefs: Normals) -> Floats:
        """[batch, number] warped estimates: the mean, drawn toward the held value where the model has done worse."""
        means = beliefs.mean.dot(self._shown) + self.system.start
        centres: Floats = means + (beliefs.trust - 1) * (means - beliefs.held)
        return centres

    def covariances(self, beliefs: Normals) -> Floats:
        """[batch, number, number], warped."""
        covariances: Floats = self.system.show @ beliefs.covariance @ self._shown
        return covariances

    def variances(self, beliefs: Normals) -> Floats:
        variances: Floats = np.maximum(self.covariances(beliefs).diagonal(axis1=1, axis2=2), 1e-200)
        return variances

    def intervals(self, beliefs: Normals) -> Floats:
        """[3, batch, number] in the user's units: the estimates, and the low and high ends of their 90% intervals."""
        ends = self.centres(beliefs) + self._reaches * np.sqrt(self.variances(beliefs))
        return self.system.in_units(ends, beliefs.held)

    def estimates(self, beliefs: Normals) -> list[dict[str, Estimate]]:
        rows = np.stack([*self.intervals(beliefs), beliefs.age], axis=2).tolist()
        return [
            {
                number.name: Estimate(value, low, high, number.unit, int(age) if age < NEVER else None)
                for number, (value, low, high, age) in zip(self.model.numbers, row, strict=True)
                if not number.helper
            }
            for row in rows
        ]

    def alarm_odds(self, centres: Floats, sds: Floats) -> tuple[Floats, Floats]:
        """The [batch, alarm] chances that each condition holds and that it does not, both exact when tiny."""
        holds, fails = np.empty((2, len(centres), len(self.thresholds)))
        for place, alarm in enumerate(self.thresholds):
            index, tail = alarm.variable, self.errors[alarm.variable].tail
            limits = self.model.numbers[index].warp(np.array([[alarm.above], [alarm.below]]))
            over, under = np.clip((limits - centres[:, index]) / sds[:, index], -1e50, 1e50)
            near, far = np.minimum(over, -under), np.maximum(over, -under)
            tails = tail(np.array([near, far, -near]))
            holds[:, place], fails[:, place] = tails[0] + tails[1], tails[2] - tails[1]
        return holds, fails

    def alarm_log_odds(self, beliefs: Normals) -> Floats:
        holds, fails = self.alarm_odds(self.centres(beliefs), np.sqrt(self.variances(beliefs)))
        odds: Floats = np.log(np.maximum(holds, 1e-300) / np.maximum(fails, 1e-300))
        return odds

    def entropy(self, beliefs: Normals) -> Floats:
        """The sum over the tracked numbers. It depends on their units, and may be below 0."""
        variances = self.variances(beliefs) * self.system.warp.slope(self.centres(beliefs)) ** 2
        entropy: Floats = np.log(2 * math.pi * math.e * variances) @ [0.5 * (not n.helper) for n in self.model.numbers]
        return entropy

    def scorer(self, objective: Objective) -> Callable[[Normals], Floats]:
        losses = Losses(self, objective)
        return lambda beliefs: -losses(self.centres(beliefs), np.sqrt(self.variances(beliefs))).sum(axis=1)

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
