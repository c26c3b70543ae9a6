"""Plain facts about one sensor's numbers."""

import math
from dataclasses import replace

import numpy as np

from edgesched.arrays import Floats
from edgesched.model.sensors import Sensor
from edgesched_models.fitting.unlabelled.series import Series

_GLITCH_RANGES = 3.0
_SAMPLED = 50_000
SPIKE_SDS = 4.0


def present(codes: Floats) -> Floats:
    found: Floats = codes[~np.isnan(codes)]
    return found


def resolution(codes: Floats) -> float:
    """The usual distance between neighbouring values that the sensor gives; 0 if it gives only one."""
    distinct = np.unique(present(codes[:: 1 + len(codes) // _SAMPLED]))
    return float(np.median(np.diff(distinct))) if len(distinct) > 1 else 0.0


def level(numbers: Floats, floor: float) -> tuple[float, float]:
    """The mean and the standard deviation without spikes. The latter has room for its own error."""
    for _ in range(3):
        numbers = numbers[np.abs(numbers - numbers.mean()) <= SPIKE_SDS * max(numbers.std(), floor)]
    return float(numbers.mean()), max(float(numbers.std()) * (1 + 1 / math.sqrt(2 * len(numbers))), floor)


def significant(numbers: Floats, spread: float, figures: int = 4) -> Floats:
    """Rounded to the decimal place that shows `spread` to so many figures."""
    places = figures - 1 - int(np.floor(np.log10(spread)))
    return np.array([round(each, places) + 0.0 for each in numbers.tolist()])


def without_glitches(series: Series, sensors: tuple[Sensor, ...]) -> tuple[Series, list[str]]:
    """Lone readings far outside all that lasted would each claim a state, or widen one. Also gives notes."""
    codes, notes = series.codes.copy(), []
    for sensor, row in zip(sensors, codes, strict=True):
        numbers = present(row)
        if sensor.response.readings or len(numbers) < 3:
            continue
        before, now, after = numbers[:-2], numbers[1:-1], numbers[2:]
        lasting = np.clip(now, np.minimum(before, after), np.maximum(before, after))  # the median of three
        low, high = lasting.min(), lasting.max()
        far = np.abs(row - (low + high) / 2) > (_GLITCH_RANGES + 0.5) * (high - low)
        if high > low and far.any():
            notes.append(f"{sensor.name}: {far.sum():,} lone readings such as {row[far][0]:g} were not learned from.")
            row[far] = np.nan
    return replace(series, codes=codes), notes
