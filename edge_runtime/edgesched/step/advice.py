"""What to read next and why, for a person or a script that does the reading."""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats
from edgesched.policies.patrol import Demands
from edgesched.step.assets import Assets


@dataclass(frozen=True)
class Advice:
    sensors: list[str]  # empty for reading nothing
    worth: float  # to the policy, above reading nothing or, where that is no choice, above the worst choice
    cost: float  # up to its reading, with any warm-up
    allowed: bool  # by the rules, in the coming step
    why: str
    asset: str | None = None  # in a site


def advise(
    assets: Assets,
    row: int,
    subset: int,
    worth: float,
    allowed: bool,
    demands: Demands | None,
    asset: str | None = None,
) -> Advice:
    rules = assets.rules
    sensors = rules.choices.subsets[subset]
    cost = rules.costs_to_read(assets.tracker.state[row : row + 1])[0, subset]
    wanted = [] if demands is None else [each for each in demands.wanted[row].tolist() if each in sensors]
    if wanted:
        why = _why_wanted(assets, row, wanted[0])
    elif not allowed:
        why = _why_not(assets, row, sensors, demands)
    elif not sensors:
        why = "it saves the budget for later"
    else:
        why = f"it would tell more of {', '.join(dict.fromkeys(_watched(assets, sensors)))}"
    return Advice([assets.model.sensors[sensor].name for sensor in sensors], worth, float(cost), allowed, why, asset)


def rank_choices(assets: Assets, preferences: Floats, allowed: Bools | None, demands: Demands | None) -> list[Advice]:
    """For a lone asset's [subset] preferences. The first is what `choose` would take."""
    subsets = assets.rules.choices.subsets
    worth = preferences - assets.rules.baseline(preferences[None])
    is_allowed = np.ones(len(subsets), bool) if allowed is None else allowed[0]
    order = np.lexsort((-preferences, ~is_allowed)).tolist()
    return [advise(assets, 0, subset, float(worth[subset]), bool(is_allowed[subset]), demands) for subset in order]


def _watched(assets: Assets, sensors: tuple[int, ...]) -> list[str]:
    return [assets.model.part_names[part] for sensor in sensors for part in assets.model.sensors[sensor].watches]


def _why_wanted(assets: Assets, row: int, sensor: int) -> str:
    alarms, patrol = assets.tracker.alarms, assets.rules.patrol
    if patrol is None or assets.ward.records[row][sensor].wants_probe:
        return f"{assets.model.sensors[sensor].name} is in doubt, and is due another try"
    shown = np.flatnonzero(patrol.shows[:, sensor])
    alarm = shown[np.lexsort(((patrol.every - alarms.unseen[row])[shown], ~alarms.suspect[row, shown]))[0]]
    name = assets.model.alarms[alarm].name
    if alarms.suspect[row, alarm]:
        return f"a reading suggests that the alarm {name} should change"
    if alarms.witness[row, alarm] < 0 and alarms.unseen[row, alarm] >= assets.tracker.step:
        return f"the alarm {name} has not been checked yet"
    return f"the alarm {name} was last checked {alarms.unseen[row, alarm]} steps ago"


def _why_not(assets: Assets, row: int, sensors: tuple[int, ...], demands: Demands | None) -> str:
    for sensor in sensors:
        if fault := assets.ward.records[row][sensor].fault:
            return f"{assets.model.sensors[sensor].name} is {fault.replace('_', ' ')}"
    if demands is not None and (demands.wanted[row] >= 0).any():
        return "a check comes first"
    return "the budget cannot pay for it yet" if sensors else "the silence has lasted too long"
