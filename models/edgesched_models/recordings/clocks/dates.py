"""Reading dates and times of day that are written as text."""

import re
import warnings
from datetime import tzinfo

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from edgesched.arrays import Bools, Floats, Ints
from edgesched.errors import InputError
from edgesched.model.zones import named_zone
from edgesched_models.recordings.clocks.clock import TableTimes, check_all_read
from edgesched_models.recordings.clocks.zones import seconds_of
from edgesched_models.recordings.recording import DAY, usual_step

_SHORT_DATE = re.compile(r"(\d\d?)([-/.])\d\d?\2(\d{4}|\d\d)(?!\d)")
_TIME = r"(?::\d\d|T\d{4,6})(?:[.,]\d+)?(?: ?[AP]M)?"
_ZONE = r"(?:Z|(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|[A-Z]{3,5})"
_ZONED = re.compile(rf"^(.*{_TIME}) ?({_ZONE})(?: [A-Z]{{3,5}})?$")
_HOURS = (" %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", " %H.%M.%S", " %H.%M", "")
_BLOCK = 250_000  # cells that are parsed at a time, as each stage makes a copy of their text
_LONGEST_SURE_WAIT = 7 * DAY  # with day and month swapped, the next day is at least four weeks on


def time_of_day(cells: pd.Series, source: str) -> Floats:
    codes, distinct = pd.factorize(cells)
    pattern = r"^(?:0 DAYS )?(\d+)[:.](\d\d)(?:[:.](\d\d(?:\.\d+)?))? ?(?:([AP])M?)?$"
    parts = distinct.astype(str).str.strip().str.upper().str.replace(",", ".").str.extract(pattern)
    hours, minutes, seconds = (parts[place].astype(float) for place in range(3))
    hours = hours.where(parts[3].isna(), hours % 12 + 12 * (parts[3] == "P"))
    total: Floats = np.append(3600 * hours + 60 * minutes + seconds.fillna(0), np.nan)[codes]
    check_all_read(cells, total, source)
    return total


def read_dates(
    columns: tuple[str, ...], cells: pd.Series, added: Floats | float, order: str | None, source: str
) -> TableTimes:
    """`added` is the time of day, if another column holds it. `order` is the option `--dates`."""
    if pd.api.types.is_datetime64_any_dtype(cells):
        zone = pd.DatetimeIndex(cells).tz
        return TableTimes(columns, seconds_of(cells) + added, dated=True, zone=zone, zoned=zone is not None)
    codes, distinct = _each_once(cells)
    ways, named, zone = _ways(distinct, order)
    fewest = min(np.isnan(each).sum() for each in ways)
    ways = [np.append(each, np.nan)[codes] + added for each in ways if np.isnan(each).sum() == fewest]
    check_all_read(cells, np.where(np.isnan(added), 0, ways[0]), source)
    seconds, dated = _likeliest(ways, cells, source)
    zoned = np.append(named, True)[codes]
    doubt = None if dated else "is all in one day, whose date may have the day or the month first (--dates)"
    return TableTimes(columns, seconds, dated, zone=zone, doubt=doubt, zoned=zoned)


