"""How an asset stands, by its latest entry in the log. Every view goes by this, so that they all agree."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from edgesched.arrays import Value
from edgesched.logs.assets import Entry
from edgesched.watch.health import DEAD_AFTER

STATUSES = ("alarm", "blind", "no_reply", "degraded", "ok")
"""The most urgent comes first."""

UNANSWERED = ("no_reply", "link_down")
LASTING_FAULTS = ("dead", "stuck", "out_of_range")


def lasting(flags: Sequence[str]) -> list[str]:
    """The flags that hold until an asset's next entry, and are not of one step only."""
    kinds = ("blind", "degraded", "misfit", *LASTING_FAULTS) if "degraded" in flags else ("blind", "misfit")
    return [flag for flag in flags if flag.partition(":")[0] in kinds]


def flagged(flags: Iterable[str], kind: str) -> list[str]:
    """The names in flags such as "KIND:NAME"."""
    return [flag[len(kind) + 1 :] for flag in flags if flag.startswith(f"{kind}:")]


class Standing(NamedTuple):
    header: Entry  # the asset's own
    entry: Entry
    step: int = 0
    unanswered: int = 0  # requests in a row that brought no reading
    readings: Mapping[str, tuple[Value, float]] = {}  # the latest that was believed of each sensor, and its time
    is_silent: bool = False  # its site flagged it as such, which a reload forgets, and no reading has come since

    def after(self, step: int, entry: Entry, readings: Mapping[str, tuple[Value, float]] | None = None) -> "Standing":
        unanswered = self.unanswered
        if entry["readings"]:
            unanswered = 0
        elif entry["sensors"] and any(flag in entry["flags"] for flag in UNANSWERED):
            unanswered += 1
        latest = {**self.readings, **readings} if readings else self.readings
        is_silent = "blind" in entry["flags"] or (self.is_silent and not entry["readings"])
        return Standing(self.header, entry, step, unanswered, latest, is_silent)

    @property
    def alarms(self) -> list[str]:
        return list(self.entry.get("alarms", ()))

    @property
    def blind_alarms(self) -> list[str]:
        return flagged(self.entry["flags"], "blind")

    @property
    def faults(self) -> dict[str, str]:
        """What is wrong with each sensor that is not well."""
        if "degraded" not in (flags := self.entry["flags"]):
            return {}
        return {name: fault for fault in ("misfit", *LASTING_FAULTS) for name in flagged(flags, fault)}

    @property
    def is_answering(self) -> bool:
        return not (self.unanswered or any(flag in self.entry["flags"] for flag in UNANSWERED))

    @property
    def is_unseen(self) -> bool:
        """Whether nothing at all is heard from it, so that its belief is only a prediction."""
        unbelieved = len([fault for fault in self.faults.values() if fault in LASTING_FAULTS])
        return self.is_silent or self.unanswered >= DEAD_AFTER or 0 < unbelieved == len(self.header.get("sensors", ()))

    @property
    def is_blind(self) -> bool:
        return self.is_unseen or bool(self.blind_alarms)

    @property
    def status(self) -> str:
        if self.entry.get("alarms"):
            return "alarm"
        if not (self.entry["flags"] or self.unanswered or self.is_silent):
            return "ok"
        holds = {"blind": self.is_blind, "no_reply": self.unanswered, "degraded": "degraded" in self.entry["flags"]}
        return next((status for status, applies in holds.items() if applies), "ok")

    @property
    def probabilities(self) -> dict[str, dict[Value, float]]:
        marginals = self.entry["marginals"]
        return {
            name: dict(zip(values, marginals[name], strict=True)) for name, values in self.header["variables"].items()
        }

    @property
    def likeliest(self) -> dict[str, tuple[Value, float]]:
        return {name: max(each.items(), key=lambda pair: pair[1]) for name, each in self.probabilities.items()}

    @property
    def estimates(self) -> dict[str, Entry]:
        estimates: dict[str, Entry] = self.entry.get("estimates", {})
        return estimates

    @property
    def concern(self) -> float:
        """The greatest chance that a variable has left the value in which the model starts."""
        chances = self.probabilities
        return max((1 - chances[name][value] for name, value in self.header.get("usual", {}).items()), default=0.0)

    def describe(self) -> str:
        """The belief in a few words. An asset that nobody hears from is given none."""
        if self.is_unseen:
            return "unknown: no reading is coming"
        values = [f"{name} = {value} {chance:.0%}" for name, (value, chance) in self.likeliest.items()]
        return ", ".join([*values, *(f"{name} = {describe_estimate(each)}" for name, each in self.estimates.items())])

    def figures(self) -> Entry:
        return {
            "status": self.status,
            "alarms": self.alarms,
            "blind": self.blind_alarms,
            "faults": self.faults,
            "marginals": self.entry["marginals"],
            "estimates": self.estimates,
        }

    def notices(self) -> list[str]:
        faults = (f"{fault}:{name}" for name, fault in self.faults.items())
        blind = [f"blind:{name}" for name in self.blind_alarms] or ["blind"] * self.is_unseen
        return [*(f"ALARM {name}" for name in self.alarms), *blind, *faults]


def rounded(estimate: Entry, key: str = "value") -> float:
    """To the digits that mean something: about a hundredth of its interval."""
    width = estimate["high"] - estimate["low"]
    figure: float = round(estimate[key], max(math.ceil(1.5 - math.log10(width)), 0)) if width > 0 else estimate[key]
    return figure


def describe_estimate(estimate: Entry) -> str:
    steps = estimate["steps_since_read"]
    read = "never read" if steps is None else f"read {steps:,} step{'s' * (steps != 1)} ago" if steps else "just read"
    value, low, high = (f"{rounded(estimate, key):.12g}" for key in ("value", "low", "high"))
    return f"{value} {estimate['unit']}".rstrip() + f" ({low} to {high}; {read})"


def by_urgency(standings: Mapping[str, Standing]) -> list[str]:
    """The assets, with those that need attention first."""

    def urgency(asset: str) -> tuple[int, float]:
        standing = standings[asset]
        return STATUSES.index(standing.status), -standing.concern * standing.header.get("weight", 1)

    return sorted(standings, key=urgency)


def count_statuses(standings: Iterable[Standing]) -> dict[str, int]:
    counts = dict.fromkeys(STATUSES, 0)
    for standing in standings:
        counts[standing.status] += 1
    return counts
