"""Reading the [sensors.NAME] tables of a model file."""

import math
from itertools import pairwise

import numpy as np

from edgesched.arrays import Value
from edgesched.model.gaussian import Gaussian
from edgesched.model.levels import Levels
from edgesched.model.responses import Binned, Categorical, Response
from edgesched.model.sensors import DEFAULT_MISFIT_SLACK, Sensor, SteadyLimit, StuckLimit
from edgesched.model.spiky import MOST_SPIKES, Spiky
from edgesched.storage.sections import Section
from edgesched_models.model_file.steps import read_steps
from edgesched_models.model_file.tables import Outline, read_table, read_values

MOST_WARMUP = 10_000
COMMON_KEYS = ("watches", "cost", "switch_on_cost", "warmup", "stuck", "stuck_at", "misfit_slack")
RANGE_KEYS = ("valid", "usual", "steady")


def read_sensor(name: str, section: Section, outline: Outline, step: float) -> Sensor:
    watches = section.find_all("watches", section.items("watches"), "variable", outline.index)
    if not watches:
        section.fail("watches", "is empty; name at least one variable.")
    return read_common_keys(name, section, watches, _read_response(section, outline, watches), step)


def read_common_keys(name: str, section: Section, watches: tuple[int, ...], response: Response, step: float) -> Sensor:
    """A sensor with this response. Those that give numbers may also have the RANGE_KEYS."""
    stuck_at: dict[Value, StuckLimit] = {}
    for entry in section.list_of_sections("stuck_at"):
        value = entry.get("value", int | float | str, "a reading")
        if response.encode(value) is None or (isinstance(value, int) and abs(value) >= 1 << 63):
            entry.fail("value", f"is {str(value)[:60]}, which this sensor cannot read. Give one of its readings.")
        stuck_at[value] = _read_stuck_limit(entry, step, "value")
    sensor = Sensor(
        name=name,
        watches=watches,
        response=response,
        cost=section.number("cost", 1),
        switch_on_cost=section.number("switch_on_cost", 0),
        warmup=read_steps(section, "warmup", step, 0, high=MOST_WARMUP, rounding=math.ceil),
        valid=read_range(section, "valid"),
        stuck=_read_stuck_limit(section.section("stuck"), step) if "stuck" in section else None,
        stuck_at=stuck_at,
        usual=read_range(section, "usual"),
        misfit_slack=section.number("misfit_slack", DEFAULT_MISFIT_SLACK, high=100),
        steady=_read_steady_limit(section.section("steady"), step) if "steady" in section else None,
        levels=_read_levels(section.section("levels")) if "levels" in section else None,
    )
    if sensor.plausible[0] > sensor.plausible[1]:
        section.fail("usual", "lies wholly outside `valid`. Mend one of them.")
    return sensor


def _read_response(section: Section, outline: Outline, watches: tuple[int, ...]) -> Response:
    if "mean" in section or "sd" in section:
        section.allow(*COMMON_KEYS, "mean", "sd", "spikes", "levels", *RANGE_KEYS)
        return _read_gaussian(section, outline, watches)
    if "edges" in section:
        section.allow(*COMMON_KEYS, "edges", "likelihood", *RANGE_KEYS)
        edges = section.numbers("edges")
        if not edges or any(low >= high for low, high in pairwise(edges)):
            section.fail("edges", "must hold at least one number, in rising order. n edges make n + 1 bins.")
        return Binned(tuple(edges), read_table(section, "likelihood", outline, watches, len(edges) + 1))
    section.allow(*COMMON_KEYS, "readings", "likelihood")
    readings = read_values(section, "readings")
    return Categorical(readings, read_table(section, "likelihood", outline, watches, len(readings)))


def _read_gaussian(section: Section, outline: Outline, watches: tuple[int, ...]) -> Gaussian:
    mean = section.numbers("mean")
    one_sd = isinstance(section.data.get("sd"), int | float)
    sd = [section.number("sd")] * len(mean) if one_sd else section.numbers("sd")
    for key, numbers in (("mean", mean), ("sd", sd)):
        if len(numbers) != outline.rows(watches):
            section.fail(
                key, f"has {len(numbers)} numbers; it needs {outline.rows(watches)}, one for each watched state."
            )
    if min(sd) < 1e-100:
        section.fail("sd", "must be above 0.")
    spikes = section.number("spikes", 0, high=MOST_SPIKES)
    return Spiky(np.array(mean), np.array(sd), spikes) if spikes else Gaussian(np.array(mean), np.array(sd))


def _read_levels(section: Section) -> Levels:
    section.allow("common", "others", "assets")
    assets = section.section("assets")
    rows = [section.section("common"), section.section("others"), *map(assets.section, assets)]
    count = len(rows[0].numbers("mean")) or 1
    for row in rows:
        row.allow("mean", "sd")
        mean, sd = row.numbers("mean"), row.numbers("sd")
        if len(mean) != count or any(low >= high for low, high in pairwise(mean)):
            row.fail("mean", f"must hold {count} in rising order: a number for each of the common levels.")
        if len(sd) != count or min(sd) < 1e-100:
            row.fail("sd", "must hold a number above 0 for each `mean`.")
    return Levels(tuple(assets), *(np.array([row.numbers(key) for row in rows]) for key in ("mean", "sd")))


def read_range(section: Section, key: str) -> tuple[float, float]:
    bounds = section.numbers(key, finite=False) if key in section else [-math.inf, math.inf]
    if len(bounds) != 2 or bounds[0] >= bounds[1]:
        section.fail(key, "must be [lowest, highest]. Either may be -inf or inf.")
    return bounds[0], bounds[1]


def _read_steady_limit(section: Section, step: float) -> SteadyLimit:
    limit = _read_stuck_limit(section, step, "within")
    return SteadyLimit(limit.steps, limit.reads, section.number("within", high=1e150))


def _read_stuck_limit(section: Section, step: float, *other_keys: str) -> StuckLimit:
    section.allow("steps", "reads", *other_keys)
    section.get("steps", int | str, "a number of steps or a length of time")
    return StuckLimit(
        read_steps(section, "steps", step, 1, low=1, rounding=math.ceil), section.integer("reads", 3, low=1)
    )
