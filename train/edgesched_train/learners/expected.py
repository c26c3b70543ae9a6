"""The default trainer: fitted value iteration with exact expectations over the readings.

The model is known, so a target need not sample a reading. For a predicted belief b and subset a,

    Q(b, a) = one_step(b, a) + discount * sum over readings y of p(y | b, a) * V(posterior after y)

The one-step term is computed exactly, here and on the gateway. A *value* network learns V from the
best Q of the following step. A *continuation* network learns the rest of Q from b, and is exported.
The reward is the objective's level, not its change: the best policy is the same, and the signal is
far stronger.
"""

import math
from collections.abc import Callable
from dataclasses import asdict, replace
from itertools import combinations

import numpy as np
import torch

from edgesched.arrays import Bools, Floats, Ints
from edgesched.model.objectives import Objective
from edgesched.policies import Pricing, Situation
from edgesched.policies.features import BALANCE_FEATURES
from edgesched.policies.lookahead import ReadingSets
from edgesched.policies.network import Inputs, Observer
from edgesched.policies.rules import Rules, RuleState
from edgesched_train.learners.exploration import Exploration
from edgesched_train.learners.memory import Memory, Returns
from edgesched_train.learners.networks import Adam, Perceptron, Trained
from edgesched_train.learners.sizing import ExpectedSettings, size_training
from edgesched_train.progress import progress_bar
from edgesched_train.simulation.episodes import Episodes
from edgesched_train.simulation.goals import Goal, make_score
from edgesched_train.spaces.base import Space, Successors

_SURVEY_STEPS = 60
_REVIEW, _FEWEST_REVIEWED = 0.3, 1000  # the share of training after which it may stop, if it has so many iterations


def _output_mixing(rules: Rules) -> Floats:
    """[term, subset]: Q is a shared term, plus one for each sensor and for each pair of sensors on.

    So what is learned about one subset carries over to the many that overlap it.
    """
    terms: dict[tuple[int, ...], int] = {}
    places = [
        (terms.setdefault(part, len(terms)), index)
        for index, subset in enumerate(rules.choices.subsets)
        for size in (0, 1, 2)
        for part in combinations(subset, size)
    ]
    mixing = np.zeros((len(terms), len(rules.members)))
    mixing[tuple(np.transpose(places))] = 1
    return mixing


