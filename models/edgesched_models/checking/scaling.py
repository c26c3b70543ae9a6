"""Noticing a sensor whose readings have been multiplied, as by a change of units, a dirty lens or a wrong divider.

Such readings may each be plausible, so that the misfit test lets them pass. Taken together, they fit the model far
better once they are scaled back.
"""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.model.responses import Response
from edgesched_models.fitting.unlabelled.updating.densities import alike_rows, log_shape, of_rows, spread

_LARGER = 10 ** (np.arange(4, 73) / 24)  # from 1.5 to 1,000
_FACTORS = np.append(_LARGER, 1 / _LARGER)
_CELLS = 400
_FEWEST, _LEAST_SHARE = 100, 0.25  # of an asset's readings
_MOST_GAIN, _LEAST_GAIN = 3.0, 1.0  # nats a reading


@dataclass(frozen=True, eq=False)
class Scaled:
    factor: float  # by which the readings are too large
    rows: Ints  # those since it began


def find_scaled(response: Response, codes: Floats, by_asset: list[Ints]) -> list[Scaled]:
    """For each asset on which that lasts to the end. `by_asset` has the rows in which each has a reading."""
    numbers = codes[np.nan_to_num(codes) != 0]  # 0 is the same on any scale
    if spread(response) == 0 or len(numbers) < _FEWEST:
        return []
    centres = np.unique(np.quantile(numbers, (np.arange(_CELLS) + 0.5) / _CELLS, method="nearest"))
    response = of_rows(response, alike_rows(response)[0])
    scaled = np.array([_log_density(response, centres / each) - np.log(each) for each in _FACTORS])
    gains, found = np.clip(scaled - _log_density(response, centres), -_MOST_GAIN, _MOST_GAIN), []  # [factor, cell]
    for rows in by_asset:
        telling = rows[codes[rows] != 0]
        latest = min(len(telling) - _FEWEST, telling.searchsorted(rows[int((1 - _LEAST_SHARE) * len(rows))]))
        if latest < 0:
            continue
        cells = ((centres[1:] + centres[:-1]) / 2).searchsorted(codes[telling])
        hopeful = np.flatnonzero(gains @ np.bincount(cells[latest:], minlength=len(centres)) > 0)
        if len(hopeful):
            _, start, best = max((*_best_start(gains[each, cells]), each) for each in hopeful)
            if start <= latest and gains[best, cells[start:]].mean() > _LEAST_GAIN:
                found.append(Scaled(float(_FACTORS[best]), rows[rows >= telling[start]]))
    return found


def _best_start(gains: Floats) -> tuple[float, int]:
    """The most excess of these gains from any reading on, and that reading."""
    excess = np.cumsum(gains[::-1] - _LEAST_GAIN / 2)[::-1]
    return float(excess.max()), int(excess.argmax())


def _log_density(response: Response, numbers: Floats) -> Floats:
    """In whichever state suits each reading best."""
    logs: Floats = response.log_likelihood(numbers).max(axis=1) + log_shape(response, numbers)
    return logs
