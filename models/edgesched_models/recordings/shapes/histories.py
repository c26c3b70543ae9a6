"""Sorting a table's rows by asset and time, and its cells by sensor."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from edgesched.arrays import Ints
from edgesched.errors import InputError
from edgesched_models.recordings.clocks.clock import TableTimes
from edgesched_models.recordings.clocks.finding import find_clock
from edgesched_models.recordings.history import History, Stream
from edgesched_models.recordings.ledger import Ledger
from edgesched_models.recordings.options import LogOptions
from edgesched_models.recordings.shapes.assets import asset_column, rows_by_asset
from edgesched_models.recordings.shapes.long import LongRows, find_long
from edgesched_models.recordings.shapes.mixtures import check_unmixed
from edgesched_models.recordings.shapes.ordering import steady
from edgesched_models.recordings.shapes.wide import WideRows
from edgesched_models.recordings.tables import Table


def table_histories(table: Table, options: LogOptions, keep: Collection[str], ledger: Ledger) -> list[History]:
    """`keep` names the columns of states and controls."""
    asset, keep = asset_column(table, options), [found for name in keep if (found := table.find(name))]
    long = find_long(table, options, [*keep, *asset])
    clock = find_clock(table, options, [*asset, *(long.names if long else ())])
    taken = (*asset, *(clock.columns if clock else ()))
    timed = np.ones(len(table), bool) if clock is None else ~np.isnan(clock.seconds)
    if not timed.any() or (long and clock is None):
        raise InputError(f"{table.source}: no row has a time. Name the time column with --time.")
    if clock is not None and clock.doubt:
        ledger.note(table.source, clock.doubt)
    ledger.skip("with no time", (~timed).sum())
    groups = rows_by_asset(table, asset, timed, options, ledger)
    shape = (
        LongRows(table, long, clock, taken, keep, ledger) if long and clock else WideRows(table, clock, taken, ledger)
    )
    if groups and options.asset != "none":
        check_unmixed(table, shape.one_stream(max(groups.values(), key=len)), shape.others, clock, keep, asset)
    return [
        replace(
            _history(table, clock, *shape.streams(rows)),
            asset=name,
            time_columns=tuple(name for name in table.names if name in taken or long),
            long=long is not None,
            on_change=long is not None and long.on_change,
        )
        for name, rows in groups.items()
    ]


def _history(table: Table, clock: TableTimes | None, rows: Ints, streams: dict[str, Stream]) -> History:
    """`rows` has one for each moment."""
    history = History(table.source, streams, table.frame.index[rows].to_numpy())
    if clock is None:
        return history
    seconds = clock.seconds[rows]
    history = replace(history, seconds=steady(seconds), unitless=clock.unit is None)
    if clock.dated:
        return replace(history, times=seconds, zone=clock.zone)
    return replace(history, counter=seconds / (clock.unit or 1), count_seconds=clock.unit or 1)
