"""Beliefs as plain figures. They are worked out for a batch at once, as numpy's overhead is most of the cost of one."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from edgesched.filters.base import Estimate
from edgesched.logs.assets import Entry
from edgesched.step.findings import Findings

_DECIMALS = 8  # a ninth would take a bag10 step to 100 bytes under plain gzip


class Belief(NamedTuple):
    marginals: list[float]  # every value of every variable, in the model's order
    entropy: float
    map_probability: float
    estimates: Mapping[str, Estimate]
    logged: Entry  # its keys in the log, apart from the estimates


def beliefs_in(findings: Findings, rows: list[int]) -> Iterator[Belief]:
    """For these rows, which rise."""
    belief_filter, variables = findings.filter, findings.filter.model.variables
    beliefs = findings.beliefs if len(rows) == len(findings.beliefs) else findings.beliefs[np.array(rows)]
    marginals, (modes, chances) = belief_filter.marginals(beliefs), belief_filter.mode(beliefs)
    places = list(zip(belief_filter.model.variable_index, belief_filter.value_slices, strict=True))
    arrays = (marginals, marginals.round(_DECIMALS), belief_filter.entropy(beliefs), modes, chances)
    columns = zip(*(array.tolist() for array in arrays), belief_filter.estimates(beliefs), strict=True)
    for exact, rounded, entropy, mode, chance, estimates in columns:
        logged = {
            "map_state": {each.name: each.values[index] for each, index in zip(variables, mode, strict=True)},
            "map_probability": round(chance, _DECIMALS),
            "entropy": round(entropy, _DECIMALS),
            "marginals": {name: rounded[place] for name, place in places},
        }
        yield Belief(exact, entropy, chance, estimates, logged)
