"""Dates that are split over columns of numbers: year, month, day, hour and so on."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from edgesched.arrays import Floats
from edgesched_models.recordings.clocks.clock import check_all_read
from edgesched_models.recordings.clocks.zones import seconds_of
from edgesched_models.recordings.names import plain_name
from edgesched_models.recordings.recording import DAY
from edgesched_models.recordings.tables import Table

ORDER = ("year", "month", "day", "hour", "minute", "second")
_PARTS = {  # its names, and its greatest value
    "year": ("year|yr|yyyy|yy", 9999),
    "month": ("month|mon|mo|mm", 12),
    "day": ("day|dy|dd|dayofmonth", 31),
    "day of year": ("doy|dayofyear|julianday|jday|yday", 366),
    "hour": ("hour|hr|hh|h", 24),
    "minute": ("minute|min|mi|mn|mm", 59),
    "second": ("second|sec|ss", 61),
    "hhmm": ("hhmm|hourminute|time|hour", 2400),
}
_SECONDS = {"hour": 3600, "minute": 60, "second": 1}


def find_parts(table: Table, names: Sequence[str]) -> dict[str, str]:
    """Part -> the column that is named like it, and whose numbers could be it."""
    parts: dict[str, str] = {}
    sample = table.sample
    for name in names:
        for part, (pattern, most) in _PARTS.items():
            if part not in parts and re.fullmatch(rf"({pattern})(\(.*\)|utc)?", plain_name(name)):
                numbers = pd.to_numeric(sample[name].dropna(), errors="coerce")
                if (
                    len(numbers)
                    and (numbers.between(0, most) & ((numbers % 1 == 0) | (part == "second"))).mean() > 0.95
                ):
                    parts[part] = name
                    break
    return parts


def date_parts(parts: dict[str, str]) -> list[str]:
    """The columns that make a whole date, if there are any."""
    for needed in (("year", "month", "day"), ("year", "day of year")):
        if all(part in parts for part in needed):
            return [parts[part] for part in needed]
    return []


def split_date(table: Table, columns: list[str]) -> Floats:
    year, *rest = (_numbers(table, name) for name in columns)
    year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
    month, day, later = (rest[0], rest[1], 0.0) if len(rest) == 2 else (1.0, 1.0, (rest[0] - 1) * DAY)
    codes, days = pd.factorize(year * 10_000 + month * 100 + day)
    stamps = pd.to_datetime(pd.Series([f"{each:.0f}" for each in days]), format="%Y%m%d", errors="coerce")
    seconds: Floats = np.append(seconds_of(stamps), np.nan)[codes] + later
    check_all_read(table.frame[columns[-1]].where(codes >= 0), seconds, table.source)
    return seconds


def days_passed(table: Table, parts: dict[str, str]) -> tuple[list[str], Floats | None]:
    """With no year: the columns of the day and any month, and the seconds from the first day to each row's."""
    day = parts.get("day") or parts.get("day of year")
    if day is None:
        return [], None
    columns = [parts["month"], day] if "month" in parts else [day]
    days = _numbers(table, day) + (np.floor(30.6 * _numbers(table, columns[0])) if "month" in parts else 0)
    changes = pd.Series(days).ffill().diff().fillna(0).to_numpy()
    # A month's length is not known without the year, so the first of a month is taken to follow the last row.
    starts_again = (changes < 0) | ((changes > 0) & (_numbers(table, day) == 1))
    return columns, np.where(np.isnan(days), np.nan, np.where(starts_again, 1, changes).cumsum() * DAY)


def split_time(table: Table, parts: dict[str, str]) -> tuple[list[str], Floats | float]:
    """The columns that hold the time of day, and its seconds."""
    if "hour" not in parts and "hhmm" in parts:
        hours, minutes = np.divmod(_numbers(table, parts["hhmm"]), 100)
        return ([], 0.0) if np.nanmax(minutes) > 59 else ([parts["hhmm"]], 3600 * hours + 60 * minutes)
    columns: list[str] = []
    seconds: Floats | float = 0.0
    for part, length in _SECONDS.items():
        if part not in parts:
            break
        columns.append(parts[part])
        seconds = seconds + length * _numbers(table, parts[part])
    return columns, seconds


def _numbers(table: Table, name: str) -> Floats:
    numbers = table.column(name).numbers
    check_all_read(table.frame[name], numbers, table.source)
    return numbers
