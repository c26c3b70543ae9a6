"""What `check` finds."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

Verdict = Literal["fits", "does not fit", "fits again", "misled by others", "too few readings"]


@dataclass(frozen=True)
class SensorCheck:
    verdict: Verdict
    readings: int
    misfit_share: float  # of its readings
    since: str | None = None  # when a misfit that still lasts began
    how: str | None = None  # such as "reads higher than expected"
    assets: tuple[str, ...] = ()  # those on which it does not fit, if the logs name any


@dataclass(frozen=True)
class StandingAlarm:
    name: str
    since: str
    asset: str | None


@dataclass(frozen=True)
class Check:
    sensors: dict[str, SensorCheck]
    alarms: list[StandingAlarm]  # those that are raised as the logs end
    next_steps: list[str]  # sentences, and commands that begin with "edgesched"
    asset_count: int
    without_levels: list[str]  # assets that the model should know, and does not

    @property
    def odd_assets(self) -> list[str]:
        """Those on which a sensor does not fit, if the model still fits most. Then the fault is theirs."""
        found = sorted({asset for each in self.sensors.values() for asset in each.assets})
        return found if 2 * len(found) <= self.asset_count else []

    @property
    def misfits(self) -> list[str]:
        return [name for name, each in self.sensors.items() if each.verdict == "does not fit"]

    @property
    def fits(self) -> bool:
        return not self.misfits and not self.without_levels

    def as_json(self) -> dict[str, Any]:
        return {"fits": self.fits, "misfits": self.misfits, **asdict(self)}
