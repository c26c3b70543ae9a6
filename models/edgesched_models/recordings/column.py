"""One column of a log."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from edgesched.arrays import Bools, Floats, Ints, Value
from edgesched_models.recordings.names import folded

IDLE = "none"
FEW_WORDS = 5  # so few, such as "10%" and "50%", may as well stay a list
_WITH_UNIT = re.compile(r"([-+]?\d+(?:\.\d+|,(?!\d{3}(?!\d))\d+)?) ?([^\d\s.,:+-]\S*)")  # 1,234 could be either


def tidy(number: float) -> Value:
    """A whole number as an int, so that the label 1.0 is written 1."""
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def _key(value: Value) -> float | str:
    """Words match however they are spelt, and a number matches its spelling as text."""
    try:
        number = float(value)
    except ValueError:
        number = np.nan
    return number if np.isfinite(number) else folded(str(value))


@dataclass(frozen=True, eq=False)
class Column:
    """Each cell is a number, a word, or empty."""

    numbers: Floats  # [row]; NaN where there is no number
    words: tuple[str, ...] = ()
    word_codes: Ints | None = None  # [row] places in `words`, or -1; None if there are no words

    @classmethod
    def of(cls, codes: Ints, values: Sequence[Value | None]) -> "Column":
        """The column whose cells are `values[code]`. A code of -1 is an empty cell, as is None."""
        numbers = np.array([*(np.nan if isinstance(each, str | None) else each for each in values), np.nan], float)
        words = {each: None for each in values if isinstance(each, str)}
        places: dict[object, int] = {word: place for place, word in enumerate(words)}
        word_codes = np.array([*(places.get(each, -1) for each in values), -1], np.int32)
        return cls(numbers[codes], tuple(words), word_codes[codes] if words else None)

    @classmethod
    def joined(cls, parts: Sequence["Column"]) -> "Column":
        if len(parts) == 1:
            return parts[0]
        numbers = np.concatenate([part.numbers for part in parts])
        places = {word: place for place, word in enumerate(dict.fromkeys(w for part in parts for w in part.words))}
        if not places:
            return cls(numbers)
        codes = [np.array([*map(places.get, part.words), -1], np.int32)[part.word_places] for part in parts]
        return cls(numbers, tuple(places), np.concatenate(codes))

    def __getitem__(self, rows: Ints | slice) -> "Column":
        return Column(self.numbers[rows], self.words, None if self.word_codes is None else self.word_codes[rows])

    @property
    def word_places(self) -> Ints:
        return np.full(len(self.numbers), -1, np.int32) if self.word_codes is None else self.word_codes

    @property
    def filled(self) -> Bools:
        filled: Bools = ~np.isnan(self.numbers) | (self.word_places >= 0)
        return filled

    def cell(self, row: int) -> Value | None:
        if self.word_codes is not None and self.word_codes[row] >= 0:
            return self.words[int(self.word_codes[row])]
        number = self.numbers.item(row)
        return None if number != number else tidy(number)

    def distinct(self) -> tuple[Value, ...]:
        """The numbers in rising order, then the words. Of several spellings of one, the commonest is kept."""
        counts = np.bincount(self.word_places + 1, minlength=len(self.words) + 1)[1:]
        spellings = {folded(self.words[place]): self.words[place] for place in counts.argsort() if counts[place]}
        numbers = np.unique(self.numbers[~np.isnan(self.numbers)]).tolist()
        return (*map(tidy, numbers), *(spellings[key] for key in sorted(spellings)))

    def pruned(self) -> "Column":
        """Without the words that no cell holds."""
        if self.word_codes is None:
            return self
        used = np.bincount(self.word_codes + 1, minlength=len(self.words) + 1)[1:] > 0
        places = np.append(used.cumsum() - 1, -1).astype(np.int32)
        return Column(self.numbers, tuple(compress(self.words, used)), places[self.word_codes] if used.any() else None)

    def emptied(self, cells: Bools) -> "Column":
        codes = None if self.word_codes is None else np.where(cells, -1, self.word_codes)
        return Column(np.where(cells, np.nan, self.numbers), self.words, codes).pruned()

    def changes(self) -> Bools:
        """[row after the first]: whether its cell differs from the one before."""
        numbers = np.nan_to_num(self.numbers, nan=np.inf)
        changed: Bools = (numbers[1:] != numbers[:-1]) | (np.diff(self.word_places) != 0)
        return changed

    def without_unit(self) -> "Column":
        """If most of its words are numbers that all end in the same unit, such as 52% or 3.2 V, then those numbers."""
        matches = [_WITH_UNIT.fullmatch(word) for word in self.words]
        if 2 * matches.count(None) > len(matches) or len({match[2] for match in matches if match}) != 1:
            return self
        values = [
            float(each[1].replace(",", ".")) if each else word for each, word in zip(matches, self.words, strict=True)
        ]
        words = Column.of(self.word_places, values)
        return replace(words, numbers=np.fmax(self.numbers, words.numbers))

    def or_idle(self) -> "Column":
        """For a control column. If most cells are empty, it lists actions, and an empty cell means IDLE."""
        empty = ~self.filled
        if empty.mean() <= 0.5:
            return self
        return Column(self.numbers, (*self.words, IDLE), np.where(empty, len(self.words), self.word_places))

    def places_in(self, values: Sequence[Value]) -> Ints:
        """[row]: each cell's place among `values`, or -1 if it is empty or is none of them."""
        places: dict[object, int] = {_key(value): place for place, value in enumerate(values)}
        places |= {value: place for place, value in enumerate(values)}
        numbers = {key: place for key, place in places.items() if not isinstance(key, str)}
        codes = pd.Index(list(numbers), float).get_indexer(pd.Index(self.numbers)) if numbers else -1
        by_number = np.array([*numbers.values(), -1])
        by_word = np.array([*(places.get(word, places.get(_key(word), -1)) for word in self.words), -1])
        found: Ints = np.maximum(by_number[codes], by_word[self.word_places])
        return found
