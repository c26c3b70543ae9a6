"""The step of EM that moves a model's tables. Each row leans on its old self, and moves only on clear evidence."""

from dataclasses import replace

import numpy as np

from edgesched.arrays import Bools, Floats
from edgesched.model import UNKNOWN, Model, Variable
from edgesched.model.gaussian import Gaussian
from edgesched.model.responses import Response
from edgesched.model.spiky import Spiky
from edgesched_models.fitting.counting import normalised
from edgesched_models.fitting.unlabelled.readings import SPIKE_SDS, significant
from edgesched_models.fitting.unlabelled.smoothing import Smoothed

_PRIOR_READINGS = 5.0
_PRIOR_CHANGES = 2.0  # a row of moves counts for as long as it takes to show so many changes
_LEAST_SD = 0.1  # of the old one
_FLOOR = 0.05  # spread over a row's readings; an old row's floor is kept up to this


def _clear(gain: Floats, counts: Floats, free: Floats | int, least_gain: float = 0.0) -> Bools:
    """By the Bayesian information criterion, for rows of `free` parameters."""
    clear: Bools = gain > 2 + 0.5 * free * np.log(counts + 1) + least_gain * counts
    return clear


def _moved_rows(old: Floats, counts: Floats, new: Floats, seen: Floats, least_gain: float = 0.0) -> Floats:
    gain = np.vecdot(counts, np.log(new + 1e-9) - np.log(old + 1e-9))
    free = np.maximum(np.count_nonzero(counts > 1, axis=1) - 1, 1)
    return np.where(_clear(gain, seen, free, least_gain)[:, None], new, old)


def learn_response(old: Response, codes: Floats, weights: Floats, least_gain: float) -> Response:
    """From [reading, row] weights. To move, a row must gain `least_gain` nats a reading."""
    seen = weights.sum(axis=0)
    if not isinstance(old, Gaussian):
        size = old.table.shape[1]
        counts = np.array([np.bincount(old.columns(codes), each, size) for each in weights.T]) * (old.table > 0)
        floor = np.minimum(old.table.min(axis=1, keepdims=True), _FLOOR / size)
        new = floor + (1 - size * floor) * normalised(counts + (_PRIOR_READINGS + size) * old.table)
        return replace(old, table=_moved_rows(old.table, counts, new, seen, least_gain))  # type: ignore[type-var]
    scores = (codes[:, None] - old.mean) / old.sd
    weights = weights * (np.abs(scores) < SPIKE_SDS) if isinstance(old, Spiky) else weights
    first, second = np.vecdot(weights.T, scores.T), np.vecdot(weights.T, scores.T**2)
    shift = first / (seen + _PRIOR_READINGS)
    squares = second - 2 * shift * first + seen * shift**2
    variance = np.maximum((squares + _PRIOR_READINGS) / (seen + _PRIOR_READINGS), _LEAST_SD**2)
    moves = _clear(0.5 * (second - squares / variance - seen * np.log(variance)), seen, 2, least_gain)
    mean, sd = (significant(each, old.sd.min()) for each in (old.mean + shift * old.sd, old.sd * np.sqrt(variance)))
    return replace(old, mean=np.where(moves, mean, old.mean), sd=np.where(moves, sd, old.sd))


def learn_moves(old: Model, index: int, smoothed: Smoothed) -> Variable:
    """From the steps in which the variable is known to have moved by its own table. What was impossible stays so."""
    variable = old.variables[index]
    replacing = {at for at, control in enumerate(old.controls) if index in control.tables}
    replacing |= {UNKNOWN} if replacing else set()
    counts = np.zeros_like(variable.table)
    for control in smoothed.moves.keys() - replacing:
        np.add.at(counts, (smoothed.rows(variable.parents)[:, None], smoothed.rows((index,))), smoothed.moves[control])
    counts *= variable.table > 0
    strength = _PRIOR_CHANGES / np.maximum(1 - variable.table.max(axis=1, keepdims=True), 1e-9)
    new = normalised(counts + strength * variable.table)
    return replace(variable, table=_moved_rows(variable.table, counts, new, counts.sum(axis=1)))
