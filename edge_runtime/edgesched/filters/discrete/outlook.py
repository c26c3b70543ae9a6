"""What a policy sees of a discrete belief: its moments and the one-step gains, read off it in one pass."""

from typing import TYPE_CHECKING

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.base import View
from edgesched.filters.discrete.gains import Gains
from edgesched.filters.discrete.moments import Moments
from edgesched.filters.discrete.weights import Weighted
from edgesched.model.objectives import Objective

if TYPE_CHECKING:
    from edgesched.filters.discrete.base import DiscreteFilter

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
        self._gains, self.is_joint = belief_filter.plan_gains(objective, sets) if objective else (None, True)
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
