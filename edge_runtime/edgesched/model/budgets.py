"""Budgets as people spell them."""

import re

from edgesched.errors import InputError
from edgesched.model.durations import parse_duration

_PERIODS = {"day": 86400, "d": 86400, "hour": 3600, "h": 3600}
MOST_BANKED_STEPS = 10**9


def parse_budget(budget: float | str, step_seconds: float) -> float:
    """The mean cost a step, from that number or from an amount a day or an hour."""
    match = re.fullmatch(r"([^/]*)(?:/\s*(step|day|d|hour|h)\s*)?", str(budget).lower())
    try:
        amount = float(match[1] if match else "")
    except ValueError:
        raise InputError(
            f"--budget is {budget!r:.60}; give a mean cost a step, such as 0.25, or an amount such as 500/day."
        ) from None
    return amount * step_seconds / _PERIODS[match[2]] if match and match[2] in _PERIODS else amount


def parse_bank(bank: float | str, step_seconds: float) -> float:
    """The steps of budget that may be saved, from that number or from a length of time."""
    seconds = parse_duration(bank) if isinstance(bank, str) else None
    try:
        steps = float(bank) if seconds is None else seconds / step_seconds
    except ValueError:
        raise InputError(f"--bank is {bank!r:.60}; give a length of time, such as 12h or 3d, or steps.") from None
    if not 0 <= steps <= MOST_BANKED_STEPS:
        raise InputError(f"--bank is {steps:g} steps; it must be from 0 to {MOST_BANKED_STEPS:,}.")
    return steps
