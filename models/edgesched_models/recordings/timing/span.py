"""`--from` and `--until`."""

import re
from datetime import datetime

import numpy as np
import pandas as pd

from edgesched.arrays import Bools
from edgesched.errors import InputError
from edgesched_models.recordings.clocks.zones import from_wall_clock, seconds_of, show_time
from edgesched_models.recordings.options import LogOptions
from edgesched_models.recordings.recording import Recording

_NUMBER = re.compile(r"-?\d+(\.\d*)?")
_TIME_OF_DAY = re.compile(r"\d+:\d\d(:\d\d)?")


def within_span(recordings: list[Recording], options: LogOptions) -> list[Recording]:
    """The steps whose time is in the span. A value that is held from before it still counts."""
    if options.since is None and options.until is None:
        return recordings
    kept = []
    for recording in recordings:
        inside = np.ones(len(recording), bool)
        if options.since is not None:
            inside &= _reached(recording, options.since, "--from")
        if options.until is not None:
            inside &= ~_reached(recording, options.until, "--until")
        recording.ledger.outside += int((~inside).sum())
        if inside.any():
            kept.append(recording[np.flatnonzero(inside)])
    if not kept:
        first = recordings[0]
        ends = [] if first.times is None else [show_time(first.times[at], first.zone) for at in (0, -1)]
        runs = f" It runs from {ends[0]} to {ends[1]}." if ends else ""
        raise InputError(f"{first.source}: has no rows between --from and --until.{runs}")
    return kept


def _reached(recording: Recording, time: str | float | datetime, option: str) -> Bools:
    """[row]: whether it is at or after that time."""
    text = str(time).strip()
    if recording.times is None:
        if recording.counter is not None and _NUMBER.fullmatch(text):
            return recording.counter >= float(text)
        if recording.counter is not None and _TIME_OF_DAY.fullmatch(text):
            return recording.counter >= pd.Timedelta(text + ":00" * (text.count(":") == 1)).total_seconds()
        remedy = "Name its time column with --time." if recording.counter is None else "Give a number, or --dates."
        raise InputError(f"{recording.source}: has no sure dates to compare with {option} {text}. {remedy}")
    if _NUMBER.fullmatch(text) and 5e8 < float(text) < 5e9:
        return recording.times >= float(text)
    stamps = pd.DatetimeIndex(pd.to_datetime([text], format="ISO8601", errors="coerce"))
    if stamps.hasnans:
        raise InputError(f'{option} is {text!r}; give a time such as 2027-01-31 or "2027-01-31 14:05".')
    seconds = seconds_of(stamps)
    if stamps.tz is not None and recording.zone is None:
        raise InputError(f"{option} names a zone, but {recording.source} does not. Give the log's with --timezone.")
    if stamps.tz is None and recording.zone is not None:  # a time that the clocks skipped is an hour on
        seconds = np.fmin(*(from_wall_clock(seconds + later, recording.zone) for later in (0, 3600)))
    reached: Bools = recording.times >= seconds[0] - 1e-6
    return reached
