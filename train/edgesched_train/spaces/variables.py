"""Discrete variables: under any filter, with a weight for every state, or with particles."""

import math
from functools import cached_property

from edgesched.arrays import Floats, Ints
from edgesched.filters import Filter, Particles
from edgesched.filters.base import Own
from edgesched.filters.discrete.operators import Contraction, Dense, Operators
from edgesched.filters.discrete.outcomes import most_outcomes
from edgesched.filters.discrete.product import Product
from edgesched.model import Model
from edgesched.model.objectives import Objective, ObjectiveKind
from edgesched.policies.rules import Rules
from edgesched_train.simulation.goals import Goal, make_score
from edgesched_train.spaces.base import Gauge, Space, Successors
from edgesched_train.spaces.successors import WeightedSuccessors

JOINT_STATES = 1 << 14
"""Training reaches objectives over the whole joint distribution up to this many states."""

_EXACT_IS_CHEAP_STATES = 1 << 11
_FEW_CELLS = 256
_MOST_PAIRS = 250 * 250
_FEWEST_PARTICLES, _MOST_STAND_IN_ENTRIES = 100, 100_000
_NO_DOUBT = 0.01  # of each variable


def needs_joint(model: Model, goal: Goal) -> bool:
    """Whether the goal is over more combinations of values than particles can measure."""
    if not isinstance(goal, Objective):
        return True
    blocks = goal.blocks(model)
    return any(len(b) > 1 and math.prod(len(model.variables[v].values) for v in b) > _FEW_CELLS for b in blocks)


class VariableSpace(Space):
    objectives = ("entropy", "map", "marginal")
    _states_a_branch = 4  # a product of parts forms each posterior

    def branches(self, rules: Rules) -> int:
        return self._states_a_branch * len(rules.members) * most_outcomes(self.model, list(rules.choices.subsets))

    @property
    def default_objective(self) -> ObjectiveKind:
        return "entropy" if self.is_listed else "marginal"

    def affords(self, goal: Goal) -> bool:
        return self.is_listed or not needs_joint(self.model, goal)

    def can_look_ahead(self, objective: Objective) -> bool:
        """The marginals' gains weigh each sensor against each variable that is connected to it."""
        variables = len(self.model.variables)
        connected = max(map(len, self.engine.groups)) if isinstance(self.engine, Product) else variables
        pairs = min(len(objective.focus) or connected, connected) * len(self.model.sensors) * connected / variables
        return objective.kind != "marginal" or pairs <= _MOST_PAIRS

    def is_quiet(self, objective: Objective, steps: int) -> bool:
        beliefs, focus = self.filter.start(1), list(objective.focus) or slice(None)
        first, _ = self.filter.marginal_modes(beliefs)
        for skipped in (1, 3, 10, steps):  # most models show their doubt at once
            beliefs = self.filter.skip(beliefs, skipped)
            modes, chances = self.filter.marginal_modes(beliefs)
            if ((modes != first) | (chances < 1 - _NO_DOUBT))[0, focus].any():
                return False
        return True

    def to_learn_on(self, goal: Goal, particles: int) -> Space:
        return ParticleSpace(self.model, Particles(particles), self.seed)

    def gauge(self, belief_filter: Filter, goal: Goal) -> Gauge:
        score = make_score(goal, belief_filter)
        focus = list(goal.focus) if isinstance(goal, Objective) and goal.focus else slice(None)
        same_as = goal.kind if goal in (Objective("entropy"), Objective("map")) else None

        def measure(beliefs: Own, states: Ints) -> dict[str, Floats]:
            truth, entropy = self.model.visible(states), belief_filter.entropy(beliefs)
            mode, top = belief_filter.mode(beliefs)
            return {
                "entropy": entropy,
                "map_probability": top,
                "hit_rate": (mode == truth).all(axis=1),
                "accuracy": (belief_filter.marginal_modes(beliefs)[0] == truth)[:, focus].mean(axis=1),
                "objective": score(beliefs) if same_as is None else top if same_as == "map" else -entropy,
            }

        return measure


class _WeightedSpace(VariableSpace):
    _states_a_branch = 1

    def to_learn_on(self, goal: Goal, particles: int) -> Space:
        return self.stand_in(goal, particles)

    def successors(self, sets: list[tuple[int, ...]]) -> Successors:
        return WeightedSuccessors(self.filter, sets)


class ListedSpace(_WeightedSpace):
    engine: Operators

    @cached_property
    def multiplications(self) -> int:
        stages = [self.engine.stages[place] for place in self.engine.routes[0]]
        dense = sum(each.matrix.size for each in stages if isinstance(each, Dense)) // 2  # these run twice as fast
        return dense + sum(
            math.prod(each.shape) * each.kernel.shape[2] for each in stages if isinstance(each, Contraction)
        )

    @property
    def is_listed(self) -> bool:  # type: ignore[override]
        return self.model.state_count <= JOINT_STATES

    def stand_in(self, goal: Goal, particles: int) -> Space:
        model = self.model
        if model.state_count > _EXACT_IS_CHEAP_STATES and len(model.variables) > 1 and not needs_joint(model, goal):
            return ParticleSpace(model, Particles(particles), self.seed)
        return self


class ParticleSpace(_WeightedSpace):
    is_sampled = True
    engine: Particles

    @cached_property
    def entries(self) -> int:
        return self.engine.count * len(self.model.variables)

    def stand_in(self, goal: Goal, particles: int) -> Space:
        affordable = max(_FEWEST_PARTICLES, _MOST_STAND_IN_ENTRIES // len(self.model.variables))
        return ParticleSpace(self.model, Particles(min(particles, affordable, self.engine.count)), self.seed)
