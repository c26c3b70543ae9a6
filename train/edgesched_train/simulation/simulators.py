"""One policy, ready to play batch after batch of episodes: each row alone, or all rows as one site."""

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.bundle import Blueprint
from edgesched.model.objectives import Objective
from edgesched.policies import PolicySpec, Timer
from edgesched.policies.rules import Choices, Rules
from edgesched.step.allotting import Purse
from edgesched.step.assets import Assets
from edgesched.step.bidding import Bidder
from edgesched_train.simulation.episodes import Episodes, Seed
from edgesched_train.spaces import Space

MOST_SITE_ROWS = 500
"""A larger site is simulated with this many assets, at the same share each. Its figures hardly differ."""


def site_rows(choices: Choices) -> int | None:
    """How many rows share a budget. None if each is alone."""
    return min(choices.assets, MOST_SITE_ROWS) if choices.assets > 1 and choices.budget is not None else None


def whole_sites(episodes: int, choices: Choices) -> int:
    """The nearest number of episodes that fills whole sites."""
    rows = site_rows(choices) or 1
    return max(1, round(episodes / rows)) * rows


class PolicySimulator:
    def __init__(self, space: Space, spec: PolicySpec, choices: Choices, budget: float | None) -> None:
        self.filter = space.engine.build(space.model, space.seed)  # its own, as particles have a generator each
        self.rules = Rules(space.model, choices)
        self.rules.set_budget(budget)
        self._policy = spec.build(self.filter, self.rules)

    def begin(self, count: int, seed: Seed) -> Episodes:
        return Episodes(self.filter, self.rules, count, seed)

    def play(self, episodes: Episodes) -> tuple[Ints, Floats]:
        """One step: the subsets chosen, and their costs."""
        return episodes.play_step(self._policy)


class SiteSimulator(PolicySimulator):
    """It bids and allots as a `Site` does."""

    def __init__(self, space: Space, spec: PolicySpec, choices: Choices, budget: float, rows: int) -> None:
        blueprint = Blueprint(space.model, space.engine, choices, Objective(space.default_objective), Timer((0,)))
        self._assets = Assets(blueprint.with_policy(spec, None), rows, space.seed)
        self._purse = Purse([self._assets], rows * budget, None)
        self._bidder, self._is_unheard = Bidder(self._assets, np.ones(rows)), np.zeros(rows, bool)
        self.filter, self.rules, self._spent = self._assets.filter, self._assets.rules, 0.0

    def begin(self, count: int, seed: Seed) -> Episodes:
        episodes = self._assets.tracker = super().begin(self._assets.batch, seed)
        self._bidder.reset()
        self._purse.opening = self._purse.price = self._spent = 0.0
        return episodes

    def play(self, episodes: Episodes) -> tuple[Ints, Floats]:
        purse = self._purse
        purse.opening = purse.balance(self._spent) + purse.budget
        bids = self._bidder(episodes.begin_step(), purse.price, self._is_unheard)
        subsets = self._bidder.close(bids, *purse.allot([bids], purse.opening))
        costs = episodes.finish_step(subsets)
        self._spent = float(costs.sum())
        return subsets, costs


def make_simulator(space: Space, spec: PolicySpec, choices: Choices, budget: float | None = None) -> PolicySimulator:
    """`budget` is each row's, and stands in for that of the choices as `run --budget` does."""
    rows, budget = site_rows(choices), budget or choices.budget
    return (
        SiteSimulator(space, spec, choices, budget, rows)
        if rows and budget
        else PolicySimulator(space, spec, choices, budget)
    )
