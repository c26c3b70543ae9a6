"""Time zones by name."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+\u2212])([01]?\d):?([0-5]\d)?", re.IGNORECASE)


@lru_cache(maxsize=32)
def named_zone(name: str) -> tzinfo | None:
    """The zone that "Z", "UTC", "GMT-04:00", "+0100" or "Europe/Oslo" names."""
    if name.upper() in ("Z", "UTC", "GMT"):
        return UTC
    if offset := _OFFSET.fullmatch(name):
        return timezone(timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)) * (1 if offset[1] == "+" else -1))
    try:
        return ZoneInfo(name) if "/" in name else None  # a short name such as CST or IST means several zones
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


def zone_name(zone: tzinfo) -> str:
    """What `named_zone` takes."""
    offset = zone.utcoffset(None)
    if offset is None:
        return str(zone)
    hours, minutes = divmod(abs(round(offset.total_seconds() / 60)), 60)
    return f"{'-' if offset.days < 0 else '+'}{hours:02}:{minutes:02}" if offset else "UTC"
