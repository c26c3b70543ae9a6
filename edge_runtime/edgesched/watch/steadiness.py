"""Noticing a sensor that is stuck, but whose noise keeps it from giving one value."""

from dataclasses import dataclass

from edgesched.model.sensors import Sensor


@dataclass(slots=True)
class Steadiness:
    """The readings since a sensor last moved by more than its `steady` limit's `within`."""

    centre: float = 0.0  # the first of them
    since: int = 0
    reads: int = 0  # that count
    counted_at: int = 0
    is_too_long: bool = False

    def add(self, sensor: Sensor, code: float, step: int) -> bool:
        """Take one reading, and give `is_too_long`."""
        if (limit := sensor.steady) is None or code in sensor.stuck_at:  # a value at which it rests has its own limit
            self.reads, self.is_too_long = 0, False
            return False
        if not self.reads or abs(code - self.centre) > limit.within:
            self.centre, self.since, self.counted_at, self.reads, self.is_too_long = code, step, step, 1, False
            return False
        if step - self.counted_at >= max(1, limit.steps // limit.reads):  # as for a stuck limit
            self.reads, self.counted_at = self.reads + 1, step
        self.is_too_long = step - self.since >= limit.steps and self.reads > limit.reads
        return self.is_too_long
