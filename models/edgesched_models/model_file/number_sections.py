"""Reading the [numbers.NAME] tables of a model file, and the sensors and alarms that refer to them."""

import math
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from edgesched.model import Model
from edgesched.model.durations import parse_duration
from edgesched.model.linear import count_states
from edgesched.model.numbers import LARGEST, MOST_HARMONICS, MOST_STATES, Noisy, Number, Swing, Threshold, Warp
from edgesched.model.sensors import Sensor
from edgesched.storage.sections import Section
from edgesched_models.model_file.schedule_sections import ALARM_KEYS, read_alarm_limits
from edgesched_models.model_file.sensor_sections import COMMON_KEYS, RANGE_KEYS, read_common_keys, read_range

_LEAST = 1 / LARGEST
_EPISODE_STEPS, _SETTLING_STEPS = 1000, 200  # until its first reading, an estimate is only `start`
_DEFAULT_SPREAD = 30  # times the drift
_NOISE_SDS = 6
_KEYS = ("unit", "start", "spread", "drift", "trend", "half_life", "range", "tolerance", "adapts", "helper")


def read_model_of_numbers(top: Section, name: str, step: float) -> Model:
    """With no schedule yet."""
    numbers = _read_numbers(top, step)
    index = {number.name: place for place, number in enumerate(numbers)}
    return Model(
        name=name,
        variables=(),
        numbers=numbers,
        sensors=tuple(_read_sensor(*each, numbers, index, step) for each in top.sections("sensors").items()),
        alarms=tuple(_read_alarm(*each, index, step) for each in top.sections("alarms").items()),
        episode_steps=_EPISODE_STEPS,
        score_from=_SETTLING_STEPS,
    )


def _read_sensor(
    name: str, section: Section, numbers: tuple[Number, ...], index: dict[str, int], step: float
) -> Sensor:
    section.allow(*COMMON_KEYS, *RANGE_KEYS, "sd")
    names = section.get("watches", str | list, "the name of the number that it reads")
    watches = section.find_all("watches", [names] if isinstance(names, str) else names, "number", index)
    if len(watches) != 1:
        section.fail("watches", "must name one number. For a mix, add a helper that `follows` them, and watch that.")
    sd = section.number("sd", low=_LEAST)
    sensor = read_common_keys(name, section, watches, Noisy(sd), step)
    return sensor if "valid" in section else replace(sensor, valid=_possible(numbers[watches[0]], sd))


def _possible(number: Number, sd: float) -> tuple[float, float]:
    """The number's range, with room for noise and for a range that was drawn a little too tight."""
    low, high = number.range
    room = _NOISE_SDS * sd + ((high - low) / 10 if math.isfinite(high - low) else number.spread)
    return low - room, high + room


def _read_alarm(name: str, section: Section, index: dict[str, int], step: float) -> Threshold:
    section.allow(*ALARM_KEYS, "above", "below")
    number = section.find("variable", section.text("variable"), "number", index)
    if "above" not in section and "below" not in section:
        section.fail("", "needs `above` or `below`: the limit, in the number's own units.")
    above = _signed(section, "above", 0) if "above" in section else math.inf
    below = _signed(section, "below", 0) if "below" in section else -math.inf
    if below >= above:
        section.fail("below", f"is {below:g}, and `above` is {above:g}, so the alarm would always stand. Swap them.")
    return Threshold(name, number, 0, *read_alarm_limits(section, step), above=above, below=below)


def _read_numbers(top: Section, step_seconds: float) -> tuple[Number, ...]:
    """Each number comes after those that it follows, and otherwise keeps its place in the file."""
    sections = top.sections("numbers")
    if len(sections) > MOST_STATES:
        top.fail("numbers", f"has {len(sections):,} entries; the limit is {MOST_STATES}.")
    index = {name: place for place, name in enumerate(_in_order(top, sections))}
    numbers = tuple(_read_number(name, sections[name], index, step_seconds) for name in index)
    if all(each.helper for each in numbers):
        top.fail("numbers", "needs at least one [numbers.NAME] table that is not a helper.")
    if (states := count_states(numbers)) > MOST_STATES:
        top.fail("numbers", f"have {states} parts in all; the limit is {MOST_STATES}. Split them between models.")
    return numbers


