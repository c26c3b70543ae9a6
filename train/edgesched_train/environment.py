"""A Gymnasium environment for any model, for those who bring their own learner."""

from pathlib import Path
from typing import Any, Literal

import gymnasium
import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.errors import InputError
from edgesched.model import Model
from edgesched.policies.network import Inputs, Observer
from edgesched.policies.rules import Rules, pick
from edgesched.policies.timer import likeness
from edgesched_train.problem import pose
from edgesched_train.settings import Settings
from edgesched_train.simulation.episodes import Episodes
from edgesched_train.simulation.goals import make_score

_FAR = 1000.0  # the features of numbers are mostly logarithms, where those of variables are chances


class SchedulingEnv(gymnasium.Env[Floats, np.int64]):
    """An action is an index into `subsets`. One that the rules forbid is replaced by the most similar allowed one.

    The observation is the predicted belief, or on a large model its moments, then the state of the
    rules. The reward is the objective's `level` after the reading, or its `change` as in the paper,
    less the priced cost. Episodes are truncated at the model's length, and never terminate.
    """

    def __init__(
        self,
        model: Model | str | Path,
        settings: Settings | None = None,
        *,
        observation: Literal["belief", "moments"] | None = None,
        reward: Literal["level", "change"] = "level",
    ) -> None:
        """`settings` gives the objective, focus, sensors, price, budget and filter."""
        self._problem = problem = pose(model, settings or Settings())
        if observation not in (None, "belief", "moments") or reward not in ("level", "change"):
            raise InputError('observation must be "belief" or "moments", and reward "level" or "change".')
        self._inputs = Inputs(observation or ("belief" if problem.space.is_listed else "moments"))
        self._rewards_change = reward == "change"
        self._rules = Rules(problem.model, problem.choices)
        self.subsets = [[problem.model.sensors[sensor].name for sensor in subset] for subset in problem.choices.subsets]
        self._filter = problem.space.filter
        self._observe = Observer(self._inputs, self._filter, self._rules)
        self._score = make_score(problem.goal, self._filter)
        self.action_space = gymnasium.spaces.Discrete(len(self.subsets))
        self._bounds = (-_FAR, _FAR) if problem.model.numbers else (0.0, 1.0)
        self.observation_space = gymnasium.spaces.Box(*self._bounds, self._start(0).shape, np.float32)

    def _start(self, seed: int) -> Floats:
        belief_filter = self._filter
        if self._problem.space.is_sampled:  # its random numbers must follow the seed too
            belief_filter = self._problem.engine.build(self._problem.model, seed)
        self._episodes = Episodes(belief_filter, self._rules, 1, (seed, 0))
        self._level = float(self._score(self._episodes.beliefs)[0])
        return self._next_observation()

    def _next_observation(self) -> Floats:
        features = self._observe(self._episodes.begin_step())[0][0]
        observation: Floats = np.clip(features, *self._bounds).astype(np.float32)
        return observation

    def action_masks(self) -> Bools:
        """[action]: which the rules allow now."""
        allowed = self._episodes.allowed()
        return np.ones(len(self.subsets), bool) if allowed is None else allowed[0]

    def _mask(self) -> Ints:
        """As `action_space.sample` takes it."""
        return self.action_masks().astype(np.int8)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        observation = self._start(int(self.np_random.integers(1 << 32)))
        return observation, {"action_mask": self._mask()}

    def step(self, action: np.int64 | int) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < len(self.subsets):
            raise InputError(f"The action is {action}; it must be from 0 to {len(self.subsets) - 1}.")
        episodes, allowed, subset = self._episodes, self.action_masks(), int(action)
        if not allowed[subset]:
            subset = int(pick(likeness(self._rules, subset)[None], allowed[None])[0])
        cost = float(episodes.finish_step(np.array([subset]))[0])
        before, self._level = self._level, float(self._score(episodes.beliefs)[0])
        reward = self._level - (before if self._rewards_change else 0) - self._problem.choices.price * cost
        truncated = episodes.step >= self._problem.model.episode_steps
        observation = self._next_observation()
        info = {"action": subset, "objective": self._level, "cost": cost, "action_mask": self._mask()}
        return observation, reward, False, truncated, info
