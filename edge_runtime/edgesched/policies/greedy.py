"""Greedy policies: the subset with the best expected gain from the next reading, less its cost."""

from dataclasses import dataclass, field

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters import Filter
from edgesched.model.objectives import Objective
from edgesched.policies.base import Pricing, Situation
from edgesched.policies.lookahead import Lookahead
from edgesched.policies.rules import Rules

_COMMITMENT = 1e6  # outweighs any gain


@dataclass(frozen=True)
class Greedy:
    """With `commits`, a cold sensor is valued by the reading it will give, and is held on until then."""

    objective: Objective
    pricing: Pricing = field(default_factory=Pricing)
    commits: bool = False

    def build(self, belief_filter: Filter, rules: Rules) -> "GreedyPolicy":
        return GreedyPolicy(self, belief_filter, rules)


class GreedyPolicy:
    def __init__(self, spec: Greedy, belief_filter: Filter, rules: Rules) -> None:
        self._spec, self._rules = spec, rules
        self._lookahead = Lookahead(belief_filter, rules, spec.objective)
        self._read = belief_filter.reader(self._lookahead.events) if self._lookahead.events else None
        self._one_at_a_time = rules.members.sum(axis=1).max() == 1

    def __call__(self, situation: Situation) -> Floats:
        return self.at_price(situation, self._spec.pricing.at(self._rules, situation.rules))

    def at_price(self, situation: Situation, price: Floats | float) -> Floats:
        """The preferences at another price, which may differ from row to row."""
        rules, state, beliefs = self._rules, situation.rules, situation.predicted
        probabilities = self._read(beliefs) if self._read else np.empty(0)
        if not (self._spec.commits and rules.has_memory):
            ready = rules.ready(state) if rules.has_memory else None
            return self._lookahead(beliefs, probabilities, ready) - price * rules.costs(state)
        worth: Floats = self._lookahead(beliefs, probabilities, None) - price * rules.costs_to_read(state)
        if self._one_at_a_time:  # a warm-up then keeps every other sensor waiting
            worth /= 1 + rules.waits(state)
        committed: Floats = worth + _COMMITMENT * (rules.warming(state).astype(float) @ rules.members.T)
        return committed
