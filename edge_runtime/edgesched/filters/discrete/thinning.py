"""Many sharp readings in one step can leave so few particles that an ordinary state has none.

The next reading of that state would then favour whichever particle has it by luck, however rare its other variables
are, and raise a false alarm. So an ordinary state gets back the chance that it is likely to have lost.
"""

from functools import reduce

import numpy as np
from numpy.random import Generator

from edgesched.arrays import Floats, Ints
from edgesched.filters.discrete.strata import RARE
from edgesched.filters.discrete.weights import Weighted
from edgesched.model import Model

_MOST_EFFECTIVE = 1 / 6


def _keys(model: Model, beliefs: Weighted, variables: tuple[int, ...]) -> Ints:
    """[batch, particle] places in a [batch, row] table over `variables`."""
    assert beliefs.states is not None
    return model.rows(beliefs.states, variables) + model.combinations(variables) * np.arange(len(beliefs))[:, None]


def lost_chances(model: Model, beliefs: Weighted, variables: tuple[int, ...], floors: list[Floats]) -> Floats:
    """[batch, row]: a chance that it must have, times the chance that so few particles would miss it, less what it has.

    Whatever other variables were read, a state is at least as likely as its `floors`: the least chance of moving to it.
    """
    least = reduce(np.multiply.outer, (floors[variable] for variable in variables)).ravel()
    keys, weights = _keys(model, beliefs, variables), beliefs.weights
    held = np.bincount(keys.ravel(), weights.ravel(), len(keys) * len(least)).reshape(len(keys), -1)
    # Weights do not show what a shelter has resampled, so the count is never taken to be full.
    count = np.minimum(1 / np.vecdot(weights, weights)[:, None], _MOST_EFFECTIVE * keys.shape[1])
    chances = np.minimum(least, np.maximum(1 / count, RARE))
    lost: Floats = np.maximum(chances * np.exp(-chances * count) - held, 0)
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
