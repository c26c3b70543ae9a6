"""What a policy sees of a discrete belief: its moments and the one-step gains, read off it in one pass."""

from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from edgesched.arrays import Floats
from edgesched.errors import ModelError
from edgesched.filters.base import View
from edgesched.filters.discrete.gains import Gains
from edgesched.filters.discrete.moments import Moments
from edgesched.filters.discrete.outcomes import all_outcomes, most_outcomes, watched_by
from edgesched.filters.discrete.weights import Weighted
from edgesched.model.objectives import Objective

if TYPE_CHECKING:
    from edgesched.filters.discrete.base import DiscreteFilter

_JOINT_WORK = 1 << 19  # past this for one belief, the gains are of single sensors
_MOST_WORK = 1 << 28
_NOTHING = np.empty((0, 0))


class DiscreteOutlook:
    def __init__(
        self,
        belief_filter: "DiscreteFilter",
        objective: Objective | None,
        sets: list[tuple[int, ...]],
        view: View | None,
    ) -> None:
        self._filter, self._is_whole = belief_filter, view == "belief"
        self._moments = Moments(belief_filter.model) if view == "moments" else None
        self._gains: Gains | None
        self._gains, self.is_joint = _plan_gains(belief_filter, objective, sets) if objective else (None, True)
        shown = self._moments.events if self._moments else []
        events, self._split = shown + (self._gains.events if self._gains else []), len(shown)
        self._read = belief_filter.reader(events) if events else None

    def __call__(self, beliefs: Weighted) -> tuple[list[Floats], Floats | None]:
        chances = self._read(beliefs) if self._read else _NOTHING
        gains = self._gains(beliefs, chances[:, self._split :]) if self._gains else None
        if self._moments:
            return self._moments(chances[:, : self._split]), gains
        return [self._filter.joint(beliefs).copy()] if self._is_whole else [], gains

    def feature_names(self) -> list[str]:
        if self._moments:
            return self._moments.names()
        names = ", ".join(self._filter.model.variable_index)
        return [f"the predicted probability of each combination of ({names}), the last changing fastest"]


def _plan_gains(
    belief_filter: "DiscreteFilter", objective: Objective, sets: list[tuple[int, ...]]
) -> tuple[Gains, bool]:
    """The cheapest method, and whether it is for the sets. If that would be too much work it is for single sensors."""
    model = belief_filter.model
    singles: list[tuple[int, ...]] = [(sensor,) for sensor in range(len(model.sensors))]
    for groups in (sets, singles):
        most = most_outcomes(model, groups)
        methods = belief_filter.gain_methods(objective, [watched_by(model, each) for each in groups], most)
        work, build = min(methods, key=itemgetter(0))
        if work <= _JOINT_WORK or max(map(len, groups)) <= 1:
            break
    if work > _MOST_WORK:
        raise ModelError(
            f"{model.name}: the {objective.kind} objective is too large to compute on this model. "
            "Use --objective marginal, or --focus on a few variables."
        )
    return build(all_outcomes(model, tuple(groups), most)), groups is not singles
