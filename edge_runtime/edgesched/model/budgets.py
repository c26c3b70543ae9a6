"""Budgets as people spell them."""

from edgesched.errors import InputError
from edgesched.model.durations import parse_duration, parse_period

MOST_BANKED_STEPS = 10**9


def parse_budget(budget: float | str, step_seconds: float) -> float:
    """The mean cost a step, from that number or from an amount for a length of time."""
    given, slash, period = str(budget).partition("/")
    seconds = parse_period(period)
    try:
        amount = float(given if seconds or not slash or period.strip().lower() == "step" else "")
    except ValueError:
        raise InputError(
            f"--budget is {budget!r:.60}; give a mean cost a step, such as 0.25, or an amount for a time, "
            "such as 500/day or 2400/18months. Write no unit: it is that of the sensors' costs."
        ) from None
    return amount * step_seconds / seconds if seconds else amount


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
