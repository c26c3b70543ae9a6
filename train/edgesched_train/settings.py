"""The choices that `train` takes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from edgesched.errors import InputError, unknown_name
from edgesched.model.objectives import ObjectiveKind
from edgesched.step.grouping import MOST_ASSETS
from edgesched_train.simulation.goals import PosteriorFunction

Algorithm = Literal["expected", "dqn"]
PolicyKind = Literal[
    "network", "greedy", "rota", "timer", "round_robin", "best_fixed", "best_rota", "greedy_entropy", "greedy_map"
]
Start = Literal["known", "random"]


@dataclass(frozen=True)
class Settings:
    """Each field is the `train` option of the same name."""

    objective: ObjectiveKind | PosteriorFunction | None = None  # None: entropy, or marginal on a large model
    focus: Sequence[str] = ()
    sensors: Sequence[str] | None = None
    algorithm: Algorithm = "expected"
    policy: PolicyKind | None = None  # None: a network, or greedy where that is as good
    price: float = 0.0
    budget: float | str | None = None  # a mean cost a step, or text such as "500/day"
    seed: int = 0
    effort: float = 1.0  # scales the length of training
    filter: str | None = None  # None: what the model file says
    particles: int | None = None
    start: Start = "known"  # dqn's starting belief
    dqn: Mapping[str, Any] = field(default_factory=dict)  # other fields of DqnSettings
    assets: int = 1  # of a site; `budget` is then the whole site's
    bank: float | str | None = None  # how long savings may be kept: steps, or text such as "2d"

    def __post_init__(self) -> None:
        choices = {"algorithm": Algorithm, "start": Start}
        if self.policy is not None:
            choices["policy"] = PolicyKind
        if isinstance(self.objective, str):
            choices["objective"] = ObjectiveKind
        for name, kind in choices.items():
            if getattr(self, name) not in get_args(kind):
                raise InputError(f"--{name}: {unknown_name(name, getattr(self, name), get_args(kind))}")
        if isinstance(self.focus, str) or isinstance(self.sensors, str):
            raise InputError("focus and sensors each take a list of names, not one string.")
        if not 0 < self.effort < math.inf:
            raise InputError(f"--effort is {self.effort}; it must be above 0.")
        if self.seed < 0:
            raise InputError(f"--seed is {self.seed}; it must be 0 or more.")
        if not (isinstance(self.assets, int) and 1 <= self.assets <= MOST_ASSETS):
            raise InputError(f"--assets is {self.assets}; it must be a whole number from 1 to {MOST_ASSETS:,}.")
        if self.budget is None and (self.assets > 1 or self.bank is not None):
            raise InputError(f"{'--assets' if self.assets > 1 else '--bank'} needs --budget, such as --budget 10.")
        if callable(self.objective) and (not self.may_learn or self.focus):
            raise InputError("An objective function needs the network policy, and takes no focus.")
        if (self.start != "known" or self.dqn) and self.algorithm != "dqn":
            raise InputError("--start and the dqn settings apply only with --algorithm dqn.")

    @property
    def may_learn(self) -> bool:
        return self.policy in (None, "network")

    def options(self) -> list[str]:
        """The command-line words that pose the same problem, whatever the policy."""
        words = ["--objective", self.objective] if isinstance(self.objective, str) else []
        for variable in self.focus:
            words += ["--focus", variable]
        given = {
            "sensors": self.sensors and ",".join(self.sensors),
            "price": self.price,
            "budget": self.budget,
            "assets": self.assets > 1 and self.assets,
            "bank": None if self.bank is None else str(self.bank),
            "filter": self.filter,
            "particles": self.particles,
        }
        return words + [word for name, value in given.items() if value for word in (f"--{name}", str(value))]
