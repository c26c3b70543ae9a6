"""What the reader counts and assumes as it goes."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np


@dataclass(eq=False)
class Ledger:
    """One for all the logs that are read together."""

    sources: list[str] = field(default_factory=list)
    rows: int = 0  # below the headers, used or not
    outside: int = 0  # steps that --from and --until left out
    skipped: Counter[str] = field(default_factory=Counter)  # why -> rows
    unused: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # why -> column -> cells
    notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # note -> sources

    def note(self, source: str, note: str) -> None:
        self.notes[note].append(source)

    def skip(self, why: str, rows: int | np.integer) -> None:
        if rows:
            self.skipped[why] += int(rows)

    def blank(self, why: str, column: str, cells: int | np.integer) -> None:
        if cells:
            self.unused[why][column] += int(cells)
