"""Lengths of time as model files and options spell them."""

import re

_UNITS = {"d": 86400.0, "h": 3600.0, "min": 60.0, "s": 1.0, "ms": 1e-3}
PERIODS = {"minute": 60.0, "hour": 3600.0, "day": 86400.0, "week": 604800.0, "month": 2592000.0, "year": 31536000.0}
_PERIOD = re.compile(r"\s*([0-9]{1,9}(?:\.[0-9]+)?)?\s*([a-z]+)\s*")
_PATTERN = re.compile(r"\s*([0-9]+\.?[0-9]*(?:e-?[0-9]+)?|\.[0-9]+)\s*(ms|s|min|h|d)\s*", re.IGNORECASE)


def parse_duration(text: str) -> float | None:
    """Seconds in "500ms", "1.5s", "5min", "2h" or "1d"; None for anything else."""
    match = _PATTERN.fullmatch(text)
    return float(match[1]) * _UNITS[match[2].lower()] if match and match[2].isascii() else None


def parse_period(text: str) -> float | None:
    """Seconds in what follows the slash of a rate: "day", "18months" or "12h". None for anything else."""
    match = _PERIOD.fullmatch(text.lower())
    length = match and (_UNITS.get(match[2]) or PERIODS.get(match[2].removesuffix("s")))
    return (float(match[1] or 1) * length or None) if match and length else None


def rough_duration(seconds: float) -> str:
    """To three digits, for people to read."""
    unit = next((unit for unit in ("d", "h", "min") if seconds >= 2 * _UNITS[unit]), "s")
    return f"{float(f'{seconds / _UNITS[unit]:.3g}'):,g} {unit}"


def format_duration(seconds: float) -> str:
    """In the largest unit that gives a whole number."""
    for unit, length in _UNITS.items():
        if seconds >= length and (seconds / length).is_integer():
            return f"{int(seconds / length)}{unit}"
    return f"{seconds:.9g}s"
