"""What each asset of one bundle would read if the shared budget paid, and how much it wants to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.policies import Network, Situation, Timer
from edgesched.policies.patrol import Demands
from edgesched.policies.rules import pick
from edgesched.step.assets import Assets
from edgesched.step.snapshots import Snapshot

# A bid's standing. Each is served before any of the next, whatever they are worth.
WARMING, DUE, WANTED, FREE, UNHEARD, NONE = range(6)
_ROWS_AT_ONCE = 1024  # so that a policy's working arrays do not grow with the site
_TIE = 1e-9  # among equals, the asset that has waited longest goes first


@dataclass(slots=True)
class Bids:
    """Each is [asset]."""

    subsets: Ints
    standing: Ints
    worth: Floats  # above reading nothing, weighted
    costs: Floats  # up to the reading
    saved: float  # toward the alarms' coming checks, for all assets together
    demands: Demands | None


class Bidder:
    def __init__(self, assets: Assets, weights: Floats) -> None:
        self.assets, self._weights = assets, weights
        self.read_at, self.turns = np.zeros((2, assets.batch), int)

    def reset(self, snapshots: Mapping[int, Snapshot] | None = None) -> None:
        """The rows that have a snapshot keep their place in the queue."""
        batch, snapshots = self.assets.batch, snapshots or {}
        self.read_at, self.turns = np.zeros((2, batch), int)
        for row, snapshot in snapshots.items():
            self.read_at[row], self.turns[row] = snapshot.read_at, snapshot.turns
        if patrol := self.assets.rules.patrol:  # or every asset's first check would fall in the same step
            alarms, fresh = self.assets.tracker.alarms, np.setdiff1d(np.arange(batch), list(snapshots))
            alarms.early[fresh] = (batch - 1 - fresh[:, None]) * np.minimum(patrol.every, 1 << 30) // batch
            alarms.is_new = None

    def __call__(self, situation: Situation, price: float, is_unheard: Bools) -> Bids:
        """`price` is the worth of a unit of cost at which bids were last refused."""
        assets, rules = self.assets, self.assets.rules
        rows = np.arange(assets.batch)
        # The budget is the site's, so to the rules and the policy each asset is rich, and pays nothing for scarcity.
        state = replace(situation.rules, balance=np.full(assets.batch, rules.capacity))
        demands = assets.demands(situation.step)
        mask = assets.allowed(demands, state)
        allowed = np.ones((assets.batch, len(rules.members)), bool) if mask is None else mask.copy()
        is_wanted = ~(allowed & ~rules.reads).any(axis=1)
        allowed &= rules.reads

        worth = self._worth(replace(situation, rules=state)) * self._weights[:, None]
        costs = np.broadcast_to(rules.costs_to_read(state), worth.shape) if rules.has_memory else rules.running_costs
        surplus = worth - price * costs
        has_surplus = ((surplus > 0) & allowed).any(axis=1, keepdims=True)
        subsets = pick(np.where(has_surplus, surplus, worth / (costs + _TIE * rules.dearest + 1e-300)), allowed)

        is_dear = rules.choices.price > 0 and worth[rows, subsets] <= 0
        standing = np.where(is_wanted, WANTED, np.where(is_dear, NONE, FREE))
        if demands is not None:
            standing[is_wanted & demands.is_due] = DUE
        if rules.has_memory:
            last = ((state.on_for > 0) - 0.5).dot(rules.members.T).argmax(axis=1)  # the subset that is on
            goes_on = (rules.warming(state) & rules.members[last]).any(axis=1) & allowed[rows, last]
            subsets, standing = np.where(goes_on, last, subsets), np.where(goes_on, WARMING, standing)
        standing[is_unheard & (standing > WARMING) & (standing < NONE)] = UNHEARD
        standing[~allowed.any(axis=1)] = NONE
        costs = costs[rows, subsets] if rules.has_memory else costs[subsets]
        waited = _TIE * (situation.step - self.read_at) * costs
        saved = 0.0 if demands is None else float(demands.saved[~is_unheard].sum())
        return Bids(subsets, standing, worth[rows, subsets] + waited, costs, saved, demands)

    def _worth(self, situation: Situation) -> Floats:
        """[asset, subset]: the advantage over reading nothing. Timers take turns, so theirs is the time waited."""
        spec, rules = self.assets.blueprint.policy, self.assets.rules
        if isinstance(spec, Timer):
            wanted = spec.visits(rules)
            is_next = wanted[self.turns % len(wanted), None] == np.arange(len(rules.members))
            waited: Floats = (is_next + _TIE) * rules.cold_costs * (situation.step - self.read_at)[:, None]
            return waited
        refund: Floats | float = 0.0
        if isinstance(spec, Network):  # it learned little of a full bank, so it is asked at its usual price
            half = replace(situation.rules, balance=situation.rules.balance / 2)
            situation = replace(situation, rules=half, saving_for=np.inf)
            charged = spec.pricing.at(rules, situation.rules) - spec.pricing.flat
            refund = charged * rules.costs_to_read(situation.rules)
        blocks = (slice(start, start + _ROWS_AT_ONCE) for start in range(0, self.assets.batch, _ROWS_AT_ONCE))
        preferences = np.concatenate([self.assets.policy(situation[rows]) for rows in blocks], dtype=float)
        advantage: Floats = preferences - rules.baseline(preferences)[:, None] + refund
        return advantage

    def close(self, bids: Bids, won: Bools) -> Ints:
        """The subset that each asset powers."""
        self.read_at[won] = self.assets.tracker.step
        self.turns += won & (bids.standing != WARMING)
        return np.where(won, bids.subsets, self.assets.rules.choices.subsets.index(()))
