"""Policies that need no tuning: random, and the three network monitors of the paper's Figure 5.

The paper only sketches those three, so these are our reading of them.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters import Filter
from edgesched.model import Model
from edgesched.policies import Policy, Situation
from edgesched.policies.rules import Rules

_TREE_DEPTH = 10


@dataclass(frozen=True)
class Random:
    seed: int

    def build(self, belief_filter: Filter, rules: Rules) -> Policy:
        rng = np.random.default_rng([self.seed, 7])
        return lambda situation: rng.random((len(situation.predicted), len(rules.members)))


def is_network_of_nodes(model: Model) -> bool:
    """Whether the monitors apply: several binary variables, and sensors that watch one each."""
    return len(model.sizes) > 1 and set(model.sizes) == {2} and all(len(each.watches) == 1 for each in model.sensors)


@dataclass(frozen=True)
class Monitor:
    """Ranks the nodes, and reads the subset whose nodes rank highest.

    mmse: the node whose predicted probability is nearest 0.5.
    vulnerability: the node whose probability is predicted to rise most.
    tree: the first node to fall along the most probable path from the MAP state, else a random one.
    """

    kind: Literal["mmse", "vulnerability", "tree"]
    seed: int

    def build(self, belief_filter: Filter, rules: Rules) -> Policy:
        model, rng = belief_filter.model, np.random.default_rng([self.seed, 8])
        watched = [sensor.watches[0] for sensor in model.sensors]

        def merits(situation: Situation) -> Floats:
            """[batch, variable], all above 0 so that reading beats not reading."""
            if self.kind == "tree":
                falls_at = _first_fall(model, belief_filter.mode(situation.previous)[0])
                soonest: Floats = _TREE_DEPTH + 1 - falls_at + rng.random(falls_at.shape)
                return soonest
            predicted = belief_filter.marginals(situation.predicted)[:, 1::2]
            if self.kind == "mmse":
                return 1 - abs(predicted - 0.5)
            rise: Floats = 2 + predicted - belief_filter.marginals(situation.previous)[:, 1::2]
            return rise

        return lambda situation: merits(situation)[:, watched] @ rules.members.T


def _first_fall(model: Model, states: Ints) -> Ints:
    """[batch, variable]: the step along the most probable path in which each turns to 1, else the depth."""
    likeliest = [variable.table.argmax(axis=1) for variable in model.variables]
    falls_at = np.full(states.shape, _TREE_DEPTH)
    for depth in range(_TREE_DEPTH):
        columns = [
            best[model.rows(states, each.parents)] for best, each in zip(likeliest, model.variables, strict=True)
        ]
        states, before = np.stack(columns, axis=1), states
        falls_at[(states > before) & (falls_at == _TREE_DEPTH)] = depth
        if (states == before).all():
            break
    return falls_at
