"""How a number adapts to its readings: in its noise scale, in sudden jumps, and in how far the model is trusted.

A plain Kalman filter's covariance does not depend on the readings, so on its own it can only ask for a timer.
"""

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.kalman.errors import FREEDOM, T_KNEE, T_SCALE
from edgesched.model.numbers import UNREST_HALF_LIFE

SHARES = np.linspace(0, 1, 5)
"""The degrees of trust that are scored, from holding the last value to following the model."""

_RATES = np.array([0.15, 0.015])  # how far one reading moves the passing and the lasting part of the scale
_MOST_UNREST = np.log([20.0, 10.0])
_FADING = np.array([0.5 ** (1 / UNREST_HALF_LIFE), 1.0])
_JUMPINESS = 0.5
_MEMORY = 30  # readings
_SHARPNESS = 20.0  # a trust whose error is a twentieth more than the best gets 1/e of its weight
_WILDEST_MISS = 4.0  # times the usual one


def calmed(unrest: Floats, steps: float = 1) -> Floats:
    calm: Floats = unrest * (_FADING if steps == 1 else _FADING**steps)
    return calm


def stirred(unrest: Floats, squares: Floats, share: Floats) -> Floats:
    """[batch, 2], after squared surprises in standard deviations, of whose variance this `share` is the number's.

    It climbs the t distribution's likelihood. That slope is bounded, so one wild reading cannot move it far.
    """
    slope = share * ((FREEDOM + 1) * squares / (T_KNEE + squares) - 1)
    after: Floats = np.minimum(np.maximum(unrest + slope[:, None] * _RATES, -_MOST_UNREST), _MOST_UNREST)
    return after


def jump_variance(squares: Floats, variance: Floats) -> Floats:
    """A great surprise is put down to a jump of the level, so that it does not set the swings ringing."""
    jump: Floats = np.maximum(squares / T_SCALE**2 - 1, 0) * (_JUMPINESS / (FREEDOM + 1)) * variance
    return jump


def first_misses(step_sd: Floats) -> Floats:
    """[number, share]: a short record, in the model's favour."""
    misses: Floats = step_sd[:, None] * (10 - 2 * SHARES)
    return misses


def scored(misses: Floats, modelled: Floats, actual: Floats) -> tuple[Floats, Floats]:
    """The [batch, share] misses and the [batch] trust, after a change since the last reading and its forecast."""
    latest = np.abs(actual[:, None] - modelled[:, None] * SHARES)
    most = misses.sum(axis=1, keepdims=True) * (_WILDEST_MISS / _MEMORY) + 1e-100
    misses = misses * (1 - 1 / _MEMORY) + latest * (most / np.maximum(latest.sum(axis=1, keepdims=True), most)) + 1e-100
    weights = np.exp(misses * (-_SHARPNESS * len(SHARES) / misses.sum(axis=1, keepdims=True)))
    return misses, weights @ SHARES / weights.sum(axis=1)
