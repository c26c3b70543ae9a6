"""A last check by simulation: how far to trust the learned continuation, and what to charge for scarcity."""

from dataclasses import replace
from itertools import product

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.policies import Greedy, Policy, Pricing, Situation
from edgesched.policies.network import Observer
from edgesched_train.baselines.prices import row_prices, tune_greedy
from edgesched_train.learners.networks import Trained
from edgesched_train.simulation.trials import Trials


def polish(trained: Trained, trials: Trials) -> Trained:
    """Weight 0 on the continuation is the greedy policy, so what is exported is no worse than that."""
    if not can_be_tried(trained, trials):
        return trained
    if trained.record.get("stopped_early"):  # the review has tried it already
        return _weighted(trained, 0.0, trained.inputs.pricing)
    own = trained.inputs.pricing
    factors = (1.0, 0.8, 1.25) if own.scarcity else (1.0,)
    variants = list(product((1.0, 0.6, 0.0), (replace(own, scarcity=own.scarcity * each) for each in factors)))
    scores = dict(zip(variants, try_variants(trained, trials, variants).mean(axis=1).tolist(), strict=True))
    weight, pricing = max(scores, key=scores.__getitem__)
    if trials.space.least_lead and trained.inputs.objective:
        greedy = max(score for (each, _), score in scores.items() if not each)
        if scores[weight, pricing] - greedy < trials.space.least_lead * abs(greedy):
            weight, pricing = 0.0, tune_greedy(trials, Greedy(trained.inputs.objective)).pricing
    return _weighted(trained, weight, pricing)


def _weighted(trained: Trained, weight: float, pricing: Pricing) -> Trained:
    trained.network.scale_outputs(weight)
    record = trained.record | {"continuation_weight": weight}
    return replace(trained, inputs=replace(trained.inputs, pricing=pricing), record=record)


def can_be_tried(trained: Trained, trials: Trials) -> bool:
    """A trial's rows are each alone, so it says little of a site."""
    return trained.inputs.objective is not None and trials.choices.assets == 1


def try_variants(trained: Trained, trials: Trials, variants: list[tuple[float, Pricing]]) -> Floats:
    """[variant, episode] scores. Each variant is a weight on the continuation, and a pricing."""
    rules = trials.rules
    observe = Observer(replace(trained.inputs, pricing=Pricing()), trials.filter, rules)

    def policy_for(rows: Ints) -> Policy:
        weights = np.array([weight for weight, _ in variants])[rows, None]
        pricings = [each for _, each in variants]

        def preferences(situation: Situation) -> Floats:
            features, gains = observe(situation)
            one_step = gains - row_prices(rules, pricings, rows, situation.rules) * rules.costs(situation.rules)
            values: Floats = one_step + weights * trained.network.evaluate(features)
            return values

        return preferences

    return trials.by_episode(len(variants), policy_for)
