"""Tuning by simulation what a greedy policy thinks energy is worth."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.policies import Greedy, Policy, Pricing
from edgesched.policies.rules import Rules, RuleState
from edgesched_train.simulation.trials import Trials

_SHALLOW_READS = 6  # a bank of so few fills within as many turns, so a policy need not ease in


def row_prices(rules: Rules, pricings: Sequence[Pricing], variants: Ints, state: RuleState) -> Floats:
    """[batch, 1], where each row follows its variant's pricing, as it is once it has eased in."""
    prices = np.empty((len(pricings), len(variants), 1))
    for own, pricing in zip(prices, pricings, strict=True):
        own[:] = pricing.at(rules, state)
    return prices[variants, np.arange(len(variants))]


def tune_greedy(trials: Trials, spec: Greedy, *, is_rough: bool = False) -> Greedy:
    """Under a budget, find the price of scarcity.

    A committing policy also finds its own flat price, which is often below the real one: a reading
    helps for many steps, and a greedy policy counts only the first.
    """
    rules, real = trials.rules, trials.choices.price
    if not real and rules.choices.budget is None:
        return spec
    policy = spec.build(trials.filter, rules)

    def best_of(pricings: list[Pricing]) -> Pricing:
        def policy_for(variants: Ints) -> Policy:
            return lambda situation: policy.at_price(situation, row_prices(rules, pricings, variants, situation.rules))

        return pricings[int(trials(len(pricings), policy_for).argmax())]

    pricing = Pricing(real)
    if real and spec.commits:
        pricing = best_of([Pricing(real * share) for share in np.geomspace(0.01, 1.5, 14).tolist()])
    if rules.choices.budget is not None and rules.dearest and rules.income:
        pricing = replace(pricing, eases_in=rules.capacity > _SHALLOW_READS * rules.dearest)
        known = trials.space.scarcity(Rules(rules.model, trials.choices), spec.objective)
        if known is not None:
            return replace(spec, pricing=replace(pricing, scarcity=known))
        cheapest = rules.cold_costs[rules.cold_costs > 0].min()
        coarse = np.geomspace(1e-3 / rules.dearest, 3 / max(cheapest, rules.income), 12)
        found = best_of([replace(pricing, scarcity=each) for each in coarse.tolist()]).scarcity
        fine = found * (coarse[1] / coarse[0]) ** np.linspace(-0.75, 0.75, 7)
        pricing = replace(pricing, scarcity=found)
        pricing = pricing if is_rough else best_of([replace(pricing, scarcity=each) for each in fine.tolist()])
    return replace(spec, pricing=pricing)
