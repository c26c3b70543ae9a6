"""Reading the [sensors.NAME] tables of a model file."""

import math
from itertools import pairwise

import numpy as np

from edgesched.arrays import Value
from edgesched.model.sensors import Binned, Categorical, Gaussian, Response, Sensor, StuckLimit
from edgesched.storage.sections import Section
from edgesched_models.model_file.tables import Space, read_table, read_values

MOST_WARMUP = 10_000
_COMMON_KEYS = ("watches", "cost", "switch_on_cost", "warmup", "stuck", "stuck_at")


def read_sensor(name: str, section: Section, space: Space) -> Sensor:
    watches = section.find_all("watches", section.items("watches"), "variable", space.index)
    if not watches:
        section.fail("watches", "is empty; name at least one variable.")
    response = _read_response(section, space, watches)
    stuck_at: dict[Value, StuckLimit] = {}
    for entry in section.list_of_sections("stuck_at"):
        value = entry.get("value", int | float | str, "a reading")
        if response.encode(value) is None or (isinstance(value, int) and abs(value) >= 1 << 63):
            entry.fail("value", f"is {str(value)[:60]}, which this sensor cannot read. Give one of its readings.")
        stuck_at[value] = _read_stuck_limit(entry, "value")
    return Sensor(
        name=name,
        watches=watches,
        response=response,
        cost=section.number("cost", 1),
        switch_on_cost=section.number("switch_on_cost", 0),
        warmup=section.integer("warmup", 0, high=MOST_WARMUP),
        valid=_read_range(section),
        stuck=_read_stuck_limit(section.section("stuck")) if "stuck" in section else None,
        stuck_at=stuck_at,
    )


def _read_response(section: Section, space: Space, watches: tuple[int, ...]) -> Response:
    if "mean" in section or "sd" in section:
        section.allow(*_COMMON_KEYS, "mean", "sd", "valid")
        return _read_gaussian(section, space, watches)
    if "edges" in section:
        section.allow(*_COMMON_KEYS, "edges", "likelihood", "valid")
        edges = section.numbers("edges")
        if not edges or any(low >= high for low, high in pairwise(edges)):
            section.fail("edges", "must hold at least one number, in rising order. n edges make n + 1 bins.")
        return Binned(tuple(edges), read_table(section, "likelihood", space, watches, len(edges) + 1))
    section.allow(*_COMMON_KEYS, "readings", "likelihood")
    readings = read_values(section, "readings")
    return Categorical(readings, read_table(section, "likelihood", space, watches, len(readings)))


def _read_gaussian(section: Section, space: Space, watches: tuple[int, ...]) -> Gaussian:
    mean = section.numbers("mean")
    one_sd = isinstance(section.data.get("sd"), int | float)
    sd = [section.number("sd")] * len(mean) if one_sd else section.numbers("sd")
    for key, numbers in (("mean", mean), ("sd", sd)):
        if len(numbers) != space.rows(watches):
            section.fail(
                key, f"has {len(numbers)} numbers; it needs {space.rows(watches)}, one for each watched state."
            )
    if min(sd) < 1e-100:
        section.fail("sd", "must be above 0.")
    return Gaussian(np.array(mean), np.array(sd))


def _read_range(section: Section) -> tuple[float, float]:
    bounds = section.numbers("valid", finite=False) if "valid" in section else [-math.inf, math.inf]
    if len(bounds) != 2 or bounds[0] >= bounds[1]:
        section.fail("valid", "must be [lowest, highest]. Either may be -inf or inf.")
    return bounds[0], bounds[1]


def _read_stuck_limit(section: Section, *other_keys: str) -> StuckLimit:
    section.allow("steps", "reads", *other_keys)
    return StuckLimit(section.integer("steps", low=1), section.integer("reads", 3, low=1))
