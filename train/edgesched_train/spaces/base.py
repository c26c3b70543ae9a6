"""A model with its filter, as the trainer, the baselines and `eval` see it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from edgesched.arrays import Floats, Ints
from edgesched.filters import Filter, FilterSpec
from edgesched.filters.base import Own
from edgesched.model import Model
from edgesched.model.objectives import Objective, ObjectiveKind
from edgesched.policies.rules import BANKED_STEPS, Rules
from edgesched_train.simulation.goals import Goal, Score

Gauge = Callable[[Own, Floats], dict[str, Floats]]
"""From beliefs and the true [batch, part] states to [batch] figures by name. One of them is `objective`."""


@dataclass(frozen=True, eq=False)
class Branches:
    """Everything that could follow a reading."""

    chances: Floats  # [batch, tried, outcome]
    summaries: Floats  # [batch, tried, outcome, summary] of the posteriors, for the value network
    scores: Floats | None  # [batch, tried]: the expected score of the posterior, if it was asked for


class Successors(Protocol):
    outcomes: int  # of each set of sensors
    microseconds: float  # roughly, for one outcome of one belief
    gains_are_changes: bool  # whether the outlook's gain is the expected change in the score

    def __call__(self, predicted: Own, sets: Ints, score: Score | None) -> Branches:
        """For [batch, tried] places in the list of sets."""

    def summarise(self, posteriors: Own, renewed: Ints | None = None) -> Floats:
        """[batch, summary]. If `renewed` is given, all other rows come from the beliefs of the last call."""


class Space(ABC):
    objectives: tuple[ObjectiveKind, ...]  # the kinds that apply
    is_sampled = False  # whether a belief is a sample, which cannot measure a large joint distribution
    is_listed = False  # whether a belief is a weight for every state, and few enough to give to a network
    training_share = 1.0  # of the usual length of training
    least_lead = 0.0  # over greedy, as a share of its score, that a network needs where real logs are unlike the model

    def __init__(self, model: Model, engine: FilterSpec, seed: int = 0) -> None:
        self.model, self.engine, self.seed = model, engine, seed

    @cached_property
    def filter(self) -> Filter:
        return self.engine.build(self.model, self.seed)

    @cached_property
    def entries(self) -> int:
        """Of one belief, by which the work of a step is estimated."""
        return max(1, self.engine.belief_bytes(self.model) // 8)

    @cached_property
    def multiplications(self) -> int:
        """In one belief's prediction, where that is by matrices."""
        return 0

    def branches(self, rules: Rules) -> int:
        """How many possible readings a look ahead weighs."""
        return len(rules.members)

    @property
    def default_objective(self) -> ObjectiveKind:
        return self.objectives[0]

    def default_bank(self, rules: Rules) -> float:
        """In steps of budget."""
        return BANKED_STEPS

    def affords(self, goal: Goal) -> bool:
        """Whether this goal can be scored quickly enough to train on."""
        return isinstance(goal, Objective)

    def can_look_ahead(self, objective: Objective) -> bool:
        """Whether this objective's gains are quick enough to find in every step."""
        return True

    def is_quiet(self, objective: Objective, steps: int) -> bool:
        """Whether so little happens in so many steps that episodes cannot tell one policy from another."""
        return False

    def stand_in(self, goal: Goal, particles: int) -> "Space":
        """One to tune or score on, which may be far cheaper."""
        return self

    def to_learn_on(self, goal: Goal, particles: int) -> "Space":
        """One that has `successors`, and that shows a network the same features."""
        return self.stand_in(goal, particles)

    def successors(self, sets: list[tuple[int, ...]]) -> Successors | None:
        """None if no network can be trained here. The policy is then greedy."""
        return None

    def scarcity(self, rules: Rules, objective: Objective) -> float | None:
        """Greedy's price of scarcity under a budget. None leaves it to a search by simulation."""
        return None

    @abstractmethod
    def gauge(self, belief_filter: Filter, goal: Goal) -> Gauge: ...

    def derived(self, means: Mapping[str, float], steps: int) -> dict[str, float]:
        """More figures for a policy, from the means of its others over episodes of so many steps."""
        return {}
