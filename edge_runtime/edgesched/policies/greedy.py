"""Greedy policies: the subset with the best expected gain from the next reading, less its cost."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from edgesched.arrays import Floats
from edgesched.errors import require
from edgesched.filters import Filter
from edgesched.model import Model
from edgesched.model.objectives import Objective
from edgesched.policies.base import Pricing, Situation
from edgesched.policies.lookahead import Lookahead
from edgesched.policies.rules import Choices, Rules

_COMMITMENT = 1e6  # outweighs any gain
_FEW_CELLS = 256


@dataclass(frozen=True)
class Greedy:
    """With `commits`, a cold sensor is valued by the reading it will give, and is held on until then."""

    objective: Objective
    pricing: Pricing = field(default_factory=Pricing)
    commits: bool = False

    @classmethod
    def standing_in(cls, policy: object, model: Model, objective: Objective) -> "Greedy":
        """For a policy that cannot serve. One reading seldom changes the likeliest value, so it goes by entropy."""
        if isinstance(policy, Greedy):
            return replace(policy, commits=True)
        entropy = replace(objective, kind="entropy")
        cells = math.prod(len(model.variables[each].values) for each in entropy.blocks(model)[0] if model.variables)
        is_cheap = entropy.fits(model) and (cells <= _FEW_CELLS or entropy.covers_state(model))
        return cls(entropy if is_cheap else objective, commits=True)

    def build(self, belief_filter: Filter, rules: Rules) -> "GreedyPolicy":
        return GreedyPolicy(self, belief_filter, rules)

    def check(self, model: Model, choices: Choices) -> None:
        require(self.objective.fits(model), "the policy's objective")

    def describe(self, subsets: list[list[str]]) -> dict[str, Any]:
        return {"kind": "greedy"}


class GreedyPolicy:
    def __init__(self, spec: Greedy, belief_filter: Filter, rules: Rules) -> None:
        self._spec, self._rules = spec, rules
        self._lookahead = Lookahead(belief_filter, rules, spec.objective)
        self._one_at_a_time = rules.members.sum(axis=1).max() == 1

    def __call__(self, situation: Situation) -> Floats:
        pricing, rules = self._spec.pricing, self._rules
        return self.at_price(situation, pricing.at(rules, pricing.eased(rules, situation).rules))

    def at_price(self, situation: Situation, price: Floats | float) -> Floats:
        """The preferences at another price, which may differ from row to row."""
        rules, state, beliefs = self._rules, situation.rules, situation.predicted
        if not (self._spec.commits and rules.has_memory):
            ready = rules.ready(state) if rules.has_memory else None
            return self._lookahead.gains(beliefs, ready) - price * rules.costs(state)
        worth: Floats = self._lookahead.gains(beliefs, None) - price * rules.costs_to_read(state)
        if self._one_at_a_time:  # a warm-up then keeps every other sensor waiting
            worth /= 1 + rules.waits(state)
        committed: Floats = worth + _COMMITMENT * (rules.warming(state).astype(float) @ rules.members.T)
        return committed
