"""Trying many variants of a policy side by side, on the same simulated episodes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.model import Model
from edgesched.policies import Policy, PolicySpec
from edgesched.policies.rules import Choices, Rules
from edgesched_train.simulation.episodes import Episodes
from edgesched_train.simulation.goals import Goal, make_score
from edgesched_train.simulation.workload import affordable_episodes, batch_rows, long_run
from edgesched_train.spaces import Space

STREAM = 1  # keeps these episodes apart from those of training and evaluation
FEWEST_EPISODES = 3
_MOST_STEPS = 2000
_LARGE_ENTRIES, _LARGE_STRIDE = 2048, 5
DEEPEST_BANK = 200  # steps


def rules_to_tune_on(model: Model, choices: Choices) -> Rules:
    """An episode could not fill a deep bank. Prices follow how full it is, so they carry over from a shallow one."""
    return Rules(model, replace(choices, bank=min(choices.bank, DEEPEST_BANK)))


class Trials:
    """Scores variants by their mean objective, less priced cost and the expected number of alarms that are wrong."""

    def __init__(self, space: Space, choices: Choices, goal: Goal, seconds: float = 0.7) -> None:
        self.space, self.filter, self.choices = space, space.filter, choices
        rules = self.rules = rules_to_tune_on(space.model, choices)
        self._score, self._seconds = make_score(goal, self.filter), seconds
        self.steps = min(space.model.episode_steps, 1000)
        if rules.has_state or choices.price:
            self.steps = max(self.steps, long_run(rules, _MOST_STEPS), 5 * int(rules.warmups.max()))
        # Scoring a large belief costs as much as moving it, and one step's score is much like the next's.
        stride = _LARGE_STRIDE if space.is_listed and space.entries > _LARGE_ENTRIES else 1
        self._scored = range(min(space.model.score_from, self.steps // 2 + 1), self.steps + 1, stride)
        self._seconds /= 1 if stride == 1 else 2

    def __call__(self, variants: int, policy_for: Callable[[Ints], Policy], fewest: int = FEWEST_EPISODES) -> Floats:
        """[variant] scores. `policy_for` is told which variant each row of a batch must play."""
        scores: Floats = self.by_episode(variants, policy_for, fewest).mean(axis=1)
        return scores

    def by_episode(self, variants: int, policy_for: Callable[[Ints], Policy], fewest: int = FEWEST_EPISODES) -> Floats:
        """[variant, episode] scores."""
        episodes = affordable_episodes(
            self.space, self.rules, self.steps * variants, self._seconds, fewest=fewest, most=4000
        )
        at_once = min(episodes, max(FEWEST_EPISODES, 4 * batch_rows(self.space, self.rules) // variants))
        policy = policy_for(np.arange(variants).repeat(at_once))
        totals = np.zeros((round(episodes / at_once), variants * at_once))
        for batch, own in enumerate(totals):
            running = Episodes(self.filter, self.rules, at_once, (self.space.seed, STREAM, batch), copies=variants)
            for step in range(1, self.steps + 1):
                _, costs = running.play_step(policy)
                if step in self._scored:
                    own += self.reward(running, costs)
        return np.hstack(list(totals.reshape(-1, variants, at_once))) / len(self._scored)

    def reward(self, episodes: Episodes, costs: Floats) -> Floats:
        """[row], for the step just played."""
        reward: Floats = self._score(episodes.beliefs) - self.choices.price * costs
        if self.space.model.alarms:
            leaning = np.tanh(self.filter.alarm_log_odds(episodes.beliefs) / 2)  # 2p - 1
            reward -= (1 + np.where(episodes.alarms.raised, -leaning, leaning)).sum(axis=1) / 2
        return reward

    def reads_of(self, spec: PolicySpec) -> Ints:
        """[subset]: how often this policy chooses each, over a few episodes."""
        policy = spec.build(self.filter, self.rules)
        running = Episodes(self.filter, self.rules, FEWEST_EPISODES, (self.space.seed, STREAM))
        chosen = np.concatenate([running.play_step(policy)[0] for _ in range(self.steps)])
        return np.bincount(chosen, minlength=len(self.rules.members))
