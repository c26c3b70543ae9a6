"""Telling a fresh message from one that is repeated or late, by the time or the count that it carries."""

import math
from datetime import UTC, datetime
from typing import Any

from edgesched.links.decoding import find_field

USUAL_STAMPS = ("last_seen", "Time", "StatusSNS.Time", "seq")  # Zigbee2MQTT's, Tasmota's two, and our example's
_EPOCH_SECONDS, _EPOCH_MILLISECONDS = 1e9, 1e11  # a smaller number is a count
_RECENT_COUNTS = 16
_JITTER_SECONDS = 2.0  # stamps are whole seconds
_DRIFT = 1e-3  # between two clocks


class Freshness:
    """For one topic. A message with no stamp is fresh, as nothing tells it from a new and equal reading."""

    def __init__(self, fields: tuple[str, ...], max_age: float) -> None:
        self._fields, self._max_age = fields, max_age + _JITTER_SECONDS
        self._last = -math.inf
        self._last_text = ""
        self._usual: tuple[float, float] | None = None  # a stamp with no zone, and how far behind our clock it was
        self._odd: tuple[float, float] | None = None  # likewise, of the last that did not fit

    def doubt(self, data: Any, text: str, now: float) -> str | None:
        """Why this message is not fresh, or None if it is. `now` is the wall clock's time of its arrival."""
        stamp = self._find(data)
        if stamp is None:
            return None
        value, kind = stamp
        if value == self._last and (kind == "count" or text == self._last_text):
            return "repeats an earlier one"
        if kind == "count":
            is_late = self._last - _RECENT_COUNTS < value < self._last and value > 1  # at 0 or 1, it has started again
        elif kind == "absolute":
            is_late = now - value > self._max_age or value < self._last <= now + _JITTER_SECONDS
        else:
            is_late = not self._fits_its_clock(value, now - value)
        if is_late:
            return "is late by its stamp. If all are, set the device's clock, or give `stamp = false`"
        self._last, self._last_text = value, text
        return None

    def _fits_its_clock(self, stamp: float, behind: float) -> bool:
        """The device's zone is unknown, so a message is judged against the quickest of those before it."""
        if self._usual is not None:
            usual = self._usual[1] + _DRIFT * abs(stamp - self._usual[0])
            if stamp >= self._last and behind <= usual + self._max_age:
                self._usual, self._odd = (stamp, min(usual, behind)), None
                return True
            # A backlog comes in a burst. Two that come as far apart as their stamps mean a clock that was put back.
            first = self._odd
            if first is None or abs(behind - first[1]) > _JITTER_SECONDS:
                self._odd = stamp, behind
                return False
            if stamp - first[0] <= 2 * _JITTER_SECONDS:
                return False
        self._usual, self._odd = (stamp, behind), None
        return True

    def _find(self, data: Any) -> tuple[float, str] | None:
        for field in self._fields:
            try:
                return _read_stamp(find_field(data, field))
            except (KeyError, ValueError, TypeError, OverflowError):
                continue
        return None


def _read_stamp(stamp: Any) -> tuple[float, str]:
    if isinstance(stamp, str):
        moment = datetime.fromisoformat(stamp)
        return (moment.timestamp(), "absolute") if moment.tzinfo else (moment.replace(tzinfo=UTC).timestamp(), "local")
    number = float(stamp)
    if not math.isfinite(number):
        raise ValueError
    if number < _EPOCH_SECONDS:
        return number, "count"
    return number / 1000 if number >= _EPOCH_MILLISECONDS else number, "absolute"
