"""How likely each reading of a sensor is in each state, and the sensors for which that is a table.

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

_RANK_EDGES = np.array([0.003, 0.03, 0.15, 0.33, 0.5, 0.67, 0.85, 0.97, 0.997])
_RANK_CHANCES = np.diff(_RANK_EDGES, prepend=0, append=1)

Grades = tuple[Ints, Floats]
"""For each reading: which of a few cells it fell in, and the chance that the filter had given that cell."""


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
