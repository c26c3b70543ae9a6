"""The price of a wake: the one at which the nodes, as they have lately been, would spend just their budget."""

import numpy as np

from edgesched.arrays import Floats, Ints

LAGS: Ints = np.unique(np.geomspace(1, 1 << 20, 64).round().astype(int))
"""The lengths of sleep that are weighed, in steps."""

_PLANS_KEPT = (200, 2000)  # at least and at most; else four for each node


def sleeps_at(worth: Floats, price: float) -> Ints:
    """For [plan, lag] worths that never fall: the first lag at which a wake is worth its price."""
    sleeps: Ints = LAGS[(worth >= price).argmax(axis=1)]
    return sleeps


class WakePrice:
    def __init__(self, nodes: int) -> None:
        self._nodes, size = nodes, int(np.clip(4 * nodes, *_PLANS_KEPT))
        self._worth, self._costs = np.zeros((size, len(LAGS))), np.zeros(size)
        self._seen = 0

    def remember(self, worth: Floats, costs: Floats) -> None:
        places = (self._seen + np.arange(len(costs))) % len(self._costs)
        self._worth[places], self._costs[places] = worth, costs
        self._seen += len(costs)

    def price(self, rate: float) -> float:
        """The least at which the nodes would together spend no more than this a step."""
        worth, spent = self._worth[: self._seen], self._nodes * self._costs.sum()
        prices = np.append(np.sort(worth[np.isfinite(worth)]), np.finfo(float).max)
        low, high = 0, len(prices) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if spent <= rate * sleeps_at(worth, prices[middle]).sum() else (middle + 1, high)
        return float(prices[low]) if low else 0.0
