"""The wakes that have been promised, against the budget that will have come in by then."""

import math

import numpy as np


class Calendar:
    def __init__(self, step: int, balance: float) -> None:
        self.step, self.balance = step, balance  # the last step that was settled, and what was left
        self.income = self.capacity = math.inf
        self._booked: dict[int, float] = {}  # cost by step

    def settle(self, step: int, spent: float) -> None:
        """A debt is bounded like a saving, so that a node which ignores its orders cannot silence the rest for good."""
        self.balance = min(max(self.balance + self.income * (step - self.step) - spent, -self.capacity), self.capacity)
        self.step = step

    def earliest(self, step: int, cost: float) -> int:
        """The first step from this one on at which the cost can be paid, with every promise still kept."""
        if math.isinf(self.income):
            return step
        steps = np.array(sorted({step, *self._booked}))
        owed = np.cumsum([self._booked.get(each, 0.0) for each in steps.tolist()], dtype=float)
        short = np.flatnonzero((self.balance + self.income * (steps - self.step) - owed < cost) & (steps >= step))
        if not short.size:
            return step
        # After the last step that is short, the balance rises evenly until the next promise, and is enough by then.
        return self.step + math.ceil((cost + float(owed[short[-1]]) - self.balance) / self.income - 1e-9)

    def book(self, step: int, cost: float) -> None:
        self._booked[step] = self._booked.get(step, 0.0) + cost
        if self._booked[step] < 1e-9 * abs(cost) or not cost:
            del self._booked[step]
