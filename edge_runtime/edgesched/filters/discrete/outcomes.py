"""Several sensors read together, seen as one sensor with a short list of outcomes."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from edgesched.arrays import Floats
from edgesched.model import Model, align

_MERGE_ROUNDS = 5
_TOTAL_OUTCOMES = 8192
_FEWEST_OUTCOMES, _MOST_MERGED_OUTCOMES, _MOST_EXACT_OUTCOMES = 12, 32, 256


@dataclass(frozen=True, eq=False)
class Outcomes:
    watches: tuple[int, ...]
    table: Floats  # [row over `watches`, outcome]


def watched_by(model: Model, sensors: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted({variable for sensor in sensors for variable in model.sensors[sensor].watches}))


def most_outcomes(model: Model, sets: list[tuple[int, ...]]) -> int:
    """How many outcomes each of these sets of sensors keeps apart."""
    exact = max(math.prod(model.sensors[sensor].response.table.shape[1] for sensor in each) for each in sets)
    share = max(_FEWEST_OUTCOMES, _TOTAL_OUTCOMES // len(sets))
    return exact if exact <= min(share, _MOST_EXACT_OUTCOMES) else min(share, _MOST_MERGED_OUTCOMES)


@lru_cache(maxsize=2)  # several policies on one model all want the same, and merging takes a while
def all_outcomes(model: Model, sets: tuple[tuple[int, ...], ...], most: int) -> list[Outcomes]:
    """Every joint reading of each set of sensors. Past `most` of them, those that say much the same are merged.

    Merging only discards information, so a gain computed from the result is never overstated.
    """

    @cache
    def of(sensors: tuple[int, ...]) -> Outcomes:
        watches = watched_by(model, sensors)
        if not sensors:
            return Outcomes(watches, np.ones((1, 1)))
        if len(sensors) == 1:
            sensor = model.sensors[sensors[0]]
            return Outcomes(watches, align(_merge(sensor.response.table, most), sensor.watches, watches, model.sizes))
        first, last = (
            align(part.table, part.watches, watches, model.sizes) for part in (of(sensors[:-1]), of(sensors[-1:]))
        )
        return Outcomes(watches, _merge((first[:, :, None] * last[:, None, :]).reshape(len(first), -1), most))

    return [of(sensors) for sensors in sets]


def _merge(table: Floats, most: int) -> Floats:
    """k-means on the directions of the columns' square roots (the Hellinger distance)."""
    table = table[:, table.any(axis=0)]
    if table.shape[1] <= most:
        return table
    mass = table.sum(axis=0)
    points = np.sqrt(table / mass).T
    seeds = [int(mass.argmax())]
    nearness = points @ points[seeds[0]]
    for _ in range(most - 1):
        seeds.append(int((mass * (1 - nearness)).argmax()))
        nearness = np.maximum(nearness, points @ points[seeds[-1]])
    centres = points[seeds].T
    for _ in range(_MERGE_ROUNDS):
        merged: Floats = table @ np.eye(centres.shape[1])[(points @ centres).argmax(axis=1)]
        merged = merged[:, merged.any(axis=0)]
        centres = np.sqrt(merged / merged.sum(axis=0))
    return merged
