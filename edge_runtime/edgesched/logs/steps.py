"""What outputs are told of a step: a `SiteStep` for the whole gateway, which holds a `Step` for each asset of note."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from edgesched.arrays import Value
from edgesched.filters.base import Estimate
from edgesched.links.base import Delivery
from edgesched.logs.assets import Entry
from edgesched.logs.beliefs import Belief
from edgesched.posterior import Posterior


@lru_cache(maxsize=2)
def _whole_seconds(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def timestamp(seconds: float) -> str:
    whole, milliseconds = divmod(int(seconds * 1000), 1000)
    return f"{_whole_seconds(whole)}.{milliseconds:03d}Z"


def _reading(value: Value) -> Value:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value  # JSON has no NaN


def short(number: float) -> float:
    """Without the last digits, which are noise and do not compress."""
    return float(f"{number:.9g}") if number % 1 or not abs(number) < 1e9 else int(number)


@dataclass(slots=True)
class Step:
    """All that happened to one asset in one step. It is not frozen, as that would triple the time to build one."""

    number: int
    time: float  # seconds since 1970, by a clock that may jump
    asset: str
    control: str | None
    sensors: list[str]
    readings: Mapping[str, Value]
    delivery: Delivery
    posterior: Posterior
    belief: Belief
    cost: float
    balance: float | None  # of the whole site; None without a budget
    flags: tuple[str, ...]
    alarms: tuple[str, ...]  # those that stand raised
    truth: Mapping[str, Value] | None
    seen: list[str] | None  # in shadow mode, the readings that the filter was given
    last_read: Mapping[str, float]  # number -> when its own sensor was last believed
    changed: bool  # the belief has moved, or an alarm or a sensor's health has changed
    entry: Entry = field(init=False)  # as the log has it, apart from what holds for the whole site

    def __post_init__(self) -> None:
        entry: Entry = {
            "control": self.control,
            "sensors": self.sensors,
            "readings": {name: _reading(value) for name, value in self.readings.items()},
            "cost": short(self.cost),
            "flags": self.flags,
        }
        if self.alarms:
            entry["alarms"] = self.alarms
        if self.seen is not None:
            entry["seen"] = self.seen
        if self.belief.estimates:
            entry["estimates"] = {name: self._estimate(name, each) for name, each in self.belief.estimates.items()}
        if self.truth is not None:
            entry["truth"] = self.truth
        entry.update(self.belief.logged)
        self.entry = entry

    @property
    def entropy(self) -> float:
        return self.belief.entropy

    @property
    def marginals(self) -> list[float]:
        """Every value of every variable, in the model's order."""
        marginals: list[float] = self.posterior.marginal_vector.tolist()
        return marginals

    def _estimate(self, name: str, estimate: Estimate) -> Entry:
        return {
            "value": short(estimate.value),
            "low": short(estimate.low),
            "high": short(estimate.high),
            "unit": estimate.unit,
            "steps_since_read": estimate.steps_since_read,
            "last_read": timestamp(self.last_read[name]) if name in self.last_read else None,
        }


@dataclass(slots=True)
class SiteStep:
    """One step of the gateway. A lone asset is a site of one, and is in every step."""

    number: int
    time: float
    assets: dict[str, Step]  # those that were powered or changed, or are due to be logged again
    cost: float
    budget: float | None
    balance: float | None
    flags: tuple[str, ...]  # those of the gateway itself; a lone asset has them among its own
    removed: Mapping[str, tuple[str, ...]]  # by asset, the alarms that a restart or a reload has just taken away
