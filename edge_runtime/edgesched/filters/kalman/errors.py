"""The distribution of a number's error: normal, or Student's t if the number adapts."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Floats

FREEDOM = 4  # of the t distribution; its formulas below hold only for 4
T_SCALE = 0.83  # in standard deviations: the t that best fits a normal distribution
T_KNEE = FREEDOM * T_SCALE**2
_erfc = np.vectorize(math.erfc, otypes=[float])


@dataclass(frozen=True)
class Errors:
    """Each is in standard deviations."""

    reach: float  # of a 90% interval, to either side
    tail: Callable[[Floats], Floats]  # the chance of a greater error
    log_density: Callable[[Floats], Floats]


def _t_log_density(scores: Floats) -> Floats:
    density: Floats = math.log(0.375 / T_SCALE) - 2.5 * np.log1p(scores**2 / T_KNEE)
    return density


def _t_tail(scores: Floats) -> Floats:
    """In a form that keeps its digits far out."""
    reach = (scores**2 + T_KNEE) ** 0.5
    rest = T_KNEE / (reach * (reach + abs(scores)))
    beyond = rest**2 * (3 - rest) / 4
    tail: Floats = beyond + (scores < 0) * (1 - 2 * beyond)
    return tail


NORMAL = Errors(
    1.6448536269514722,
    lambda scores: 0.5 * _erfc(scores / math.sqrt(2)),
    lambda scores: -0.5 * (scores**2 + math.log(2 * math.pi)),
)
STUDENT = Errors(2.131846786326649 * T_SCALE, _t_tail, _t_log_density)
