"""Time: the clocks, pacing, and how long the gateway was down."""

import math
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_SYNCHRONISED = Path("/run/systemd/timesync/synchronized")  # made by systemd-timesyncd, once NTP has answered

_CLOCK_IS_SET = 1.6e9  # a machine with no clock battery may wake in 1970


def local_time(wall: float) -> datetime | None:
    """For a model that follows the time of day. None if the clock cannot have been set."""
    return datetime.fromtimestamp(wall).astimezone() if wall > _CLOCK_IS_SET else None


@dataclass(frozen=True)
class Moment:
    """A point in time that another process can measure from."""

    boot: str | None
    monotonic: float
    wall: float | None  # None unless NTP has set the clock since boot

    def seconds_since(self, earlier: "Moment") -> float | None:
        """None if it cannot be known. With no clock battery, a Pi wakes believing that no time has passed."""
        if self.boot is not None and self.boot == earlier.boot:
            seconds = self.monotonic - earlier.monotonic
        elif self.wall is not None and earlier.wall is not None:
            seconds = self.wall - earlier.wall
        else:
            return None
        return seconds if 0 <= seconds < 1e10 else None


class Clock:
    """The machine's clocks. Tests pass another."""

    def monotonic(self) -> float:
        # Unlike CLOCK_MONOTONIC, Linux's CLOCK_BOOTTIME keeps counting through a suspend.
        return time.clock_gettime(time.CLOCK_BOOTTIME) if hasattr(time, "CLOCK_BOOTTIME") else time.monotonic()

    def wall(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def moment(self) -> Moment:
        try:
            boot = _BOOT_ID.read_text().strip()
        except OSError:
            boot = None
        return Moment(boot, self.monotonic(), self.wall() if _SYNCHRONISED.exists() else None)


class Pacer:
    """Steps fall on a fixed grid of monotonic time, so that lateness never adds up."""

    def __init__(self, period: float, clock: Clock, first: float | None = None) -> None:
        """The first step is due at the monotonic time `first`, or else when it is asked for. 0 is unpaced."""
        self.period, self._clock = period, clock
        self._origin = first
        self._slot = 0

    def remaining(self) -> float:
        """Seconds until the next step is due; negative when it is late."""
        if self._origin is None or not self.period:
            return 0.0
        return self._origin + self._slot * self.period - self._clock.monotonic()

    def give_up_missed(self) -> int:
        """Pass over, and count, the steps that are more than half a period late. Making them up would be a burst."""
        missed = max(0, math.ceil(-self.remaining() / self.period - 0.5))
        self._slot += missed
        return missed

    def advance(self) -> None:
        """A step begins."""
        if self._origin is None:
            self._origin = self._clock.monotonic()
        self._slot += 1
