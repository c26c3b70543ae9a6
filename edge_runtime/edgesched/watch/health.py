"""Sensor health: noticing a dead, out-of-range, stuck or ill-fitting sensor, and when to try it again.

Readings are few beside assets, and arrive as Python objects, so they are judged one by one.
"""

import math
from dataclasses import dataclass, replace

from edgesched.model.sensors import Sensor
from edgesched.watch.misfit import MOST_GAIN, OUTLYING, Misfit
from edgesched.watch.steadiness import Steadiness

DEAD_AFTER = 5  # requests in a row that a warm sensor left unanswered, while its node answered
OUT_OF_RANGE_AFTER = 3  # such readings in a row; each one is disbelieved in any case
FIRST_PROBE_AFTER = 10  # steps; the wait doubles after each failed probe
LONGEST_PROBE_WAIT = 500


@dataclass(slots=True)
class SensorHealth:
    """What is remembered about one sensor of one asset."""

    fault: str | None = None  # its readings are not believed
    failures: int = 0  # in a row
    value: float | None = None  # the last encoded reading
    since: int = 0  # the step in which that value first came
    repeats: int = 0  # readings of it that count toward the stuck limit
    probe_at: int = 0
    probe_wait: int = 0
    counted_at: int = 0  # the step of the last reading that counted
    outlying: int = 0  # outliers in a row on one side: above if positive, below if negative
    misfit: Misfit | None = None
    steadiness: Steadiness | None = None

    @property
    def wants_probe(self) -> bool:
        return self.fault is not None or abs(self.outlying) == 1

    def next_probe(self, longest_wait: float) -> float:
        """The step from which it should be tried again."""
        return self.probe_at - max(self.probe_wait - longest_wait, 0) if self.wants_probe else math.inf

    def copy(self) -> "SensorHealth":
        misfit = self.misfit and replace(self.misfit, counts=self.misfit.counts.copy())
        return replace(self, misfit=misfit, steadiness=self.steadiness and replace(self.steadiness))

    def flags(self, sensor: Sensor) -> list[str]:
        flags = [f"{self.fault}:{sensor.name}"] if self.fault else []
        return [*flags, f"misfit:{sensor.name}"] if self.misfit and self.misfit.is_flagged else flags

    def missed(self, step: int) -> None:
        """It was warm and was asked, and gave nothing."""
        self._count_failure("dead", DEAD_AFTER, step)

    def judge(self, sensor: Sensor, code: float | None, step: int) -> str | None:
        """Why this encoded reading must not be believed, or None. A `code` of None is not a reading of this sensor."""
        if code is None or not sensor.valid[0] <= code <= sensor.valid[1]:
            self._count_failure("out_of_range", OUT_OF_RANGE_AFTER, step)
            return "invalid" if code is None else "out_of_range"
        self.failures = 0
        if (sensor.stuck or sensor.stuck_at) and self._is_stuck(sensor, code, step):
            self._fail("stuck", step)
            return "stuck"
        if sensor.steady:
            self.steadiness = self.steadiness or Steadiness()
            self.steadiness.add(sensor, code, step)
        if self.fault:
            self.fault, self.probe_wait = None, 0
        if sensor.response.can_give(code):
            return None
        self.outlying = 0
        return "impossible"

    def confirms_outlier(self, sensor: Sensor, side: int, step: int) -> bool:
        """Take an outlier, above (1) or below (-1). A glitch seldom repeats, and a real event does."""
        self.outlying = 2 * side if self.outlying * side > 0 else side
        self.probe_at = step + 1
        self.grade(sensor, *OUTLYING, step)
        return abs(self.outlying) > 1

    def grade(self, sensor: Sensor, cell: int, chance: float, step: int) -> bool:
        """Add a reading to the misfit test, and say whether its verdict changed."""
        if self.misfit is None:
            self.misfit = Misfit()
        if sensor.steady and self.steadiness and self.steadiness.is_too_long:
            chance = 0.0
        is_resting = self.value is not None and self.since < step  # the stuck limits say how long that may last
        return self.misfit.add(cell, chance, sensor.misfit_slack, 0 if is_resting and not self.outlying else MOST_GAIN)

    def _is_stuck(self, sensor: Sensor, code: float, step: int) -> bool:
        if code != self.value:
            self.value, self.since, self.counted_at, self.repeats = code, step, step, 1
            return False
        limit = sensor.stuck_at.get(sensor.response.decode(code), sensor.stuck)
        if limit is None:
            return False
        # A burst of readings says little about the time round it, so only those that are spread out count.
        if step - self.counted_at >= max(1, limit.steps // limit.reads):
            self.repeats, self.counted_at = self.repeats + 1, step
        return step - self.since >= limit.steps and self.repeats > limit.reads

    def _count_failure(self, fault: str, limit: int, step: int) -> None:
        self.failures += 1
        if self.fault or self.failures >= limit:
            self._fail(fault, step)

    def _fail(self, fault: str, step: int) -> None:
        self.fault, self.outlying, self.probe_wait = fault, 0, next_wait(self.probe_wait)
        self.probe_at = step + self.probe_wait


def next_wait(wait: int) -> int:
    """The steps until another try, after one that came `wait` steps after the last, or was the first."""
    return min(2 * wait or FIRST_PROBE_AFTER, LONGEST_PROBE_WAIT)
