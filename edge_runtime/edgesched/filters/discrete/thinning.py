"""Many sharp readings in one step can leave so few particles that an ordinary state has none.

The next reading of that state would then favour whichever particle has it by luck, however rare its other variables
are, and raise a false alarm. So an ordinary state gets back the chance that it is likely to have lost.
"""

import numpy as np
from numpy.random import Generator

from edgesched.arrays import Floats, Ints
from edgesched.filters.discrete.strata import RARE
from edgesched.filters.discrete.weights import Weighted
from edgesched.model import Model

_FEWEST_SEEN = 2.5  # particles; fewer may be a rare state that was drawn by luck
_MOST_EFFECTIVE = 1 / 6


def _keys(model: Model, beliefs: Weighted, variables: tuple[int, ...]) -> Ints:
    """[batch, particle] places in a [batch, row] table over `variables`."""
    assert beliefs.states is not None
    return model.rows(beliefs.states, variables) + model.combinations(variables) * np.arange(len(beliefs))[:, None]


def lost_chances(model: Model, beliefs: Weighted, variables: tuple[int, ...]) -> Floats:
    """[batch, row]: its predicted chance, times the chance that so few particles would miss it, less what it has."""
    keys, weights, size = (
        _keys(model, beliefs, variables),
        beliefs.weights,
        len(beliefs) * model.combinations(variables),
    )
    plain = keys[:, : max(1, keys.shape[1] // 2 - 1)]  # without their weights, these are a sample of the prediction
    predicted = np.bincount(plain.ravel(), minlength=size).reshape(len(keys), -1) / plain.shape[1]
    held = np.bincount(keys.ravel(), weights.ravel(), size).reshape(len(keys), -1)
    predicted[predicted * plain.shape[1] < _FEWEST_SEEN] = 0
    # Weights do not show what a shelter has resampled, so the count is never taken to be full.
    effective_count = np.minimum(1 / np.vecdot(weights, weights)[:, None], _MOST_EFFECTIVE * keys.shape[1])
    # Given the earlier readings, a row may be as likely as it was, or only just ordinary.
    guesses = np.array([predicted, np.minimum(predicted, RARE)])
    lost: Floats = np.maximum((guesses * np.exp(-guesses * effective_count)).max(axis=0) - held, 0)
    return lost


def restored(
    model: Model, beliefs: Weighted, variables: tuple[int, ...], likelihood: Floats, lost: Floats, rng: Generator
) -> Ints:
    """New states. Each particle keeps its row by that row's `likelihood`, or takes another by the `lost` one."""
    assert beliefs.states is not None
    keys, sums = _keys(model, beliefs, variables), lost.cumsum(axis=1)
    heights = rng.random(keys.shape) * (likelihood.take(keys) + sums[:, -1:])
    at, particles = np.nonzero(heights < sums[:, -1:])
    rows = (sums[at] <= heights[at, particles, None]).sum(axis=1)
    states = beliefs.states.copy(order="K")
    for variable, digits in zip(
        variables, np.unravel_index(rows, [model.sizes[each] for each in variables]), strict=True
    ):
        states[at, particles, variable] = digits
    return states
