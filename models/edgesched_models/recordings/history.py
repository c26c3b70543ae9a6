"""One asset's reports at the times they were made, before they are put on steps."""

from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched_models.recordings.column import Column
from edgesched_models.recordings.recording import usual_step


@dataclass(frozen=True, eq=False)
class Stream:
    """What one sensor or state reported. An empty cell is a report that it has no value."""

    moments: Ints  # [report] places among its history's moments, in order
    cells: Column  # [report]

    @classmethod
    def of(cls, column: Column) -> "Stream":
        """From a cell for each moment, in which an empty one is silence."""
        moments = np.flatnonzero(column.filled)
        return cls(moments, (column if len(moments) == len(column.numbers) else column[moments]).pruned())

    def __len__(self) -> int:
        return len(self.moments)


@dataclass(frozen=True, eq=False)
class History:
    source: str
    streams: dict[str, Stream]
    lines: Ints  # [moment]
    seconds: Floats | None = None  # [moment] on a clock that never goes back; None if the rows are simply steps
    times: Floats | None = None  # this and the next seven are as in `Recording`, but by moment
    zone: tzinfo | None = None
    counter: Floats | None = None
    asset: str | None = None
    labels: dict[str, Stream] = field(default_factory=dict)
    control: Stream | None = None
    sparse: bool = False
    time_columns: tuple[str, ...] = ()
    count_seconds: float = 1.0  # in 1 of `counter`
    unitless: bool = False  # nothing says that `seconds` are seconds
    long: bool = False  # it had a row for each sensor and time
    on_change: bool = False  # its format is known to hold only changes
    own_step: float | None = None  # a gateway's log states it

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def row_step(self) -> float:
        """The step that its moments keep to, apart from gaps; NaN if they keep to none."""
        return self.own_step or (np.nan if self.seconds is None else regular_step(self.seconds))


def regular_step(seconds: Floats) -> float:
    """The step of times that are regular but for jitter and gaps, or else NaN."""
    waits = np.diff(seconds)
    if not (waits := waits[waits > 0]).size:
        return np.nan
    usual, short = usual_step(seconds), np.quantile(waits, 0.05, method="lower")
    if short < usual / 1.5 and waits.mean() < 5 * short:  # a fine grid, with a row in fewer than half its steps
        in_steps = waits / short
        if (np.abs(in_steps - np.rint(in_steps)) < 0.05).mean() > 0.98 and _is_commonest(np.rint(in_steps)):
            return usual_step(np.append(0, waits[np.rint(in_steps) == 1].cumsum()))
    if 4 * len(waits) < 3 * (len(seconds) - 1):  # the clock is coarser than the rows
        return usual if regular_step(np.unique(seconds)) > 0 else np.nan
    in_steps = waits / usual
    on_time = (np.abs(in_steps - np.rint(in_steps)) <= 0.25) | (in_steps > 5)
    return usual if on_time.mean() >= 0.8 and (in_steps < 0.5).mean() <= 0.02 else np.nan


def _is_commonest(in_steps: Floats) -> bool:
    counts = np.bincount(np.minimum(in_steps, 100).astype(int), minlength=2)
    return bool(counts[1] >= 0.8 * counts.max())