def _each_once(cells: pd.Series) -> tuple[Ints | slice, pd.Series]:
    """[row] its place among the distinct cells, and those. If few repeat, finding them costs more than it saves."""
    probes = cells.iloc[:: len(cells) // 100 + 1].dropna()
    if len(cells) > _BLOCK and len(probes) and cells.isin(probes).sum() < 2 * len(probes):
        return slice(-1), cells
    codes, distinct = pd.factorize(cells)
    return codes, pd.Series(distinct.array)


def _ways(cells: pd.Series, order: str | None) -> tuple[list[Floats], Bools, tzinfo | None]:
    """[cell] its seconds, for each way to read them; [cell] whether it names a zone; and the first zone."""
    ways: list[Floats] = []
    layouts: list[list[str]] = []
    named, first_zone = np.zeros(len(cells), bool), None
    for start in range(0, len(cells), _BLOCK):
        block = slice(start, start + _BLOCK)
        text, offsets, zone = _without_zones(cells.iloc[block].astype("string").str.strip().fillna(""))
        layouts, first_zone = layouts or _layouts(text, order), first_zone or zone
        ways = ways or [np.empty(len(cells)) for _ in layouts]
        for way, formats in zip(ways, layouts, strict=True):
            way[block] = _parse(text, formats) - np.nan_to_num(offsets)
        named[block] = ~np.isnan(offsets)
    return ways, named, first_zone


def _likeliest(ways: list[Floats], cells: pd.Series, source: str) -> tuple[Floats, bool]:
    """Where day and month could be either way round, the right way makes an unbroken log. Is its date then sure?"""
    if all(np.array_equal(each, ways[0], equal_nan=True) for each in ways[1:]):
        return ways[0], True
    best, *rivals = sorted(ways, key=lambda each: np.nanmax(each) - np.nanmin(each))
    moments = [np.unique(each[~np.isnan(each)]) for each in (best, *rivals)]
    if np.allclose(moments[0] - moments[0][0], moments[1] - moments[1][0], rtol=0):  # all in one day
        return best, False
    if usual_step(moments[0]) < DAY and np.diff(moments[0]).max() < _LONGEST_SURE_WAIT < np.diff(moments[1]).max():
        return best, True
    first = cells.dropna()
    raise InputError(
        f"{source}: line {first.index[0]}, column {cells.name}: {first.iloc[0]!r} may have the day or the month "
        "first. Give --dates dmy or --dates mdy."
    )


def _without_zones(text: pd.Series) -> tuple[pd.Series, Floats | float, tzinfo | None]:
    """The wall-clock times, each one's offset in seconds (NaN if it has none), and the first zone."""
    first = _ZONED.match(text.iloc[0])
    if first and text.str.endswith(ending := text.iloc[0][len(first[1]) :]).all():
        return text.str.slice(stop=-len(ending)), _offset(first[2]), named_zone(first[2])
    if not text.str.contains(rf"{_TIME} ?{_ZONE}$").any():
        return text, np.nan, None
    parts = text.str.extract(_ZONED)
    codes, names = pd.factorize(parts[1])
    offsets = np.array([*map(_offset, names), np.nan])[codes]
    return parts[0].fillna(text), offsets, next(filter(None, map(named_zone, names)), None)


def _offset(name: str) -> float:
    offset = zone.utcoffset(None) if (zone := named_zone(name)) else None
    return np.nan if offset is None else offset.total_seconds()


def _layouts(text: pd.Series, order: str | None) -> list[list[str]]:
    """For each way to read the dates, the formats to try in turn. Spreadsheets leave out a time of 00:00."""
    first = next(filter(None, text), "")
    if re.match(r"\d{4}-?\d\d-?\d\d", first):
        return [["ISO8601", "%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p", "%Y-%m-%d %H:%M:%S,%f"]]
    if match := _SHORT_DATE.match(first):
        mark, fields = match[2], {"d": "%d", "m": "%m", "y": "%Y" if len(match[3]) == 4 else "%y"}
        orders = [order] if order else ["dmy"] if mark == "." else ["dmy", "mdy"]
        if not order and len(match[3]) == 2:
            parts = text.str.extract(_SHORT_DATE)
            orders += ["ymd"] * (parts[2].nunique() > parts[0].nunique())  # years change more slowly than days
        return [[mark.join(map(fields.__getitem__, each)) + hour for hour in _HOURS] for each in orders]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return [[guess_datetime_format(first) or "mixed", "mixed"]]


def _parse(text: pd.Series, layouts: list[str]) -> Floats:
    seconds = np.full(len(text), np.nan)
    if layouts[0] != "ISO8601":
        text = text.str.replace(r"(\d)(?:T|,? +)(\d+:)", r"\1 \2", regex=True)
    for layout in layouts:
        if (left := np.isnan(seconds)).any():
            seconds[left] = seconds_of(
                pd.to_datetime(text[left], format=layout, errors="coerce", utc=True, cache=False)
            )
    return seconds
