"""Keeping training's episodes varied: detours from the policy, and restarts."""

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.policies.rules import pick
from edgesched_train.simulation.episodes import Episodes

_DETOUR_RATES = (0.0, 0.02, 0.05, 0.15)  # rows take these in turn
_LONG_EPISODE = 1000


class Exploration:
    def __init__(self, episodes: Episodes, rng: np.random.Generator) -> None:
        self._episodes, self._rules, self._rng = episodes, episodes.rules, rng
        count, usual = len(episodes.state.balance), episodes.filter.model.episode_steps
        rates = np.resize(_DETOUR_RATES, count)
        # Detours that spend energy must stay a small part of a tight budget.
        thrift = (
            min(1.0, 4 * self._rules.income / self._rules.dearest) if self._rules.income * self._rules.dearest else 1
        )
        self._rates = rates * np.where(rates == rates.max(), 1, thrift) / (1 + self._rules.cold_waits.mean())
        self._detour, self._detour_left = np.zeros(count, int), np.zeros(count, int)
        # Half the rows replay the model's episodes; a gateway runs for far longer, and so do the rest.
        is_long = np.arange(count) // len(_DETOUR_RATES) % 2 == 0
        self._lengths = np.where(is_long, max(usual, _LONG_EPISODE), usual)
        self._age = rng.integers(self._lengths)
        self.steady: Bools = is_long & (rates == 0)  # rows that only ever follow the policy
        self._deal_balances(np.flatnonzero(~self.steady))

    def act(self, values: Floats, allowed: Bools | None) -> Ints:
        """The best subsets, except on a detour: a random subset, held at least until it is warm."""
        rng, count = self._rng, len(values)
        leaving = (rng.random(count) < self._rates) & (self._detour_left <= 0)
        self._detour[leaving] = pick(rng.random(values.shape), allowed)[leaving]
        stay = rng.geometric(0.5 if self._rules.has_memory else 0.9, count)
        self._detour_left = np.where(leaving, self._rules.cold_waits[self._detour] + stay, self._detour_left - 1)
        rows = np.flatnonzero(self._detour_left > 0)
        values = values.copy()
        values[rows, self._detour[rows]] = np.inf
        return pick(values, allowed)

    def restart_finished(self) -> Ints:
        """Restart the episodes that have run their length, and return their rows."""
        self._age += 1
        rows = np.flatnonzero(self._age >= self._lengths)
        if rows.size:
            self._age[rows] = 0
            self._episodes.restart(rows)
            self._deal_balances(rows[~self.steady[rows]])
        return rows

    def _deal_balances(self, rows: Ints) -> None:
        if self._rules.choices.budget is not None:
            self._episodes.state.balance[rows] = self._rules.capacity * self._rng.random(len(rows)) ** 2
