"""The layout with a row for each sensor and time, as Home Assistant, InfluxDB and historians export."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.errors import InputError
from edgesched_models.recordings.account import some
from edgesched_models.recordings.clocks.clock import TableTimes
from edgesched_models.recordings.column import Column
from edgesched_models.recordings.history import Stream
from edgesched_models.recordings.ledger import Ledger
from edgesched_models.recordings.names import plain_name
from edgesched_models.recordings.options import LogOptions
from edgesched_models.recordings.tables.table import MOST_COLUMNS, Table, rows_by_group

# The likelier come first: beside a `parameter`, a `sensor` is the device.
_NAME_KINDS: tuple[str, ...] = (
    "entity",
    "field",
    "parameter",
    "param",
    "variable",
    "metric",
    "quantity",
    "measurement",
    "signal",
)
_NAME_KINDS += ("tag", "point", "datapoint", "channel", "topic", "series", "item", "key", "sensor", "")
_VALUES = ("value", "val", "reading", "measurement", "measuredvalue", "numericvalue", "floatvalue")
_INFLUX_NAMES = ("_measurement", "entity_id", "_field")
_BOOKKEEPING = ("", "result", "table", "_start", "_stop")  # InfluxDB's
_NO_VALUE = ("unavailable", "unknown")  # Home Assistant's


@dataclass(frozen=True)
class LongColumns:
    names: list[str]
    value: str
    on_change: bool = False


def find_long(table: Table, options: LogOptions, others: Collection[str]) -> LongColumns | None:
    """From `--long`, or from a header that can mean nothing else. `others` are known to have other uses."""
    if options.long == "none":
        return None
    plain = {plain_name(name): name for name in table.names if name not in others}
    if options.long:
        *names, value = table.named("--long", options.long)
        if not names:
            raise InputError("--long: give the column of sensors' names, then that of values, as in --long tag,value.")
        return LongColumns(names, value, on_change=(names, value) == (["entity_id"], "state"))
    if "entityid" in plain and (state := table.find("state")):  # even if a model's variable is named "state" too
        return LongColumns([plain["entityid"]], state, on_change=True)
    if "_value" in table.names and "_field" in table.names:
        return LongColumns(_influx_names(table, others), "_value")
    value = next((plain[each] for each in _VALUES if each in plain), "")
    spellings = (kind + ending for kind in _NAME_KINDS for ending in ("name", "", "id", "type", "path"))
    for name in (plain[each] for each in spellings if value and each and plain.get(each, value) != value):
        if (table.holds_words(name) or plain_name(name).endswith("id")) and table.sample[name].nunique() > 1:
            return LongColumns([name], value)
    return None


def _influx_names(table: Table, others: Collection[str]) -> list[str]:
    """The fewest columns that tell its series apart."""
    present = [name for name in _INFLUX_NAMES if name in table.names and name not in others] or ["_field"]
    series = table.frame[present].drop_duplicates()
    return next(([name] for name in reversed(present) if series[name].is_unique), present)


class LongRows:
    def __init__(
        self,
        table: Table,
        long: LongColumns,
        clock: TableTimes,
        taken: Collection[str],
        keep: Collection[str],
        ledger: Ledger,
    ) -> None:
        self._ledger, self._seconds = ledger, clock.seconds
        self._codes, self._names = table.groups(long.names)
        if len(self._names) > MOST_COLUMNS:
            raise InputError(
                f"{table.source}: {long.names[0]} names {len(self._names):,} sensors; the limit is {MOST_COLUMNS:,}. "
                "Use fewer, or give --long none if it does not name sensors."
            )
        rest = [name for name in table.names if name not in (*taken, *long.names, long.value, *_BOOKKEEPING)]
        self._states = {name: table.column(name) for name in rest if name in keep}
        quality = next((name for name in rest if plain_name(name) in ("quality", "status") and name not in keep), None)
        self.others = [name for name in rest if name != quality]
        self._values = table.column(long.value)
        if self._values.words:
            self._blank("Taken as missing, as unavailable or unknown", self._values.places_in(_NO_VALUE) >= 0)
        if quality:
            self._blank(f"Taken as missing, as their {quality} is bad", _is_bad(table.column(quality)))
        note = f"has a row for each sensor and time (--long {','.join([*long.names, long.value])})"
        unused = some(name for name in self.others if name not in keep)
        ledger.note(table.source, note + (f"; left out {unused}" if unused else ""))

    def _blank(self, why: str, cells: Bools) -> None:
        if cells.any():
            counts = np.bincount(self._codes[cells] + 1, minlength=len(self._names) + 1)[1:]
            for name, count in zip(self._names, counts, strict=True):
                self._ledger.blank(why, name, count)
            self._values = self._values.emptied(cells)

    def one_stream(self, rows: Ints) -> Ints:
        """Those of the sensor that has most."""
        codes = self._codes[rows] + 1
        return rows[np.flatnonzero(codes == np.bincount(codes).argmax())]

    def streams(self, rows: Ints) -> tuple[Ints, dict[str, Stream]]:
        """One of an asset's rows for each of its moments, and what it reported."""
        codes = self._codes[rows]
        self._ledger.skip("with no sensor's name", (codes < 0).sum())
        moments = _ranks(self._seconds[rows])
        examples = np.empty(moments.max() + 1, np.int64)
        examples[moments] = rows
        streams = {}
        for name, places in zip(self._names, rows_by_group(codes, len(self._names)), strict=True):
            if len(places):
                own = _last_at_each(places, moments)
                self._ledger.skip("with the sensor and time of a later row", len(places) - len(own))
                streams[name] = Stream(moments[own], self._values[rows[own]].pruned())
        for name, column in self._states.items():
            own = _last_at_each(np.flatnonzero(column.filled[rows]), moments)
            streams[name] = Stream(moments[own], column[rows[own]].pruned())
        return examples, streams


def _ranks(seconds: Floats) -> Ints:
    """[row]: its place among the distinct times. Rows come in runs that are in order, which a stable sort merges."""
    order = seconds.argsort(kind="stable")
    seconds, ranks = seconds[order], np.zeros(len(order), np.int32)
    ranks[order[1:]] = (seconds[1:] > seconds[:-1]).cumsum(dtype=np.int32)
    return ranks


def _last_at_each(places: Ints, moments: Ints) -> Ints:
    """Of `places`, the last at each moment, in the order of time."""
    places = places[moments[places].argsort(kind="stable")]
    return places[np.flatnonzero(np.diff(moments[places], append=-1))]


def _is_bad(quality: Column) -> Bools:
    """OPC writes Good and Bad, or 192 and less than 64."""
    words = [word for word in quality.words if re.match("bad", word, re.IGNORECASE)]
    bad: Bools = (quality.places_in(words) >= 0) | ((quality.numbers < 64) & (quality.numbers == 192).any())
    return bad
