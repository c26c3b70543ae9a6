"""The messages that name their values, so that a subscriber needs no header."""

from collections.abc import Mapping

from edgesched.logs.assets import Entry
from edgesched.logs.standing import Standing, by_urgency, count_statuses
from edgesched.logs.steps import SiteStep, short, timestamp

_MOST_LISTED = 50  # assets that need attention


def when(step: SiteStep) -> Entry:
    return {"step": step.number, "time": timestamp(step.time)}


def state(asset: Standing) -> Entry:
    """While no reading is coming, `values` are null: the belief is then only a prediction."""
    return {
        "status": asset.status,
        "blind": asset.is_blind,
        "values": {name: None if asset.is_unseen else value for name, (value, _) in asset.likeliest.items()},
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
