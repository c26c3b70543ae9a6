"""The levels at which one sensor of one asset rests, such as stopped and running."""

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched_models.fitting.unlabelled.readings import level

_PIECES = 8
_APART = 5.0  # standard deviations; the halves of a daily cycle lie 4.1 apart
_FEWEST_READINGS = 8
_SHORTEST_STAY = 2.5  # readings


def resting_levels(numbers: Floats, floor: float) -> Floats:
    """[2, level] means and standard deviations, from readings in the order of time. `floor` is the least of those.

    It cuts more pieces than there are levels, and joins the near ones.
    """
    pieces = [np.sort(_settled(numbers))]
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
        elif len(pieces[at := int(np.argmin(list(map(len, pieces))))]) < _FEWEST_READINGS:
            del pieces[at], moments[at]
        else:
            break
    found = np.array([level(each, floor) for each in pieces]).T
    places = nearest_levels(found, numbers)
    counts = np.bincount(places, minlength=len(pieces))
    visits = np.bincount(places[np.diff(places, prepend=-1) != 0], minlength=len(pieces))
    return found[:, (counts >= _SHORTEST_STAY * visits) | (counts >= counts.max() / 4)]


def resting_level(numbers: Floats, floor: float) -> tuple[float, float]:
    """The mean and standard deviation of readings that are of one level. NaN if they are too few."""
    return level(_settled(numbers), floor) if len(numbers) >= _FEWEST_READINGS else (np.nan, np.nan)


def nearest_levels(levels: Floats, numbers: Floats) -> Ints:
    """[reading] places among [2, level] means and standard deviations."""
    places: Ints = (np.abs(numbers[:, None] - levels[0]) / levels[1]).argmin(axis=1)
    return places


def _settled(numbers: Floats) -> Floats:
    """Without spikes and readings on the way between levels, which lie far from both their neighbours."""
    jumps = np.abs(np.diff(numbers))
    nearest = np.minimum(np.append(jumps, np.inf), np.append(np.inf, jumps))
    return numbers[nearest <= 2 * _APART * np.quantile(nearest, 0.85)] if np.quantile(nearest, 0.85) else numbers


def _halves(numbers: Floats) -> list[Floats]:
    """Sorted numbers, cut where that leaves the least variance (Otsu's method)."""
    if numbers[0] == numbers[-1]:
        return [numbers]
    below = np.arange(1, len(numbers))
    cut = 1 + ((numbers - numbers.mean()).cumsum()[:-1] ** 2 / (below * below[::-1])).argmax()
    return [numbers[:cut], numbers[cut:]]
