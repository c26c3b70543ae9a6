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

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.model.objectives import Objective
from edgesched.policies import Pricing, Situation
from edgesched.policies.features import BALANCE_FEATURES
from edgesched.policies.lookahead import ReadingSets
from edgesched.policies.network import Inputs, Observer
from edgesched.policies.rules import Rules, pick
from edgesched_train.learners.backups import Backups
from edgesched_train.learners.exploration import Exploration
from edgesched_train.learners.memory import Memory, Returns
from edgesched_train.learners.network_pair import NetworkPair
from edgesched_train.learners.networks import Trained
from edgesched_train.learners.review import Promise
from edgesched_train.learners.sizing import size_training
from edgesched_train.progress import progress_bar
from edgesched_train.simulation.episodes import Episodes
from edgesched_train.simulation.goals import Goal, make_score
from edgesched_train.spaces.base import Space, Successors

_SURVEY_STEPS = 60
_SETTLED, _REVIEW = 0.15, 0.25  # shares of the training: the values' promise is taken from one to the other
_FEWEST_REVIEWED = 400  # iterations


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
        gains_are_exact = self.inputs.objective is not None and is_whole and successors.gains_are_changes
        self.settings = size_training(space, rules, successors, effort)
        self._back_up = Backups(rules, successors, self.settings.discount, None if gains_are_exact else self._score)
        self._episodes = Episodes(belief_filter, rules, self.settings.episodes, (seed, 0))
        self._exploration = Exploration(self._episodes, self._rng)
        self._spent = np.zeros(self.settings.episodes)  # in the last step
        self._networks = self._build_networks()
        self._q_memory = Memory(self.settings.q_memory)
        fading = self.settings.discount * self.settings.trace
        self._returns = Returns(self.settings.value_steps, self.settings.episodes, fading)
        self._values = np.zeros(self.settings.episodes)
        self._value_inputs = self._back_up.value_inputs(self._episodes)
        self.promise = Promise()

    def _begin_step(self) -> Situation:
        """An asset of a site has no balance of its own. It is held at half, so the price is steady."""
        if self._rules.choices.assets > 1:
            self._episodes.state.balance[:] = self._rules.capacity / 2
        return self._episodes.begin_step()

    def _build_networks(self) -> NetworkPair:
        """A short run of mostly random steps shows the sizes of the inputs and rewards."""
        episodes, features, value_inputs, levels = self._episodes, [], [], []
        for _ in range(_SURVEY_STEPS):
            self.samples = self._observe(self._begin_step())
            features.append(self.samples[0])
            noise = self._rng.random((self.settings.episodes, len(self._rules.members)))
            episodes.finish_step(self._exploration.act(noise, episodes.allowed()))
            value_inputs.append(self._back_up.value_inputs(episodes))
            levels.append(self._score(episodes.beliefs))
            self._exploration.restart_finished()
        dearest = (self.pricing.flat + self.pricing.scarcity) * self._rules.dearest
        scale = max(float(np.std(levels)), self.settings.cost_scale * dearest) + 1e-6
        pair = NetworkPair(self._rules, self.settings, np.concatenate(features), np.concatenate(value_inputs), scale)
        if self._rules.choices.assets > 1:
            names = self._observe.lookahead.outlook.feature_names() + self._observe.rule_features.names()
            pair.continuation.ignore([place for place, name in enumerate(names) if name in BALANCE_FEATURES])
        return pair

    def _subsets_to_try(self, features: Floats, one_step: Floats, allowed: Bools) -> Ints:
        """[batch, tried]: all subsets if they are few, else those that look best and some at random."""
        tried, subsets = self.settings.tried, allowed.shape[1]
        if tried == subsets:
            return np.broadcast_to(np.arange(subsets), allowed.shape)
        values = np.where(allowed, one_step + self._networks.continuation.evaluate(features), -np.inf)
        best = np.argpartition(-values, tried // 2, axis=1)[:, : tried // 2]
        urgency = self._rng.random(allowed.shape) + allowed
        np.put_along_axis(urgency, best, 3, axis=1)
        return np.argpartition(-urgency, tried, axis=1)[:, :tried]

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
        q = self._back_up(self._networks.value, situation, tried, level, gains, self.pricing)
        usable = allowed[rows, tried]
        values = np.full(shape, -1e30)
        values[rows, tried] = np.where(usable, q, -1e30)
        self._returns.extend(self._value_inputs, self._values, level + values.max(axis=1))
        regret = values.max(axis=1, keepdims=True) - q
        weights = usable / (1 + self.settings.near * np.abs(regret) / self._networks.scale)
        self.promise.add(regret, tried == pick(one_step, mask)[:, None], usable)
        self._q_memory.add(features, tried, q - one_step[rows, tried], weights)

        chosen = self._exploration.act(values, mask)
        self._spent = episodes.finish_step(chosen)
        restarted = self._exploration.restart_finished()
        self._returns.cut(np.concatenate([restarted, np.flatnonzero(chosen != values.argmax(axis=1))]))
        self._value_inputs = self._back_up.value_inputs(episodes, restarted)
        self._values = self._networks.value.evaluate(self._value_inputs)[:, 0]

    def adjust_scarcity(self) -> None:
        """Steer the price so that the policy keeps a reserve or, in a site, so that it spends its share."""
        rules, steady = self._rules, self._exploration.steady
        if rules.choices.assets > 1:
            excess = float(self._spent[steady].mean() - rules.standing_cost) / rules.income - 1
        else:
            fill = float(self._episodes.state.balance[steady].mean()) / rules.capacity
            excess = min(0.5, self.settings.reserve + rules.dearest / rules.capacity) - fill
        self.pricing = replace(self.pricing, scarcity=self.pricing.scarcity * math.exp(0.004 * min(excess, 25)))

    def result(self, **record: object) -> Trained:
        inputs = replace(self.inputs, pricing=self.pricing) if self.inputs.objective else self.inputs
        return Trained(self._networks.continuation, inputs, self.samples, asdict(self.settings) | record)

    def learn(self, rate: float) -> None:
        """One gradient step of both networks."""
        value_batch, q_batch = (each.sample(self.settings.batch, self._rng) for each in (self._returns, self._q_memory))
        self._networks.learn(value_batch, q_batch, rate)


def train_expected(
    space: Space,
    rules: Rules,
    goal: Goal,
    pricing: Pricing,
    effort: float,
    progress: bool,
    is_futile: Callable[[Trained, Promise], bool] | None,
) -> Trained | None:
    """`pricing` is a first guess at the price of scarcity, beside the real flat price.

    Training stops early if more `is_futile`. The result is None if the space has no successors.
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
            if iteration == round(_SETTLED * settings.iterations):
                trainer.promise = Promise()
            if iteration == review and is_futile and is_futile(trainer.result(), trainer.promise):
                return trainer.result(iterations=iteration + 1, stopped_early=True)
    return trainer.result()
