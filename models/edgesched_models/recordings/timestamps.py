"""Finding a table's time columns, and reading them as seconds."""

import re
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from edgesched.arrays import Floats, Ints
from edgesched.errors import InputError, unknown_name
from edgesched_models.recordings.recording import DAY, plain_name, usual_step

_DATE = re.compile(
    r"(\d{1,4}[-/. ]+(\d\d?|[A-Za-z]{3,9})[-/., ]+\d{1,4}|([A-Za-z]{3,9},? ){1,2}\d\d?,? \d\d|\d{8}T\d).*"
)
_TIME_OF_DAY = re.compile(r"\d+:\d\d(:\d\d([.,]\d+)?)?( ?[AP]M)?", re.IGNORECASE)
_DOTTED_TIME = re.compile(r"^([0-2]?\d)\.([0-5]\d)\.([0-5]\d)$")  # only its column's name tells it from a date
_DAY_AND_MONTH = re.compile(r"\d\d?([-/.])\d\d?\1(\d{4}|\d\d)\b")
_UNITS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "millis": 1e-3, "us": 1e-6, "ns": 1e-9}
_UNITS |= {"min": 60.0, "minutes": 60.0, "h": 3600.0, "hours": 3600.0}
_TIME_NAME = re.compile(
    r"(?:(?:unix|epoch|elapsed)?(?:date|time|datetime|timestamp)|unix|epoch|elapsed|ts|t|(?=seconds|millis))"
    rf"[(\[]?({'|'.join(_UNITS)})?(?:utc)?[)\]]?"
)
_SPREADSHEET_EPOCH = 25569  # days from 30 December 1899 to 1970


@dataclass(frozen=True, eq=False)
class Clock:
    columns: tuple[str, ...]
    seconds: Floats  # [row]; NaN where the cell is empty
    dated: bool  # whether the seconds are known to count from 1970. Times with no zone are taken as UTC.
    unitless: bool = False  # they are plain numbers, and seconds are only a guess


def find_clock(frame: pd.DataFrame, source: str, wanted: str | None = None) -> Clock | None:
    """The first column of dates, with any column of times of day; else a column of numbers named like a time."""
    names = [str(name) for name in frame if wanted is None or plain_name(str(name)) == plain_name(wanted)]
    if not names:
        raise InputError(f"{source}: {unknown_name('time column', wanted, frame.columns)}")
    firsts = {str(name): _first(cells) for name, cells in frame.head(200).items() if cells.count()}
    date = next((name for name in names if _DATE.fullmatch(firsts.get(name, ""))), None)
    hour = next((name for name in (firsts if date else names) if _TIME_OF_DAY.fullmatch(firsts.get(name, ""))), None)
    if date is not None:
        if hour is None or ":" in firsts[date].replace("00:00:00", ""):
            return _from_dates((date,), frame[date], 0.0, source)
        return _from_dates((date, hour), frame[date], _time_of_day(frame[hour], source), source)
    if hour is not None:
        seconds = pd.Series(_time_of_day(frame[hour], source))
        midnights = (seconds.ffill().diff() < -DAY / 2).cumsum()
        return Clock((hour,), (seconds + DAY * midnights).to_numpy(), dated=False)
    for name in names:
        match = _TIME_NAME.fullmatch(plain_name(name))
        numbers = pd.to_numeric(frame[name], errors="coerce") if match or wanted else None
        # A column named T may well be a temperature, which does not keep rising.
        if numbers is not None and (wanted or _runs_one_way(numbers.dropna().to_numpy(float))):
            _check_all_read(frame[name], numbers.to_numpy(float), source)
            return _from_numbers(name, numbers.to_numpy(float), match[1] if match else None)
    return None


def _first(cells: pd.Series) -> str:
    text = str(cells.dropna().iloc[0]).strip()
    return _DOTTED_TIME.sub(r"\1:\2:\3", text) if plain_name(str(cells.name)) == "time" else text


def _runs_one_way(numbers: Floats) -> bool:
    changes = np.sign(np.diff(numbers))
    return bool(abs(changes.sum()) > 0.9 * np.count_nonzero(changes) and np.count_nonzero(changes) > len(numbers) / 200)


def _from_numbers(name: str, numbers: Floats, unit: str | None) -> Clock:
    size = float(np.nanmedian(numbers))
    for scale in (1.0, 1e-3, 1e-6, 1e-9):
        if 5e8 < size * scale < 5e9 and _UNITS.get(unit or "", scale) == scale:
            return Clock((name,), numbers * scale, dated=True)
    whole_milliseconds = np.nanmax(np.abs(numbers - numbers.round(3))) < 1e-9
    if unit is None and 30_000 < size < 70_000 and ("date" in name.lower() or not whole_milliseconds):
        seconds = (numbers - _SPREADSHEET_EPOCH) * DAY
        return Clock((name,), seconds.round(0 if usual_step(seconds) > 0.9 else 3), dated=True)
    return Clock((name,), numbers * _UNITS[unit or "s"], dated=False, unitless=unit is None)


