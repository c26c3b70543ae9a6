"""Which alarms a replay raised on which assets, and which of them still stand."""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools
from edgesched.model import Model
from edgesched_models.fitting.unlabelled.healthy.change_model import is_change_model
from edgesched_models.fitting.unlabelled.series import time_of
from edgesched_models.recordings import Tape
from edgesched_train.replay.playback import Playback


@dataclass(frozen=True)
class Raised:
    """One alarm of one asset."""

    asset: str | None
    alarm: str
    times: int
    time_in_alarm: float  # the share of the asset's rows
    first: str
    stands_since: str | None  # None if it has cleared when the asset's logs end
    shown_by: str | None  # for a model of healthy running: the sensor and the direction


def find_raised(model: Model, tapes: list[Tape], playback: Playback, rises: Bools) -> list[Raised]:
    """`rises` is [row, alarm]. Those that stand come first, and then the longest."""
    firsts, found = np.cumsum([0, *map(len, tapes)]), []

    def when(row: int) -> str:
        place = firsts.searchsorted(row, side="right") - 1
        return time_of(tapes[place].recording, row - firsts[place])

    for asset, places in places_by_asset(tapes).items():
        rows = np.concatenate([np.arange(*firsts[each : each + 2]) for each in places])
        for index in np.flatnonzero(rises[rows].any(axis=0)).tolist():
            raised, rose = playback.alarms[rows, index], rows[rises[rows, index]]
            sign = None
            if is_change_model(model):
                signs = model.variables[1].values[1:]
                sign = str(signs[playback.marginals[rows[raised], -len(signs) :].sum(axis=0).argmax()])
            since = when(rose[-1]) if raised[-1] else None
            found.append(
                Raised(asset, model.alarms[index].name, len(rose), float(raised.mean()), when(rose[0]), since, sign)
            )
    return sorted(found, key=lambda each: (each.stands_since is None, -each.time_in_alarm))


def places_by_asset(tapes: list[Tape]) -> dict[str | None, list[int]]:
    """The places of each asset's tapes, in the order of time."""
    starts = [0 if each.recording.times is None else each.recording.times[0] for each in tapes]
    places: dict[str | None, list[int]] = {}
    for place in np.argsort(starts, kind="stable").tolist():
        places.setdefault(tapes[place].recording.asset, []).append(place)
    return places
