"""What outputs are told of a step: a `SiteStep` for the whole gateway, which holds a `Step` for each asset of note."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from edgesched.arrays import Value
from edgesched.filters.base import Estimate
from edgesched.links.base import Delivery
from edgesched.logs.assets import LONE, Entry
from edgesched.posterior import Posterior

_DECIMALS = 8  # a ninth would take a bag10 step to 100 bytes under plain gzip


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
    return float(f"{number:.9g}")


@dataclass
class Step:
    """All that happened to one asset in one step."""

    number: int
    time: float  # seconds since 1970, by a clock that may jump
    control: str | None
    sensors: list[str]
    readings: Mapping[str, Value]
    delivery: Delivery
    posterior: Posterior
    entropy: float
    marginals: list[float]  # every value of every variable, in the model's order
    cost: float
    balance: float | None  # of the whole site; None without a budget
    flags: tuple[str, ...]
    alarms: tuple[str, ...]  # those that stand raised
    truth: Mapping[str, Value] | None = None
    seen: list[str] | None = None  # in shadow mode, the readings that the filter was given
    asset: str = LONE
    last_read: Mapping[str, float] = field(default_factory=dict)  # number -> when its own sensor was last believed
    changed: bool = True  # the belief has moved, or an alarm or a sensor's health has changed

    @cached_property
    def entry(self) -> Entry:
        """As the log has it, apart from what holds for the whole site. Every output shares it, so do not change it."""
        posterior = self.posterior
        entry = {
            "control": self.control,
            "sensors": self.sensors,
            "readings": {name: _reading(value) for name, value in self.readings.items()},
            "cost": short(self.cost),
            "flags": self.flags,
            "map_state": posterior.map_state,
            "truth": self.truth,
            "alarms": self.alarms or None,
            "seen": self.seen,
            "estimates": {name: self._estimate(name, each) for name, each in posterior.estimates.items()} or None,
            "map_probability": round(posterior.map_probability, _DECIMALS),
            "entropy": round(self.entropy, _DECIMALS),
            "marginals": {
                name: [round(chance, _DECIMALS) for chance in each] for name, each in posterior.marginal_lists.items()
            },
        }
        return {key: value for key, value in entry.items() if value is not None or key == "control"}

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
