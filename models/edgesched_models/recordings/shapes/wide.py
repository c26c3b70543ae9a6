"""The layout with a column for each sensor."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from edgesched.arrays import Ints
from edgesched_models.recordings.clocks.clock import TableTimes
from edgesched_models.recordings.history import Stream
from edgesched_models.recordings.ledger import Ledger
from edgesched_models.recordings.shapes.ordering import time_order
from edgesched_models.recordings.tables import Table


class WideRows:
    def __init__(self, table: Table, clock: TableTimes | None, taken: Collection[str], ledger: Ledger) -> None:
        self._source, self._clock, self._ledger = table.source, clock, ledger
        self.others = [name for name in table.names if name and name not in taken]
        if dates := [name for name in self.others if table.frame[name].dtype.kind in "mM"]:
            ledger.note(table.source, f"left out {', '.join(dates)}, as another column gives the time")
        self._columns = {name: table.column(name) for name in self.others if name not in dates}

    def one_stream(self, rows: Ints) -> Ints:
        return rows

    def streams(self, rows: Ints) -> tuple[Ints, dict[str, Stream]]:
        """Those of one asset's rows that are its moments, and what it reported."""
        if self._clock is not None:
            rows = self._without_copies(rows, self._clock)
            rows = rows[time_order(self._clock.seconds[rows], lambda note: self._ledger.note(self._source, note))]
        return rows, {name: Stream.of(column[rows]) for name, column in self._columns.items()}

    def _without_copies(self, rows: Ints, clock: TableTimes) -> Ints:
        """Exports that overlap hold the same rows twice. Under a coarse clock, two rows may simply be alike."""
        shared = pd.Series(clock.seconds[rows]).duplicated(keep=False).to_numpy()
        if not shared.any():
            return rows
        doubtful = rows[shared]
        parts = [each[doubtful] for column in self._columns.values() for each in (column.numbers, column.word_places)]
        cells = pd.DataFrame(dict(enumerate([clock.seconds[doubtful], *parts])))
        copies = cells.duplicated().to_numpy()
        if copies.sum() < 0.9 * cells[0].duplicated().sum() and shared.mean() > 0.25:
            return rows
        self._ledger.skip("copies of an earlier row", copies.sum())
        return np.delete(rows, np.flatnonzero(shared)[copies])
