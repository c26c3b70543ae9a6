"""Excursions: the spells in which a number was beyond a limit, and whether its estimate went there too."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Floats
from edgesched.errors import InputError, unknown_name
from edgesched.model import Model
from edgesched.model.numbers import Threshold
from edgesched_train.replay.numbers.target import Target

Limits = float | Mapping[str, float] | None
"""One for all tracked numbers, or some by name."""
_USUAL_QUANTILE = 0.95
_BRIDGED_ROWS = 3  # a return for no longer than this does not end an excursion


@dataclass(frozen=True)
class Band:
    above: float = math.inf
    below: float = -math.inf

    def __str__(self) -> str:
        sides = (("above", self.above), ("below", self.below))
        return " or ".join(f"{side} {limit:.6g}" for side, limit in sides if math.isfinite(limit))

    def missed(self, target: Target, estimates: Floats) -> Floats:
        """The [2, block] sums for the share of excursions in which the [row] estimate never crossed the limit."""
        sums = np.zeros((2, target.blocks.count))
        for sign, limit in ((1, self.above), (-1, -self.below)):
            if (beyond := target.rows[sign * target.truth[target.rows] > limit]).size:
                firsts = np.flatnonzero(np.diff(beyond, prepend=-math.inf) > 1 + _BRIDGED_ROWS)
                is_seen = np.logical_or.reduceat(sign * estimates[beyond] > limit, firsts)
                sums += target.blocks.mean(beyond[firsts], ~is_seen)
        return sums


def given_bands(model: Model, above: Limits, below: Limits) -> dict[str, Band]:
    names, sides = [each.name for each in model.tracked], {}
    for side, limits in (("above", above), ("below", below)):
        sides[side] = limits if isinstance(limits, Mapping) else {} if limits is None else dict.fromkeys(names, limits)
        if limits is not None and not names:
            raise InputError(f"--{side} is for a model of numbers, and {model.name} has none. Drop it.")
        for name, limit in sides[side].items():
            if name not in names:
                raise InputError(f"--{side}: {unknown_name('number', name, names)}")
            if not math.isfinite(limit):
                raise InputError(f"--{side} is {limit}; give a limit in the number's own units.")
    limited = {name: {side: own[name] for side, own in sides.items() if name in own} for name in names}
    return {name: Band(**limits) for name, limits in limited.items() if limits}


def usual_band(model: Model, target: Target) -> Band:
    """Within all its alarms or, with none, below the top twentieth of the truth."""
    own = [
        each for each in model.alarms if isinstance(each, Threshold) and model.numbers[each.variable] is target.number
    ]
    if own:
        return Band(min(each.above for each in own), max(each.below for each in own))
    return Band(float(f"{np.quantile(target.truth[target.rows], _USUAL_QUANTILE):.4g}"))
