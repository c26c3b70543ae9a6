"""Lengths of time as model files spell them."""

import re

_UNITS = {"d": 86400.0, "h": 3600.0, "min": 60.0, "s": 1.0, "ms": 1e-3}
_PATTERN = re.compile(r"\s*([0-9]+\.?[0-9]*(?:e-?[0-9]+)?|\.[0-9]+)\s*(ms|s|min|h|d)\s*", re.IGNORECASE)


def parse_duration(text: str) -> float | None:
    """Seconds in "500ms", "1.5s", "5min", "2h" or "1d"; None for anything else."""
    match = _PATTERN.fullmatch(text)
    return float(match[1]) * _UNITS[match[2].lower()] if match and match[2].isascii() else None


def format_duration(seconds: float) -> str:
    """In the largest unit that gives a whole number."""
    for unit, length in _UNITS.items():
        if seconds >= length and (seconds / length).is_integer():
            return f"{int(seconds / length)}{unit}"
    return f"{seconds:.9g}s"
