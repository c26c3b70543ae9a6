"""Beliefs as plain figures. They are worked out for a batch at once, as numpy's overhead is most of the cost of one."""

from collections.abc import Mapping
from operator import getitem
from typing import NamedTuple

import numpy as np

from edgesched.filters import Beliefs, Filter
from edgesched.filters.base import Estimate
from edgesched.logs.assets import Entry

_SCALE = 1e8  # 8 decimals; a ninth would take a bag10 step to 100 bytes under plain gzip


class Belief(NamedTuple):
    entropy: float
    map_probability: float
    estimates: Mapping[str, Estimate]
    logged: Entry  # its keys in the log, apart from the estimates


class Summariser:
    """For the assets of one filter."""

    def __init__(self, belief_filter: Filter) -> None:
        self._filter, self._places = belief_filter, belief_filter.value_slices
        self._names = list(belief_filter.model.variable_index)
        self._values = [variable.values for variable in belief_filter.model.variables]

    def __call__(self, beliefs: Beliefs, rows: list[int]) -> list[Belief]:
        """For these rows, which rise."""
        belief_filter, names, summaries = self._filter, self._names, []
        beliefs = beliefs if len(rows) == len(beliefs) else beliefs[np.array(rows)]
        modes, chances = belief_filter.mode(beliefs)
        for marginals, entropy, mode, chance, estimates in zip(
            (np.rint(belief_filter.marginals(beliefs) * _SCALE) / _SCALE).tolist(),
            belief_filter.entropy(beliefs).tolist(),
            modes.tolist(),
            chances.tolist(),
            belief_filter.estimates(beliefs),
            strict=False,
        ):
            logged = {
                "map_state": dict(zip(names, map(getitem, self._values, mode), strict=False)),
                "map_probability": round(chance * _SCALE) / _SCALE,
                "entropy": round(entropy * _SCALE) / _SCALE,
                "marginals": dict(zip(names, map(marginals.__getitem__, self._places), strict=False)),
            }
            summaries.append(Belief(entropy, chance, estimates, logged))
        return summaries
