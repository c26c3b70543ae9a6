"""An asset's snapshot, rebuilt from its last entry in the log."""

from collections.abc import Mapping
from dataclasses import replace

from edgesched.arrays import Value
from edgesched.filters.base import SavedBelief
from edgesched.logs.assets import Entry
from edgesched.logs.standing import LASTING_FAULTS, flagged
from edgesched.model import Model
from edgesched.step.snapshots import Snapshot
from edgesched.watch.alarms import SavedAlarm
from edgesched.watch.health import DEAD_AFTER, SensorHealth
from edgesched.watch.misfit import LIMIT, Misfit

_SDS_IN_INTERVAL = 3.29  # of 90%
_ENOUGH_REPEATS = 1 << 40  # for any stuck limit


def _is_figure(value: object) -> bool:
    return type(value) in (int, float) and abs(value) < 1e100  # type: ignore[arg-type]


def is_sound(header: Entry, entry: Entry) -> bool:
    """A damaged line can still be JSON."""
    marginals, estimates, alarms = entry["marginals"], entry.get("estimates", {}), entry.get("alarms", [])
    return (
        all(isinstance(marginals.get(name), list) for name in header["variables"])
        and all(len(marginals[name]) == len(values) for name, values in header["variables"].items())
        and all(_is_figure(chance) for name in header["variables"] for chance in marginals[name])
        and isinstance(estimates, dict)
        and all(isinstance(each, dict) for each in estimates.values())
        and all(_is_figure(each.get(key)) for each in estimates.values() for key in ("value", "low", "high"))
        and isinstance(alarms, list)
        and all(isinstance(name, str) for name in (*alarms, *entry["flags"]))
    )


def _number(estimate: Entry) -> dict[Value, float]:
    sd = abs(estimate["high"] - estimate["low"]) / _SDS_IN_INTERVAL
    figures: dict[Value, float] = {"value": estimate["value"], "sd": sd}
    if _is_figure(estimate.get("steps_since_read")):
        figures["age"] = estimate["steps_since_read"]
    return figures


def _health(entry: Entry, readings: Mapping[str, Value], model: Model | None) -> dict[str, SensorHealth]:
    """A faulty sensor is tried again at once. One that is stuck stays so while it repeats its last reading."""
    flags = entry["flags"] if "degraded" in entry["flags"] else ()
    health = {name: SensorHealth(fault) for fault in LASTING_FAULTS for name in flagged(flags, fault)}
    for sensor in model.sensors if model else ():
        if sensor.name in flagged(flags, "stuck") and sensor.name in readings:
            health[sensor.name] = SensorHealth(
                "stuck", value=sensor.response.encode(readings[sensor.name]), repeats=_ENOUGH_REPEATS
            )
    for name in flagged(flags, "misfit"):
        health.setdefault(name, SensorHealth()).misfit = Misfit(LIMIT, is_flagged=True)
    return health


def rebuild(header: Entry, entry: Entry, readings: Mapping[str, Value], model: Model | None) -> Snapshot:
    """`readings` are the last of each sensor. `model` is the asset's present one, if the site still has it."""
    variables, marginals = header["variables"].items(), entry["marginals"]
    belief = {name: dict(zip(values, marginals[name], strict=True)) for name, values in variables}
    belief |= {name: _number(each) for name, each in entry.get("estimates", {}).items()}
    declared = header["alarms"] if isinstance(header.get("alarms"), dict) else {}
    alarms = dict.fromkeys(declared, SavedAlarm(False)) | dict.fromkeys(entry.get("alarms", []), SavedAlarm(True))
    health, unheard = _health(entry, readings, model), DEAD_AFTER * ("blind" in entry["flags"])
    return Snapshot(entry["step"], SavedBelief(belief), health=health, alarms=alarms, unheard=unheard)


def _verdict(health: SensorHealth) -> tuple[str | None, bool]:
    return health.fault, bool(health.misfit and health.misfit.is_flagged)


def as_logged(logged: Snapshot, snapshot: Snapshot) -> Snapshot:
    """People were told what the log says, so its alarms and its verdicts on sensors stand."""
    alarms = {name: replace(each, is_raised=False) for name, each in snapshot.alarms.items()}
    for name, each in logged.alarms.items():
        alarms[name] = replace(alarms.get(name, each), is_raised=each.is_raised)
    health = logged.health | {
        name: each
        for name, each in snapshot.health.items()
        if _verdict(each) == _verdict(logged.health.get(name, SensorHealth()))
    }
    return replace(snapshot, alarms=alarms, health=health, unheard=logged.unheard)
