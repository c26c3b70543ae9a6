"""Sensors: what each one watches, what it costs, and how likely each reading is.

Every table here has one row per combination of the watched variables' states, the last variable
changing fastest.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from edgesched.arrays import Floats, Ints, Value

_GAUSSIAN_OFFSETS = np.linspace(-2.5, 2.5, 11)  # bin edges round each mean, in standard deviations
_MOST_GAUSSIAN_EDGES = 31
_LEAST_LOG_DENSITY = -115.0  # e^-115 is 1e-50: an outlier must not underflow a state to impossible


def as_number(reading: object) -> float | None:
    """The reading as a finite float, or None if it is anything else."""
    if isinstance(reading, np.generic):
        reading = reading.item()
    return float(reading) if isinstance(reading, float | int) and abs(reading) < 1e150 else None


def _draw_columns(cumulative: Floats, uniform: Floats) -> Ints:
    """Inverse-CDF sampling from each row of [count, column] running sums."""
    columns: Ints = (cumulative <= uniform[:, None] * cumulative[:, -1:]).sum(axis=1)
    return columns


@dataclass(frozen=True, eq=False)
class Categorical:
    """Readings from a fixed list."""

    readings: tuple[Value, ...]
    table: Floats  # [row, reading]

    @cached_property
    def _columns(self) -> dict[object, int]:
        return {reading: column for column, reading in enumerate(self.readings)}

    def encode(self, reading: object) -> float | None:
        """The reading's place in the list, or None if it is not one of them."""
        try:
            return self._columns.get(reading)
        except TypeError:  # unhashable
            return None

    def decode(self, code: float) -> Value:
        return self.readings[int(code)]

    def likelihood(self, codes: Floats) -> Floats:
        """[reading, row], for encoded readings."""
        return self.table.T[codes.astype(np.intp)]

    def draw(self, rows: Ints, uniform: Floats, valid: tuple[float, float]) -> Floats:
        """An encoded reading for each of `rows`, from [count, 2] uniform numbers."""
        return _draw_columns(self.table[rows].cumsum(axis=1), uniform[:, 0])


@dataclass(frozen=True, eq=False)
class Binned:
    """Numbers sorted into bins. A number equal to an edge falls in the bin above it."""

    edges: tuple[float, ...]  # the inner edges: the first and last bins are open-ended
    table: Floats  # [row, bin]

    def encode(self, reading: object) -> float | None:
        return as_number(reading)

    def decode(self, code: float) -> Value:
        return float(code)

    def bin(self, code: float) -> int:
        return bisect_right(self.edges, code)

    def likelihood(self, codes: Floats) -> Floats:
        return self.table.T[np.searchsorted(self.edges, codes, side="right")]

    def draw(self, rows: Ints, uniform: Floats, valid: tuple[float, float]) -> Floats:
        bins = _draw_columns(self.table[rows].cumsum(axis=1), uniform[:, 0])
        first, last = self.edges[0], self.edges[-1]
        width = (last - first) / (len(self.edges) - 1) if last > first else max(abs(first), 1.0)
        bounds = np.clip([first - width, *self.edges, last + width], *valid)
        drawn: Floats = bounds[bins] + uniform[:, 1] * (bounds[bins + 1] - bounds[bins])
        return drawn


@dataclass(frozen=True, eq=False)
class Gaussian:
    """Numbers with a normal distribution in each row."""

    mean: Floats  # [row]
    sd: Floats  # [row]

    @cached_property
    def table(self) -> Floats:
        """[row, bin] over fine bins, for looking ahead. The filter uses the exact density."""
        edges = np.unique(self.mean[:, None] + self.sd[:, None] * _GAUSSIAN_OFFSETS)
        edges = edges[np.unique(np.linspace(0, len(edges) - 1, _MOST_GAUSSIAN_EDGES).round().astype(int))]
        scores = (edges - self.mean[:, None]) / (self.sd[:, None] * math.sqrt(2))
        table: Floats = np.diff(0.5 * np.vectorize(math.erfc)(-scores), prepend=0.0, append=1.0)
        return table

    def encode(self, reading: object) -> float | None:
        return as_number(reading)

    def decode(self, code: float) -> Value:
        return float(code)

    def likelihood(self, codes: Floats) -> Floats:
        """Densities, scaled so that the largest for each reading is 1."""
        distance = np.minimum(np.abs(codes[:, None] - self.mean), 1e150 * self.sd) / self.sd
        log = -0.5 * distance**2 - np.log(self.sd)
        scaled: Floats = np.exp(np.maximum(log - log.max(axis=1, keepdims=True), _LEAST_LOG_DENSITY))
        return scaled

    def draw(self, rows: Ints, uniform: Floats, valid: tuple[float, float]) -> Floats:
        normal = np.sqrt(-2 * np.log1p(-uniform[:, 0])) * np.cos(2 * np.pi * uniform[:, 1])
        drawn: Floats = np.clip(self.mean[rows] + self.sd[rows] * normal, *valid)
        return drawn


Response = Categorical | Binned | Gaussian


@dataclass(frozen=True)
class StuckLimit:
    """A sensor is stuck once one value has lasted more than `steps` steps and `reads` readings."""

    steps: int
    reads: int


@dataclass(frozen=True, eq=False)
class Sensor:
    name: str
    watches: tuple[int, ...]  # indices of variables
    response: Response
    cost: float = 1.0
    switch_on_cost: float = 0.0
    warmup: int = 0
    valid: tuple[float, float] = (-math.inf, math.inf)
    stuck: StuckLimit | None = None  # for values that `stuck_at` does not list; None is no limit
    stuck_at: dict[Value, StuckLimit] = field(default_factory=dict)
