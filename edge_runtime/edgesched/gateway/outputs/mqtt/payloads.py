"""The messages that name their values, so that a subscriber needs no header."""

from collections.abc import Mapping

from edgesched.logs.assets import Entry
from edgesched.logs.standing import Standing, by_urgency, count_statuses, rounded
from edgesched.logs.steps import SiteStep, short, timestamp

_MOST_LISTED = 50  # assets that need attention


def when(step: SiteStep) -> Entry:
    return {"step": step.number, "time": timestamp(step.time)}


def state(asset: Standing) -> Entry:
    """A value is null while it is only a prediction: when no reading is coming, or its number was never read."""
    values: Entry = {name: value for name, (value, _) in asset.likeliest.items()}
    values |= {
        name: None if each["steps_since_read"] is None else rounded(each) for name, each in asset.estimates.items()
    }
    return {
        "status": asset.status,
        "blind": asset.is_blind,
        "values": dict.fromkeys(values) if asset.is_unseen else values,
        "probabilities": asset.probabilities,
        "estimates": asset.estimates,
        "alarms": {name: name in asset.alarms for name in asset.header["alarms"]},
        "blind_alarms": asset.blind_alarms,
        "faults": asset.faults,
        "readings": {name: {"value": value, "time": timestamp(time)} for name, (value, time) in asset.readings.items()},
    }


def site(step: SiteStep, assets: Mapping[str, Standing]) -> Entry:
    unwell = {name: each for name, each in assets.items() if each.status != "ok"}
    return {
        "assets": count_statuses(assets.values()),
        "attention": by_urgency(unwell)[:_MOST_LISTED],
        "budget": step.budget,
        "balance": step.balance and short(step.balance),
    }
