"""The arithmetic of a step, for a batch of assets or of simulated episodes."""

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.filters import Filter
from edgesched.filters.base import Evidence, Own
from edgesched.policies import Situation
from edgesched.policies.patrol import Demands
from edgesched.policies.rules import Rules
from edgesched.watch.alarms import Alarms


class Tracker:
    """In each step call `predict`, score the subsets, `commit` one that is `allowed`, `update`, and `settle`."""

    def __init__(self, belief_filter: Filter, rules: Rules, batch: int) -> None:
        self.filter, self.rules, self.batch = belief_filter, rules, batch
        self.step = 0
        self.emptied_at = 0  # the step after which the bank was last forfeited
        self.beliefs: Own = belief_filter.start(batch)
        self.state = rules.start(batch)
        self.alarms = Alarms(belief_filter.model, batch)
        self._odds_before: Floats | None = None  # of the alarms, before the readings that are not yet settled
        self._is_lent = False  # whether a posterior may hold `beliefs`

    def foresee(self, controls: int | Ints, time: float | Floats | None) -> Situation:
        """What `predict` would give. Nothing moves on."""
        step, predicted = self.step + 1, self.filter.predict(self.beliefs, controls, time)
        return Situation(step, predicted, self.beliefs, self.state, step - self.emptied_at)

    def predict(self, controls: int | Ints, time: float | Floats | None = None) -> Situation:
        situation = self.foresee(controls, time)
        self.step, self.beliefs, self._is_lent = situation.step, situation.predicted, False
        return situation

    def demands(self, unusable: Bools | None = None, probes: Ints | None = None) -> Demands | None:
        """What the alarms want read. Where they want nothing, the [batch] `probes` of doubtful sensors come next."""
        rules = self.rules
        if rules.patrol is None or not rules.patrol.lookouts.size:
            return None if probes is None else Demands.of_probes(probes)
        is_warming = rules.has_memory and rules.warming(self.state).any(axis=1)
        demands = rules.patrol.demands(self.alarms, unusable, is_warming)
        if probes is not None:
            demands.wanted = np.column_stack([demands.wanted, probes])
        return demands

    def allowed(self) -> Bools | None:
        """[batch, subset], where every sensor is healthy. None allows all."""
        return self.rules.allowed(self.state, self.demands())

    def commit(self, subsets: Ints) -> Floats:
        """Power one subset in each row, and return the costs."""
        self.state, costs = self.rules.advance(self.state, subsets)
        if self.rules.patrol:
            self.alarms.wait(1)
        return costs

    def update(self, sensor: int, codes: Floats, rows: Ints | None = None, again: bool = False) -> Evidence:
        """Believe a reading of one sensor in each of these rows, or in all. `again` is as for `Filter.update`."""
        if patrol := self.rules.patrol:
            if self._odds_before is None:
                self._odds_before = self.filter.alarm_log_odds(self.beliefs)
            self.alarms.hear(patrol, sensor, slice(None) if rows is None else rows)
        if rows is None:
            self.beliefs, evidence = self.filter.update(self.beliefs, sensor, codes, again)
        else:
            self.own_beliefs()
            self.beliefs[rows], evidence = self.filter.update(self.beliefs[rows], sensor, codes, again)
        return evidence

    def settle(self) -> Bools | None:
        """Raise and clear the alarms by the readings so far. Gives the [batch, alarm] changes, if any could change."""
        before, self._odds_before, self._is_lent = self._odds_before, None, True
        return None if before is None else self.alarms.settle(before, self.filter.alarm_log_odds(self.beliefs))

    def own_beliefs(self) -> None:
        """Call this before writing to rows of `beliefs`, which a posterior may be holding."""
        if self._is_lent:
            self.beliefs, self._is_lent = self.beliefs[np.arange(self.batch)], False

    def skip(self, steps: int) -> None:
        """Predict across missed steps, with unknown controls and every sensor off."""
        self.beliefs = self.filter.skip(self.beliefs, steps)
        self.state = self.rules.idle(self.state, steps)
        self.alarms.wait(steps)
        self.step += steps

    def lose_track(self) -> None:
        """After a gap of unknown length. Every alarm holds, and is blind until it has been checked."""
        self.beliefs = self.filter.loosen(self.beliefs)
        if patrol := self.rules.patrol:
            overdue = np.where(patrol.is_watched, patrol.blind_after, 0)
            self.alarms.put(slice(None), self.alarms.raised, np.maximum(self.alarms.unseen, overdue))

    def restart(self, rows: Ints) -> None:
        """Put these rows back to the initial belief, with everything off."""
        self.own_beliefs()
        self.beliefs[rows], self.state[rows] = self.filter.start(len(rows)), self.rules.start(len(rows))
        self.alarms.put(rows, False, 0)
