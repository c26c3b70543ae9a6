"""Finding the columns that hold a table's time."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC

import numpy as np
import pandas as pd

from edgesched.arrays import Floats
from edgesched.errors import InputError
from edgesched_models.recordings.clocks.clock import TableTimes, check_all_read
from edgesched_models.recordings.clocks.dates import read_dates, time_of_day
from edgesched_models.recordings.clocks.parts import ORDER, date_parts, days_passed, find_parts, split_date, split_time
from edgesched_models.recordings.clocks.zones import given_zone, header_zone, localised
from edgesched_models.recordings.names import plain_name
from edgesched_models.recordings.options import LogOptions
from edgesched_models.recordings.recording import DAY, usual_step
from edgesched_models.recordings.tables import Table

_DATE = re.compile(
    r"(\d{1,4}[-/. ]+(\d\d?|[A-Za-z]{3,9})[-/., ]+\d{1,4}|([A-Za-z]{3,9},? ){1,2}\d\d?,? \d\d|\d{8}[T ]\d).*"
)
_LIKE_A_VERSION = re.compile(r"\d{1,3}([.-]\d{1,3}){2}[^:]*")  # 1.2.10 or 10.0.0.12: a date only if its name says so
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0\d|1[012])[0-3]\d([0-2]\d[0-5]\d([0-5]\d)?)?")
_TIME_OF_DAY = re.compile(r"\d+:\d\d(:\d\d([.,]\d+)?)?( ?[AP]M?)?", re.IGNORECASE)
_DOTTED_TIME = re.compile(r"^([0-2]?\d)\.([0-5]\d)\.([0-5]\d)$")  # only its column's name tells it from a date
_UNITS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "millis": 1e-3, "us": 1e-6, "ns": 1e-9}
_UNITS |= {"min": 60.0, "minutes": 60.0, "h": 3600.0, "hours": 3600.0}
_TIME_NAME = re.compile(
    r"(?:(?:unix|epoch|elapsed)?(?:date|time|datetime|timestamp)|unix|epoch|elapsed|ts|t|last(?:changed|updated)(?:ts)?"
    rf"|(?=seconds|millis))[(\[]?({'|'.join(_UNITS)})?(?:utc)?[)\]]?"
)
_SPREADSHEET_EPOCH = 25569  # days from 30 December 1899 to 1970


def find_clock(table: Table, options: LogOptions, keys: Sequence[str] = ()) -> TableTimes | None:
    """`keys` are the columns that say which asset or sensor a row is about."""
    given = table.named("--time", options.time) if options.time else []
    clock = _clock(table, given or [name for name in table.names if name not in keys], bool(given), options.dates)
    if given and clock is None:
        raise InputError(f"{table.source}: --time: {', '.join(given)} holds no dates, times or numbers.")
    if clock is None:
        return None
    zone = given_zone(options.timezone)
    clock = localised(
        clock,
        header_zone(clock.columns) or zone,
        table.frame.index.to_numpy(),
        lambda: table.groups(keys)[0] if keys else np.zeros(len(table), int),
        table.source,
    )
    return replace(clock, zone=zone) if zone and clock.dated else clock


def _clock(table: Table, names: list[str], given: bool, order: str | None) -> TableTimes | None:
    """Dates, with any time of day; else numbers named like a time; else a date in parts; else times of day."""
    sample, source = table.sample, table.source
    date = _best(table, [name for name in names if _is_date(_first(sample[name]), name, given)])
    changes = date is not None and (given or sample[date].nunique() > 1)
    if date is not None and changes and _has_time(sample[date]):
        return read_dates((date,), _date_cells(table, date), 0.0, order, source)
    others = [name for name in (table.names if date and len(names) == 1 else names) if name != date]
    parts, within, added = _time_of_day(table, others, by_place=given and date is None and len(names) > 2)
    counted = _counted(table, [name for name in names if name not in (date, *within)], given and len(names) == 1)
    if counted and (counted.dated or not (changes or within or date_parts(parts))):
        return counted
    if date is not None and (changes or within or _TIME_NAME.match(plain_name(date))):
        return read_dates((date, *within), _date_cells(table, date), added, order, source)
    if days := date_parts(parts):
        return TableTimes((*days, *within), split_date(table, days) + added, dated=True)
    days, passed = days_passed(table, parts) if within else ([], None)
    if passed is not None:
        return TableTimes((*days, *within), passed + added, dated=False)
    if len(within) < 2 and set(within) <= set(parts.values()):  # one number, such as an hour, is no time of day
        return _counted(table, names, given and len(names) == 1)
    seconds = pd.Series(added)
    midnights = (seconds.ffill().diff() < -DAY / 2).cumsum()
    return TableTimes(tuple(within), (seconds + DAY * midnights).to_numpy(), dated=False)


def _time_of_day(table: Table, names: list[str], by_place: bool) -> tuple[dict[str, str], list[str], Floats | float]:
    """The parts of a date and time that these columns hold; those that give the time of day; and its seconds."""
    hour = _best(table, [name for name in names if _TIME_OF_DAY.fullmatch(_first(table.sample[name]))])
    parts = find_parts(table, names)
    if by_place and not date_parts(parts):
        parts = dict(zip(ORDER, (name for name in names if name != hour), strict=False))
    if hour is None:
        return parts, *split_time(table, parts)
    return parts, [hour], time_of_day(table.frame[hour], table.source)


def _first(cells: pd.Series) -> str:
    first = next(iter(cells.dropna()), "")
    text = f"{first:.0f}" if isinstance(first, float) and first.is_integer() else str(first).strip()
    return _DOTTED_TIME.sub(r"\1:\2:\3", text) if plain_name(str(cells.name)) == "time" else text


def _is_date(first: str, name: str, given: bool) -> bool:
    named = given or bool(re.search("dat|time|day", name, re.IGNORECASE))
    if _COMPACT_DATE.fullmatch(first):
        return named
    return bool(_DATE.fullmatch(first)) and (named or not _LIKE_A_VERSION.fullmatch(first))


def _date_cells(table: Table, name: str) -> pd.Series:
    """With numbers such as 202701311405 spelt as ISO 8601."""
    cells = table.frame[name]
    if not _COMPACT_DATE.fullmatch(_first(table.sample[name])):
        return cells
    return cells.astype("string").str.removesuffix(".0").str.replace(r"^(\d{8})(\d+)$", r"\1T\2", regex=True)


def _has_time(cells: pd.Series) -> bool:
    text = cells.dropna().astype(str).str.replace(r"00:00(:00)?(\.0+)?([-+]\d\d:\d\d)?$", "", regex=True)
    return bool(text.str.contains(r":|\dT\d|\d{12}| \d\d?\.\d\d").any())


def _best(table: Table, names: list[str]) -> str | None:
    """Of several columns of times, the one that changes with the rows. Those that keep in step are as good."""
    counts = {name: table.sample[name].nunique() for name in names}
    lively = [name for name in names if 2 * counts[name] > max(counts.values())]
    named = [name for name in lively if _TIME_NAME.fullmatch(plain_name(name))]
    if not named and len(lively) > 1 and not all(_in_step(table.sample[[lively[0], name]]) for name in lively[1:]):
        raise InputError(f"{table.source}: the time could be {' or '.join(lively)}. Name one with --time.")
    return next(iter(named or lively), None)


def _in_step(pair: pd.DataFrame) -> bool:
    """As are local time and UTC, or the start and the end of each interval."""
    stamps = pair.astype(str).apply(pd.to_datetime, format="mixed", errors="coerce", utc=True)
    return bool(((stamps.iloc[:, 0] - stamps.iloc[:, 1]).diff().dt.total_seconds().abs() <= 1).mean() > 0.7)


def _counted(table: Table, names: list[str], given: bool) -> TableTimes | None:
    for name in names:
        cells, match = table.frame[name], _TIME_NAME.fullmatch(plain_name(name))
        if pd.api.types.is_timedelta64_dtype(cells) and (match or given):
            return TableTimes((name,), cells.dt.total_seconds().to_numpy(), dated=False)
        if not (match or given) or np.isnan(table.column(name, sampled=True).numbers).mean() > 0.5:
            continue
        numbers = table.column(name).numbers
        clock = _from_numbers(name, numbers, match[1] if match else None)
        # A column named T may well be a temperature, which does not keep rising.
        if given or (clock.dated and len(name) > 1) or _runs_one_way(numbers[~np.isnan(numbers)]):
            check_all_read(cells, numbers, table.source)
            return clock
    return None


def _runs_one_way(numbers: Floats) -> bool:
    changes = np.sign(np.diff(numbers))
    return bool(abs(changes.sum()) > 0.9 * np.count_nonzero(changes) and np.count_nonzero(changes) > len(numbers) / 200)


def _from_numbers(name: str, numbers: Floats, unit: str | None) -> TableTimes:
    size = float(np.nanmedian(numbers))
    for scale in (1.0, 1e-3, 1e-6, 1e-9):
        if 5e8 < size * scale < 5e9 and _UNITS.get(unit or "", scale) == scale:
            return TableTimes((name,), numbers / round(1 / scale), dated=True, zone=UTC, zoned=True)
    whole_milliseconds = np.nanmax(np.abs(numbers - numbers.round(3))) < 1e-9
    if unit is None and 30_000 < size < 70_000 and ("date" in name.lower() or not whole_milliseconds):
        seconds = (numbers - _SPREADSHEET_EPOCH) * DAY
        return TableTimes((name,), seconds.round(0 if usual_step(seconds) > 0.9 else 3), dated=True)
    return TableTimes((name,), numbers * _UNITS[unit or "s"], dated=False, unit=_UNITS[unit] if unit else None)
