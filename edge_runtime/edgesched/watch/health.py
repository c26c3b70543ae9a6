"""Sensor health: noticing a dead, out-of-range or stuck sensor, and when to try it again."""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools
from edgesched.model.sensors import Sensor

DEAD_AFTER = 5  # requests in a row that a warm sensor left unanswered, while its node answered
OUT_OF_RANGE_AFTER = 3  # such readings in a row; each one is disbelieved in any case
FIRST_PROBE_AFTER = 10  # steps; the wait doubles after each failed probe
LONGEST_PROBE_WAIT = 500


@dataclass(slots=True)
class Record:
    """What is remembered about one sensor."""

    fault: str | None = None
    failures: int = 0  # in a row
    value: float | None = None  # the last encoded reading
    since: int = 0  # the step in which that value first came
    repeats: int = 0  # readings of it that count toward the stuck limit
    probe_at: int = 0
    probe_wait: int = 0
    counted_at: int = 0  # the step of the last reading that counted


class Health:
    def __init__(self, sensors: tuple[Sensor, ...], records: tuple[Record, ...] | None = None) -> None:
        self._sensors = sensors
        self.records = records or tuple(Record() for _ in sensors)
        self.unhealthy: Bools | None = None  # [sensor], or None while all are well
        self.flags: tuple[str, ...] = ()  # one for each unhealthy sensor, then "degraded"
        self._summarise()

    def probe(self, step: int) -> int | None:
        """The unhealthy sensor that is most overdue for another try, if any is due."""
        due = [
            (each.probe_at, index) for index, each in enumerate(self.records) if each.fault and each.probe_at <= step
        ]
        return min(due)[1] if due else None

    def missed(self, index: int, step: int) -> None:
        """A warm sensor was asked, and gave nothing."""
        self._count_failure(index, "dead", DEAD_AFTER, step)

    def judge(self, index: int, code: float | None, step: int) -> str | None:
        """Why this encoded reading must not be believed, or None. A `code` of None is not a reading of this sensor."""
        sensor, record = self._sensors[index], self.records[index]
        if code is None or not sensor.valid[0] <= code <= sensor.valid[1]:
            self._count_failure(index, "out_of_range", OUT_OF_RANGE_AFTER, step)
            return "invalid" if code is None else "out_of_range"
        record.failures = 0
        if (sensor.stuck or sensor.stuck_at) and self._is_stuck(sensor, record, code, step):
            self._fail(record, "stuck", step)
            return "stuck"
        if record.fault:
            record.fault, record.probe_wait = None, 0
            self._summarise()
        return None

    def _is_stuck(self, sensor: Sensor, record: Record, code: float, step: int) -> bool:
        if code != record.value:
            record.value, record.since, record.counted_at, record.repeats = code, step, step, 1
            return False
        limit = sensor.stuck_at.get(sensor.response.decode(code), sensor.stuck)
        if limit is None:
            return False
        # A burst of readings says little about the time round it, so only those that are spread out count.
        if step - record.counted_at >= max(1, limit.steps // limit.reads):
            record.repeats, record.counted_at = record.repeats + 1, step
        return step - record.since >= limit.steps and record.repeats > limit.reads

    def _count_failure(self, index: int, fault: str, limit: int, step: int) -> None:
        record = self.records[index]
        record.failures += 1
        if record.fault or record.failures >= limit:
            self._fail(record, fault, step)

    def _fail(self, record: Record, fault: str, step: int) -> None:
        record.probe_wait = min(2 * record.probe_wait or FIRST_PROBE_AFTER, LONGEST_PROBE_WAIT)
        record.probe_at = step + record.probe_wait
        if record.fault != fault:
            record.fault = fault
            self._summarise()

    def _summarise(self) -> None:
        pairs = zip(self._sensors, self.records, strict=True)
        flags = [f"{record.fault}:{sensor.name}" for sensor, record in pairs if record.fault]
        self.flags = (*flags, "degraded") if flags else ()
        self.unhealthy = np.array([record.fault is not None for record in self.records]) if flags else None
