"""Reading a file of labels as marks on a time line."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgesched.arrays import Floats
from edgesched.errors import InputError
from edgesched_models.recordings.clocks.clock import TableTimes
from edgesched_models.recordings.clocks.finding import find_clock
from edgesched_models.recordings.column import Column
from edgesched_models.recordings.ledger import Ledger
from edgesched_models.recordings.missing import without_codes
from edgesched_models.recordings.names import plain_name
from edgesched_models.recordings.options import Log, LogOptions, name_list
from edgesched_models.recordings.shapes.long import LongRows, find_long
from edgesched_models.recordings.shapes.mixtures import check_unmixed
from edgesched_models.recordings.tables.formats import read_table
from edgesched_models.recordings.tables.table import Table, rows_by_group

_START, _END = (re.compile(rf"({word})(time|date|step|at)?") for word in ("start|from|begin", "end|stop|until|to"))


@dataclass(frozen=True, eq=False)
class Marks:
    """Labels that share their times, in order."""

    asset: str | None  # None: every asset
    starts: Floats
    ends: Floats | None
    columns: dict[str, Column]
    on_change: bool = False  # the format says so


@dataclass(frozen=True, eq=False)
class Labels:
    source: str
    clock: TableTimes
    marks: list[Marks]


def read_labels(log: Log, options: LogOptions, ledger: Ledger) -> Labels:
    """Of the log's options, those that describe a file's own layout do not apply."""
    own = Ledger()
    plain = LogOptions(timezone=options.timezone, dates=options.dates)
    table = read_table(log, plain, own)
    table = table if isinstance(log, str | Path) else replace(table, source="the labels")
    asset = [found for name in name_list(str(options.asset or "asset"), table.names) if (found := table.find(name))]
    long = find_long(table, plain, asset)
    clock, end = _clocks(table, options, plain, [*asset, *(long.names if long else ())])
    taken = [*asset, *clock.columns, *(end.columns if end else ())]
    names = [name for name in table.names if name and name not in taken and plain_name(name) != "step"]
    timed = ~np.isnan(clock.seconds)
    if not (names and timed.any()):
        raise InputError(f"{table.source}: has no states. Give each row a time or a step, and a column for each state.")
    own.skip("with no time", (~timed).sum())
    codes, assets = table.groups(asset) if asset else (np.zeros(len(table), int), [""])
    if not assets:
        raise InputError(f"{table.source}: {', '.join(asset)} is empty. Name each row's asset, or remove the column.")
    own.skip("with no asset", (timed & (codes < 0)).sum())
    groups = rows_by_group(np.where(timed, codes, -1), len(assets))
    shape = LongRows(table, long, clock, taken, (), own) if long else None
    columns = {name: without_codes(table.column(name), name, options.missing_codes, ledger) for name in names}
    if not (shape or end or options.asset == "none"):
        check_unmixed(table, max(groups, key=len), names, clock, names, asset)
    marks = []
    for name, rows in ((name or None, rows) for name, rows in zip(assets, groups, strict=True) if len(rows)):
        if shape and long:
            moments, streams = shape.streams(rows)
            for state, each in streams.items():
                marks.append(
                    Marks(name, clock.seconds[moments[each.moments]], None, {state: each.cells}, long.on_change)
                )
        else:
            rows = rows[clock.seconds[rows].argsort(kind="stable")]
            ends = None if end is None else end.seconds[rows]
            marks.append(Marks(name, clock.seconds[rows], ends, {key: each[rows] for key, each in columns.items()}))
    for note in [*own.notes, *(f"rows skipped, {why}: {rows:,}" for why, rows in own.skipped.items())]:
        ledger.note(table.source, note)
    return Labels(table.source, clock, marks)


def _clocks(
    table: Table, options: LogOptions, plain: LogOptions, keys: list[str]
) -> tuple[TableTimes, TableTimes | None]:
    """When each label starts, and when it ends if the file says."""
    start, end = (next((n for n in table.names if each.fullmatch(plain_name(n))), None) for each in (_START, _END))
    spans = start is not None and end is not None
    as_in_log = options.time if options.time and all(map(table.find, name_list(options.time, table.names))) else None
    clock = find_clock(table, replace(plain, time=[start] if start and spans else as_in_log), keys)
    if (clock is None or not clock.dated) and (step := table.find("step")):
        clock = TableTimes((step,), table.column(step).numbers, dated=False, unit=None)
    if clock is None:
        raise InputError(f"{table.source}: has no times. Give it a column of times like 2027-01-31 14:05:00.")
    return clock, find_clock(table, replace(plain, time=[end]), keys) if end and spans else None
