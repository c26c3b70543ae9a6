"""Spells, in which the labels stay the same, and the short blocks that they are cut into."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgesched.arrays import Bools, Floats, Ints

_BLOCKS_A_SPELL = 6
_MOST_BLOCKS = 20_000  # beyond one for each spell


@dataclass(frozen=True, eq=False)
class Spells:
    starts: Bools  # [labelled row]

    @cached_property
    def firsts(self) -> Ints:
        return np.flatnonzero(self.starts)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.firsts, append=len(self.starts))

    @cached_property
    def of_rows(self) -> Ints:
        spells: Ints = self.starts.cumsum() - 1
        return spells

    def parts(self, counts: Ints) -> Ints:
        """[row]: its part, when each spell is cut into `counts` [spell] equal ones."""
        spell = self.of_rows
        parts: Ints = (np.arange(len(spell)) - self.firsts[spell]) * counts[spell] // self.lengths[spell]
        return parts

    @cached_property
    def blocks(self) -> "Spells":
        """Long enough to average noise away, and short enough to show what changes within a spell."""
        usual = np.median(self.lengths[self.lengths >= np.quantile(self.lengths, 0.25)])
        length = int(max(2, usual / _BLOCKS_A_SPELL, len(self.starts) / _MOST_BLOCKS))
        return Spells(self.starts | (np.diff(self.parts(np.maximum(self.lengths // length, 1)), prepend=0) != 0))


def means(numbers: Floats, groups: Ints) -> Floats:
    """[group]: the mean of the numbers that are not NaN; NaN if there are none."""
    known = ~np.isnan(numbers)
    counts = np.bincount(groups, known)
    return np.bincount(groups, np.where(known, numbers, 0)) / np.where(counts, counts, np.nan)
