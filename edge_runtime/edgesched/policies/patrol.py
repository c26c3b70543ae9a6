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
    from edgesched.watch.alarms import Alarms

NEVER = 1 << 40  # steps
_SHOWING_SHARE = 1 / 3  # of the best sight; a sensor with less bears on the alarm, but cannot show it
_UNTUNED_PACE, _USUAL_CHECKS = 3, 0.5  # untuned checks come this much oftener than round robin's, up to this share
MOST_CHECKS = 0.8  # of the budget, or of the steps, that default checks may take
_LEAST_SPARE = 0.01
_PRICED_STRETCH = 10  # checks are this much rarer where energy has a price but no budget
_MISSED_CHECKS, _LEAST_BLIND_STEPS = 3, 10  # by default, before an alarm is blind
_FOLLOW_UPS_KEPT = 4, 8  # the fewest and most readings that the balance is kept ready for
_SIGHT_TO_SETTLE = 2.0  # summed over those readings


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
        self._post_lookouts(costs, steps, stated)
        waits = self._by_post(stated[None])[0]
        self._pace(costs, steps, stated, waits)
        self._save_up(waits)

    def _post_lookouts(self, costs: Floats, steps: Ints, stated: Ints) -> None:
        """From the [sensor] cost and steps of a check, and each alarm's `within`."""
        rules, model, askable = self._rules, self._rules.model, self._rules.askable
        in_time = np.where(steps <= stated[:, None], 1, 1e-6)
        merits = model.sight * (self.shows & askable) * in_time / (costs / (rules.dearest or 1) + 1e-3 * steps + 1e-9)
        self.is_guarded: Bools = merits.any(axis=1) & (rules.choices.guards | (stated < NEVER))  # [alarm]
        guarded = np.flatnonzero(self.is_guarded)
        self._alarms = guarded[merits[guarded].argmax(axis=1).argsort(kind="stable")]  # in the order of their posts
        self._merits = merits[self._alarms]
        self.lookouts, self._firsts = np.unique(self._merits.argmax(axis=1), return_index=True)  # [post]
        self._costs, self._steps = costs[self.lookouts], steps[self.lookouts]
        self._lanes = int(rules.members.sum(axis=1).max())
        self._is_one_to_one = self._firsts.tolist() == self._alarms.tolist() == list(range(len(model.alarms)))
        self._turns = self._take_turns(costs, steps)

    def _pace(self, costs: Floats, steps: Ints, stated: Ints, waits: Ints) -> None:
        """A lap is the steps in which round robin reads every sensor. A round is those in which the lookouts are."""
        rules = self._rules
        self.busy_lap = max(float(steps.sum()) / max(self._lanes, 1), 1)
        self.lap = max(self._steps_for(costs), self.busy_lap)
        self._round = max(self._steps_for(self._costs), float(self._steps.sum()), 1e-9)
        self.least_checks = min(self._round / self.lap, _USUAL_CHECKS)
        taken = max(self._steps_for(self._costs / waits), float((self._steps / waits).sum()) / max(self._lanes, 1))
        self._spare = max(1 - taken, _LEAST_SPARE) if taken > _LEAST_SPARE else 1.0  # what each `within` leaves
        share = rules.choices.checks or min(_UNTUNED_PACE * self.least_checks, _USUAL_CHECKS)
        usual = self.wait_at(share if rules.choices.guards else self.least_checks)
        self.every: Ints = np.where(stated < NEVER, stated, usual)  # [alarm] steps between checks
        # A raised alarm is checked so many steps sooner, or it would outlast its event as long as round robin's does.
        haste = usual - self.wait_at(min(2 * share, MOST_CHECKS)) if rules.choices.guards else 0
        self.haste: Ints = np.where(stated < NEVER, 0, haste)  # [alarm]
        # A passive sensor's silence is no fault, so an alarm that only such sensors show is blind only by `within`.
        self.is_watched: Bools = (self.shows & rules.powered.any(axis=0)).any(axis=1) | ~self.is_visible
        patience = np.maximum(_MISSED_CHECKS * usual, _LEAST_BLIND_STEPS + rules.warmups.max())
        self.blind_after: Ints = np.where((stated == NEVER) & self.is_watched, patience, stated)  # [alarm]

    def _save_up(self, waits: Ints) -> None:
        """Checks that fall due together must start early, so each post saves up over less than its whole wait."""
        rules = self._rules
        self._every = self._by_post(self.every[None])[0]
        self._spans = np.maximum(self._every - (self._steps.sum() - self._steps), self._steps)
        self._saving_rates = self._costs / self._spans
        self._longest_queue = len(self.lookouts) * (int(rules.warmups[self.shows.any(axis=0)].max(initial=0)) + 1)
        is_stated = waits == self._every
        self.least_income = float(self._saving_rates[is_stated].sum())
        self.is_overbooked = bool(
            (self._steps / self._every)[is_stated].sum() > self._lanes or any(self._steps > self._every)
        )
        # An empty balance goes to what is kept back, so a new run would read nothing for a whole wait. It checks
        # sooner, unless that could put another post's stated wait out of reach.
        self._starts_early = rules.choices.guards and rules.income > 0 and (len(waits) == 1 or not is_stated.any())
        readings = np.clip(np.ceil(_SIGHT_TO_SETTLE / self._sights(rules.model.sight)), *_FOLLOW_UPS_KEPT)
        unpaid = readings * (self._costs - rules.income * self._steps)  # by what comes in meanwhile
        self.reserve = float(unpaid.max(initial=0)) * rules.choices.guards
        self.most_kept = self.reserve + float(self._costs.sum())

    def _sights(self, sight: Floats) -> Floats:
        """[post]: its lookout's sight of the alarm that it shows least well."""
        own = sight[self._alarms, self._merits.argmax(axis=1)]
        sights: Floats = np.minimum.reduceat(own, self._firsts)
        return sights

    def _steps_for(self, costs: Floats) -> float:
        """How long it takes to earn what these cost."""
        return float(costs.sum()) / self._rules.income if self._rules.income > 0 else 0.0

    def wait_at(self, share: float) -> int:
        """The default steps between checks, if they may take this share."""
        stretch = _PRICED_STRETCH if self._rules.choices.price and not self._rules.income else 1
        return max(1, min(math.ceil(stretch * self._round / (share * self._spare) - 1e-9), NEVER >> 3))

    def _take_turns(self, costs: Floats, steps: Ints) -> Ints | None:
        """[post, the sensor that last showed it]: the one to check with. None if that is always the lookout.

        Hidden regimes are several causes of one value, and a sensor may show only some of them.
        """
        model, turns = self._rules.model, np.repeat(self.lookouts[:, None], len(costs), axis=1)
        for post, (lookout, first) in enumerate(zip(self.lookouts, self._firsts, strict=True)):
            own = self._merits.argmax(axis=1) == lookout
            if model.has_regimes and model.variables[model.alarms[self._alarms[first]].variable].regimes > 1:
                peers = self._merits[own].all(axis=0) & (costs <= costs[lookout]) & (steps <= steps[lookout])
                places = np.flatnonzero(peers)
                turns[post] = places[places.searchsorted(np.arange(len(costs)), side="right") % len(places)]
        return turns if (turns != self.lookouts[:, None]).any() else None

    def _by_post(self, by_alarm: Ints, reduce: np.ufunc = np.minimum) -> Ints:
        """[batch, alarm] to the least of each post's alarms."""
        if self._is_one_to_one:
            return by_alarm
        least: Ints = reduce.reduceat(by_alarm.take(self._alarms, axis=1), self._firsts, axis=1)
        return least

    def demands(self, alarms: "Alarms", unusable: Bools | None, is_warming: Bools | np.bool_ | bool) -> Demands:
        """Checks that are due come first, then follow-ups, and then a new run's first check."""
        suspect, witness, guards = alarms.suspect, alarms.witness, self._rules.choices.guards
        # [batch, post] steps, with the coming one, in which to read it
        left = self._by_post(self.every - alarms.unseen - alarms.early)
        sensors, left = self._checkers(left, witness, unusable)
        saved = np.minimum(np.maximum(self._every + 1 - left, 0), self._spans) * self._saving_rates
        all_saved = saved.sum(axis=1)
        kept = all_saved + self.reserve * np.logical_not(is_warming)
        is_suspect = guards and suspect.any()
        is_new = alarms.is_new if self._starts_early else None
        if not is_suspect and is_new is None and left.min() > self._longest_queue:
            return Demands(np.empty((len(left), 0), int), kept, all_saved, np.zeros(len(left), bool))

        due = self._due(left, sensors)
        urgency = np.where(due, left, 4 * NEVER)
        if is_new is not None:
            urgency = np.where(is_new[:, None] & ~due & (left < NEVER), left + 2 * NEVER, urgency)
        if is_suspect:  # the same sensor follows it up, as an alarm may have causes that only one each can show
            follows = self._by_post(suspect, np.logical_or) & (left < NEVER)
            again = self._by_post(np.where(suspect, witness, -1), np.maximum)
            is_usable = follows & (again >= 0) & self._rules.askable[again]
            if unusable is not None:
                is_usable &= ~np.take_along_axis(unusable, again, axis=1)
            sensors, urgency = np.where(is_usable, again, sensors), np.where(follows & ~due, left + NEVER, urgency)
        wanted = np.where(urgency < 4 * NEVER, sensors, -1)
        if len(self.lookouts) > 1:
            ranked = np.arange(len(left))[:, None], urgency.argsort(axis=1, kind="stable")[:, : self._lanes]
            wanted, saved, left = wanted[ranked], saved[ranked], left[ranked]
        for_others = (all_saved - saved[:, 0]) * (left[:, 0] > 0)
        return Demands(wanted, np.where(wanted[:, 0] >= 0, for_others, kept), all_saved, np.asarray(due.any(axis=1)))

    def _checkers(self, left: Ints, witness: Ints, unusable: Bools | None) -> tuple[Ints, Ints]:
        """The [batch or 1, post] sensors to check with, and `left`, which is NEVER where there is none."""
        sensors = self.lookouts[None]
        if self._turns is not None:
            sensors = self._turns[np.arange(len(self.lookouts)), self._by_post(witness, np.maximum)]
        if unusable is not None:  # the next best stands in; if there is none, the probes take over
            merits = np.maximum.reduceat(self._merits, self._firsts) * ~unusable[:, None]
            sensors = np.where(unusable[np.arange(len(left))[:, None], sensors], merits.argmax(axis=2), sensors)
            left = np.where(merits.any(axis=2), left, NEVER)
        return sensors, left

    def _due(self, left: Ints, sensors: Ints) -> Bools:
        """Earliest deadline first: a post is due if it, or one after it, could not otherwise be reached in time."""
        steps = self._rules.warmups[sensors] + 1
        due: Bools = left <= steps
        if len(self.lookouts) > 1:
            order = np.arange(len(left))[:, None], left.argsort(axis=1, kind="stable")
            is_late = left[order] <= np.broadcast_to(steps, left.shape)[order].cumsum(axis=1)
            due[order] = np.logical_or.accumulate(is_late[:, ::-1], axis=1)[:, ::-1]
        return due