def _in_order(top: Section, sections: dict[str, Section]) -> list[str]:
    sorter = TopologicalSorter(dict.fromkeys(sections, ()))
    for name, section in sections.items():
        for part in (section, *section.list_of_sections("swings")):
            for other in part.section("follows"):
                part.find("follows", other, "number", dict.fromkeys(sections, 0))
                sorter.add(name, other)
    try:
        return list(sorter.static_order())
    except CycleError as cycle:
        top.fail("numbers", f"follow each other in a circle ({' -> '.join(cycle.args[1])}). Remove one `follows`.")


def _read_number(name: str, section: Section, index: dict[str, int], step_seconds: float) -> Number:
    section.allow(*_KEYS, "proportional", "daily", "follows", "swings")
    drift = section.number("drift")
    swings = tuple(_read_swing(each, index, step_seconds) for each in section.list_of_sections("swings"))
    usual = math.hypot(drift, *(each.sd for each in swings))
    if not usual and "spread" not in section:
        section.fail("spread", "is missing; a number that does not drift needs it. Say how far off `start` may be.")
    spread = section.number("spread", min(_DEFAULT_SPREAD * usual, LARGEST), low=_LEAST)
    bounds = read_range(section, "range")
    return Number(
        name=name,
        unit=section.text("unit", ""),
        start=section.number("start", low=max(bounds[0], -LARGEST), high=min(bounds[1], LARGEST)),
        spread=spread,
        drift=drift,
        trend=_signed(section, "trend", 0),
        half_life=_steps(section, "half_life", step_seconds) if "half_life" in section else None,
        tolerance=section.number("tolerance", min(max(usual or spread, _LEAST), LARGEST), low=_LEAST),
        warp=_read_warp(section.section("proportional")) if "proportional" in section else Warp(),
        range=bounds,
        daily=_read_daily(section),
        follows=_read_follows(section, index),
        swings=swings,
        adapts=section.flag("adapts", True),
        helper=section.flag("helper", False),
    )


def _read_swing(section: Section, index: dict[str, int], step_seconds: float) -> Swing:
    section.allow("half_life", "sd", "period", "follows", "smooth")
    period = _steps(section, "period", step_seconds) if "period" in section else None
    if period is not None and period <= 2:
        section.fail("period", "must be longer than two steps.")
    if (smooth := section.flag("smooth", False)) and period:
        section.fail("smooth", "does not go with `period`. Remove one of them.")
    half_life = _steps(section, "half_life", step_seconds)
    return Swing(half_life, section.number("sd", 0), period, _read_follows(section, index), smooth)


def _read_warp(section: Section) -> Warp:
    section.allow("floor", "knee")
    return Warp(_signed(section, "floor", 0), section.number("knee", low=_LEAST))


def _read_daily(section: Section) -> tuple[tuple[float, float], ...]:
    pairs = section.items("daily", [])
    if len(pairs) > MOST_HARMONICS or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        section.fail("daily", f"must list up to {MOST_HARMONICS} [cosine, sine] pairs, such as [[1.5, -0.2]].")
    for figure in (each for pair in pairs for each in pair):
        if type(figure) not in (int, float) or not abs(figure) <= LARGEST:
            section.fail("daily", f"holds {str(figure)[:60]!r}; give numbers of up to {LARGEST:g}.")
    return tuple((float(cos), float(sin)) for cos, sin in pairs)


def _read_follows(section: Section, index: dict[str, int]) -> dict[int, float]:
    weights = section.section("follows")
    return {index[name]: _signed(weights, name, 0) for name in weights}


def _signed(section: Section, key: str, default: float) -> float:
    return section.number(key, default, low=-LARGEST)


def _steps(section: Section, key: str, step_seconds: float) -> float:
    """A count of steps, which need not be whole, or a length of time."""
    given = section.get(key, int | float | str, 'a number of steps, or a length of time such as "3h"')
    steps = (parse_duration(given) or 0) / step_seconds if isinstance(given, str) else given
    if not 1e-3 <= steps <= LARGEST:
        section.fail(key, f'is {str(given)[:60]!r}; give a number of steps above 0, or a length of time such as "3h".')
    return float(steps)
