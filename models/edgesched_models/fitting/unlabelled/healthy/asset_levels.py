"""Each asset's own levels, and which of the common levels each of them is.

Pumps of one kind differ in size, and their sensors in offset. Pooled, those differences would pass for noise or for
modes, and hide any change that is smaller. Throughout, one sensor's levels are [2, level]: means, then deviations.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from edgesched.arrays import Floats, Ints
from edgesched.model.levels import Levels
from edgesched_models.fitting.unlabelled.healthy.resting import nearest_levels, resting_level, resting_levels
from edgesched_models.fitting.unlabelled.readings import present, resolution, significant

FEWEST_READINGS = 30  # from which an asset's levels are learned
_LEAST_SD = 0.02  # of that over all levels
_QUORUM = 0.1  # the share of the assets that must show a number of levels, for there to be so many
_ROOM = 1.5  # times the furthest that any asset lies from where it would be expected
_FEWEST_ASSETS = 5  # for a guess at one level from another to be trusted
_LEAST_PATTERN = 0.02  # of an asset's rows
_MOST_PATTERN_ASSETS = 50


@dataclass(frozen=True, eq=False)
class _Fleet:
    """One sensor, on the assets that show all of its levels."""

    common: Floats
    own: Floats  # [asset, 2, level]

    @classmethod
    def of(cls, found: list[Floats]) -> "_Fleet":
        counts = Counter(each.shape[1] for each in found)
        quorum = min(_QUORUM * len(found), max(counts.values()))
        count = max(each for each, assets in counts.items() if assets >= quorum)
        own = np.array([each for each in found if each.shape[1] == count])
        return cls(np.median(own, axis=0), own)

    @classmethod
    def from_levels(cls, levels: Levels) -> "_Fleet":
        rows = np.stack([levels.mean, levels.sd], axis=1)
        return cls(rows[0], rows[2:])

    def wide(self, assets: Floats) -> Floats:
        """[level] deviations so wide that any of these [asset, 2, level] would be normal."""
        furthest = np.nanmax(np.abs(assets[:, 0] - self.common[0]), axis=0)
        return np.asarray(np.hypot(np.nanmax(assets[:, 1], axis=0), _ROOM * furthest))

    def distances(self, own: Floats) -> Floats:
        """[own level, common level]"""
        mean, sd = own[:, :, None]
        return np.asarray(np.abs(mean - self.common[0]) / self.wide(self.own) + np.abs(np.log(sd / self.common[1])))

    def completed(self, own: Floats) -> Floats:
        """A pump that never stopped in the logs may yet stop. Its other levels suggest how it will read, if roughly."""
        (mean, sd), shown = self.common, np.flatnonzero(~np.isnan(own[0]))
        nearest = shown[np.abs(shown[:, None] - np.arange(len(mean))).argmin(axis=0)]
        offsets, offset = self.own[:, 0] - mean, (own[0] - mean)[nearest]
        shared = (offsets * offsets[:, nearest]).mean(axis=0) / (offsets**2 + sd**2).mean(axis=0)[nearest]
        unexplained = self.own.copy()
        unexplained[:, 0] -= shared * offsets[:, nearest] * (len(offsets) >= _FEWEST_ASSETS)
        guess: Floats = np.where(np.isnan(own), [mean + shared * offset, self.wide(unexplained)], own)
        if (np.diff(guess[0]) <= 0).any():
            guess[0] = mean + np.interp(mean, mean[shown], offset[shown])
        return _rounded(guess)


def find_levels(readings: Mapping[str, Floats]) -> dict[int, Levels]:
    """From each asset's [sensor, row] readings, for each sensor of which two assets or more have enough."""
    found: dict[str, dict[int, Floats]] = {asset: {} for asset in readings}
    fleets = {}
    for index in range(len(next(iter(readings.values()), ()))):
        enough = {
            a: numbers for a, codes in readings.items() if len(numbers := present(codes[index])) >= FEWEST_READINGS
        }
        if len(enough) > 1 and (floor := _least_sd(list(enough.values()))):
            for asset in enough:
                found[asset][index] = resting_levels(enough[asset], floor)
            fleets[index] = _Fleet.of([found[asset][index] for asset in enough])
    whole = [asset for asset, own in found.items() if own and own.keys() == fleets.keys() and _is_whole(own, fleets)]
    seen = [_patterns(found[asset], readings[asset])[0] for asset in whole[:_MOST_PATTERN_ASSETS]]
    patterns = {index: np.concatenate([each[index] for each in seen] or [np.zeros(0, int)]) for index in fleets}
    placed = {asset: _placed(own, readings[asset], fleets, patterns) for asset, own in found.items()}
    levels = {}
    for index, fleet in fleets.items():
        own = {asset: each[index] for asset, each in placed.items() if index in each}
        others = np.array([fleet.common[0], fleet.wide(np.array(list(own.values())))])
        rows = np.array([_rounded(fleet.common), _rounded(others), *map(fleet.completed, own.values())])
        levels[index] = Levels(tuple(own), rows[:, 0], rows[:, 1])
    return levels


