"""Which policy wins. The alarms come first, with round robin as their measure, and then the reward."""

import math
from collections.abc import Mapping

from edgesched_train.evaluation.comparison import Result
from edgesched_train.evaluation.intervals import Measurement
from edgesched_train.evaluation.tables import MOST_ALARMS

# Figure -> the least excess over round robin's that counts: as a share of that, and in itself.
_ALARM_FIGURES = {"alarm_delay": (0.1, 0.5), "alarms_missed": (0.0, 0.02), "false_alarm_time": (0.1, 0.001)}
_MOSTLY = 0.5


def verdict(results: Mapping[str, Result]) -> tuple[str | None, str]:
    """The winner, if there is one, and a sentence. `results` begins with the bundle's, and has two or more."""
    plain = results.get("round_robin")
    faults = {name: _fault(each, plain) if plain else None for name, each in results.items()}
    fit = [name for name in results if not faults[name]]
    words = _advice(faults["bundle"]) if faults["bundle"] else ""
    if plain and (missed := _mostly_missed(results["bundle"], plain)):
        words += (
            f" The bundle and round robin both miss most events of {_alarm(missed)}. The readings may be too weak "
            "to reach its `raise_at`, so try a lower one in the model file, or a larger budget."
        )
    if any(key.startswith("error:") for key in results["bundle"].figures):
        words += " Real numbers move less evenly than simulated ones, so let `edgesched replay` on your logs decide."
    if math.isnan(results["bundle"].figures["reward"].mean):
        delays = {name: _delay(results[name]) for name in fit if math.isfinite(_delay(results[name]).mean)}
        if not delays:
            return None, ""
        best = min(delays, key=lambda name: delays[name].mean)
        best = "bundle" if "bundle" in delays and not _exceeds(delays["bundle"], delays[best], 0, 0) else best
        return best, f"Winner: {best}. No policy raises the alarms clearly sooner.{words}"
    among = ", of those no worse than round robin at the alarms" if plain and _delay(plain).mean >= 0 else ""
    margins = _ALARM_FIGURES["alarm_delay"]
    if sooner := [name for name in fit if plain and _exceeds(_delay(plain), _delay(results[name]), *margins)]:
        fit, among = sooner, ", of those that raise the alarms sooner than round robin"
    best = max(fit, key=lambda name: results[name].figures["reward"].mean)
    lead = results[best].differences["reward"]
    best = "bundle" if "bundle" in fit and not -lead.mean > lead.ci95 else best
    return best, f"Winner: {best}. No policy has a clearly higher reward{among}.{words}"


def _alarm(key: str) -> str:
    """The one that a figure is of."""
    name = key.partition(":")[2]
    return f"the alarm {name}" if name else "an alarm"


def _advice(fault: str) -> str:
    alarm = _alarm(fault)
    if fault.startswith("false_alarm_time"):
        return f" The bundle has {alarm} wrongly raised for longer than round robin. --policy round_robin exports that."
    what = f"raises {alarm} later" if fault.startswith("alarm_delay") else f"misses more events of {alarm}"
    return (
        f" The bundle {what} than round robin. Give it a shorter `within` in the model file and train again, "
        "or train with --policy round_robin."
    )


def _mostly_missed(*results: Result) -> str | None:
    for key in results[0].figures:
        if key.startswith("alarms_missed") and all(
            each.figures[key].mean - each.figures[key].ci95 > _MOSTLY for each in results
        ):
            return key
    return None


def _delay(result: Result) -> Measurement:
    """Of all alarms together."""
    delays = [each for key, each in result.figures.items() if key.split(":")[0] == "alarm_delay"]
    return delays[-1] if delays else Measurement(math.nan)


def _fault(own: Result, plain: Result) -> str | None:
    """Many alarms have few onsets each, so they are judged together."""
    are_many = sum(key.startswith("alarm_delay:") for key in plain.figures) > MOST_ALARMS
    for key, theirs in plain.figures.items():
        margins = _ALARM_FIGURES.get(key if are_many else key.split(":")[0])
        if margins and _exceeds(own.figures[key], theirs, *margins):
            return key
    return None


def _exceeds(own: Measurement, other: Measurement, share: float, least: float) -> bool:
    return own.mean - other.mean > max(math.hypot(own.ci95, other.ci95), share * other.mean, least)
