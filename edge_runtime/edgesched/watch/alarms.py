"""The state of the model's alarms, for a batch. An alarm changes only on evidence that points the same way."""

import math
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.model import Model
from edgesched.policies.patrol import Patrol

RAISED, CLEARED, BLIND = "alarm_raised:", "alarm_cleared:", "blind:"

# Evidence is in nats: the change that readings made to the log odds.
_SUSPICIOUS = math.log(2.5)
# Sensors that cannot show an alarm need this much to change it, or prediction and their noise would do so.
_WEAK_TO_RAISE, _WEAK_TO_CLEAR = 1.0, math.log(1000)
_MOST_FOLLOW_UPS = 40  # readings, so that a sensor too vague to settle it cannot take every step
_ROUNDING = 1e-9


def _log_odds(chances: list[float]) -> Floats:
    bounded = np.minimum(chances, 1 - 1e-16)
    odds: Floats = np.log(bounded) - np.log1p(-bounded) - _ROUNDING
    return odds


@dataclass(frozen=True)
class SavedAlarm:
    is_raised: bool
    unseen: int = 0


class Alarms:
    """All arrays are [batch, alarm]. `raised` is replaced and never changed, so a posterior may keep it."""

    def __init__(self, model: Model, batch: int) -> None:
        shape = (batch, len(model.alarms))
        self._raise_at = _log_odds([alarm.raise_at for alarm in model.alarms])
        self._clear_at = _log_odds([alarm.clear_at for alarm in model.alarms])
        self.raised: Bools = np.zeros(shape, bool)
        self.unseen: Ints = np.zeros(shape, int)  # steps since a reading that could show it was believed
        self.early: Ints = np.zeros(shape, int)  # steps by which the next check is brought forward
        self.suspect: Bools = np.zeros(shape, bool)  # it may be about to change, so another reading is wanted
        self.witness: Ints = np.full(shape, -1)  # the sensor that last showed it
        self._haste: Ints | int = 0
        self._lead = np.zeros(shape)  # the recent evidence for a change
        self._follow_ups = np.zeros(shape, int)
        self._touched, self._shown = np.zeros(shape, bool), np.zeros(shape, bool)  # by readings not yet settled

    def wait(self, steps: int) -> None:
        self.unseen = self.unseen + min(steps, 1 << 40)

    def hear(self, patrol: Patrol, sensor: int, rows: Ints | slice) -> None:
        """A reading of this sensor was believed."""
        self._haste = patrol.haste
        self._touched[rows] |= patrol.bears[:, sensor]
        self._shown[rows] |= patrol.shows[:, sensor]
        self.witness[rows] = np.where(patrol.shows[:, sensor], sensor, self.witness[rows])

    def settle(self, before: Floats, after: Floats) -> Bools:
        """Which alarms changed, given their log odds before and after the readings that were heard."""
        raised, touched, shown = self.raised, self._touched, self._shown
        moved = np.where(raised, before - after, after - before) * touched
        self._lead = np.minimum(np.maximum(self._lead + moved, 0), _WEAK_TO_CLEAR)
        is_past = np.where(raised, after < self._clear_at, after >= self._raise_at)
        is_shown = shown | (self._lead >= np.where(raised, _WEAK_TO_CLEAR, _WEAK_TO_RAISE))
        changed: Bools = is_past & touched & is_shown & (moved > -_ROUNDING)

        self.raised, self.unseen = raised ^ changed, self.unseen * ~shown
        self.early = np.where(shown, self.raised * self._haste, self.early)
        self._lead *= ~changed
        in_doubt = (is_past | (self._lead >= _SUSPICIOUS)) & ~changed
        self._follow_ups = (self._follow_ups + shown) * in_doubt
        self.suspect = in_doubt & (self._follow_ups < _MOST_FOLLOW_UPS)
        self._touched, self._shown = np.zeros_like(touched), np.zeros_like(shown)
        return changed

    def put(self, rows: Ints | slice, raised: Bools | bool, unseen: Ints | int) -> None:
        """Start these rows afresh."""
        self.raised, self.unseen = self.raised.copy(), self.unseen.copy()
        self.raised[rows], self.unseen[rows] = raised, unseen
        for each in (self.early, self.suspect, self._lead, self._follow_ups):
            each[rows] = 0
