"""What the exact filter and the particle filter share: a belief is a list of whole states, each with a weight."""

from abc import abstractmethod
from collections.abc import Callable
from operator import itemgetter

import numpy as np

from edgesched.arrays import Floats, is_stochastic
from edgesched.errors import ModelError
from edgesched.filters.discrete.base import DiscreteFilter
from edgesched.filters.discrete.gains import Gains, Method, event_methods
from edgesched.filters.discrete.outcomes import all_outcomes, most_outcomes, watched_by
from edgesched.filters.discrete.scores import scored_events, weighted_score
from edgesched.filters.discrete.weights import Weighted, condition, lift
from edgesched.model.objectives import Objective

_JOINT_WORK = 1 << 19  # past this for one belief, the gains are of single sensors
_MOST_WORK = 1 << 28


class MemberFilter(DiscreteFilter):
    @abstractmethod
    def spread(self, beliefs: Weighted, variables: tuple[int, ...], tables: Floats) -> Floats:
        """Look up each member in [batch, ..., row] tables over `variables`: [batch, ..., member]."""

    def condition(
        self, beliefs: Weighted, variables: tuple[int, ...], likelihood: Floats, again: bool = False
    ) -> tuple[Weighted, Floats]:
        if again:  # many sharp readings in one step could underflow
            beliefs = Weighted(lift(beliefs.weights.copy()), beliefs.states)
        weights, chances = condition(beliefs.weights, self.spread(beliefs, variables, likelihood))
        if weights is None:
            beliefs = beliefs[np.arange(len(chances))]
            if (rows := np.flatnonzero((chances == 0) & likelihood.any(axis=1))).size:
                beliefs[rows] = self.forget(beliefs[rows], variables)
            by_member = self.spread(beliefs, variables, likelihood)
            by_member[np.vecdot(beliefs.weights, by_member) == 0] = 1
            weights, _ = condition(beliefs.weights, by_member)
            assert weights is not None
        return Weighted(weights, beliefs.states), chances

    def holds(self, beliefs: Weighted) -> bool:
        states = beliefs.states
        is_in_range = states is None or bool(states.min() >= 0 and (states < self.model.sizes).all())
        return is_in_range and is_stochastic(beliefs.weights, len(beliefs), self.width)

    def scorer(self, objective: Objective) -> Callable[[Weighted], Floats]:
        """Weights that sum to p give p times their score."""
        events, shape = scored_events(objective, self.model)
        read = self.reader(events)
        return lambda beliefs: weighted_score(objective, read(beliefs).reshape(-1, *shape))

    def gain_methods(self, objective: Objective, watches: list[tuple[int, ...]], outcomes: int) -> list[Method]:
        """The ways to find the gains of groups with these watched variables and at most so many outcomes each."""
        return event_methods(self.model, objective, watches, outcomes)

    def plan_gains(self, objective: Objective, sets: list[tuple[int, ...]]) -> tuple[Gains, bool]:
        """The cheapest method."""
        model = self.model
        singles: list[tuple[int, ...]] = [(sensor,) for sensor in range(len(model.sensors))]
        for groups in (sets, singles):
            most = most_outcomes(model, groups)
            methods = self.gain_methods(objective, [watched_by(model, each) for each in groups], most)
            work, build = min(methods, key=itemgetter(0))
            if work <= _JOINT_WORK or max(map(len, groups)) <= 1:
                break
        if work > _MOST_WORK:
            raise ModelError(
                f"{model.name}: the {objective.kind} objective is too large to compute on this model. "
                "Use --objective marginal, or --focus on a few variables."
            )
        return build(all_outcomes(model, tuple(groups), most)), groups is not singles
