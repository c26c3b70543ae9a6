"""Keeping `max_silence`: leaving enough time, and enough of the balance, for the next reading."""

from typing import TYPE_CHECKING

import numpy as np

from edgesched.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from edgesched.policies.rules import Rules, RuleState


class SilenceLimit:
    """It follows the rules' budget as it stands when this is made."""

    def __init__(self, rules: "Rules", limit: int) -> None:
        self._rules, self._limit = rules, limit
        self._quickest = [  # each length of warm-up, with its cheapest subset
            (wait, np.where(rules.reads & (rules.cold_waits == wait), rules.holding_costs, np.inf).argmin())
            for wait in set(rules.cold_waits[rules.reads].tolist())
        ]
        # Below this silence, any affordable subset leaves time to save up for a reading from nothing.
        slacks = np.unique(np.geomspace(1, limit + 1, 40).astype(int)) - 1
        safe = slacks[self._can_read_from_cold(0.0, slacks)]
        self._safe_silence = limit - int(safe[0]) if safe.size else 0

    @property
    def can_be_kept(self) -> bool:
        return bool(self._can_read_from_cold(self._rules.rounding, np.array([self._limit]))[0])

    def is_near(self, state: "RuleState") -> bool:
        """Whether it could rule out a subset in some row."""
        return bool(state.silent.max() >= self._safe_silence or state.balance.min() < 0)

    def allowed(self, state: "RuleState") -> Bools:
        """[batch, subset]: those after which a reading can still be had in time, and paid for."""
        rules, waits = self._rules, self._rules.waits(state)
        reads_now = rules.count(rules.ready(state)) > 0
        slack = self._limit - np.where(reads_now, 0, state.silent[:, None] + 1)  # silent steps left afterwards
        balance: Floats | float = np.inf
        if rules.choices.budget is not None:
            balance = rules.rounding + rules.balance_after(state.balance[:, None], rules.costs(state))
        by_holding = (waits > 0) & (waits <= slack + 1) & (balance >= waits * (rules.running_costs - rules.income))
        kept: Bools = by_holding | self._can_read_from_cold(balance, slack)
        return kept

    def _can_read_from_cold(self, balance: Floats | float, slack: Ints) -> Bools:
        """Whether saving up, then holding some subset on, gives a reading within `slack` silent steps."""
        rules, income, possible = self._rules, self._rules.income, np.zeros(slack.shape, bool)
        for wait, subset in self._quickest:
            saved = np.minimum(balance + (slack - wait) * income, rules.capacity + rules.rounding)
            needed = max(rules.first_costs[subset] - income, rules.holding_costs[subset] - (wait + 1) * income)
            possible |= (wait <= slack) & (rules.choices.budget is None or saved >= needed)
        return possible
