"""The types of sensor: how likely each reading is in each state.

Every table here has one row per combination of the watched variables' states, the last variable
changing fastest.
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from edgesched.arrays import Floats, Ints, Value, is_stochastic

if TYPE_CHECKING:
    from edgesched.model import Model

_GAUSSIAN_OFFSETS = np.linspace(-2.5, 2.5, 11)  # bin edges round each mean, in standard deviations
_MOST_GAUSSIAN_EDGES = 31
_LEAST_LOG_DENSITY = -115.0  # e^-115 is 1e-50: an outlier must not underflow a state to impossible
_OUTLYING_SDS = 6.0
_RANK_EDGES = np.array([0.003, 0.03, 0.15, 0.33, 0.5, 0.67, 0.85, 0.97, 0.997])
_RANK_CHANCES = np.diff(_RANK_EDGES, prepend=0, append=1)
# The normal distribution function by interpolation: numpy has none, and the misfit test needs only a few digits.
_SCORES = np.linspace(-8, 8, 1025)
_NORMAL_CDF = np.array([0.5 * math.erfc(-score / math.sqrt(2)) for score in _SCORES.tolist()])

Grades = tuple[Ints, Floats]
"""For each reading: which of a few cells it fell in, and the chance that the filter had given that cell."""


def normal_cdf(scores: Floats) -> Floats:
    """To about five decimals."""
    chances: Floats = np.interp(scores, _SCORES, _NORMAL_CDF)
    return chances


def grade_ranks(ranks: Floats) -> Grades:
    """`ranks` are the predicted chances of a lower reading, which are uniform if the model is true."""
    cells = _RANK_EDGES.searchsorted(ranks)
    return cells, _RANK_CHANCES[cells]


def as_number(reading: object) -> float | None:
    """The reading as a finite float, or None if it is anything else."""
    if not isinstance(reading, (float, int, np.bool_, Real, Decimal)):
        return None
    try:
        number = float(reading)
    except (OverflowError, ValueError):
        return None
    return number if abs(number) < 1e150 else None


def _draw_columns(cumulative: Floats, uniform: Floats) -> Ints:
    """Inverse-CDF sampling from each row of [count, column] running sums."""
    columns: Ints = (cumulative <= uniform[:, None] * cumulative[:, -1:]).sum(axis=1)
    return columns


class Response(ABC):
    """How a sensor's readings depend on the state. A *code* is a reading as a float.

    The defaults are for a sensor that gives numbers, and whose likelihood is a column of `table`.
    """

    kind: ClassVar[str]  # as `inspect` names it
    readings: tuple[Value, ...]  # all that it can give; empty if it gives numbers
    table: Floats  # [row, outcome], for the discrete filters to look ahead by

    def encode(self, reading: object) -> float | None:
        """None if this is no reading of the sensor."""
        return as_number(reading)

    def decode(self, code: float) -> Value:
        return float(code)

    def can_give(self, code: float) -> bool:
        """Whether any state could give it."""
        return True

    def stand_in(self, code: float) -> float | None:
        """For a code far from every state, a clear one of the nearest state. Otherwise None."""
        return None

    def columns(self, codes: Floats) -> Ints:
        return codes.astype(np.intp, copy=False)

    def likelihood(self, codes: Floats) -> Floats:
        """[reading, row]. It may be scaled by a factor for each reading, whose logarithm is `log_scale`."""
        return self.table.T[self.columns(codes)]

    def log_scale(self, codes: Floats) -> Floats | float:
        return 0.0

    def log_likelihood(self, codes: Floats) -> Floats:
        """[reading, row], unscaled."""
        log: Floats = np.log(np.maximum(self.likelihood(codes), 1e-300))
        return log

    def likelihood_by(self, rows: Ints) -> Callable[[Floats], Floats]:
        """`likelihood`, prepared to give [reading, state] where each state is in one of `rows`."""
        by_state = np.ascontiguousarray(self.table[rows].T)
        return lambda codes: by_state.take(self.columns(codes), axis=0)

    def grade(self, codes: Floats, chances: Floats, predicted: Callable[[], Floats]) -> Grades:
        """`chances` is the predicted likelihood of each code, and `predicted()` gives [reading, row] beliefs."""
        return self.columns(codes), chances

    @abstractmethod
    def draw(self, rows: Ints, uniform: Floats, valid: tuple[float, float]) -> Floats:
        """A code for each of `rows`, from [count, 2] uniform numbers."""

    @abstractmethod
    def fits(self, model: "Model", watches: tuple[int, ...]) -> bool:
        """Whether its shapes and sums are right for a sensor that watches these parts of the state."""

    def describe(self) -> dict[str, Any]:
        return {"type": self.kind, "readings": self.readings or None, "edges": None}


@dataclass(frozen=True, eq=False)
class Categorical(Response):
    """Readings from a fixed list. A code is a place in it."""

    kind = "categorical"
    readings: tuple[Value, ...]
    table: Floats  # [row, reading]

    @cached_property
    def _codes(self) -> dict[object, int]:
        return {reading: column for column, reading in enumerate(self.readings)}

    @cached_property
    def _possible(self) -> list[bool]:
        return [bool(column.any()) for column in self.table.T]

    def encode(self, reading: object) -> float | None:
        try:
            return self._codes.get(reading)
        except TypeError:  # unhashable
            return None

    def decode(self, code: float) -> Value:
        return self.readings[int(code)]

    def can_give(self, code: float) -> bool:
        return self._possible[int(code)]

    def draw(self, rows: Ints, uniform: Floats, valid: tuple[float, float]) -> Floats:
        return _draw_columns(self.table[rows].cumsum(axis=1), uniform[:, 0])

    def fits(self, model: "Model", watches: tuple[int, ...]) -> bool:
        return is_stochastic(self.table, model.combinations(watches), len(self.readings))


@dataclass(frozen=True, eq=False)
class Binned(Response):
    """Numbers sorted into bins. A number equal to an edge falls in the bin above it."""

    kind = "binned"
    readings = ()
    edges: tuple[float, ...]  # the inner edges: the first and last bins are open-ended
    table: Floats  # [row, bin]

    @cached_property
    def _edges(self) -> Floats:
        return np.array(self.edges, float)

    @cached_property
    def _possible(self) -> list[bool]:
        return [bool(column.any()) for column in self.table.T]

    def can_give(self, code: float) -> bool:
        return self._possible[bisect_right(self.edges, code)]

    def columns(self, codes: Floats) -> Ints:
        return self._edges.searchsorted(codes, side="right")

    def draw(self, rows: Ints, uniform: Floats, valid: tuple[float, float]) -> Floats:
        bins = _draw_columns(self.table[rows].cumsum(axis=1), uniform[:, 0])
        first, last = self.edges[0], self.edges[-1]
        width = (last - first) / (len(self.edges) - 1) if last > first else max(abs(first), 1.0)
        bounds = np.clip([first - width, *self.edges, last + width], *valid)
        drawn: Floats = bounds[bins] + uniform[:, 1] * (bounds[bins + 1] - bounds[bins])
        return drawn

    def fits(self, model: "Model", watches: tuple[int, ...]) -> bool:
        sound = bool(self.edges) and all(map(math.isfinite, self.edges))
        return sound and is_stochastic(self.table, model.combinations(watches), len(self.edges) + 1)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"edges": self.edges}


@dataclass(frozen=True, eq=False)
class Gaussian(Response):
    """Numbers with a normal distribution in each row."""

    kind = "gaussian"
    readings = ()
    mean: Floats  # [row]
    sd: Floats  # [row]

    @cached_property
    def table(self) -> Floats:  # type: ignore[override]
        """Over fine bins. The filter uses the exact density."""
        edges = np.unique(self.mean[:, None] + self.sd[:, None] * _GAUSSIAN_OFFSETS)
        edges = edges[np.unique(np.linspace(0, len(edges) - 1, _MOST_GAUSSIAN_EDGES).round().astype(int))]
        table: Floats = np.diff(self.below(edges), prepend=0.0, append=1.0)
        return table

    def below(self, codes: Floats) -> Floats:
        """[row, code]: the chance of a lower reading."""
        scores = (codes - self.mean[:, None]) / (self.sd[:, None] * math.sqrt(2))
        chances: Floats = 0.5 * np.vectorize(math.erfc)(-scores)
        return chances

    @cached_property
    def _reach(self) -> tuple[list[float], list[float]]:
        """Where each row's plausible readings begin, in rising order, and the furthest that any so far extends."""
        lows, highs = self.mean - _OUTLYING_SDS * self.sd, self.mean + _OUTLYING_SDS * self.sd
        order = lows.argsort()
        return lows[order].tolist(), np.maximum.accumulate(highs[order]).tolist()

    def stand_in(self, code: float) -> float | None:
        lows, highs = self._reach
        begun = bisect_right(lows, code)
        if begun and code <= highs[begun - 1]:
            return None
        # Nearest is by the means: far out, the density favours the widest state, on whichever side that lies.
        row = np.abs(np.clip(code, self.mean.min(), self.mean.max()) - self.mean).argmin()
        tried = self.mean[row] + math.copysign(self.sd[row], code - self.mean[row]) * np.arange(4.0)
        likelihood = self.likelihood(tried)
        return float(tried[(likelihood[:, row] / likelihood.sum(axis=1)).argmax()])

    @cached_property
    def _columns(self) -> tuple[Floats, Floats, Floats, Floats]:
        sd = self.sd[:, None]
        return self.mean[:, None], sd, 1e150 * sd, np.log(sd) + 0.5 * math.log(2 * math.pi)

    def log_likelihood(self, codes: Floats) -> Floats:
        mean, sd, furthest, log_sd = self._columns  # with the readings last in memory, numpy is three times quicker
        log: Floats = -0.5 * (np.minimum(np.abs(codes - mean), furthest) / sd) ** 2 - log_sd
        return log.T

    def likelihood(self, codes: Floats) -> Floats:
        """Densities, scaled so that the largest for each reading is 1."""
        log = self.log_likelihood(codes)
        scaled: Floats = np.exp(np.maximum(log - log.max(axis=1, keepdims=True), _LEAST_LOG_DENSITY))
        return scaled

    def log_scale(self, codes: Floats) -> Floats:
        scale: Floats = self.log_likelihood(codes).max(axis=1)
        return scale

    def likelihood_by(self, rows: Ints) -> Callable[[Floats], Floats]:
        return lambda codes: self.likelihood(codes).take(rows, axis=1)

    def grade(self, codes: Floats, chances: Floats, predicted: Callable[[], Floats]) -> Grades:
        return grade_ranks(np.vecdot(predicted(), normal_cdf((codes[:, None] - self.mean) / self.sd)))

    def draw(self, rows: Ints, uniform: Floats, valid: tuple[float, float]) -> Floats:
        normal = np.sqrt(-2 * np.log1p(-uniform[:, 0])) * np.cos(2 * np.pi * uniform[:, 1])
        drawn: Floats = np.clip(self.mean[rows] + self.sd[rows] * normal, *valid)
        return drawn

    def fits(self, model: "Model", watches: tuple[int, ...]) -> bool:
        return self.mean.shape == self.sd.shape == (model.combinations(watches),) and bool(self.sd.min() >= 1e-100)
