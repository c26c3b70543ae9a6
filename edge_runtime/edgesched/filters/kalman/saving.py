"""Saving a belief of numbers, and taking it up again under a model that may have been edited."""

import hashlib
from dataclasses import fields
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from edgesched.arrays import Value
from edgesched.errors import InputError
from edgesched.filters.base import SavedBelief
from edgesched.filters.kalman.adapting import MOST_UNREST
from edgesched.filters.kalman.beliefs import AGE, HELD, LASTING, MISSES, NEVER, PASSING, TRUST, Normals

if TYPE_CHECKING:
    from edgesched.filters.kalman.filter import KalmanFilter

_ARRAYS = [each.name for each in fields(Normals)]
_CLOCK = ""  # no number has this name
_OUT_OF_RANGE = "The saved belief holds figures that are out of range."


@lru_cache(maxsize=8)
def _form(belief_filter: "KalmanFilter") -> str:
    """The state means the same under two models only if it moves and shows alike."""
    system = belief_filter.system
    arrays = (system.move, system.show, system.start, system.warp.floor, system.warp.knee)
    described = [[each.name for each in belief_filter.model.numbers], *(np.float32(each).tolist() for each in arrays)]
    return hashlib.sha256(ascii(described).encode()).hexdigest()[:16]


def save(belief_filter: "KalmanFilter", beliefs: Normals) -> list[SavedBelief]:
    """Beside the arrays goes each number's estimate, its standard deviation and its age, and the time if known."""
    system = belief_filter.system
    warp, centres = system.warp, belief_filter.centres(beliefs)
    sds = np.sqrt(belief_filter.variances(beliefs)) * warp.slope(centres)
    saved = []
    for at, row in enumerate(np.stack([warp.undo(centres), sds, beliefs.record[..., AGE]], axis=2).tolist()):
        plain: dict[str, dict[Value, float]] = {
            number.name: {"value": value, "sd": sd, "age": age}
            for number, (value, sd, age) in zip(belief_filter.model.numbers, row, strict=True)
        }
        if system.harmonics and not beliefs.covariance[at, 0, 0]:
            plain[_CLOCK] = {"time": system.time_of_day(beliefs.mean[at]).item()}
        arrays = {name: each[at] for name, each in zip(_ARRAYS, beliefs.arrays(), strict=True)}
        saved.append(SavedBelief(plain, _form(belief_filter), arrays))
    return saved


def load(belief_filter: "KalmanFilter", saved: SavedBelief) -> Normals:
    """Whole if the form is the same. Otherwise each number's estimate is taken as if it were a reading."""
    if saved.form == _form(belief_filter):
        return _whole(belief_filter, saved)
    model, system, beliefs = belief_filter.model, belief_filter.system, belief_filter.start(1)
    known = {name: each for name, each in saved.marginals.items() if {"value", "sd"} <= set(each)}
    if not any(each.name in known for each in model.tracked):
        raise InputError(f"The saved belief is of another model than {model.name}: it has none of its numbers.")
    if system.harmonics:
        belief_filter.set_clock(beliefs.mean, beliefs.covariance, saved.marginals.get(_CLOCK, {}).get("time", np.nan))
    for index, number in enumerate(model.numbers):
        if (figures := known.get(number.name)) is not None:
            if not all(abs(each) < 1e100 for each in figures.values()):
                raise InputError(_OUT_OF_RANGE)
            warped = number.warp(figures["value"])
            # The level takes up whatever the other parts leave, so a narrow `spread` cannot pull the estimate back.
            gain, show = system.settled[:, system.levels[index]], system.show[index]
            rest, sd = np.eye(len(show)) - np.outer(gain, show), figures["sd"] / number.warp.slope(warped)
            beliefs.mean[0] += gain * (warped - system.start[index] - show @ beliefs.mean[0])
            beliefs.covariance[0] = rest @ beliefs.covariance[0] @ rest.T + np.outer(sd * gain, sd * gain)
            beliefs.record[0, index, [HELD, AGE]] = warped, max(figures.get("age", NEVER), 0)
    return beliefs


def _whole(belief_filter: "KalmanFilter", saved: SavedBelief) -> Normals:
    beliefs = belief_filter.start(1)
    for name, array in zip(_ARRAYS, beliefs.arrays(), strict=True):
        stored = saved.arrays.get(name, np.empty(0))
        if stored.shape != array.shape[1:] or not (np.abs(stored) < 1e100).all():
            raise InputError(_OUT_OF_RANGE)
        array[0] = stored
    variances, record = np.linalg.eigvalsh(beliefs.covariance[0]), beliefs.record[0]
    shares = np.concatenate([record[:, TRUST], record[:, PASSING] / MOST_UNREST, record[:, LASTING] / MOST_UNREST])
    is_sound = record[:, AGE].min() >= 0 and record[:, MISSES].min() > 0 and np.abs(shares).max() < 1.01
    if not is_sound or variances[0] < -1e-6 * variances[-1]:
        raise InputError(_OUT_OF_RANGE)
    return beliefs
