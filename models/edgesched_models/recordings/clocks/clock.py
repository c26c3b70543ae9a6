"""A table's times."""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
import pandas as pd

from edgesched.arrays import Bools, Floats
from edgesched.errors import InputError


@dataclass(frozen=True, eq=False)
class TableTimes:
    columns: tuple[str, ...]
    seconds: Floats  # [row]; NaN where the cell is empty
    dated: bool  # whether the seconds are known to count from 1970
    unit: float | None = 1.0  # the seconds in 1 of the column's numbers; None if nothing says
    zone: tzinfo | None = None
    doubt: str | None = None  # why its dates are not sure
    zoned: Bools | bool = False  # [row] whether the cell named its zone; the others are wall-clock times


def check_all_read(cells: pd.Series, seconds: Floats, source: str) -> None:
    unread = cells[np.isnan(seconds)].dropna()
    if len(unread := unread[unread.astype(str).str.strip() != ""]):
        raise InputError(
            f"{source}: line {unread.index[0]}, column {cells.name}: {str(unread.iloc[0])[:60]!r} is not a time like "
            "the others. Mend or remove that line, or name the time column with --time. The safest spelling is "
            "2027-01-31 14:05:00."
        )
