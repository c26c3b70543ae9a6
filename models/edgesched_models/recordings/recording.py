"""A recorded log as columns of cells, whatever kind of file it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.errors import InputError, unknown_name
from edgesched.model.zones import named_zone
from edgesched_models.recordings.clocks.zones import wall_clock
from edgesched_models.recordings.column import Column
from edgesched_models.recordings.ledger import Ledger
from edgesched_models.recordings.names import find_name

DAY = 86400.0


def usual_step(seconds: Floats) -> float:
    """The usual time from row to row, to three figures; NaN if there is none."""
    changes = np.abs(np.diff(seconds[~np.isnan(seconds)]))
    if not changes.any():
        return np.nan
    median = np.quantile(changes[changes > 0], 0.5, method="lower")
    step = changes[np.abs(changes - median) <= median / 2].mean()
    if (changes == 0).mean() > 0.25:  # the clock is coarser than the rows
        step *= (np.count_nonzero(changes) + 1) / (len(changes) + 1)
    for unit in (DAY, 3600.0, 60.0, 1.0):
        if step > 0.9 * unit and abs(step / (round(step / unit) * unit) - 1) < 0.005:
            return round(float(step) / unit) * unit
    return float(f"{step:.3g}")


@dataclass(frozen=True, eq=False)
class Recording:
    """One asset's log, in the order of time, with each row on a step of its own."""

    source: str
    columns: dict[str, Column]
    lines: Ints  # [row] where each row stands in the file, for messages
    steps: Ints  # [row] rising from 0; a step with no row is a gap
    step_seconds: float = 1.0
    asset: str | None = None
    times: Floats | None = None  # [row] seconds since 1970, where the log has dates that can be read only one way
    zone: tzinfo | None = None  # None if the log names none; `times` then reads its wall clock as UTC
    counter: Floats | None = None  # [row] a gateway's step number, or the time in a log with no dates
    labels: dict[str, Column] = field(default_factory=dict)  # states that came from elsewhere than the columns
    control: Column | None = None  # a gateway's log has a field for it
    held: dict[str, Bools] = field(default_factory=dict)  # on-change column -> [row] whether it repeats a report
    sparse: bool = False  # a gateway's policy chose which cells to fill
    time_columns: tuple[str, ...] = ()  # the file's columns that gave the time or the asset, or were not chosen
    notes: list[str] = field(default_factory=list)  # what was assumed in lining it up with a model
    ledger: Ledger = field(default_factory=Ledger)  # what was skipped or assumed in reading it and its fellows

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: Ints | slice) -> "Recording":
        """Some of its rows, in order."""
        return replace(
            self,
            columns={name: column[rows].pruned() for name, column in self.columns.items()},
            lines=self.lines[rows],
            steps=self.steps[rows] - self.steps[rows][0],
            times=None if self.times is None else self.times[rows],
            counter=None if self.counter is None else self.counter[rows],
            labels={name: column[rows] for name, column in self.labels.items()},
            control=None if self.control is None else self.control[rows],
            held={name: repeats[rows] for name, repeats in self.held.items()},
            notes=list(self.notes),
        )

    @property
    def local_times(self) -> Floats | None:
        """[row]: `times` on the wall clock, so that the remainder by DAY is the time of day."""
        return None if self.times is None else wall_clock(self.times, self.zone)

    def wall_times(self, timezone: str | None) -> Floats | None:
        """[row] on the wall clock of a model with this zone. A log that names no zone is taken to be on it already."""
        return replace(self, zone=named_zone(timezone) if timezone and self.zone else self.zone).local_times

    def find(self, name: str) -> str | None:
        """The column of this name, or else the only one that differs just in case and spacing."""
        return find_name(name, self.columns)

    def column(self, name: str) -> Column:
        found = self.find(name)
        if found is None:
            raise InputError(f"{self.source}: {unknown_name('column', name, [*self.columns, *self.labels])}")
        return self.columns[found]

    def label(self, name: str) -> Column | None:
        """The true values of a state, if the log has them."""
        for columns in (self.labels, self.columns):
            if (found := find_name(name, columns)) is not None:
                return columns[found]
        return None


def joined_wall_times(recordings: Sequence[Recording], timezone: str | None) -> Floats | None:
    """[row]: their `wall_times`, end to end. None unless each has times."""
    clocks = [clock for each in recordings if (clock := each.wall_times(timezone)) is not None]
    return np.concatenate(clocks) if len(clocks) == len(recordings) else None
