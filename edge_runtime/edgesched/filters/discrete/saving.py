"""Saving a discrete belief, and taking it up again under a model that may have been edited."""

import hashlib
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from edgesched.arrays import Floats, Value
from edgesched.errors import InputError
from edgesched.filters.base import SavedBelief
from edgesched.filters.discrete.weights import Weighted
from edgesched.model import Variable

if TYPE_CHECKING:
    from edgesched.filters.discrete.base import DiscreteFilter

_LEAST_CHANCE = 1e-9  # marginals may come from a log, which rounds small ones to 0


@lru_cache(maxsize=8)
def _form(belief_filter: "DiscreteFilter") -> str:
    variables = [(each.name, each.values, each.regimes) for each in belief_filter.model.variables]
    return hashlib.sha256(ascii((belief_filter.arrangement, variables)).encode()).hexdigest()[:16]


def save(belief_filter: "DiscreteFilter", beliefs: Weighted) -> list[SavedBelief]:
    arrays = {"weights": beliefs.weights} | ({} if beliefs.states is None else {"states": beliefs.states})
    return [
        SavedBelief(belief_filter.named(row), _form(belief_filter), {key: each[at] for key, each in arrays.items()})
        for at, row in enumerate(belief_filter.marginals(beliefs).tolist())
    ]


def load(belief_filter: "DiscreteFilter", saved: SavedBelief) -> Weighted:
    """Whole if the form is the same. Otherwise each variable keeps its own probabilities."""
    model = belief_filter.model
    if saved.form == _form(belief_filter):
        return _whole(belief_filter, saved.arrays)
    shared = [each for each in model.variables if each.name in saved.marginals]
    if not _nested(saved.marginals, model.variable_index) or not all(
        _nested(saved.marginals[each.name], each.values) for each in shared
    ):
        raise InputError(
            f"The saved belief is of another model than {model.name}: its variables or their values differ."
        )
    kept = {each.name: _by_state(each, saved.marginals[each.name]) for each in shared}
    return belief_filter.independent([kept.get(each.name, each.initial) for each in model.variables], 1)


def _nested(one: Collection[object], other: Collection[object]) -> bool:
    """An edit adds names or removes them. If each side has some of its own, they are different things."""
    return bool(one) and (set(one) <= set(other) or set(other) <= set(one))


def _by_state(variable: Variable, by_value: Mapping[Value, float]) -> Floats:
    chances = np.clip([by_value.get(value, 0.0) for value in variable.values], _LEAST_CHANCE, 1)
    by_state: Floats = (chances / (chances.sum() * variable.regimes)).repeat(variable.regimes)
    return by_state


def _whole(belief_filter: "DiscreteFilter", arrays: Mapping[str, Floats]) -> Weighted:
    beliefs = belief_filter.start(1)
    weights, states = arrays.get("weights", np.empty(0))[None], arrays.get("states", np.empty(0))[None]
    saved = Weighted(weights, None if beliefs.states is None else states)
    fits = weights.shape == beliefs.weights.shape and (beliefs.states is None or states.shape == beliefs.states.shape)
    if not (fits and belief_filter.holds(saved)):
        raise InputError("The saved belief holds figures that are out of range.")
    beliefs[:] = saved
    return beliefs
