"""Noticing rows that are about several assets or sensors, and would be read as if about one."""

import re
from collections.abc import Collection
from typing import NoReturn

import numpy as np
import pandas as pd

from edgesched.arrays import Floats, Ints
from edgesched.errors import InputError
from edgesched_models.recordings.account import some
from edgesched_models.recordings.clocks.clock import TableTimes
from edgesched_models.recordings.history import regular_step
from edgesched_models.recordings.names import plain_name
from edgesched_models.recordings.tables import Table

_NAMES_AN_ASSET = re.compile(
    r"(asset|device|machine|equipment|station|site|node|mote|host|engine|turbine|meter|sensor|unit|location|serial)"
    r"(id|name|no|number)?|(pump|room|tag|entity|dev|trial|run)(id|name|no|number)|id|name|mac|deveui"
)
_FEWEST_ROWS = 6


def check_unmixed(
    table: Table, rows: Ints, others: list[str], clock: TableTimes | None, keep: Collection[str], asset: list[str]
) -> None:
    """Stop if one of the `others` parts these rows into series that run side by side. `keep` are states."""
    if len(rows) < _FEWEST_ROWS:
        return
    seconds = np.arange(len(rows), dtype=float) if clock is None else clock.seconds[rows]
    order, repeats = seconds.argsort(kind="stable"), clock is None or (np.diff(seconds) <= 0).any()
    words = {name for name in others if table.holds_words(name)}
    whole = [name for name in others if name not in words and _is_whole(table, name)]
    suspects = [name for name in others if name in words or (name in whole and (repeats or _is_named(name)))]
    for name in sorted(suspects, key=lambda each: (each in keep, not _is_named(each), each not in words)):
        codes, values = pd.factorize(table.frame[name].iloc[rows])
        if not 2 <= len(values) <= len(rows) / 2 or (codes < 0).mean() > 0.1:
            continue
        stacked, in_time = np.count_nonzero(np.diff(codes)) == len(values) - 1, (codes[order], seconds[order])
        if name in keep:  # trials may each have a state, and a clock that starts again
            mixed = not stacked and _share_times(*in_time)
        else:
            like_a_name = stacked or _is_named(name)
            mixed = _share_times(*in_time) or (
                _overlap(codes[order]) and (like_a_name or (name in words and _take_turns(table, *in_time)))
            )
        if mixed:
            _stop(table, name, values, f"--asset {','.join([*asset, name])}")
        if clock is None and stacked and name not in keep and (counter := _counter(table, rows, whole, codes)):
            _stop(table, name, values, f"--asset {name} --time {counter}")


def _is_whole(table: Table, name: str) -> bool:
    return not np.nan_to_num(table.column(name, sampled=True).numbers % 1).any()


def _is_named(name: str) -> bool:
    return bool(_NAMES_AN_ASSET.fullmatch(plain_name(name)))


def _share_times(codes: Ints, seconds: Floats) -> bool:
    """Whether many rows share a time, and these few codes tell them apart."""
    moments = np.append(0, (np.diff(seconds) > 0).cumsum())
    shared = len(codes) - moments[-1] - 1
    if shared < len(codes) / 10 or codes.max() >= 2 * np.bincount(moments).max():
        return False
    return bool(len(codes) - len(np.unique(moments * (codes.max() + 2) + codes)) <= shared / 50)


def _overlap(codes: Ints) -> bool:
    """Whether the codes, in the order of time, switch as often as series with clocks of their own would."""
    rarer = len(codes) - np.bincount(codes + 1).max()
    return bool(np.count_nonzero(np.diff(codes)) >= max(rarer / 2, 2 * (codes.max() + 1)))


def _take_turns(table: Table, codes: Ints, seconds: Floats) -> bool:
    """In strict rotation; or at irregular times, with one column of values for them all."""
    count = codes.max() + 1
    if len(codes) > 10 * count and (codes[count:] == codes[:-count]).mean() > 0.95:
        return True
    numeric = sum(pd.api.types.is_numeric_dtype(kind) for kind in table.frame.dtypes)
    return bool(numeric <= 1 and np.isnan(regular_step(seconds)))


def _counter(table: Table, rows: Ints, names: list[str], codes: Ints) -> str | None:
    """A column that counts the rows, and starts again with each code."""
    starts = np.diff(codes) != 0
    for name in names:
        changes = np.diff(table.column(name).numbers[rows])
        if (changes[starts] < 0).all() and (changes[~starts] == 1).mean() > 0.9:
            return name
    return None


def _stop(table: Table, name: str, values: pd.Index, option: str) -> NoReturn:
    raise InputError(
        f"{table.source}: its rows are of several series, which the column {name} tells apart "
        f"({some(map(str, values), 4)}). If they are assets, give {option}. If they are sensors, give "
        f"--long {name},COLUMN with the column of values. If they are one series, give --asset none."
    )
