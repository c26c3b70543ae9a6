"""The one-step gain of every subset of sensors, given which of them are warm."""

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.filters import Beliefs, Filter
from edgesched.filters.base import View
from edgesched.model.objectives import Objective
from edgesched.policies.rules import Rules


class ReadingSets:
    """The sets of sensors that can give readings together: each subset, less any still warming."""

    def __init__(self, rules: Rules) -> None:
        places = {subset: place for place, subset in enumerate(rules.choices.subsets)}
        # Each slow sensor of a subset has a bit, which is set while it is warming. The bits pick one of its sets.
        self._bits = np.zeros(rules.members.T.shape)
        firsts, found = [], list[int]()
        for column, subset in enumerate(rules.choices.subsets):
            bits = {sensor: 1 << bit for bit, sensor in enumerate(each for each in subset if rules.warmups[each])}
            self._bits[list(bits), column] = list(bits.values())
            firsts.append(len(found))
            for warming in range(1 << len(bits)):
                warm = tuple(sensor for sensor in subset if not warming & bits.get(sensor, 0))
                found.append(places.setdefault(warm, len(places)))
        self.sets = list(places)  # starts with the subsets, in their order
        self._firsts, self._found = np.array(firsts), np.array(found)

    def of(self, ready: Bools) -> Ints:
        """[batch, subset] indices into `sets`, for [batch, sensor] readiness."""
        sets: Ints = self._found.take(self._firsts + (~ready).dot(self._bits).astype(np.intp))
        return sets


class Lookahead:
    def __init__(
        self, belief_filter: Filter, rules: Rules, objective: Objective | None, view: View | None = None
    ) -> None:
        self._subsets = len(rules.members)
        self._reading_sets = ReadingSets(rules)
        self._sum_over = rules.members.T.astype(float)
        self.outlook = belief_filter.outlook(objective, self._reading_sets.sets, view)

    def __call__(self, beliefs: Beliefs, ready: Bools | None) -> tuple[list[Floats], Floats | None]:
        """The belief's features in pieces, and [batch, subset] gains. `ready` is None if all sensors are warm."""
        features, gains = self.outlook(beliefs)
        if gains is None:
            return features, None
        if not self.outlook.is_joint:
            return features, (gains if ready is None else gains * ready).dot(self._sum_over)
        if ready is None:
            return features, gains if gains.shape[1] == self._subsets else gains[:, : self._subsets]
        return features, np.take_along_axis(gains, self._reading_sets.of(ready), axis=1)

    def gains(self, beliefs: Beliefs, ready: Bools | None) -> Floats:
        """For a lookahead that has an objective."""
        gains = self(beliefs, ready)[1]
        assert gains is not None
        return gains
