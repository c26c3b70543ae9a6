"""Several sensors read together, seen as one sensor with a short list of outcomes."""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Floats
from edgesched.model import Model, align

_MERGE_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Outcomes:
    watches: tuple[int, ...]
    table: Floats  # [row over `watches`, outcome]


def watched_by(model: Model, sensors: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted({variable for sensor in sensors for variable in model.sensors[sensor].watches}))


def joint_outcomes(model: Model, sensors: tuple[int, ...], most: int) -> Outcomes:
    """Every joint reading of `sensors`. Past `most` of them, those that say much the same are merged.

    Merging only discards information, so a gain computed from the result is never overstated.
    """
    watches = watched_by(model, sensors)
    table = np.ones((model.combinations(watches), 1))
    for index in sensors:
        sensor = model.sensors[index]
        own = align(_merge(sensor.response.table, most), sensor.watches, watches, model.sizes)
        table = _merge((table[:, :, None] * own[:, None, :]).reshape(len(table), -1), most)
    return Outcomes(watches, table)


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
