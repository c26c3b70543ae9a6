"""A log's rows, before anything is known of what they mean."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from edgesched.arrays import Ints
from edgesched.errors import InputError, unknown_name
from edgesched_models.recordings.column import FEW_WORDS, Column, tidy
from edgesched_models.recordings.names import find_name
from edgesched_models.recordings.options import Names, name_list
from edgesched_models.recordings.tables.cells import read_cells

MOST_COLUMNS = 2000
_SAMPLE_ROWS = 400


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    frame: pd.DataFrame  # indexed by line number
    decimal: str | None = "."  # of numbers held as text; None if the file does not show it

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    @cached_property
    def sample(self) -> pd.DataFrame:
        """Rows from all through the table, for judging what a column holds."""
        return self.frame.iloc[np.linspace(0, len(self) - 1, min(len(self), _SAMPLE_ROWS)).astype(int)]

    def find(self, name: str) -> str | None:
        return find_name(str(name), self.names) or find_name(f"column{name}", self.names)

    def named(self, option: str, names: Names) -> list[str]:
        """The columns that an option names."""
        found = [(name, self.find(name)) for name in name_list(names, self.names)]
        for name, column in found:
            if column is None:
                raise InputError(f"{self.source}: {option}: {unknown_name('column', name, self.names)}")
        return [column for _, column in found if column is not None]

    def column(self, name: str, *, sampled: bool = False) -> Column:
        return read_cells((self.sample if sampled else self.frame)[name], self.decimal, self.source)

    def holds_words(self, name: str) -> bool:
        """Rather than numbers, however those are spelt."""
        column = self.column(name, sampled=True)
        column = column.without_unit() if len(column.words) > FEW_WORDS else column
        return bool((column.word_places >= 0).sum() > (~np.isnan(column.numbers)).sum())

    def groups(self, names: Sequence[str]) -> tuple[Ints, list[str]]:
        """[row] places among the names that these columns give it, joined by points; -1 where one is empty."""
        codes, distinct = pd.factorize(self.frame[names[0]])
        texts = (str(tidy(each) if isinstance(each, float) else each) for each in distinct.tolist())
        spelt = [unicodedata.normalize("NFC", each.strip()) or None for each in texts]
        places, keys = pd.factorize(np.array([*spelt, None], object))
        codes = places[codes]
        if len(names) == 1:
            return codes, keys.tolist()
        others, endings = self.groups(names[1:])
        pairs = np.where((codes < 0) | (others < 0), np.nan, codes * len(endings) + others)
        codes, found = pd.factorize(pairs)
        return codes, [f"{keys[int(pair) // len(endings)]}.{endings[int(pair) % len(endings)]}" for pair in found]


def rows_by_group(codes: Ints, count: int) -> list[Ints]:
    """The rows of each of `count` groups, in order. Those with a code of -1 are in none."""
    order = (codes + 1).astype(np.min_scalar_type(count)).argsort(kind="stable")  # small integers sort in one pass
    return np.split(order, np.bincount(codes + 1, minlength=count + 1).cumsum()[:-1])[1:]


def check_names(names: Sequence[str], source: str) -> None:
    if len(names) > MOST_COLUMNS:
        raise InputError(f"{source}: has {len(names):,} columns; the limit is {MOST_COLUMNS:,}. Use fewer.")
    for place, name in enumerate(names):
        if name and name in names[:place]:
            raise InputError(f"{source}: names two columns {name!r}. Rename one, or name them all with --columns.")


def renamed(names: Sequence[str], given: Names | None, source: str) -> list[str]:
    """With the first ones as `--columns` gives them."""
    first = name_list(given or ())
    if len(first) > len(names):
        raise InputError(f"{source}: has {len(names)} columns, but --columns names {len(first)}.")
    return [*first, *names[len(first) :]]


def numbered(count: int) -> list[str]:
    return [f"column{place + 1}" for place in range(count)]
