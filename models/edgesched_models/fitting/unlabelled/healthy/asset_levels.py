"""The levels at which one sensor rests on each asset, and which of the common levels each of those is.

Pumps of one kind differ in size, and their sensors in offset. Pooled, those differences would pass for noise or for
modes, and hide any change that is smaller.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from scipy.optimize import linear_sum_assignment

from edgesched.arrays import Floats
from edgesched.model.levels import Levels
from edgesched_models.fitting.unlabelled.readings import level, resolution, significant

FEWEST_READINGS = 30  # from which an asset's levels are learned
_FEWEST_IN_A_LEVEL = 8
_PIECES = 8
_APART = 5.0  # standard deviations; the halves of a daily cycle lie 4.1 apart
_LEAST_SD = 0.02  # of that over all levels
_QUORUM = 0.1  # the share of the assets that must show a number of levels, for there to be so many
_OTHERS_ROOM = 1.5


def find_levels(readings: Mapping[str, Floats]) -> Levels | None:
    """From each asset's readings. None if fewer than two assets have enough."""
    readings = {asset: each for asset, each in readings.items() if len(each) >= FEWEST_READINGS}
    spreads = [float(each.std()) for each in readings.values()]
    floor = max(
        float(np.median([resolution(each) for each in readings.values()] or 0)) / 2,
        _LEAST_SD * float(np.median(spreads or 0)),
    ) or _LEAST_SD * max(spreads, default=0)
    if len(readings) < 2 or not (floor := floor or 1e-3 * max(abs(each[0]) for each in readings.values())):
        return None
    found = [_resting_levels(each, floor) for each in readings.values()]
    counts = Counter(each.shape[1] for each in found)
    count = max(each for each, assets in counts.items() if assets >= min(_QUORUM * len(found), max(counts.values())))
    full = np.array([each for each in found if each.shape[1] == count])
    common = np.median(full, axis=0)
    first = _with_others(common, full)
    matched = np.array([_matched(each, first) for each in found])
    rows = _with_others(common, matched)
    rows = np.array(
        [_rounded(each) for each in (*rows, *(_completed(each, common, rows[1, 1], full[:, 0]) for each in matched))]
    )
    return Levels(tuple(readings), rows[:, 0], rows[:, 1])


def relearned(levels: Levels, asset: str, numbers: Floats, *, with_sd: bool) -> Floats:
    """[2, level]: one asset's means and standard deviations. A level that its readings do not show stays as it was."""
    common, others, old = (np.array([levels.mean[row], levels.sd[row]]) for row in (0, 1, levels.rows.get(asset, 1)))
    found = _resting_levels(numbers, float(min(common[1].min(), old[1].min())))
    guide = old if asset in levels.rows else common
    matched = _matched(found, np.array([guide, others]))
    new = np.where(np.isnan(matched), old, matched)
    if asset not in levels.rows or (np.diff(new[0]) <= 0).any():
        new = _completed(matched, common, others[1], levels.mean)
    if not with_sd:  # but a level that was only guessed at is far too wide
        new[1] = np.where(new[1] < old[1] / 2, new[1], old[1])
    return _rounded(new)


def _resting_levels(numbers: Floats, floor: float) -> Floats:
    """[2, level] means and standard deviations. It cuts more pieces than there are levels, and joins the near ones."""
    pieces = [np.sort(numbers)]
    for _ in range(_PIECES - 1):
        widest = int(np.argmax([len(each) * (each[-1] - each[0]) ** 2 for each in pieces]))
        pieces[widest : widest + 1] = _halves(pieces[widest])
    moments = [(each.mean(), each.var()) for each in pieces]
    while len(pieces) > 1:
        mean, variance = np.array(moments).T
        apart = np.diff(mean) / np.sqrt((variance[1:] + variance[:-1]) / 2 + floor**2)
        if apart[at := int(apart.argmin())] < _APART:
            pieces[at : at + 2] = [joined := np.concatenate(pieces[at : at + 2])]
            moments[at : at + 2] = [(joined.mean(), joined.var())]
        elif len(pieces[at := int(np.argmin(list(map(len, pieces))))]) < _FEWEST_IN_A_LEVEL:
            del pieces[at], moments[at]
        else:
            break
    return np.array([level(each, floor) for each in pieces]).T


def _halves(numbers: Floats) -> list[Floats]:
    """Sorted numbers, cut where that leaves the least variance (Otsu's method)."""
    if numbers[0] == numbers[-1]:
        return [numbers]
    below = np.arange(1, len(numbers))
    cut = 1 + ((numbers - numbers.mean()).cumsum()[:-1] ** 2 / (below * below[::-1])).argmax()
    return [numbers[:cut], numbers[cut:]]


def _with_others(common: Floats, assets: Floats) -> Floats:
    """The [2, level] common levels, and levels for an unknown asset: so wide that any of these would be normal."""
    furthest = np.nanmax(np.abs(assets[:, 0] - common[0]), axis=0)
    return np.array([common, [common[0], np.hypot(np.nanmax(assets[:, 1], axis=0), _OTHERS_ROOM * furthest)]])


def _matched(own: Floats, known: Floats) -> Floats:
    """An asset's levels in the places of the common ones, with NaN for any that it has not shown."""
    (mean, sd), (_, wide) = known
    distances = np.abs(own[0, :, None] - mean) / wide + np.abs(np.log(own[1, :, None] / sd))
    kept, places = linear_sum_assignment(distances)
    matched: Floats = np.full_like(known[0], np.nan)
    matched[:, np.sort(places)] = own[:, kept]
    return matched


def _completed(own: Floats, common: Floats, wide: Floats, fleet: Floats) -> Floats:
    """A pump that never stopped in the logs may yet stop. Its other levels suggest how it will read, if roughly.

    `fleet` has the [asset, level] means of others, which show how much of one level's offset another shares.
    """
    shown, offsets = np.flatnonzero(~np.isnan(own[0])), fleet - common[0]
    nearest = shown[np.abs(shown[:, None] - np.arange(len(wide))).argmin(axis=0)]
    shared = (offsets * offsets[:, nearest]).mean(axis=0) / (offsets**2 + common[1] ** 2).mean(axis=0)[nearest]
    offset = (own[0] - common[0])[nearest]
    guess: Floats = np.where(np.isnan(own), [common[0] + shared * offset, wide], own)
    if (np.diff(guess[0]) <= 0).any():
        guess[0] = common[0] + np.interp(common[0], common[0, shown], offset[shown])
    return guess


def _rounded(own: Floats) -> Floats:
    return np.array([significant(each, own[1].min(), 3) for each in own])
