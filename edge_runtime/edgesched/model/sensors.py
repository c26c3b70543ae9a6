"""A sensor: what it watches, what it costs, and the limits by which its health is judged."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from edgesched.arrays import Value
from edgesched.model.levels import Codes, Levels
from edgesched.model.responses import Response

DEFAULT_MISFIT_SLACK = 0.02


@dataclass(frozen=True)
class StuckLimit:
    """A sensor is stuck once one value has lasted more than `steps` steps and `reads` readings."""

    steps: int
    reads: int


@dataclass(frozen=True)
class SteadyLimit(StuckLimit):
    """A sensor is a misfit once its readings have stayed so long `within` this distance of the first of them."""

    within: float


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
    usual: tuple[float, float] = (-math.inf, math.inf)  # a valid reading outside this is an outlier
    misfit_slack: float = DEFAULT_MISFIT_SLACK  # nats a reading, by which its own history may predict it better
    steady: SteadyLimit | None = None
    levels: Levels | None = None  # if assets read differently; `usual` and the response are on the common scale

    @cached_property
    def plausible(self) -> tuple[float, float]:
        """The range of readings that are both valid and usual."""
        return max(self.valid[0], self.usual[0]), min(self.valid[1], self.usual[1])

    def to_common(self, asset: str, codes: Codes) -> Codes:
        """An asset's readings as the model takes them."""
        return self.levels.to_common(asset, codes) if self.levels else codes

    def from_common(self, asset: str, code: float) -> float:
        return self.levels.from_common(asset, code) if self.levels else code
