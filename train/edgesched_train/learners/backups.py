"""Bellman backups with exact expectations over the readings."""

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.policies import Pricing, Situation
from edgesched.policies.features import RuleFeatures
from edgesched.policies.lookahead import ReadingSets
from edgesched.policies.rules import Rules, RuleState
from edgesched_train.learners.networks import Perceptron
from edgesched_train.simulation.episodes import Episodes
from edgesched_train.simulation.goals import Score
from edgesched_train.spaces.base import Successors


class Backups:
    def __init__(self, rules: Rules, successors: Successors, discount: float, score: Score | None) -> None:
        """`score` is None where the policy's own gains are the expected change in it."""
        self._rules, self._successors, self._discount, self._score = rules, successors, discount, score
        self._sets, self._rule_features = ReadingSets(rules), RuleFeatures(rules)

    def __call__(
        self, value: Perceptron, situation: Situation, tried: Ints, level: Floats, gains: Floats, pricing: Pricing
    ) -> Floats:
        """[batch, tried]: Q less the `level` of the predicted belief."""
        rules, state, rows = self._rules, situation.rules, np.arange(len(tried))[:, None]
        sets = self._sets.of(rules.ready(state))[rows, tried] if rules.has_memory else tried
        branches = self._successors(situation.predicted, sets, self._score)
        after, costs = rules.advance(state[rows.repeat(tried.shape[1])], tried.ravel())
        inputs = self._with_rules(branches.summaries.reshape(tried.size, *branches.summaries.shape[2:]), after)
        possible = branches.chances.ravel() > 1e-9
        values = np.zeros(branches.chances.shape)
        values.ravel()[possible] = value.evaluate(inputs.reshape(-1, inputs.shape[2])[possible])[:, 0]
        reward = gains[rows, tried] if branches.scores is None else branches.scores - level[:, None]
        reward = reward - pricing.flat * costs.reshape(tried.shape)
        if rules.choices.budget is not None:
            reward += self._worth(after, pricing).reshape(tried.shape) - self._worth(state, pricing)[:, None]
        backed_up: Floats = reward + self._discount * np.vecdot(branches.chances, values)
        return backed_up

    def value_inputs(self, episodes: Episodes, renewed: Ints | None = None) -> Floats:
        """[row, input] for the value network, after a step."""
        return self._with_rules(self._successors.summarise(episodes.beliefs, renewed)[:, None], episodes.state)[:, 0]

    def _with_rules(self, summaries: Floats, state: RuleState) -> Floats:
        """[row, outcome, input], from [row, outcome, summary] and the state of the rules in each row."""
        shape = summaries.shape[:2]
        parts = [np.broadcast_to(each[:, None], (*shape, each.shape[1])) for each in self._rule_features(state)]
        return np.concatenate([summaries, *parts], axis=2, dtype=np.float32)

    def _worth(self, state: RuleState, pricing: Pricing) -> Floats:
        """What a balance is worth at the price of scarcity.

        Rewarding changes in this leaves the long-run best policy alone, and stops the discount from
        making energy look free.
        """
        worth: Floats = pricing.scarcity * state.balance * (1 - state.balance / (2 * self._rules.capacity or 1))
        return worth
