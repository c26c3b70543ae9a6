"""The state of the model's alarms, for a batch. An alarm changes only on evidence that points the same way."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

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
# Where errors last, more readings soon tell nothing new. One that tells less than this counts as so many.
_TELLING, _IDLE_COUNT = 0.15, 14
_ROUNDING = 1e-9


def _log_odds(chances: list[float]) -> Floats:
    bounded = np.minimum(chances, 1 - 1e-16)
    odds: Floats = np.log(bounded) - np.log1p(-bounded) - _ROUNDING
    return odds


@dataclass(frozen=True)
class SavedAlarm:
    """One row and column of `Alarms`."""

    is_raised: bool
    unseen: int = 0
    early: int = 0
    is_suspect: bool = False
    lead: float = 0.0
    follow_ups: int = 0
    witness: str | None = None


class Alarms:
    """All arrays are [batch, alarm]. `raised` is replaced and never changed, so a posterior may keep it."""

    def __init__(self, model: Model, batch: int) -> None:
        self._model, shape = model, (batch, len(model.alarms))
        self._raise_at = _log_odds([alarm.raise_at for alarm in model.alarms])
        self._clear_at = _log_odds([alarm.clear_at for alarm in model.alarms])
        self.raised: Bools = np.zeros(shape, bool)
        self.unseen: Ints = np.zeros(shape, int)  # steps since a reading that could show it was believed
        self.early: Ints = np.zeros(shape, int)  # steps by which the next check is brought forward
        self.suspect: Bools = np.zeros(shape, bool)  # it may be about to change, so another reading is wanted
        self.witness: Ints = np.full(shape, -1)  # the sensor that last showed it
        self.is_new: Bools | None = np.ones(batch, bool)  # [batch]: none has ever been checked; None if no row is so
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
        if self.is_new is not None and patrol.shows[patrol.is_guarded, sensor].any():
            self.is_new[rows] = False
            self.is_new = self.is_new if self.is_new.any() else None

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
        self._follow_ups = (self._follow_ups + shown * np.where(abs(moved) < _TELLING, _IDLE_COUNT, 1)) * in_doubt
        self.suspect = in_doubt & (self._follow_ups < _MOST_FOLLOW_UPS)
        touched.fill(False)
        shown.fill(False)
        return changed

    def repace(self, before: Patrol, after: Patrol) -> None:
        """Under a new budget, the checks come at another pace. That makes no alarm blind, and ends no blindness."""
        seeing = np.where(after.blind_after < before.blind_after, np.minimum(self.unseen, after.every), self.unseen)
        self.unseen = np.where(self.unseen < before.blind_after, seeing, np.maximum(self.unseen, after.blind_after))

    def put(self, rows: Ints | slice, raised: Bools | bool, unseen: Ints | int) -> None:
        """Start these rows afresh."""
        self.raised, self.unseen = self.raised.copy(), self.unseen.copy()
        self.raised[rows], self.unseen[rows] = raised, unseen
        for each in (self.early, self.suspect, self._lead, self._follow_ups):
            each[rows] = 0

    def save(self) -> list[dict[str, SavedAlarm]]:
        """For each row, by name."""
        names, sensors = [alarm.name for alarm in self._model.alarms], np.array([*self._model.sensor_index, None])
        columns = (
            self.raised,
            self.unseen,
            self.early,
            self.suspect,
            self._lead,
            self._follow_ups,
            sensors[self.witness],
        )
        rows = zip(*(each.tolist() for each in columns), strict=True)
        return [dict(zip(names, map(SavedAlarm, *row), strict=True)) for row in rows]

    def load(self, rows: Mapping[int, Mapping[str, SavedAlarm]], step: int, patrol: Patrol) -> None:
        """Into alarms that have just been made."""
        for (row, saved), (column, alarm) in product(rows.items(), enumerate(self._model.alarms)):
            if each := saved.get(alarm.name):
                at = row, column
                self.raised[at], self.unseen[at], self.early[at] = each.is_raised, each.unseen, each.early
                self.suspect[at], self._lead[at], self._follow_ups[at] = each.is_suspect, each.lead, each.follow_ups
                self.witness[at] = -1 if each.witness is None else self._model.sensor_index.get(each.witness, -1)
        self.is_new = np.asarray((self.unseen[:, patrol.is_guarded] >= step).all(axis=1))