def levels_of_newcomer(levels: Mapping[int, Levels], codes: Floats, modes: Floats) -> dict[int, Floats]:
    """By sensor, from its [sensor, row] readings. `modes` has the model's [sensor, mode] means."""
    fleets = {index: _Fleet.from_levels(each) for index, each in levels.items()}
    found = {
        index: resting_levels(numbers, float(each.sd[0].min()))
        for index, each in levels.items()
        if len(numbers := present(codes[index])) >= FEWEST_READINGS
    }
    patterns = {index: nearest_levels(fleet.common, modes[index]) for index, fleet in fleets.items()}
    return {index: fleets[index].completed(own) for index, own in _placed(found, codes, fleets, patterns).items()}


def relearned(levels: Levels, asset: str, numbers: Floats, *, with_sd: bool) -> Floats:
    """A known asset's levels. One that its readings do not show stays as it was."""
    fleet = _Fleet.from_levels(levels)
    old = fleet.own[levels.rows[asset] - 2]
    found = resting_levels(numbers, float(min(fleet.common[1].min(), old[1].min())))
    matched = _matched(found, np.abs(found[0, :, None] - old[0]))
    new = np.where(np.isnan(matched), old, matched)
    if not with_sd:  # but a level that was only guessed at is far too wide
        new[1] = np.where(new[1] < old[1] / 2, new[1], old[1])
    return _rounded(new) if (np.diff(new[0]) > 0).all() else fleet.completed(matched)


def _least_sd(readings: list[Floats]) -> float:
    spreads = [float(each.std()) for each in readings]
    usual = max(float(np.median(list(map(resolution, readings)))) / 2, _LEAST_SD * float(np.median(spreads)))
    return usual or _LEAST_SD * max(spreads) or 1e-3 * max(abs(float(each[0])) for each in readings)


def _is_whole(found: Mapping[int, Floats], fleets: Mapping[int, _Fleet]) -> bool:
    return all(own.shape == fleets[index].common.shape for index, own in found.items())


def _patterns(found: Mapping[int, Floats], codes: Floats) -> tuple[dict[int, Ints], Ints]:
    """The sets of levels that often come together, as sensor -> [pattern] places. Then each row's pattern, or -1."""
    filled = pd.DataFrame(codes[list(found)].T).ffill().bfill().to_numpy().T
    places = np.array([nearest_levels(own, each) for own, each in zip(found.values(), filled, strict=True)])
    of_row = pd.DataFrame(places.T).groupby(list(range(len(places)))).ngroup().to_numpy()
    _, firsts, counts = np.unique(of_row, return_index=True, return_counts=True)
    is_common = counts >= min(_LEAST_PATTERN * len(of_row), counts.max())
    patterns = dict(zip(found, places[:, firsts[is_common]], strict=True))
    return patterns, np.where(is_common, is_common.cumsum() - 1, -1)[of_row]


def _placed(
    found: Mapping[int, Floats], codes: Floats, fleets: Mapping[int, _Fleet], patterns: Mapping[int, Ints]
) -> dict[int, Floats]:
    """An asset's levels in the places of the common ones, with NaN for any that it has not shown.

    A small pump at full speed has the flow of a large one at half, and one sensor may blur two levels that another
    tells apart. So its sensors decide together which of the fleet's `patterns` each row is.
    """
    if _is_whole(found, fleets):
        return dict(found)
    distances = {index: fleets[index].distances(each) for index, each in found.items()}
    own, of_row = _patterns(found, codes)
    known = dict(zip(found, np.unique([patterns[index] for index in found], axis=1), strict=True))
    mine, theirs = linear_sum_assignment(sum(each[np.ix_(own[at], known[at])] for at, each in distances.items()))
    placed = {}
    for index, each in distances.items():
        places = np.full(of_row.max() + 2, -1)
        places[mine] = known[index][theirs]
        groups = [present(codes[index, places[of_row] == place]) for place in range(each.shape[1])]
        floor = float(fleets[index].own[:, 1].min())
        learned = np.array([resting_level(numbers, floor) for numbers in groups]).T
        means = present(learned[0])
        is_sound = means.size and (np.diff(means) > 0).all() and found[index].shape != learned.shape
        placed[index] = learned if is_sound else _matched(found[index], each)
    return placed


def _matched(own: Floats, distances: Floats) -> Floats:
    kept, places = linear_sum_assignment(distances)
    matched = np.full((2, distances.shape[1]), np.nan)
    matched[:, np.sort(places)] = own[:, kept]
    return matched


def _rounded(own: Floats) -> Floats:
    return np.array([significant(each, own[1].min(), 3) for each in own])
