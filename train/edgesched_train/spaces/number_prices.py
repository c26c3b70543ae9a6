"""The price at which a greedy policy for numbers spends just what its budget brings in."""

import math
from dataclasses import replace

import numpy as np

from edgesched.filters import Filter
from edgesched.model.objectives import Objective
from edgesched.policies import Greedy
from edgesched.policies.rules import Rules, pick
from edgesched_train.simulation.episodes import Episodes

_EPISODES, _READS = 32, 30
_LONGEST_GAP = 40  # steps between reads; a rarer budget is scaled from this one
_STIFFNESS = 1.0  # the change in the log of the price, for each read too many or too few
_POWER = 1.5  # a drifting level's price grows as this power of the gap


def balanced_price(belief_filter: Filter, rules: Rules, objective: Objective, seed: int) -> float:
    """One price is steered for all episodes, which spend freely. No score would show it: a long bank fills slowly."""
    typical = float(np.median(rules.cold_costs[rules.cold_costs > 0]))
    income = max(rules.income, typical / _LONGEST_GAP)
    free = Rules(rules.model, replace(rules.choices, budget=None, guards=False))
    policy, episodes = (
        Greedy(objective, commits=True).build(belief_filter, free),
        Episodes(belief_filter, free, _EPISODES, seed),
    )
    logs = [math.log(0.1 / income)]
    for _ in range(math.ceil(_READS * max(typical / income, 5))):
        subsets = pick(policy.at_price(episodes.begin_step(), math.exp(logs[-1])), episodes.allowed())
        spent = episodes.finish_step(subsets).mean() - rules.standing_cost
        logs.append(min(max(logs[-1] + _STIFFNESS * (spent - income) / typical, -40), 40))
    return math.exp(np.mean(logs[len(logs) // 2 :])) * float((income / rules.income) ** _POWER)
