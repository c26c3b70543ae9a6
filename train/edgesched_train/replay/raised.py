"""Which alarms a replay raised on which assets, and which of them still stand."""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools
from edgesched.model import Model
from edgesched_models.fitting.unlabelled.healthy.change_model import is_change_model
from edgesched_models.fitting.unlabelled.series import time_of
from edgesched_models.recordings import Tape
from edgesched_models.recordings.account import some
from edgesched_train.replay.playback import Playback

_LASTING = 2  # times the usual time in alarm of those that cleared
_SURELY_LASTING = 0.1  # of an asset's rows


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

    @property
    def name(self) -> str:
        return (self.asset or self.alarm) + f" ({self.shown_by})" * bool(self.shown_by)


def find_rises(tapes: list[Tape], playback: Playback) -> Bools:
    """[row, alarm]"""
    before = np.roll(playback.alarms, 1, axis=0)
    before[np.cumsum([0, *map(len, tapes[:-1])])] = False
    return playback.alarms & ~before


def find_raised(model: Model, tapes: list[Tape], playback: Playback) -> list[Raised]:
    """Those that stand come first, and then the longest."""
    firsts, rises, found = np.cumsum([0, *map(len, tapes)]), find_rises(tapes, playback), []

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


def lasting(raised: list[Raised]) -> list[Raised]:
    """Those that stand, but for any so recent that it looks like those that cleared."""
    cleared = [each.time_in_alarm for each in raised if not each.stands_since] or [0]
    least = min(_LASTING * float(np.median(cleared)), _SURELY_LASTING)
    return [each for each in raised if each.stands_since and each.time_in_alarm > least]


def in_words(raised: list[Raised], assets: int, a_day: float) -> list[str]:
    """The headline, and on a site what to expect of the assets that seem sound. `a_day` is for all assets."""
    count, standing = sum(each.times for each in raised), lasting(raised)
    where = f" on all {assets:,} assets together" * (assets > 1)
    pace = f", or {_rounded(a_day)} a day" * bool(count)
    lines = [f"The bundle raised {count:,} alarm{'s' * (count != 1)}{where}{pace}."]
    if standing:
        names = some(each.name for each in standing)
        lines[0] += f" At the end, {len(standing):,} still stand{'s' * (len(standing) == 1)}: {names}."
    known = set(standing)
    if recent := [each.name for each in raised if each.stands_since and each not in known]:
        lines.append(f"Alarms that rose only lately, and may yet clear as others did: {some(recent)}.")
    if standing and assets > len(troubled := {each.asset for each in standing}):
        others, sound = sum(each.times for each in raised if each.asset not in troubled), assets - len(troubled)
        lines.append(f"The other {sound:,} asset{'s' * (sound > 1)} raised {others or 'none'}.")
        if others:
            rate = _rounded(a_day * others / count * assets / sound)
            lines[-1] += f" If those were false, expect about {rate} false alarms a day on the whole site."
    return lines


def _rounded(rate: float) -> str:
    return f"{float(f'{rate:.2g}'):,g}"


def places_by_asset(tapes: list[Tape]) -> dict[str | None, list[int]]:
    """The places of each asset's tapes, in the order of time."""
    starts = [0 if each.recording.times is None else each.recording.times[0] for each in tapes]
    places: dict[str | None, list[int]] = {}
    for place in np.argsort(starts, kind="stable").tolist():
        places.setdefault(tapes[place].recording.asset, []).append(place)
    return places
