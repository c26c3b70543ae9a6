"""How a number adapts to its readings: in its noise scale, in sudden jumps, and in how far the model is trusted.

A plain Kalman filter's covariance does not depend on the readings, so on its own it can only ask for a timer.
Here a figure is a [batch] array or, for a batch of one, a scalar. A `record` is one number's, as [column, ...].
"""

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.kalman.beliefs import AGE, HELD, LASTING, MISSES, NEVER, PASSING, TRUST
from edgesched.filters.kalman.errors import FREEDOM, T_KNEE, T_SCALE
from edgesched.model.numbers import UNREST_HALF_LIFE

SHARES = np.linspace(0, 1, 5)
"""The degrees of trust that are scored, from holding the last value to following the model."""
MOST_UNREST = 3.0  # of each part of the logarithm of the noise scale

_COLUMNS = np.arange(MISSES.start + len(SHARES))
_FADING, _AGEING = np.where(_COLUMNS == PASSING, 0.5 ** (1 / UNREST_HALF_LIFE), 1), 1.0 * (_COLUMNS == AGE)
_PASSING_RATE, _LASTING_RATE = 0.15, 0.015  # how far one reading moves each part
_RARE_RATE, _RARE_GAP = 0.1, 100  # half of this is added to the lasting rate after a gap of so many steps
_JUMPINESS = 0.5
_MEMORY = 30  # readings
_SHARPNESS = 20.0  # a trust whose error is a twentieth more than the best gets 1/e of its weight
_WILDEST_MISS = 4.0  # times the usual one
_ONES = np.ones(len(SHARES))


def first_records(start: Floats, step_sd: Floats) -> Floats:
    """[number, column]. The misses are few, and in the model's favour."""
    records = np.zeros((len(start), len(_COLUMNS)))
    records[:, AGE], records[:, HELD], records[:, TRUST] = NEVER, start, 1
    records[:, MISSES] = step_sd[:, None] * (10 - 2 * SHARES)
    return records


def aged(records: Floats, steps: float = 1) -> Floats:
    """[..., column] records, so many steps on."""
    later: Floats = records * _FADING + _AGEING if steps == 1 else records * _FADING**steps + _AGEING * steps
    return later


def stir(record: Floats, squares: Floats, share: Floats) -> None:
    """Follow squared surprises, in standard deviations, of whose variance this `share` is the number's own.

    It climbs the t distribution's likelihood. That slope is bounded, so one wild reading cannot move it far.
    The passing part is gone before a rare reading's successor, so such a reading moves the lasting part more.
    """
    slope = share * ((FREEDOM + 1) * squares / (T_KNEE + squares) - 1)
    lasting = _LASTING_RATE + _RARE_RATE * record[AGE] / (record[AGE] + _RARE_GAP)
    for column, rate in ((PASSING, _PASSING_RATE), (LASTING, lasting)):
        moved = record[column] + rate * slope
        record[column] = (abs(moved + MOST_UNREST) - abs(moved - MOST_UNREST)) / 2  # clipped


def jump_variance(squares: Floats, variance: Floats) -> Floats:
    """A great surprise is put down to a jump of the level, so that it does not set the swings ringing."""
    excess = squares / T_SCALE**2 - 1
    jump: Floats = (excess > 0) * excess * (_JUMPINESS / (FREEDOM + 1)) * variance
    return jump


def judge(record: Floats, modelled: Floats, actual: Floats) -> None:
    """Score each degree of trust by the change since the last reading and its forecast, and settle on one."""
    misses, latest = record[MISSES], abs(np.multiply.outer(SHARES, modelled) - actual) + 1e-100
    most, total = _ONES.dot(misses) * (_WILDEST_MISS / _MEMORY), _ONES.dot(latest)
    misses *= 1 - 1 / _MEMORY
    misses += latest * (2 * most / (total + most + abs(total - most)))  # scaled down to `most`
    weights = np.exp(misses * (-_SHARPNESS * len(SHARES) / _ONES.dot(misses)))
    record[TRUST] = SHARES.dot(weights) / _ONES.dot(weights)
