"""Trying many variants of a policy side by side, on the same simulated episodes."""

from collections.abc import Callable

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters import Filter
from edgesched.policies import Policy, PolicySpec
from edgesched.policies.rules import Rules
from edgesched_train.simulation.episodes import Episodes
from edgesched_train.simulation.goals import Goal, make_score
from edgesched_train.simulation.workload import affordable_episodes, batch_rows

_STREAM = 1  # keeps these episodes apart from those of training and evaluation
FEWEST_EPISODES = 3
LONG_RUN_STEPS = 600


class Trials:
    """Scores variants by their mean objective less priced cost."""

    def __init__(self, belief_filter: Filter, rules: Rules, goal: Goal, seed: int, seconds: float = 0.7) -> None:
        self.filter, self.rules = belief_filter, rules
        self._score, self._seed, self._seconds = make_score(goal, belief_filter), seed, seconds
        model = belief_filter.model
        self.steps = min(model.episode_steps, 1000)
        if rules.has_state or rules.choices.price:  # saving and warming up only pay over time
            self.steps = max(self.steps, LONG_RUN_STEPS, 5 * int(rules.warmups.max()))
        self._score_from = min(model.score_from, self.steps // 2 + 1)

    def __call__(self, variants: int, policy_for: Callable[[Ints], Policy], fewest: int = FEWEST_EPISODES) -> Floats:
        """[variant] scores. `policy_for` is told which variant each row of a batch must play."""
        episodes = affordable_episodes(
            self.filter, self.rules, self.steps * variants, self._seconds, fewest=fewest, most=4000
        )
        at_once = min(episodes, max(FEWEST_EPISODES, 4 * batch_rows(self.filter, self.rules) // variants))
        policy = policy_for(np.arange(variants).repeat(at_once))
        totals = np.zeros(variants * at_once)
        batches = round(episodes / at_once)
        for batch in range(batches):
            running = Episodes(self.filter, self.rules, at_once, (self._seed, _STREAM, batch), copies=variants)
            for step in range(1, self.steps + 1):
                _, costs = running.play_step(policy)
                if step >= self._score_from:
                    totals += self._score(running.beliefs) - self.rules.choices.price * costs
        scores: Floats = totals.reshape(variants, -1).mean(axis=1) / (batches * (self.steps - self._score_from + 1))
        return scores

    def reads_of(self, spec: PolicySpec) -> Ints:
        """[subset]: how often this policy chooses each, over a few episodes."""
        policy = spec.build(self.filter, self.rules)
        running = Episodes(self.filter, self.rules, FEWEST_EPISODES, (self._seed, _STREAM))
        chosen = np.concatenate([running.play_step(policy)[0] for _ in range(self.steps)])
        return np.bincount(chosen, minlength=len(self.rules.members))
