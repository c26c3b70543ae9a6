"""Budgets as people spell them."""

import re

from edgesched.errors import InputError

_PERIODS = {"day": 86400, "d": 86400, "hour": 3600, "h": 3600}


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
