"""One budget for many assets. The advantage of reading an asset, for its cost, is its index: the highest are read."""

import math
from collections.abc import Sequence

import numpy as np

from edgesched.arrays import Bools, Ints
from edgesched.errors import InputError
from edgesched.policies.rules import Rules, check_budget
from edgesched.step.assets import Assets
from edgesched.step.bidding import DUE, FREE, NONE, WANTED, Bids


class Purse:
    def __init__(self, batches: Sequence[Assets], budget: float, bank: float | None, *, strict: bool = True) -> None:
        self._batches, self._bank = batches, bank
        self.opening = 0.0  # the balance as the step began, with the step's budget
        self.price = 0.0  # the index of the best bid that was last refused
        self.set_budget(budget, strict=strict)

    def set_budget(self, budget: float, *, strict: bool = True) -> None:
        """Each asset's rules are set to its mean share, by which they pace its alarms' checks."""
        batches, count = self._batches, sum(each.batch for each in self._batches)
        check_budget(budget)
        least = [Rules(each.model, each.blueprint.choices).least_budget for each in batches]
        needed = sum(each.batch * own for each, own in zip(batches, least, strict=True))
        if budget < needed and not strict:  # the waits give way
            least = [each.rules.standing_cost for each in batches]
            needed = sum(each.batch * own for each, own in zip(batches, least, strict=True))
        if budget < needed * (1 - 1e-12):
            raise InputError(
                f"A budget of {budget:g} a step cannot pay for the `always`, `max_silence` and `within` of {count:,} "
                f"assets. Raise it to at least {needed * 1.000005:.6g}, or allow longer waits."
            )
        for each, own in zip(batches, least, strict=True):
            each.set_budget(own * (1 + 1e-12) + max(budget - needed, 0) / count, strict=strict)
        self.budget = budget
        self._standing_cost = sum(each.batch * each.rules.standing_cost for each in batches)
        self._dearest = max(each.rules.dearest for each in batches)
        # Few assets need following up at once.
        self._reserve = sum(math.sqrt(each.batch) * each.rules.patrol.reserve for each in batches if each.rules.patrol)
        bank = max(each.rules.choices.bank for each in batches) if self._bank is None else self._bank
        self._reserve = min(self._reserve, max(bank * budget / 2, 4 * self._dearest))
        self.capacity = max(bank * (budget - self._standing_cost), self._dearest + self._reserve)

    def balance(self, spent: float) -> float:
        return min(self.opening - spent, self.capacity)

    @staticmethod
    def order(bids: Sequence[Bids]) -> tuple[Ints, Ints, Ints, Ints]:
        """All bids' places in the order of service; then their standings, costs and indices in that order."""
        standing, worth, costs = (
            np.concatenate([getattr(each, name) for each in bids]) for name in ("standing", "worth", "costs")
        )
        index = worth / np.maximum(costs, 1e-300 + 1e-12 * costs.max())
        order = np.lexsort((-index, standing))
        return order, standing[order], costs[order], index[order]

    def allot(self, bids: Sequence[Bids], funds: float) -> list[Bools]:
        """Which bids are paid out of these funds, batch by batch."""
        order, standing, costs, index = self.order(bids)
        room = self.capacity - self._dearest
        saved = min(sum(each.saved for each in bids), room - self._reserve)
        kept = np.where(standing <= DUE, 0, np.where(standing == WANTED, saved, saved + self._reserve))
        is_paid = costs.cumsum() <= funds - self._standing_cost - kept + 1e-12 * self.capacity
        is_paid = (is_paid | (costs == 0)) & (standing < NONE)
        refused = index[~is_paid & (standing == FREE)]
        self.price = max(float(refused[0]), 0.0) if refused.size else 0.0
        won = np.empty_like(is_paid)
        won[order] = is_paid
        return np.split(won, np.cumsum([len(each.costs) for each in bids[:-1]]).astype(int))