class _Trainer:
    def __init__(
        self, space: Space, successors: Successors, rules: Rules, goal: Goal, effort: float, pricing: Pricing
    ) -> None:
        belief_filter, seed = space.filter, space.seed
        self._rules, self._rng, self.pricing = rules, np.random.default_rng(seed), pricing
        self._score = make_score(goal, belief_filter)
        self.inputs = Inputs("moments", goal if isinstance(goal, Objective) else None)
        self._observe = Observer(self.inputs, belief_filter, rules)
        is_whole = self._observe.lookahead.outlook.is_joint and not space.model.schedule.always
        self._gains_are_exact = self.inputs.objective is not None and is_whole and successors.gains_are_changes
        self._sets, self._successors = ReadingSets(rules), successors
        self.settings: ExpectedSettings = size_training(space, rules, successors, effort)
        self._episodes = Episodes(belief_filter, rules, self.settings.episodes, (seed, 0))
        self._exploration = Exploration(self._episodes, self._rng)
        self._spent = np.zeros(self.settings.episodes)  # in the last step
        self._build_networks()
        self._q_memory = Memory(self.settings.q_memory)
        fading = self.settings.discount * self.settings.trace
        self._returns = Returns(self.settings.value_steps, self.settings.episodes, fading)
        self._values = np.zeros(self.settings.episodes)
        self._value_inputs = self._summarise_posteriors(None)

    def _begin_step(self) -> Situation:
        """An asset of a site has no balance of its own. It is held at half, so the price is steady."""
        if self._rules.choices.assets > 1:
            self._episodes.state.balance[:] = self._rules.capacity / 2
        return self._episodes.begin_step()

    def _build_networks(self) -> None:
        """A short run of mostly random steps shows the sizes of the inputs and rewards."""
        episodes, features, value_inputs, levels = self._episodes, [], [], []
        for _ in range(_SURVEY_STEPS):
            self.samples = self._observe(self._begin_step())
            features.append(self.samples[0])
            noise = self._rng.random((self.settings.episodes, len(self._rules.members)))
            episodes.finish_step(self._exploration.act(noise, episodes.allowed()))
            value_inputs.append(self._summarise_posteriors(None))
            levels.append(self._score(episodes.beliefs))
            self._exploration.restart_finished()
        dearest = (self.pricing.flat + self.pricing.scarcity) * self._rules.dearest
        self._scale = max(float(np.std(levels)), self.settings.cost_scale * dearest) + 1e-6
        hidden, mixing = self.settings.hidden, _output_mixing(self._rules)
        value_scale = np.array(self._scale * self.settings.value_scale)
        self._value = Perceptron([value_inputs[0].shape[1], *hidden, 1], np.concatenate(value_inputs), value_scale)
        mixing[0] *= value_scale
        mixing[1:] *= self._scale * self.settings.q_scale
        self.continuation = Perceptron([features[0].shape[1], *hidden, len(mixing)], np.concatenate(features), mixing)
        self._value.start_at_zero()
        self.continuation.start_at_zero()
        if self._rules.choices.assets > 1:
            names = self._observe.lookahead.outlook.feature_names() + self._observe.rule_features.names()
            self.continuation.ignore([place for place, name in enumerate(names) if name in BALANCE_FEATURES])
        self._optimiser = Adam(self._value, self.continuation)

    def _value_input(self, summaries: Floats, state: RuleState) -> Floats:
        """[row, outcome, input], from [row, outcome, summary] and the state of the rules in each row."""
        shape, parts = summaries.shape[:2], self._observe.rule_features(state)
        parts = [np.broadcast_to(each[:, None], (*shape, each.shape[1])) for each in parts]
        return np.concatenate([summaries, *parts], axis=2, dtype=np.float32)

    def _summarise_posteriors(self, renewed: Ints | None) -> Floats:
        summaries = self._successors.summarise(self._episodes.beliefs, renewed)
        return self._value_input(summaries[:, None], self._episodes.state)[:, 0]

    def _subsets_to_try(self, features: Floats, one_step: Floats, allowed: Bools) -> Ints:
        """[batch, tried]: all subsets if they are few, else those that look best and some at random."""
        tried, subsets = self.settings.tried, allowed.shape[1]
        if tried == subsets:
            return np.broadcast_to(np.arange(subsets), allowed.shape)
        values = np.where(allowed, one_step + self.continuation.evaluate(features), -np.inf)
        best = np.argpartition(-values, tried // 2, axis=1)[:, : tried // 2]
        urgency = self._rng.random(allowed.shape) + allowed
        np.put_along_axis(urgency, best, 3, axis=1)
        return np.argpartition(-urgency, tried, axis=1)[:, :tried]

    def _back_up(self, situation: Situation, tried: Ints, level: Floats, gains: Floats) -> Floats:
        """[batch, tried]: Q less the level of the predicted belief."""
        rules, state, rows = self._rules, situation.rules, np.arange(len(tried))[:, None]
        sets = self._sets.of(rules.ready(state))[rows, tried] if rules.has_memory else tried
        branches = self._successors(situation.predicted, sets, None if self._gains_are_exact else self._score)
        after, costs = rules.advance(state[rows.repeat(tried.shape[1])], tried.ravel())
        inputs = self._value_input(branches.summaries.reshape(tried.size, *branches.summaries.shape[2:]), after)
        possible = branches.chances.ravel() > 1e-9
        values = np.zeros(branches.chances.shape)
        values.ravel()[possible] = self._value.evaluate(inputs.reshape(-1, inputs.shape[2])[possible])[:, 0]
        reward = gains[rows, tried] if branches.scores is None else branches.scores - level[:, None]
        reward = reward - self.pricing.flat * costs.reshape(tried.shape)
        if rules.choices.budget is not None:
            reward += self._worth(after.balance).reshape(tried.shape) - self._worth(state.balance)[:, None]
        backed_up: Floats = reward + self.settings.discount * np.vecdot(branches.chances, values)
        return backed_up

    def _worth(self, balance: Floats) -> Floats:
        """What a balance is worth at the price of scarcity.

        Rewarding changes in this leaves the long-run best policy alone, and stops the discount from
        making energy look free.
        """
        worth: Floats = self.pricing.scarcity * balance * (1 - balance / (2 * self._rules.capacity or 1))
        return worth

    def collect(self) -> None:
        """One step of every episode, with targets for both networks."""
        rules, episodes = self._rules, self._episodes
        situation = self._begin_step()
        self.samples = self._observe(situation)
        features, *rest = self.samples
        shape, rows = (len(features), len(rules.members)), np.arange(len(features))[:, None]
        gains = rest[0] if rest else np.zeros(shape)
        one_step = gains - self.pricing.at(rules, situation.rules) * rules.costs(situation.rules) if rest else gains
        mask = episodes.allowed()
        allowed = np.broadcast_to(True if mask is None else mask, shape)

        tried = self._subsets_to_try(features, one_step, allowed)
        level = self._score(situation.predicted)
        q = self._back_up(situation, tried, level, gains)
        usable = allowed[rows, tried]
        values = np.full(shape, -1e30)
        values[rows, tried] = np.where(usable, q, -1e30)
        self._returns.extend(self._value_inputs, self._values, level + values.max(axis=1))
        regret = values.max(axis=1, keepdims=True) - q
        weights = usable / (1 + self.settings.near * np.abs(regret) / self._scale)
        self._q_memory.add(features, tried, q - one_step[rows, tried], weights)

        chosen = self._exploration.act(values, mask)
        self._spent = episodes.finish_step(chosen)
        restarted = self._exploration.restart_finished()
        self._returns.cut(np.concatenate([restarted, np.flatnonzero(chosen != values.argmax(axis=1))]))
        self._value_inputs = self._summarise_posteriors(restarted)
        self._values = self._value.evaluate(self._value_inputs)[:, 0]

    def adjust_scarcity(self) -> None:
        """Steer the price so that the policy keeps a reserve or, in a site, so that it spends its share."""
        rules, steady = self._rules, self._exploration.steady
        if rules.choices.assets > 1:
            excess = float(self._spent[steady].mean() - rules.standing_cost) / rules.income - 1
        else:
            fill = float(self._episodes.state.balance[steady].mean()) / rules.capacity
            excess = min(0.5, self.settings.reserve + rules.dearest / rules.capacity) - fill
        self.pricing = replace(self.pricing, scarcity=self.pricing.scarcity * math.exp(0.004 * min(excess, 25)))

    def result(self, iterations: int) -> Trained:
        inputs = replace(self.inputs, pricing=self.pricing) if self.inputs.objective else self.inputs
        return Trained(self.continuation, inputs, self.samples, asdict(self.settings) | {"iterations": iterations})

    def learn(self, rate: float) -> None:
        """One gradient step of both networks."""
        inputs, targets = self._returns.sample(self.settings.batch, self._rng)
        value_loss = torch.nn.functional.mse_loss(self._value.forward(inputs)[:, 0], targets)
        features, tried, targets, weights = self._q_memory.sample(self.settings.batch, self._rng)
        errors = self.continuation.forward(features).gather(1, tried) - targets
        # An error that all subsets share cannot change the choice, so it counts for little.
        shared = (errors * weights).sum(dim=1, keepdim=True) / weights.sum(dim=1, keepdim=True)
        q_loss = ((errors - self.settings.centring * shared).square() * weights).mean()
        self._optimiser.descend((value_loss + 100 * q_loss) / self._scale**2, rate)


def train_expected(
    space: Space,
    rules: Rules,
    goal: Goal,
    pricing: Pricing,
    effort: float,
    progress: bool,
    gains: Callable[[Trained], bool],
) -> Trained | None:
    """`pricing` is a first guess at the price of scarcity, beside the real flat price.

    Training stops early unless the network `gains` by then. The result is None if the space has no successors.
    """
    always = space.model.schedule.always
    successors = space.successors([tuple(sorted({*each, *always})) for each in ReadingSets(rules).sets])
    if successors is None:
        return None
    trainer = _Trainer(space, successors, rules, goal, effort, pricing)
    settings = trainer.settings
    review = round(_REVIEW * settings.iterations) if settings.iterations >= _FEWEST_REVIEWED else None
    with progress_bar("training", settings.iterations, progress) as bar:
        for iteration in range(settings.iterations):
            done = iteration / settings.iterations
            trainer.collect()
            if rules.income and rules.capacity and 0.05 < done < 0.75:
                trainer.adjust_scarcity()
            for _ in range(settings.updates):
                trainer.learn(settings.learning_rate * min(1.0, (iteration + 1) / 20, 0.01 + 1.6 * (1 - done)))
            bar.update()
            if iteration == review and not gains(trainer.result(iteration + 1)):
                break
    return trainer.result(iteration + 1)