def _time_of_day(cells: pd.Series, source: str) -> Floats:
    codes, distinct = pd.factorize(cells)
    pattern = r"^(\d+)[:.](\d\d)(?:[:.](\d\d(?:\.\d+)?))? ?([AP]M)?$"
    parts = distinct.astype(str).str.strip().str.upper().str.replace(",", ".").str.extract(pattern)
    hours, minutes, seconds = (parts[place].astype(float) for place in range(3))
    hours = hours.where(parts[3].isna(), hours % 12 + 12 * (parts[3] == "PM"))
    total: Floats = np.append(3600 * hours + 60 * minutes + seconds.fillna(0), np.nan)[codes]
    _check_all_read(cells, total, source)
    return total


def _from_dates(columns: tuple[str, ...], cells: pd.Series, offset: Floats | float, source: str) -> Clock:
    """Where day and month could be either way round, the right way makes the shorter log."""
    text = cells.astype("string").str.strip().replace("", None)
    readings = [_parse(text, layouts) + offset for layouts in _layouts(text.dropna())]
    best, *others = sorted(readings, key=lambda each: (np.isnan(each).sum(), np.nansum(np.abs(np.diff(each)))))
    _check_all_read(text, best - offset, source, np.isnan(offset))
    rivals = [each for each in others if np.isnan(each).sum() == np.isnan(best).sum()]
    if any(not np.isclose(usual_step(each), usual_step(best)) for each in rivals):
        raise InputError(
            f"{source}: line {text.dropna().index[0]}, column {cells.name}: {text.dropna().iloc[0]!r} may have the "
            "day or the month first. Write dates as YYYY-MM-DD."
        )
    same_span = [each for each in rivals if np.allclose(np.diff(each), np.diff(best), equal_nan=True)]
    return Clock(columns, best, dated=all(np.array_equal(each, best, equal_nan=True) for each in same_span))


def _layouts(text: pd.Series) -> list[list[str]]:
    """For each way to read the dates, the formats to try in turn. Spreadsheets leave out a time of 00:00."""
    first = text.iloc[0]
    if re.match(r"\d{4}-?\d\d-?\d\d", first):
        return [["ISO8601"]]
    if match := _DAY_AND_MONTH.match(first):
        mark, year = match[1], "%Y" if len(match[2]) == 4 else "%y"
        hours = (" %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%z", "")
        orders = [("%d", "%m")] if mark == "." else [("%d", "%m"), ("%m", "%d")]
        return [[mark.join([*order, year]) + hour for hour in hours] for order in orders]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return [[guess_datetime_format(first) or "mixed", "mixed"]]


def _parse(text: pd.Series, layouts: list[str]) -> Floats:
    seconds = np.full(len(text), np.nan)
    if layouts != ["ISO8601"]:
        text = text.str.replace(r"(?<=\d)(T|,? +)(?=\d+:)", " ", regex=True)
    for layout in layouts:
        left = np.isnan(seconds) & text.notna().to_numpy()
        stamps = pd.to_datetime(text[left], format=layout, errors="coerce", utc=True)
        seconds[left] = (stamps - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return seconds


def _check_all_read(cells: pd.Series, seconds: Floats, source: str, excused: object = False) -> None:
    unread = cells[np.isnan(seconds) & cells.notna().to_numpy() & ~np.asarray(excused)]
    if len(unread):
        raise InputError(
            f"{source}: line {unread.index[0]}, column {cells.name}: {str(unread.iloc[0])[:60]!r} is not a time like "
            "the others. Mend or remove that line; the safest spelling is 2027-01-31 14:05:00."
        )


def time_order(seconds: Floats, notes: list[str]) -> Ints:
    """The rows that have a time, oldest first. A clock that was set back now and then leaves the order as it is."""
    rows = np.flatnonzero(~np.isnan(seconds))
    if len(rows) < len(seconds):
        notes.append(f"skipped {len(seconds) - len(rows):,} rows with no time")
    if (np.diff(seconds[rows]) < 0).sum() > (np.diff(seconds[rows]) > 0).sum():
        rows = rows[::-1]
    backward = int((np.diff(seconds[rows]) < 0).sum())
    if backward > len(rows) / 50 and len(np.unique(seconds[rows])) > len(rows) / 2:  # else it restarts with each trial
        notes.append("sorted the rows by time")
        return rows[seconds[rows].argsort(kind="stable")]
    if backward:
        notes.append(f"the time goes back in {backward:,} places; the rows were kept in the file's order")
    return rows
