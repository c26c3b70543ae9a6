"""The checks that the rules make for the alarms' sake, whatever the policy would rather read.

An objective gives a state of probability 1e-5 almost no weight, so a policy left alone never looks for it.
Each alarm has a *lookout*: the sensor that shows it best for its cost. Alarms with the same lookout share a *post*.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from edgesched.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from edgesched.policies.rules import Rules

NEVER = 1 << 40  # steps
_SHOWING_SHARE = 1 / 3  # of the best sight; a sensor with less bears on the alarm, but cannot show it
_CHECKS_IN_A_LAP = 3  # by default, in the time that round robin takes to read every sensor
_MOST_SHARE = 0.5  # of the budget, or of the steps, that default checks may take
_PRICED_STRETCH = 10  # checks are this much rarer where energy has a price but no budget
_MISSED_CHECKS, _LEAST_BLIND_STEPS = 3, 10  # by default, before an alarm is blind
_FOLLOW_UPS_KEPT = 4  # readings that the balance is kept ready for


@dataclass(slots=True)
class Demands:
    """What the rules want read in the coming step, and what they keep back."""

    wanted: Ints  # [batch, rank] sensors, the most urgent first; -1 is none
    kept: Floats  # [batch]: the part of the balance that this step must leave
    saved: Floats  # [batch]: the part that has been put by for the coming checks
    is_due: Bools  # [batch]: the first is wanted as an alarm's wait has run out

    @classmethod
    def of_probes(cls, probes: Ints) -> "Demands":
        nothing = np.zeros(len(probes))
        return cls(probes[:, None], nothing, nothing, np.zeros(len(probes), bool))


class Patrol:
    """It follows the rules' budget as it stands when this is made."""

    def __init__(self, rules: "Rules") -> None:
        model, self._rules = rules.model, rules
        askable = rules.askable
        heard = askable | np.isin(np.arange(len(askable)), model.schedule.always + model.schedule.passive)
        self.bears: Bools = model.sight > 0  # [alarm, sensor]
        self.shows: Bools = self.bears & (model.sight >= _SHOWING_SHARE * (model.sight * heard).max(axis=1)[:, None])
        self.is_visible: Bools = (self.shows & heard).any(axis=1)  # [alarm]

        # A sensor is checked by holding on the cheapest subset that has it.
        cheapest = np.where(rules.members, rules.holding_costs[:, None], np.inf).argmin(axis=0)
        costs, steps = rules.holding_costs[cheapest] * askable, (rules.warmups + 1) * askable
        stated = np.array([alarm.within or NEVER for alarm in model.alarms])
        in_time = np.where(steps <= stated[:, None], 1, 1e-6)
        merits = model.sight * (self.shows & askable) * in_time / (costs / (rules.dearest or 1) + 1e-3 * steps + 1e-9)
        self.is_guarded: Bools = merits.any(axis=1) & (rules.choices.guards | (stated < NEVER))  # [alarm]
        guarded = np.flatnonzero(self.is_guarded)
        self._alarms = guarded[merits[guarded].argmax(axis=1).argsort(kind="stable")]  # in the order of their posts
        self._merits = merits[self._alarms]
        self.lookouts, self._firsts = np.unique(self._merits.argmax(axis=1), return_index=True)  # [post]
        self._costs, self._steps = costs[self.lookouts], steps[self.lookouts]
        self._lanes = int(rules.members.sum(axis=1).max())

        usual = max(self._steps_for(costs, steps / max(self._lanes, 1)) / _CHECKS_IN_A_LAP, 1)
        usual = max(usual, self._steps_for(self._costs, self._steps) / _MOST_SHARE)
        usual = min(math.ceil(usual * (_PRICED_STRETCH if rules.choices.price and not rules.income else 1)), NEVER >> 3)
        self.every: Ints = np.where(stated < NEVER, stated, usual)  # [alarm] steps between checks
        # A passive sensor's silence is no fault, so an alarm that only such sensors show is blind only by `within`.
        self.is_watched: Bools = (self.shows & rules.powered.any(axis=0)).any(axis=1) | ~self.is_visible
        patience = np.maximum(_MISSED_CHECKS * usual, _LEAST_BLIND_STEPS + rules.warmups.max())
        self.blind_after: Ints = np.where((stated == NEVER) & self.is_watched, patience, stated)  # [alarm]

        # Checks that fall due together must start early, so each post saves up over less than its whole wait.
        self._every = self._by_post(self.every[None])[0]
        self._spans = np.maximum(self._every - (self._steps.sum() - self._steps), self._steps)
        is_stated = self._by_post(stated[None])[0] == self._every
        self.least_income = float((self._costs / self._spans)[is_stated].sum())
        self.is_overbooked = bool(
            (self._steps / self._every)[is_stated].sum() > self._lanes or any(self._steps > self._every)
        )
        self.reserve = _FOLLOW_UPS_KEPT * float(self._costs.max(initial=0)) * rules.choices.guards
        self.most_kept = self.reserve + float(self._costs.sum())

    def _steps_for(self, costs: Floats, steps: Floats) -> float:
        """How long it takes to read each of these sensors once, and to earn what that costs."""
        income = self._rules.income
        return float(max(steps.sum(), costs.sum() / income if income > 0 else 0))

    def _by_post(self, by_alarm: Ints) -> Ints:
        """[batch, alarm] to the least of each post's alarms."""
        least: Ints = np.minimum.reduceat(by_alarm[:, self._alarms], self._firsts, axis=1)
        return least

    def demands(
        self, waited: Ints, suspect: Bools, witness: Ints, unusable: Bools | None, is_warming: Bools | np.bool_ | bool
    ) -> Demands:
        """For each [batch, alarm]: the steps since a check, and any suspicion with the sensor that last showed it."""
        rows = np.arange(len(waited))[:, None]
        left = self._by_post(self.every - waited)  # [batch, post] steps, with the coming one, in which to read it
        sensors = np.broadcast_to(self.lookouts, left.shape)
        if unusable is not None:  # the next best stands in; if there is none, the probes take over
            merits = np.maximum.reduceat(self._merits, self._firsts) * ~unusable[:, None]
            sensors = np.where(unusable[:, self.lookouts], merits.argmax(axis=2), sensors)
            left = np.where(merits.any(axis=2), left, NEVER)

        # Earliest deadline first: a post is due if it, or one after it, could not otherwise be reached in time.
        order = left.argsort(axis=1, kind="stable")
        is_late = left[rows, order] <= (self._rules.warmups + 1)[sensors[rows, order]].cumsum(axis=1)
        due = np.empty_like(is_late)
        due[rows, order] = np.logical_or.accumulate(is_late[:, ::-1], axis=1)[:, ::-1]
        follows = self._by_post(~suspect) == 0 if self._rules.choices.guards else False
        is_wanted = due | (follows & (left < NEVER))
        if np.any(follows):  # an alarm may have causes that only one sensor each can show
            again = -self._by_post(np.where(suspect, -witness, 1))
            is_usable = (
                (again >= 0) & self._rules.askable[again] & (True if unusable is None else ~unusable[rows, again])
            )
            sensors = np.where(is_usable & follows, again, sensors)

        ranked = np.where(is_wanted, left + NEVER * ~due, 4 * NEVER).argsort(axis=1, kind="stable")[:, : self._lanes]
        wanted = np.where(is_wanted[rows, ranked], sensors[rows, ranked], -1)
        saved = self._costs * np.clip((self._every - left + 1) / self._spans, 0, 1)
        kept = saved.sum(axis=1) + self.reserve * np.logical_not(is_warming)
        first = ranked[:, :1]
        for_others = (saved.sum(axis=1) - saved[rows, first][:, 0]) * (left[rows, first][:, 0] > 0)
        return Demands(wanted, np.where(wanted[:, 0] >= 0, for_others, kept), saved.sum(axis=1), due.any(axis=1))
