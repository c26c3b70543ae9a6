"""Keys that count steps, for which a length of time will also do."""

import math
from collections.abc import Callable

from edgesched.model.durations import format_duration, parse_duration
from edgesched.storage.sections import Section


def read_steps(
    section: Section,
    key: str,
    step: float,
    default: int,
    low: int = 0,
    high: int = 10**9,
    rounding: Callable[[float], int] = math.floor,
) -> int:
    """A limit is rounded down to whole steps. What must be waited out, such as a warm-up, is rounded up."""
    text = section.data.get(key)
    if not isinstance(text, str):
        return section.integer(key, default, low=low, high=high)
    seconds = parse_duration(text)
    if seconds is None:
        section.fail(
            key, f'must be a number of steps, or a length of time such as "30s" or "10min", not {text[:60]!r}.'
        )
    steps = rounding(round(min(seconds / step, 2 * high), 6))
    if not low <= steps <= high:
        section.fail(
            key, f"is {text}; with a step of {format_duration(step)} it must be from {low:,} to {high:,} steps."
        )
    return steps
