"""The `expected` trainer's settings, chosen from the size of the problem."""

from dataclasses import dataclass

import numpy as np

from edgesched.policies.rules import Rules
from edgesched_train.simulation.workload import step_microseconds
from edgesched_train.spaces.base import Space, Successors

_BRANCHES = 48  # (subset, outcome) pairs backed up from one belief, about
_FEWEST_TRIED = 6


@dataclass(frozen=True)
class ExpectedSettings:
    iterations: int
    episodes: int  # side by side
    tried: int  # subsets backed up from each belief
    discount: float
    q_memory: int
    value_steps: int  # how many of the latest steps the value network learns from
    trace: float  # the lambda of its targets
    updates: int = 1  # gradient steps in each iteration
    batch: int = 256
    hidden: tuple[int, ...] = (96, 96)
    learning_rate: float = 2e-3
    value_scale: float = 3.0
    q_scale: float = 0.3
    centring: float = 0.97
    cost_scale: float = 0.3  # rewards are taken to vary by at least this share of the dearest step's price
    near: float = 3.0  # how much more the subsets that are nearly best count in the fit
    reserve: float = 0.2


def size_training(space: Space, rules: Rules, successors: Successors, effort: float) -> ExpectedSettings:
    """Harder problems get more iterations; dearer steps get fewer episodes side by side."""
    model, subsets = space.model, len(rules.members)
    tried = min(subsets, max(_FEWEST_TRIED, _BRANCHES // successors.outcomes))
    row = step_microseconds(space, rules) + tried * successors.outcomes * successors.microseconds
    row *= 1.5 if space.is_sampled else 1
    episodes = int(np.clip(8 * round(700 / row), 16, 128))

    long_sighted = rules.has_state or rules.choices.price > 0
    horizon = np.clip(model.episode_steps / 5, 20, 100)
    if long_sighted:
        horizon = max(100, 10 * int(rules.warmups.max()))
    iterations = (5000 if long_sighted else 4000 if subsets > tried else 2400) * min(1.0, 20_000 / (episodes * row))
    return ExpectedSettings(
        iterations=max(1, round(effort * space.training_share * iterations)),
        episodes=episodes,
        tried=tried,
        discount=float(1 - 1 / horizon),
        q_memory=100 * episodes,
        value_steps=64 if long_sighted else 16,
        trace=0.9 if long_sighted else 0.0,
    )
