"""Algorithm 1 of the paper. docs/results/paper.md lists where this departs from it."""

from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import torch

from edgesched.arrays import Bools
from edgesched.filters import Filter
from edgesched.policies.network import Inputs, Observer
from edgesched.policies.rules import Rules, pick
from edgesched_train.learners.memory import Memory
from edgesched_train.learners.networks import Adam, Perceptron, Trained
from edgesched_train.progress import progress_bar
from edgesched_train.simulation.episodes import Episodes
from edgesched_train.simulation.goals import Goal, make_score

_MOST_MEMORY_BYTES = 2 << 30


@dataclass(frozen=True)
class DqnSettings:
    """Section 4 of the paper gives all but `steps`, `start` and `parallel`."""

    steps: int = 200_000
    start: Literal["known", "random"] = "known"
    parallel: int = 32  # episodes side by side
    hidden: tuple[int, ...] = (128, 128, 128)
    learning_rate: float = 5e-4
    memory: int = 100_000
    batch: int = 64
    discount: float = 0.95
    epsilon: float = 0.1
    update_every: int = 4
    tau: float = 1e-3


class _QLearner:
    def __init__(self, inputs: int, subsets: int, settings: DqnSettings) -> None:
        self._settings = settings
        self.network, self._target = (Perceptron([inputs, *settings.hidden, subsets]) for _ in range(2))
        self._weights, self._target_weights = list(self.network.parameters()), list(self._target.parameters())
        self._optimiser = Adam(self.network)

    def update(self, minibatch: list[torch.Tensor]) -> None:
        before, subsets, rewards, after, allowed = minibatch
        with torch.no_grad():
            best = self._target.forward(after).masked_fill_(~allowed, -torch.inf).amax(dim=1)
            targets = rewards + self._settings.discount * best  # equation 23
        values = self.network.forward(before).gather(1, subsets[:, None])[:, 0]
        loss = torch.nn.functional.mse_loss(values, targets, reduction="sum")  # equation 24
        self._optimiser.descend(loss, self._settings.learning_rate)
        with torch.no_grad():
            for slow, fast in zip(self._target_weights, self._weights, strict=True):
                slow.lerp_(fast, self._settings.tau)  # equation 26


def train_dqn(
    belief_filter: Filter, rules: Rules, goal: Goal, settings: DqnSettings, seed: int, progress: bool
) -> Trained:
    rng, count = np.random.default_rng(seed), settings.parallel
    inputs, score = Inputs("belief"), make_score(goal, belief_filter)
    observe = Observer(inputs, belief_filter, rules)
    episodes = Episodes(belief_filter, rules, count, (seed, 0))

    def allowed_now() -> Bools:
        allowed = episodes.allowed()
        return np.broadcast_to(True if allowed is None else allowed, (count, len(rules.members)))

    (sample,) = observe(episodes.begin_step())
    learner = _QLearner(sample.shape[1], len(rules.members), settings)
    memory = Memory(min(settings.memory, settings.steps + count, _MOST_MEMORY_BYTES // (8 * sample.shape[1])))
    updates, states = 0, belief_filter.model.state_count
    with progress_bar("training", settings.steps, progress) as bar:
        while memory.added < settings.steps:
            random_start = rng.dirichlet(np.ones(states), count) if settings.start == "random" else None
            episodes.restart(np.arange(count), random_start)
            level = score(episodes.beliefs)
            (seen,), allowed = observe(episodes.begin_step()), allowed_now()
            for _ in range(min(belief_filter.model.episode_steps, -((memory.added - settings.steps) // count))):
                exploring = rng.random((count, 1)) < settings.epsilon  # equation 19
                subsets = pick(np.where(exploring, rng.random(allowed.shape), learner.network.evaluate(seen)), allowed)
                costs = episodes.finish_step(subsets)
                level, level_before = score(episodes.beliefs), level
                rewards = level - level_before - rules.choices.price * costs  # equations 14 and 15
                (following,), allowed = observe(episodes.begin_step()), allowed_now()
                memory.add(seen, subsets, rewards, following, allowed)
                seen = following
                while updates < memory.added // settings.update_every:
                    updates += 1
                    learner.update(memory.sample(settings.batch, rng))
                bar.update(count)
    return Trained(learner.network, inputs, (sample,), asdict(settings) | {"updates": updates})
