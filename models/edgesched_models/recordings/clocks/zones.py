"""Time zones: reading their names, and turning wall-clock times into moments."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, tzinfo

import numpy as np
import pandas as pd

from edgesched.arrays import Floats, Ints
from edgesched.errors import InputError
from edgesched.model.zones import named_zone
from edgesched_models.recordings.clocks.clock import TableTimes

_MONTH = 30 * 86400
_IN_HEADER = re.compile(
    r"(?<![a-z])(?:UTC|GMT)(?: ?[-+\u2212]\d\d?(?::?\d\d)?)?(?![a-z])|[-+\u2212]\d\d:\d\d"
    r"|(?:Africa|America|Asia|Atlantic|Australia|Europe|Pacific|US)/[\w/-]+",
    re.IGNORECASE,
)


def given_zone(name: str | None) -> tzinfo | None:
    zone = None if name is None else named_zone(str(name).strip())
    if name is not None and zone is None:
        raise InputError(f"--timezone: {name!r} is not a zone. Give one such as Europe/Oslo, UTC or +01:00.")
    return zone


def header_zone(columns: tuple[str, ...]) -> tzinfo | None:
    return next((named_zone(match[0]) for name in columns if (match := _IN_HEADER.search(name))), None)


def seconds_of(stamps: pd.Series | pd.DatetimeIndex) -> Floats:
    """Since 1970. Times with no zone are read as if in UTC."""
    index = pd.DatetimeIndex(stamps)
    moments = (index if index.tz is None else index.tz_convert(None)).to_numpy().astype("datetime64[us]")
    return np.where(np.isnat(moments), np.nan, moments.astype(np.int64) / 1e6)


def stamps_of(seconds: Floats) -> pd.DatetimeIndex:
    micros = np.rint(np.nan_to_num(seconds) * 1e6).astype(np.int64).astype("datetime64[us]")
    return pd.DatetimeIndex(np.where(np.isnan(seconds), np.datetime64("NaT", "us"), micros))


def wall_clock(seconds: Floats, zone: tzinfo | None) -> Floats:
    """The moments as a clock in that zone shows them."""
    if zone is None or zone is UTC:
        return seconds
    return seconds_of(stamps_of(seconds).tz_localize(UTC).tz_convert(zone).tz_localize(None))


def show_time(seconds: float, zone: tzinfo | None) -> str:
    return str(stamps_of(wall_clock(np.array([seconds]), zone))[0]).partition(".")[0]


def from_wall_clock(wall: Floats, zone: tzinfo, *, first: bool = True) -> Floats:
    """NaN for a time that the clocks skipped. `first` chooses between the two of a time that they repeated."""
    return seconds_of(stamps_of(wall).tz_localize(zone, ambiguous=np.full(len(wall), first), nonexistent="NaT"))


def localised(
    clock: TableTimes, zone: tzinfo | None, lines: Ints, streams: Callable[[], Ints], source: str
) -> TableTimes:
    """With its wall-clock times placed in `zone`. `streams` numbers the rows by their asset and sensor."""
    naive = ~np.isnan(clock.seconds) & ~np.asarray(clock.zoned)
    if not clock.dated or not naive.any():
        return clock
    if zone is None:
        if clock.zone is not None:
            raise InputError(
                f"{source}: line {lines[naive][0]} names no zone, but others do. Give its zone with --timezone."
            )
        return clock
    codes, wall = pd.factorize(clock.seconds[naive])
    early, late = (from_wall_clock(wall, zone, first=first)[codes] for first in (True, False))
    if (skipped := np.isnan(early)).any():
        raise InputError(
            f"{source}: line {lines[naive][skipped][0]}: the clocks in {zone} skipped "
            f"{show_time(wall[codes[skipped][0]], None)}. If the logger keeps winter time all year, give --timezone "
            "as an offset such as +01:00."
        )
    if (twice := np.flatnonzero(early != late)).size:
        newest_first = np.median(np.sign(np.diff(wall))) < 0 if len(wall) > 1 else False
        twice = twice[::-1] if newest_first else twice
        again = twice[_second_pass(early[twice], streams()[naive][twice])]
        early[again] = late[again]
    seconds = clock.seconds.copy()
    seconds[naive] = early
    return replace(clock, seconds=seconds, zone=zone)


def _second_pass(seconds: Floats, streams: Ints) -> Ints:
    """Of the rows in an hour that the clocks repeated, those from where their stream's time goes back."""
    keys = [streams, seconds // _MONTH]
    groups = pd.Series(seconds).groupby(keys)
    change = groups.diff()
    back = (change < 0) | ((change == 0) & (groups.transform("size") == 2))
    return np.flatnonzero(back.groupby(keys).cummax())
